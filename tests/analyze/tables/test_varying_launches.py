"""Programs whose grids or kernels vary from pass to pass."""

import re

import polars as pl
import pytest

import roclake
from support.lake_rows import forget_file_list
from support.readers import rows
from support.synthetic import Launch, Process, write_csv, write_json, write_passes, write_rows

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")


def execution(number, *counters):
    """Two short launches that every pass has, and a long one with a grid of its own."""
    shapes = [(256, 10), (256 * (10 + number), 1000 + 30 * number), (256, 10)]
    return [
        Launch("k", dict.fromkeys(counters, duration), duration=duration, grid=grid)
        for grid, duration in shapes
    ]


def record(folder, write=write_csv):
    counters = [("TCC_HIT", "SQ_INSTS"), ("SQ_INSTS",), ("TCC_MISS",)]
    return write_passes(folder, write, *(execution(n, *own) for n, own in enumerate(counters)))


@pytest.mark.parametrize("write", [write_csv, write_json])
def test_calls_and_times_come_from_one_pass(tmp_path, cli, write):
    assert "3 passes, 3 dispatches" in cli("analyze", record(tmp_path / "in", write)).out
    assert rows("kernel_summary", "calls", "total_ns", "percent", "pass_index") == [
        (3, 1020, 100, 0)
    ]
    assert rows("agent_summary", "dispatches", "busy_ns") == [(3, 1020)]
    assert rows("runs", "dispatches") == [(3,)]
    assert cli("runs", "--verify").status == 0


def test_a_preferred_pass_gives_them(tmp_path):
    roclake.analyze_runs(record(tmp_path), prefer_pass="pmc_3")
    assert rows("kernel_summary", "calls", "total_ns", "pass_index") == [(3, 1080, 2)]
    assert rows("agent_summary", "busy_ns") == [(1080,)]


def test_a_kernels_value_is_that_of_one_pass(tmp_path):
    expected = {"duration_ns": 340, "SQ_INSTS_sum": 340, "TCC_MISS_sum": 360, "grid_size": 1024}
    metrics = {f"m_{name}": name for name in expected}
    roclake.analyze_runs(record(tmp_path), metrics=[f"{n}={text}" for n, text in metrics.items()])
    for name, text in metrics.items():
        evaluated = roclake.evaluate(text, by="kernel").select("value", "dispatches").rows()
        stored = rows("kernel_metrics", "value", "dispatches", metric=name)
        assert stored == evaluated == [(expected[text], 3)]
    assert len(rows("dispatch_metrics", "value", metric="m_duration_ns")) == 5


def test_a_comparison_counts_one_pass(tmp_path):
    roclake.import_recordings(record(tmp_path / "a"), run="base")
    one_pass = write_csv(tmp_path / "b", Process(execution(2, "TCC_MISS")))
    roclake.import_recordings(one_pass, run="new")
    found = roclake.compare_runs("base", "new", metrics=["duration", "TCC_MISS_sum"])
    assert {metric: rest for metric, *rest in found.select("metric", "base", "new").rows()} == {
        "duration": [340, 360],
        "calls": [3, 3],
        "total_duration": [1020, 1080],
        "TCC_MISS_sum": [360, 360],
    }


def test_a_run_that_was_stored_with_the_sum_is_analysed_right(tmp_path, lake, cli):
    roclake.import_recordings(record(tmp_path / "in"), run="old")
    forget_file_list(lake)
    (file,) = lake.glob("runs/*/*.parquet")
    pl.read_parquet(file.read_bytes()).with_columns(dispatches=pl.lit(5, pl.Int64)).write_parquet(
        file
    )
    assert "3 passes, 3 dispatches" in cli("analyze", "--run", "old").out
    assert cli("runs", "--verify").status == 0
    page = roclake.write_report(tmp_path / "old.html").read_text()
    assert re.search(r"Dispatches</small><b>(\d+)<", page)[1] == "3"


def test_a_kernel_that_only_another_pass_has_is_not_added_to_the_totals(tmp_path, cli):
    passes = (
        [Launch("k", {name: 1}, duration=30), Launch(tuned, {name: 1}, duration=duration)]
        for name, tuned, duration in [("TCC_HIT", "tile_64", 70), ("TCC_MISS", "tile_128", 90)]
    )
    assert (
        "2 passes, 2 dispatches" in cli("analyze", write_passes(tmp_path, write_csv, *passes)).out
    )
    assert rows("kernel_summary", "kernel_name", "percent", "pass_index") == [
        *(("tile_128", 75, 1), ("tile_64", 70, 0), ("k", 30, 0))
    ]


def test_a_pass_that_stopped_early_is_not_the_one_counted(tmp_path):
    passes = [Launch(counters={"TCC_HIT": 1})], [Launch(counters={"TCC_MISS": 1})] * 4
    roclake.analyze_runs(write_passes(tmp_path, write_csv, *passes))
    assert rows("kernel_summary", "calls", "pass_index") == [(4, 1)]


def test_a_range_counts_one_pass_and_has_the_metrics_of_all(tmp_path):
    record(tmp_path)
    for n in (1, 2, 3):
        marker = {"Domain": "MARKER_CORE_RANGE_API", "Function": "step", "Process_Id": 100 * n}
        times = {"Start_Timestamp": n * 10**12 - 10, "End_Timestamp": n * 10**12 + 9000}
        write_rows(tmp_path / f"pmc_{n}/{n}00_marker_api_trace.csv", [marker | times])
    roclake.analyze_runs(tmp_path)
    assert rows("range_summary", "dispatches", "kernel_ns") == [(3, 1020)]
    assert rows("range_metrics", "value", "dispatches", metric="TCC_MISS") == [(360, 3)]
