"""The dies follow from the compute units and the cycles, and never from the channel columns."""

import csv

import polars as pl
import pytest

import roclake
from roclake.collect.assemble.tables import run_tables
from support.lake_rows import analysis_warnings
from support.synthetic import Gpu, Launch, Process, write_csv, write_json, write_rows

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")


def kernel_value(metric, kernel="", **options):
    row = roclake.evaluate(metric, by="kernel", kernel=kernel or None, **options).row(0, named=True)
    return row["value"], row["basis"]


def dies(**options):
    return roclake.list_agents(**options).filter(type="GPU")["num_xcc"].item()


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_304_compute_units_and_their_cycles_are_8_dies(shared, cli):
    done = cli("import", shared / "cases/one-die-declared")
    assert "num_xcc = 8 is used" in " ".join(done.err.split())
    assert kernel_value("VALUBusy") == (80, "estimated")
    assert kernel_value("OccupancyPercent") == (50, "estimated")
    assert dies() == 8


@pytest.mark.parametrize("properties", [None, {"num_xcc": 8}])
def test_a_real_gemm_on_an_mi325x_that_declares_one_die(shared, properties):
    roclake.import_recordings(shared / "more-recordings/workload-mi325x-gemm")
    metrics = ["OccupancyPercent", "MfmaUtil", "MatrixBF16Flops", "MemoryBandwidthPeak"]
    roclake.analyze_runs(metrics=metrics, only=True, properties=properties)
    rows = roclake.read_table("kernel_metrics").filter(
        pl.col("kernel_name").str.contains("micro_tk")
    )
    values = dict(rows.select("metric", "value").rows())
    # AMD publishes 6 TB/s for this GPU.
    assert [round(values[name], 1) for name in metrics] == [19.5, 71.5, 2 * 4096**3, 6144]
    assert [code for code, _ in analysis_warnings()] == ([] if properties else ["dies_inferred"])


@pytest.mark.parametrize("is_old", [False, True], ids=["today", "as release 0.2 imported"])
def test_16_channel_columns_are_sums_over_4_dies(shared, monkeypatch, is_old):
    def imply_one_die(_passes, agents, _notes):
        for key in agents.by_key:
            agents.set_implied(key, num_xcc=1, l2_channels=16)

    if is_old:
        monkeypatch.setattr(run_tables, "check_topology", imply_one_die)
    roclake.analyze_runs(folder := shared / "more-recordings/workload-optiq-csv")
    assert (dies(), analysis_warnings()) == (4, [])
    panel = {row["Metric"]: row["Avg"] for row in read(folder / "2.1_Speed-of-Light.csv")}
    rows = roclake.read_table("dispatch_metrics").filter(metric="VALUBusy")
    assert rows["value"].mean() == pytest.approx(float(panel["VALU Utilization"]), rel=0.02)

    recorded = read(folder / "pmc_perf.csv")
    channel = "select(reduce(TCC_HIT, sum, [DIMENSION_XCC]), [DIMENSION_INSTANCE=[3]])"
    assert roclake.evaluate(channel)["value"].to_list() == [
        float(r["TCC_HIT[3]"]) for r in recorded
    ]
    best = "reduce(reduce(TCC_HIT, sum, [{0}]) / reduce(TCC_REQ, sum, [{0}]), max)".format(
        "DIMENSION_XCC"
    )
    rates = (
        float(recorded[0][f"TCC_HIT[{n}]"]) / float(recorded[0][f"TCC_REQ[{n}]"]) for n in range(16)
    )
    assert kernel_value(best, dispatches=[0])[0] == pytest.approx(max(rates))
    assert roclake.evaluate("select(TCC_HIT, [DIMENSION_XCC=[0]])").is_empty()
    assert roclake.evaluate("ChannelImbalance").is_empty()
    assert roclake.read_table("counter_samples")["xcc"].count() == 0


def test_the_real_microbenchmarks_need_no_property(shared):
    folder = shared / "more-recordings/workload-mi300x-ubench"
    roclake.analyze_runs(folder, metrics=["OccupancyPercent", "L2CacheHit"], only=True)
    assert roclake.list_agents()["num_xcc"].to_list() == [8] * 8
    assert roclake.read_table("metric_status")["available"].all()
    assert analysis_warnings() == []
    assert roclake.read_table("counter_samples")["xcc"].count() == 0


def test_the_columns_of_the_first_die_are_not_taken_for_all(tmp_path):
    machine = {"gpu_arch": "gfx942", "cu_per_gpu": 304, "num_xcd": 8, "total_l2_chan": 128}
    write_rows(tmp_path / "sysinfo.csv", [machine])
    launch = {"Dispatch_ID": 0, "Kernel_Name": "k", "GPU_ID": 1, "TCC_HIT_sum": 128_000}
    write_rows(tmp_path / "pmc_perf.csv", [launch | {f"TCC_HIT[{n}]": 1000 for n in range(16)}])
    roclake.import_recordings(tmp_path)
    assert kernel_value("reduce(select(TCC_HIT, [DIMENSION_XCC=[0]]), sum)")[0] == 16_000
    assert kernel_value("TCC_HIT")[0] == 128_000


@pytest.mark.parametrize(
    ("declared", "cus", "ghz", "expected", "code"),
    [
        (8, 304, 16, 8, None),
        (1, 228, 12, 6, "dies_inferred"),
        (1, 80, 5, 4, "dies_inferred"),
        (8, 38, 2, 1, "dies_inferred"),
        (0, 304, 16, 8, "dies_inferred"),
        (1, 304, 2, None, "topology_contradicted"),
        (8, 304, 2, 8, "cycles_of_one_die"),
    ],
)
def test_what_the_evidence_settles(tmp_path, declared, cus, ghz, expected, code):
    launch = Launch(counters={"GRBM_GUI_ACTIVE": ghz * 10**6}, duration=10**6)
    path = write_csv(tmp_path, Process([launch], (Gpu(dies=declared, cus=cus),)))
    roclake.analyze_runs(path.parent, metrics="GRBM_GUI_ACTIVE", only=True)
    assert dies() == expected
    assert [found for found, _ in analysis_warnings()] == [code] * bool(code)


def test_a_value_for_each_die_counts_them(tmp_path):
    launch = Launch(counters={"GRBM_GUI_ACTIVE": [1000] * 8})
    extents = {"GRBM_GUI_ACTIVE": {"XCC": 8, "INSTANCE": 1}}
    roclake.import_recordings(
        write_json(tmp_path, Process([launch], (Gpu(dies=1),), extents=extents))
    )
    assert dies() == 8


def test_the_user_has_the_last_word(shared):
    roclake.import_recordings(shared / "cases/one-die-declared")
    assert dies(properties={"num_xcc": 6}) == 6
