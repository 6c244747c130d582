"""Values from real recordings, against figures that roclake did not produce."""

import csv
import re

import polars as pl
import pytest

import roclake

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def values(expression, **options):
    return roclake.evaluate(expression, **options)["value"].to_list()


def test_the_main_job(cli, recordings, amd_2025):
    done = cli("analyze", recordings / "workload-mi300x", "--definitions", amd_2025)
    lines = done.out.splitlines()
    assert done.status == 0
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    times = read(recordings / "workload-mi300x/timestamps.csv")
    total = sum(int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in times)
    assert re.search(rf"vecCopy.* 3 +{total / 1000} us", done.out)
    joined = read(recordings / "workload-mi300x/pmc_perf.csv")
    wide = roclake.read_table("dispatch_metrics", wide=True)
    totals = [name for name in joined[0] if name.endswith("_sum")]
    assert len(totals) > 90
    assert wide.select(totals).to_dicts() == [
        {name: float(row[name]) for name in totals} for row in joined
    ]


def test_occupancy_follows_the_pass(recordings):
    folder = recordings / "workload-mi300x"
    roclake.import_recordings(folder)
    for file, options, about in [
        ("SQ_LEVEL_WAVES.csv", {}, 25),
        ("pmc_perf.csv", {"prefer_pass": "pmc_perf_0"}, 5),
    ]:
        expected = [
            400 * float(r["SQ_WAVE_CYCLES"]) / (float(r["GRBM_GUI_ACTIVE"]) / 8) / 304 / 32
            for r in read(folder / file)
        ]
        rows = roclake.evaluate("OccupancyPercent", **options)
        assert rows["value"].to_list() == pytest.approx(expected)
        assert rows["value"][0] == pytest.approx(about, abs=1)
        assert set(rows["basis"]) == {"estimated"}


def test_each_level_file_has_its_own_accumulator(recordings):
    roclake.import_recordings(folder := recordings / "workload-mi200")
    for gauge in ("SQ_LEVEL_WAVES", "SQ_IFETCH_LEVEL", "SQ_INST_LEVEL_VMEM", "SQ_INST_LEVEL_SMEM"):
        expected = [float(row["SQ_ACCUM_PREV_HIRES"]) for row in read(folder / f"{gauge}.csv")]
        assert values(f"reduce(accumulate({gauge}, HIGH_RES), sum)") == expected


@pytest.mark.parametrize(
    ("name", "basis"),
    [
        ("workload-mi200", "cross_pass"),
        ("wide-mi300x-aster", "cross_pass"),
        ("workload-mi300x-long", "exact"),
        ("workload-mi350", "exact"),
    ],
)
def test_a_copied_or_averaged_duration_is_cross_pass(recordings, name, basis):
    roclake.import_recordings(recordings / name)
    assert set(roclake.evaluate("SQ_WAVES_sum / duration_ns")["basis"]) == {basis}


def test_instances_sum_to_their_csv(recordings):
    roclake.analyze_runs(recordings / "json-gfx1201-assembled")
    summed = read(
        recordings / "dat-gfx1201-instances/logs/gl2c_714_profstd/sanity/r_counter_collection.csv"
    )
    wide = roclake.read_table("dispatch_metrics", wide=True)
    assert len(summed) == 4
    for row in summed:
        assert wide.filter(kernel_name=row["Kernel_Name"])[row["Counter_Name"]].item() == float(
            row["Counter_Value"]
        )
    samples = roclake.read_table("counter_samples")
    assert (samples.height, samples["position"].max(), samples["wgp"].null_count()) == (
        128,
        31,
        128,
    )


def test_lds_conflicts_are_computed_rather_than_copied(recordings):
    roclake.import_recordings(recordings / "csv-gfx1151-lds-transcribed")
    computed = roclake.evaluate("LDSBankConflict", arch="gfx1151")
    assert computed.select("value", "basis").rows() == [(100 * 524288 / 7864320, "exact")] * 10
    assert (
        roclake.evaluate("LDSBankConflict").select("value", "basis").rows()
        == [(6.666667, "recorded")] * 10
    )


@pytest.mark.parametrize("counter", ["TCC_HIT", "TCC_MISS", "TCC_REQ", "TCC_READ", "TCC_WRITE"])
def test_channels_reduce_to_the_recorded_sums(recordings, counter):
    roclake.import_recordings(recordings / "wide-mi300x-aster")
    table = read(recordings / "wide-mi300x-aster/MI300X_A1/pmc_perf.csv")
    # The recorded sum cannot answer a question about dies, so these come from the channels.
    dies = roclake.evaluate(f"reduce({counter}, sum, [DIMENSION_INSTANCE])")
    sums = dies.group_by("dispatch").agg(pl.sum("value")).sort("dispatch")["value"]
    assert sums.to_list() == [float(row[f"{counter}_sum"]) for row in table]
    channel = values(f"select({counter}, [DIMENSION_XCC=[6], DIMENSION_INSTANCE=[4]])")
    assert channel == [float(row[f"{counter}[100]"]) for row in table]


