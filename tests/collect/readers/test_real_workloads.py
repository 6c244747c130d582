"""Real workloads of each generation, against their own files and what their programs do."""

import gzip
import shutil
from statistics import mean

import polars as pl
import pytest
from pytest import approx

import roclake
from support.readers import codes, column, records, rows

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")


@pytest.fixture
def workloads(shared):
    return shared / "more-recordings"


def values(expression, **options):
    return roclake.evaluate(expression, **options)["value"].to_list()


def duration(row):
    return int(row["End_Timestamp"]) - int(row["Start_Timestamp"])


@pytest.mark.parametrize("is_gzipped", [False, True])
@pytest.mark.parametrize(
    ("name", "passes"), [("workload-mi200-2026", 13), ("workload-gfx1151-vcopy", 10)]
)
def test_every_pass_file_is_read(workloads, tmp_path, name, passes, is_gzipped):
    folder, files = workloads / name, list((workloads / name).glob("results_*.csv"))
    if is_gzipped:
        tables = shutil.ignore_patterns("results_*", "pmc_perf.csv")
        folder = shutil.copytree(folder, tmp_path / name, ignore=tables)
        folder.chmod(0o700)
        for file in files:
            (folder / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
    roclake.import_recordings(folder)
    # On gfx1151, the counters of the L0 cache and of dispatched waves read 0 for a copy of 8 MiB.
    assert (rows("runs", "passes", "dispatches"), codes(severity="warning")) == (
        [(passes, 3)],
        {"dead_counters"} if "gfx1151" in name else set(),
    )
    recorded = [float(row["Counter_Value"]) for file in files for row in records(file)]
    assert sorted(column("counter_samples", "value")) == sorted(recorded)
    assert values("FETCH_SIZE") == approx([8 * 1024] * 3, rel=0.001)


@pytest.mark.parametrize(
    ("name", "peak"),
    [
        ("workload-mi200-2026", 1638.4),
        ("workload-optiq-csv", 5324.8),
        ("workload-mi325x-gemm", 6144),
    ],
)
def test_the_memory_peak(workloads, name, peak):
    roclake.import_recordings(workloads / name)
    assert values("MemoryBandwidthPeak")[0] == approx(peak)


def test_iteration_multiplexing(workloads):
    folder = workloads / "workload-mi350-multiplexed"
    roclake.analyze_runs(folder, metrics="FETCH_SIZE", only=True)
    assert rows("runs", "passes", "dispatches") == [(1, 20)]
    assert rows("kernel_summary", "calls", "total_ns") == [(20, 97_160)]
    assert column("kernel_metrics", "value") == approx([8 * 1024], rel=0.01)


def test_operator_markers(workloads):
    folder = workloads / "workload-mi300x-torch-markers"
    roclake.analyze_runs(folder, metrics="duration_ns", only=True)
    assert (rows("runs", "dispatches"), codes(severity="warning")) == ([(20,)], set())
    launches = {row["Dispatch_ID"]: row for row in records(folder / "results_pmc_perf_0.csv")}
    markers = records(folder / "ml_api_trace_pmc_perf_0_marker_api_trace.csv")
    by_id = {row["Correlation_Id"]: row for row in markers}
    expected = {row["Function"]: {} for row in markers}
    for number, launch in launches.items():
        own = by_id[launch["Correlation_Id"]]
        for each in markers:
            starts_first = int(each["Start_Timestamp"]) <= int(own["Start_Timestamp"])
            ends_last = int(each["End_Timestamp"]) >= int(own["End_Timestamp"])
            # Autograd's thread works for the call of backward, which is on the main thread.
            is_backward = each["Function"].startswith("torch.Tensor.backward:")
            if (
                (each["Thread_Id"] == own["Thread_Id"] or is_backward)
                and starts_first
                and ends_last
            ):
                expected[each["Function"]][number] = duration(launch)
    assert sorted(rows("range_summary", "range", "dispatches", "kernel_ns")) == sorted(
        (name, len(own), sum(own.values())) for name, own in expected.items()
    )


def test_a_batch_takes_a_workload_with_its_subfolders_whole(workloads, tmp_path, cli):
    inbox = shutil.copytree(workloads / "workload-mi300x-torch-markers", tmp_path / "inbox")
    assert cli("batch", inbox, "--settle", 0).status == 0
    assert roclake.list_runs().height == 1
    assert len(column("markers", "name")) == 144


def test_omniperf_1(workloads):
    folder = workloads / "omniperf1-mi200-mixbench"
    roclake.analyze_runs(folder, metrics="duration_ns", only=True)
    assert rows("agents", "arch", "cu_count") == [("gfx90a", 104)]
    top = [float(row["Sum(ns)"]) for row in records(folder / "prev_analysis/1.csv")]
    assert column("kernel_summary", "total_ns")[: len(top)] == top
    assert roclake.read_table("kernel_summary").select(pl.sum("calls")).item() == 167
    theirs = {row["Metric"]: row["Value"] for row in records(folder / "prev_analysis/201.csv")}
    latency = values("reduce(SQ_IFETCH_LEVEL_ACCUM, sum) / SQ_IFETCH_sum")
    assert mean(latency) == approx(float(theirs["Instr Fetch Latency"]))


def test_ranges_by_correlation_id(workloads):
    roclake.analyze_runs(workloads / "csv-markers-mkn", metrics="duration_ns", only=True)
    assert rows("range_summary", "range", "dispatches", "kernel_ns", "assigned_by") == [
        (name, 3, 12_704 + 2_846 + 2_926, "correlation") for name in ("outer", "launch")
    ]
