"""Counts that the hardware cannot have produced are named, marked and left out."""

import csv
import warnings
from dataclasses import replace

import polars as pl
import pytest

import roclake
from roclake.collect.assemble.tables import pass_samples
from roclake.collect.readers.rocpd import reader as rocpd_reader
from roclake.errors import RoclakeWarning
from support.lake_rows import analysis_warnings
from support.synthetic import Gpu, Launch, Process, write_csv, write_json, write_passes

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")

MS = 1_000_000
FULL = 2**32 - 1
RDNA = Gpu("gfx1100", dies=1, engines=6, cus=96)


def by_dispatch(metric, *columns):
    rows = roclake.read_table("dispatch_metrics").filter(metric=metric).sort("dispatch")
    return rows.select(columns or ("value", "basis")).rows()


def by_kernel(metric):
    rows = roclake.read_table("kernel_metrics").filter(metric=metric)
    return rows.select("value", "basis", "max", "dispatches").rows()


def analyse(folder, *counters, duration=MS, gpu=Gpu(), write=write_csv, **options):  # noqa: B008
    launches = [Launch(counters=each, duration=duration) for each in counters]
    roclake.analyze_runs(write(folder, Process(launches, (gpu,))), **options)


def test_cycles_that_need_40_ghz_are_named_and_left_out(shared):
    roclake.analyze_runs(shared / "cases/impossible-cycles")
    assert by_kernel("VALUBusy") == [(80, "estimated", 80, 4)]
    assert by_dispatch("VALUBusy", "value", "basis", "out_of_range")[3] == (4, "impossible", True)
    ((code, message),) = analysis_warnings()
    assert code == "impossible_cycles"
    assert "dispatch_id 4" in message
    assert "40.0 GHz" in message


@pytest.mark.parametrize("by", ["dispatch", "kernel"])
def test_a_query_leaves_out_what_an_analysis_does(shared, by):
    roclake.import_recordings(shared / "cases/impossible-cycles")
    with pytest.warns(RoclakeWarning, match="dispatch_id 4 .* 40.0 GHz"):
        rows = roclake.evaluate("VALUBusy", by=by)
    assert set(rows.remove(basis="impossible")["value"]) == {80}
    assert rows.height == (5 if by == "dispatch" else 1)
    with warnings.catch_warnings(action="error"):
        assert set(roclake.evaluate("SQ_ACTIVE_INST_VALU", by=by)["basis"]) == {"exact"}


def test_lost_and_doubled_launches_spoil_the_counts_of_their_pass(shared):
    roclake.analyze_runs(shared / "cases/waves-zero-or-doubled")
    for metric, right in [("SQ_WAVES_sum", 2), ("Wavefronts", 2), ("SQ_INSTS_VALU", 200)]:
        rows = by_dispatch(metric)
        assert {value for value, basis in rows if basis == "exact"} == {right}
        assert sorted(v for v, basis in rows if basis == "impossible") == [0, 0, *[2 * right] * 2]
        assert by_kernel(metric) == [(right, "exact", right, 6)]
    ((code, message),) = analysis_warnings()
    assert code == "impossible_waves"
    assert all(f"dispatch_id {number} " in message for number in (2, 4, 7, 9))


def test_a_real_counter_saturates_and_restored_waves_spoil_nothing_else(shared):
    folder = shared / "more-recordings/csv-gfx1100-saturated"
    roclake.analyze_runs(folder)
    with next(folder.rglob("*counter_collection.csv")).open() as file:
        recorded = [(r["Counter_Name"], float(r["Counter_Value"])) for r in csv.DictReader(file)]
    assert [b for _, b in by_dispatch("SQ_WAVE_CYCLES")] == ["exact", "impossible", "impossible"]
    assert [b for _, b in by_dispatch("OccupancyPercent")] == ["exact", "impossible", "impossible"]
    assert by_dispatch("SQ_WAVES") == [(8192, "exact"), (8192, "exact"), (116_097, "impossible")]
    assert by_kernel("SQ_WAVES") == [(8192, "exact", 8192, 2)]
    expected = [(value, "exact") for name, value in recorded if name == "SQ_INSTS_VALU"]
    assert by_dispatch("SQ_INSTS_VALU") == expected
    assert {code for code, _ in analysis_warnings()} == {"impossible_waves", "saturated_counter"}