def test_a_contradicted_topology_is_reported_and_not_computed_with(cli, recordings):
    done = cli("analyze", recordings / "workload-mi350", "-m", "TCC_REQ_avr", "-m", "TCC_REQ_max")
    assert re.search(
        r"declares l2_channels = 128, num_xcc = 8, but its counts imply 64 and 4", done.err
    )
    status = dict(roclake.sql("select metric, reason from metric_status").iter_rows())
    for metric in ("GPU_UTIL", "VALUBusy", "TCC_REQ_avr"):
        assert "--property" in status[metric]
    assert status["TCC_REQ_max"] is not None
    assert status["L2CacheHit"] is status["Wavefronts"] is None
    assert values("num_xcc") == []


def test_a_property_settles_the_topology_but_not_the_mislabelled_channels(recordings):
    roclake.import_recordings(recordings / "workload-mi350")
    table, settled = (
        read(recordings / "workload-mi350/pmc_perf.csv"),
        {"properties": {"num_xcc": 4}},
    )
    assert values("ActiveCycles", **settled) == [float(row["GRBM_GUI_ACTIVE"]) / 4 for row in table]
    assert values("TCC_REQ_avr", **settled) == [float(row["TCC_REQ_sum"]) / 64 for row in table]
    assert values("select(TCC_REQ, [DIMENSION_XCC=[0], DIMENSION_INSTANCE=[0]])", **settled) == []


def test_half_the_bytes_are_not_passed_off_on_gfx950(cli, recordings, amd_2025):
    roclake.import_recordings(recordings / "workload-mi350")
    assert values("FETCH_SIZE") == []
    assert (
        "counts a 128-byte read as 64" in cli("eval", "FETCH_SIZE", "--definitions", amd_2025).err
    )


@pytest.mark.parametrize(
    "name", ["workload-mi100", "workload-mi200", "workload-mi300x", "workload-mi300x-long"]
)
def test_the_copy_kernel_obeys_physics(recordings, name):
    roclake.import_recordings(recordings / name)
    assert values("Wavefronts") == [16384] * 3
    assert values("FETCH_SIZE") == pytest.approx([8 * 1024] * 3, rel=0.005)
    assert values("WRITE_SIZE")[0] == pytest.approx(8 * 1024, rel=0.005)


def test_kernel_summary_reproduces_the_profilers_stats(recordings):
    roclake.analyze_runs(folder := recordings / "csv-gfx950-stats-wave")
    ours = {row["kernel_name"]: row for row in roclake.read_table("kernel_summary").to_dicts()}
    theirs = read(next(folder.glob("*/*_kernel_stats.csv")))
    assert len(ours) == len(theirs) == 33
    for row in theirs:
        mine = ours[row["Name"]]
        whole = [int(row[key]) for key in ("Calls", "TotalDurationNs", "MinNs", "MaxNs")]
        assert [mine[key] for key in ("calls", "total_ns", "min_ns", "max_ns")] == whole
        assert mine["mean_ns"] == pytest.approx(float(row["AverageNs"]), abs=1e-6)
        assert mine["stddev_ns"] == pytest.approx(float(row["StdDev"]), abs=1e-6)
        assert mine["percent"] == pytest.approx(float(row["Percentage"]), abs=0.005)


def test_inputs_beat_the_value_that_another_pass_recorded(recordings):
    roclake.import_recordings(recordings / "csv-gfx90a-12pass")
    assert values("L2CacheHit") == [100 * 9188551 / (9188551 + 29194)]
    assert roclake.evaluate("FETCH_SIZE").select("value", "basis").rows() == [
        (1552.5625, "recorded")
    ]


def test_nothing_is_computed_from_dead_counters(recordings):
    roclake.analyze_runs(recordings / "csv-gfx1201-zeros/ea_rd")
    reason = roclake.read_table("metric_status").filter(metric="FETCH_SIZE")["reason"].item()
    assert "reads 0 where 0 is impossible" in reason
    assert set(roclake.read_table("diagnostics")["code"]) & {"dead_counters", "out_of_range"} == {
        "dead_counters"
    }
    assert (
        roclake.evaluate("GL2C_EA_RDREQ_64B_sum").select("value", "basis", "out_of_range").rows()
        == [(0, "impossible", True)] * 2
    )


def test_eval_shows_only_the_warnings_that_bear_on_its_answer(cli, recordings):
    cli("import", recordings / "workload-mi350")
    assert cli("eval", "Wavefronts").err == ""
    assert cli("eval", "FETCH_SIZE").err.count("warning: ") == 1


def test_a_workload_can_be_named(recordings):
    assert (
        roclake.import_recordings(recordings / "workload-mi200", run="mine")["passes"].item() == 25
    )
