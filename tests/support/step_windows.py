"""Cuts the real training trace json-gfx950-ktrace into windows of steps with the same code."""

import tempfile
from pathlib import Path

import polars as pl

import roclake

_WARM_UP_STEPS = 4
_HEADINGS = {
    "Agent_Id": pl.lit("Agent 1"),
    "Dispatch_Id": "dispatch_id",
    "Kernel_Name": "kernel_name",
    "Start_Timestamp": "start_ns",
    "End_Timestamp": "end_ns",
    **{f"Grid_Size_{axis.upper()}": f"grid_{axis}" for axis in "xyz"},
    **{f"Workgroup_Size_{axis.upper()}": f"workgroup_{axis}" for axis in "xyz"},
}


def training_steps(recordings: Path) -> pl.DataFrame:
    """Return the dispatches, each with its `step`, counted from the end of the warm-up."""
    with tempfile.TemporaryDirectory() as lake:
        roclake.import_recordings(recordings / "json-gfx950-ktrace", lake=lake)
        rows = roclake.read_table("dispatches", lake=lake).sort("dispatch_id")
    starts = pl.col("kernel_name").str.contains("vectorized_gather_kernel").cast(pl.Int32)
    return rows.with_columns(step=starts.cum_sum() - 1 - _WARM_UP_STEPS)


def store_window(steps, size, index, name, slower=None, factor=1.5, **options):
    """Import one window as a run, with the kernels whose names contain `slower` slowed down."""
    rows = steps.filter(pl.col("step") // size == index)
    is_slower = pl.col("kernel_name").str.contains(slower, literal=True) if slower else False
    duration = pl.col("duration_ns") * pl.when(is_slower).then(factor).otherwise(1)
    rows = rows.with_columns(end_ns=pl.col("start_ns") + duration.cast(pl.Int64))
    with tempfile.TemporaryDirectory() as folder:
        rows.select(Kind=pl.lit("KERNEL_DISPATCH"), **_HEADINGS).write_csv(
            Path(folder, "1_kernel_trace.csv")
        )
        roclake.import_recordings(folder, run=name, **options)