@pytest.mark.parametrize(
    ("grid", "gpu", "waves", "is_possible"),
    [
        (4096, Gpu(), 64, True),
        (4096, Gpu(), 65, True),
        (4096, Gpu(), 128, False),
        (4096, Gpu(), 32, False),
        (4096, RDNA, 128, True),
        (4096, RDNA, 64, True),
        (4096, RDNA, 96, False),
        # The last workgroup of 256 has one work-item.
        (257, Gpu(), 5, True),
        (257, Gpu(), 8, True),
        (257, Gpu(), 4, False),
        (257, Gpu(), 9, False),
    ],
)
def test_the_waves_that_a_grid_can_have(tmp_path, grid, gpu, waves, is_possible):
    launch = Launch(counters={"SQ_WAVES_sum": waves}, grid=grid)
    roclake.analyze_runs(
        write_json(tmp_path, Process([launch], (gpu,))), metrics="Wavefronts", only=True
    )
    assert by_dispatch("Wavefronts") == [(waves, "exact" if is_possible else "impossible")]


def test_a_wave_counter_that_is_never_right_spoils_only_itself(tmp_path):
    analyse(tmp_path, *[{"SQ_WAVES": 7, "SQ_INSTS_VALU": 640}] * 2)
    assert by_kernel("SQ_INSTS_VALU") == [(640, "exact", 640, 2)]
    assert by_kernel("VALUInsts") == []
    status = roclake.read_table("metric_status").filter(metric="VALUInsts").row(0, named=True)
    assert not status["available"]
    assert "no kernel has inputs that can be true" in status["reason"]


@pytest.mark.parametrize(
    ("counter", "right", "wrong", "code"),
    [
        ("GRBM_COUNT", 8 * 2_000_000, 8 * 4_000_000, "impossible_cycles"),
        ("GRBM_COUNT", 8 * 2_000_000, 0, "impossible_cycles"),
        ("SQ_BUSY_CU_CYCLES", 304 * 2_000_000, 304 * 4_000_000, "impossible_cycles"),
        ("SQ_INSTS_VALU", 304 * 2_000_000, 304 * 20_000_000, "impossible_cycles"),
        ("TCC_HIT", 128 * 2_000_000, 128 * 200_000_000, "impossible_cycles"),
        ("TCC_EA0_RDREQ_sum", 128 * 2_000_000, 128 * 200_000_000, "impossible_cycles"),
        ("SQ_VALU_MFMA_BUSY_CYCLES", 1216 * 2_000_000, 1216 * 4_000_000, "impossible_cycles"),
        ("SQ_WAIT_ANY", FULL + 1, 3 * FULL, "saturated_counter"),
        ("TCC_HIT", 1000, 3 * FULL, "saturated_counter"),
        ("TCC_HIT", 0, -5, "implausible_counts"),
        ("TCC_HIT", 10**8, 2**64 - 4096, "implausible_counts"),
    ],
)
def test_values_beyond_the_hardware(tmp_path, counter, right, wrong, code):
    analyse(tmp_path, {counter: right}, {counter: wrong}, metrics=counter, only=True)
    assert by_dispatch(counter) == [(right, "exact"), (wrong, "impossible")]
    assert by_kernel(counter) == [(right, "exact", right, 1)]
    ((found, message),) = analysis_warnings()
    assert (found, "dispatch_id 2 " in message) == (code, True)


@pytest.mark.parametrize(
    ("cycles", "bases"),
    [
        ([16e6, 16e6, 900], ["exact", "exact", "impossible"]),
        ([16e6, 16e6, 8e5], ["exact"] * 3),
        # A counter that never follows the clock shows no dispatch to be the odd one.
        ([900, 900, 900], ["exact"] * 3),
    ],
)
def test_too_few_cycles_for_the_duration(tmp_path, cycles, bases):
    analyse(tmp_path, *({"GRBM_COUNT": n} for n in cycles), metrics="GRBM_COUNT", only=True)
    assert [basis for _, basis in by_dispatch("GRBM_COUNT")] == bases
    assert roclake.read_table("kernel_summary")["total_ns"].item() == bases.count("exact") * MS
    named = ["dispatch_id 3 " in message for _, message in analysis_warnings()]
    assert named == [True] * bases.count("impossible")


