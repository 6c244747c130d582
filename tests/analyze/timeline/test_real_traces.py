"""Real PyTorch traces beside what TraceLens reports for them, and the real training trace."""

import polars as pl
import pytest

import roclake
from support.pytorch import analyse_times

SETS = ("torch-mi300x-bert", "torch-mi300x-qwen", "torch-mi300x-resnet", "torch-vllm-graph")


@pytest.fixture(scope="module")
def table(shared, tmp_path_factory):
    lake = tmp_path_factory.mktemp("traces")

    def read(name, table, **selection):
        if not any(run.startswith(name) for run in roclake.list_runs(lake=lake)["run_id"]):
            analyse_times(shared / "more-recordings" / name, lake=lake)
        return roclake.read_table(table, lake=lake, runs=name, **selection)

    return read


def expected(shared, name, file):
    return pl.read_csv(shared / "expected" / name / f"{file}.csv")


@pytest.mark.parametrize("name", SETS)
def test_the_timeline_operators_and_gemms_match_tracelens(shared, table, name):
    theirs = {kind: ms * 1e6 for kind, ms, _ in expected(shared, name, "gpu_timeline").rows()}
    (ours,) = table(name, "time_breakdown").to_dicts()
    # TraceLens leaves out fills, so their exposed time is idle there.
    fills = table(name, "memory_copies").filter(pl.col("call").is_not_null(), direction="Fill")
    filling = (fills["end_ns"] - fills["start_ns"]).sum()
    exposed = ours["exposed_copy_ns"] - theirs["exposed_memcpy_time"]
    assert -1000 < exposed < filling + 1000
    assert {
        "total_time": ours["total_ns"],
        "computation_time": ours["compute_ns"],
        "total_comm_time": ours["communication_ns"],
        "exposed_comm_time": ours["exposed_communication_ns"],
        "total_memcpy_time": ours["copy_ns"] - filling,
        "idle_time": ours["idle_ns"] + exposed,
    } == pytest.approx(
        {k: theirs[k] for k in theirs if k not in ("busy_time", "exposed_memcpy_time")}, abs=1000
    )
    if name == "torch-vllm-graph":
        return  # TraceLens had a second trace, of the graph's capture, for its operators.

    operators = table(name, "operator_summary").rows_by_key("operator", named=True, unique=True)
    for row in expected(shared, name, "ops_summary").iter_rows(named=True):
        own = operators[row["name"]]
        time = own["self_kernel_ns"] + own["self_copy_ns"] * ("convolution" not in row["name"])
        assert time == pytest.approx(1000 * row["total_direct_kernel_time_sum"], abs=1000)
        assert own["calls"] == row["Count"]

    sizes = ("param: M", "param: N", "param: K")
    gemms = (
        expected(shared, name, "GEMM")
        .group_by("name", *sizes)
        .agg(pl.sum("name_count"), pl.first("GFLOPS_first"), pl.sum("Kernel Time (µs)_sum"))
    )
    found = table(name, "gemm_summary").rows_by_key(
        ["operator", "m", "n", "k"], named=True, unique=True
    )
    assert len(found) == gemms.height
    for *key, calls, gflop, microseconds in gemms.rows():
        own = found[tuple(key)]
        assert (own["calls"], own["flops"]) == (calls, pytest.approx(gflop * 1e9))
        assert own["flop_rate"] == pytest.approx(calls * gflop * 1e6 / microseconds, rel=1e-3)
        # These are AMD's published peaks of the MI300X.
        peak = {"BFloat16": 1_307_400, "float": 163_400}[own["data_type"]]
        assert own["peak"] == pytest.approx(peak, rel=1e-3)


def test_a_step_has_its_backward_pass_and_its_collectives(shared, table):
    name = "torch-mi300x-resnet"
    (step,) = table(name, "range_summary").filter(range="ProfilerStep#15").to_dicts()
    assert (step["dispatches"], round(step["kernel_ns"] / 1e6, 2)) == (746, 22.30)
    assert table(name, "range_tree").filter(depth=0)["operator", "dispatches"].rows() == [
        ("ProfilerStep#N", 3 * 746)
    ]
    ours = table(name, "collectives").group_by("bytes").agg(pl.len(), pl.sum("duration_ns"))
    theirs = expected(shared, name, "coll_analysis")
    assert sorted(ours.rows()) == sorted(
        (round(size * 2**20), count, round(time * 1000))
        for size, count, time in theirs[
            "In msg size (MB)_first", "operation_count", "dur_sum"
        ].rows()
    )
    (alone,) = table(name, "time_breakdown", range="ProfilerStep#15").to_dicts()
    assert alone["total_ns"] == pytest.approx(56.5e6 / 3, rel=0.02)


def test_ranks_that_each_lost_some_kernels_pair_only_what_ran_together(table):
    rows = table("torch-two-ranks", "collectives")
    end = pl.col("start_ns") + pl.col("duration_ns")
    pairs = rows.filter(ranks=2).group_by("collective").agg(apart=end.max() - end.min())
    assert (rows.height, pairs.height) == (20, 5)
    assert pairs["apart"].max() < 400_000


def test_the_training_trace_is_about_communication_and_has_a_steady_state(cli, recordings):
    text = " ".join(cli("analyze", recordings / "json-gfx950-ktrace").out.split())
    assert "10.89 s 72.0% steady state" in text and "ms 20.0% The steady state" in text
    assert "93.6% communication" in text and "Overlap it with compute" in text
    assert "roclake collect" not in text
    (row,) = roclake.read_table("time_breakdown").to_dicts()
    assert (row["steps"], row["idle_startup_ns"] > 0.9 * row["idle_ns"]) == (50, True)
    names = roclake.read_table("kernel_summary")["short_name"]
    assert names.n_unique() == 80 and names.str.len_chars().max() <= 60


def test_operators_with_counters_have_limiters(cli, shared):
    folder = shared / "more-recordings/workload-mi300x-torch-markers"
    text = cli("breakdown", folder).out
    theirs = pl.read_csv(folder / "ml_api_trace/consolidated.csv").unique("Start_Timestamp_kernel")
    duration = pl.col("End_Timestamp_kernel") - pl.col("Start_Timestamp_kernel")
    times = theirs.group_by(pl.col("Operator_Name").str.split("/").list.last()).agg(duration.sum())
    ours = roclake.read_table("operator_summary")
    assert sorted(ours["operator", "self_kernel_ns"].rows()) == sorted(times.rows())
    # Each of these kernels typically takes under six microseconds.
    assert set(ours["limiter"]) == {"launch overhead"} and "launch overhead" in text