@pytest.mark.parametrize(
    ("shares", "kept"),
    [([0.5, 0.5, 1.4], 2), ([0.5, 0.5, 1.03], 3), ([1.4, 1.4, 1.4], 3)],
)
def test_a_unit_cannot_be_busy_for_more_cycles_than_were_active(tmp_path, shares, kept):
    active = {"GRBM_GUI_ACTIVE": 8 * 2_000_000}
    counters = [active | {"SQ_VALU_MFMA_BUSY_CYCLES": round(s * 1216 * 2_000_000)} for s in shares]
    analyse(tmp_path, *counters, metrics="MfmaUtil", only=True)
    ((value, _, _, dispatches),) = by_kernel("MfmaUtil")
    assert (value, dispatches) == (pytest.approx(100 * sum(shares[:kept]) / kept), kept)
    assert ("impossible_cycles" in dict(analysis_warnings())) == (kept < 3)


def test_one_saturated_instance_spoils_every_reduction(tmp_path):
    even, full = [5] * 128, [5] * 127 + [FULL]
    metrics = ["TCC_HIT_min", "TCC_HIT", "Share=TCC_HIT / TCC_HIT_sum"]
    analyse(
        tmp_path, {"TCC_HIT": even}, {"TCC_HIT": full}, write=write_json, metrics=metrics, only=True
    )
    assert by_dispatch("TCC_HIT_min") == [(5, "exact"), (5, "impossible")]
    instances = roclake.read_table("instance_metrics").group_by("dispatch", "basis").len()
    assert sorted(instances.rows()) == [(0, "exact", 256), (1, "impossible", 256)]
    assert by_kernel("TCC_HIT") == [(640, "exact", 640, 1)]


def test_a_total_near_the_ceiling_of_its_32_bit_instances(tmp_path):
    totals = [{"SQ_WAIT_ANY": n} for n in (40 * FULL + 1, 48 * FULL - 1000)]
    analyse(tmp_path, *totals, duration=1000 * MS, gpu=RDNA, metrics="SQ_WAIT_ANY", only=True)
    assert [basis for _, basis in by_dispatch("SQ_WAIT_ANY")] == ["exact", "impossible"]


def test_a_part_cannot_exceed_its_whole(tmp_path):
    names = "TCC_EA0_RDREQ", "TCC_EA0_RDREQ_32B"
    pairs = [dict(zip(names, pair, strict=True)) for pair in [(9e6, 9e6 + 10), (100, 90_000)]]
    analyse(tmp_path, *pairs, metrics=names, only=True)
    for name in names:
        assert [basis for _, basis in by_dispatch(name)] == ["exact", "impossible"]


def test_another_pass_stands_in_for_an_impossible_value(tmp_path):
    def cycles(*counts):
        return [Launch(counters={"GRBM_COUNT": n}, duration=MS) for n in counts]

    folder = write_passes(tmp_path, write_csv, cycles(8e6, 8e8), cycles(9e6, 1e7))
    roclake.analyze_runs(folder, metrics="GRBM_COUNT", only=True, prefer_pass=0)
    rows = by_dispatch("GRBM_COUNT", "value", "basis", "pass_index")
    assert rows == [(8e6, "exact", 0), (1e7, "exact", 1)]


def test_what_the_profiler_derived_beside_an_impossible_count_is_impossible(tmp_path):
    analyse(tmp_path, {"GRBM_COUNT": 8e6, "VALUBusy": 80}, {"GRBM_COUNT": 8e8, "VALUBusy": 0.8})
    assert by_dispatch("VALUBusy") == [(80, "recorded"), (0.8, "impossible")]
    assert roclake.evaluate("VALUBusy", by="kernel")["value"].to_list() == [80]


def test_only_the_faulty_gpu_is_marked(tmp_path):
    launches = [
        Launch(counters={"GRBM_COUNT": n}, duration=MS, gpu=gpu) for gpu, n in enumerate((8e6, 8e8))
    ]
    roclake.analyze_runs(write_csv(tmp_path, Process(launches, (Gpu(), Gpu()))))
    assert by_dispatch("GRBM_COUNT") == [(8e6, "exact"), (8e8, "impossible")]


@pytest.mark.parametrize(
    ("cycles", "is_evidence"), [(8 * 1_000_000, True), (8 * 100_000, False), (8e9, False)]
)
def test_no_finding_rests_on_an_impossible_or_absurd_value(tmp_path, cycles, is_evidence):
    busy = 0.95 * 304 * 1_000_000
    analyse(tmp_path, {"GRBM_GUI_ACTIVE": cycles, "SQ_ACTIVE_INST_VALU": busy})
    findings = roclake.read_table("findings").remove(rule="undetermined")
    assert findings["evidence"].str.contains("VALUBusy").any() == is_evidence


@pytest.mark.parametrize("limits", [(256, 512), (256,)], ids=["today", "as release 0.2 imported"])
def test_values_cut_off_at_512_are_not_added_up(shared, monkeypatch, limits):
    monkeypatch.setattr(pass_samples, "RECORD_LIMITS", limits)
    roclake.analyze_runs(shared / "cases/cut-at-512")
    status = roclake.read_table("metric_status").filter(metric="L1Bytes").row(0, named=True)
    assert not status["available"]
    assert "only 152 of the 352 values" in status["reason"]
    assert {basis for _, basis in by_dispatch("TCP_TCC_READ_REQ")} == {"exact"}
    assert roclake.read_table("diagnostics").filter(code="record_count").height == 1


def test_an_old_csv_with_too_many_values_may_be_cut_off(tmp_path):
    analyse(tmp_path, {"TCP_TCC_READ_REQ": 10, "TCP_TOTAL_CACHE_ACCESSES": 20})
    ((code, message),) = analysis_warnings()
    assert (code, "704 values" in message) == ("record_count", True)


def test_replays_that_release_0_2_added_up_give_no_number(shared, monkeypatch):
    monkeypatch.setattr(rocpd_reader, "separate_passes", lambda capture, *_: capture)
    roclake.analyze_runs(shared / "cases/rocpd-replay")
    assert by_dispatch("Wavefronts") == []
    assert {basis for _, basis in by_dispatch("L2CacheHit")} == {"cross_pass"}
    assert "repeated_instances" in dict(analysis_warnings())


def test_gfx12_reads_of_256_bytes_are_counted(shared, recordings):
    folders = [shared / "cases/gfx12-256-byte-reads", recordings / "csv-gfx1201-rocm714/ea_rd"]
    roclake.analyze_runs(folders)
    rows = roclake.read_table("kernel_metrics").filter(
        pl.col("kernel_name").str.starts_with("read"), metric="FETCH_SIZE"
    )
    assert rows["value"].to_list() == pytest.approx([256 * 1024] * 2, rel=0.002)
    assert set(rows["basis"]) == {"estimated"}


def test_gfx12_reads_are_exact_with_all_four_sizes(tmp_path):
    sizes = {f"GL2C_EA_RDREQ_{size}B_sum": 0 for size in (32, 64, 128)}
    analyse(tmp_path, sizes | {"GL2C_EA_RDREQ_256B_sum": 4096}, gpu=replace(RDNA, arch="gfx1201"))
    assert by_dispatch("FETCH_SIZE") == [(1024, "exact")]
    assert roclake.read_table("diagnostics").filter(severity="warning").is_empty()


@pytest.mark.parametrize("write", [write_json, write_csv])
def test_the_profilers_own_fetch_size_on_gfx12_is_not_trusted(tmp_path, write):
    formula = "(GL2C_EA_RDREQ_32B_sum*32+GL2C_EA_RDREQ_64B_sum*64+GL2C_EA_RDREQ_128B_sum*128)/1024"
    gpu, launch = replace(RDNA, arch="gfx1201"), Launch(counters={"FETCH_SIZE": 24.7})
    process = Process([launch], (gpu,), expressions={"FETCH_SIZE": formula})
    roclake.analyze_runs(write(tmp_path, process))
    assert "256-byte" in dict(analysis_warnings())["recorded_value_doubtful"]
    # Only the JSON shows that the formula is the faulty one.
    assert by_dispatch("FETCH_SIZE") == ([] if write is write_json else [(24.7, "recorded")])


@pytest.mark.parametrize(
    ("active", "is_flagged", "warns"),
    [(100.003, False, False), (104, True, False), (120, True, True)],
)
def test_noise_between_passes_raises_no_warning(tmp_path, active, is_flagged, warns):
    passes = [
        [Launch(counters={name: n}, duration=MS)]
        for name, n in [("GRBM_COUNT", 1e6), ("GRBM_GUI_ACTIVE", active * 1e4)]
    ]
    gpus = (Gpu("gfx90a", dies=1, engines=8, cus=104),)
    roclake.analyze_runs(
        write_passes(tmp_path, write_csv, *passes, gpus=gpus), metrics="GPUBusy", only=True
    )
    assert by_dispatch("GPUBusy", "basis", "out_of_range") == [("cross_pass", is_flagged)]
    assert bool(analysis_warnings()) == warns
