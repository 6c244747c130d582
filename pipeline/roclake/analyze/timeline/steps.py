"""Finds where a program's steps begin on each GPU, so that a steady state can be told apart."""

import polars as pl

from roclake.analyze.timeline.intervals import START
from roclake.analyze.timeline.operations import IS_KERNEL

STEP_NAME = r"(?i)^(profiler|train(ing)?|time)?[ _-]?(step|iter|iteration)[ _#:=-]*\d*$"
"""The names of the ranges that are steps, such as ProfilerStep#15, `step 3` and train_step."""
_MIN_STEPS = 3
# An unmarked step must have about the same number of launches as the others.
_TOLERANCE, _REGULAR_SHARE, _MIN_COVERAGE = 0.1, 0.9, 0.5
_BOUNDS = {"steps": pl.len(), "steady_start_ns": START.get(1), "steady_end_ns": START.last()}


def marked_steps(starts: pl.DataFrame) -> pl.DataFrame:
    """Return each worker's `steps`, and the time from the second one's start to the last one's.

    `starts` has the `worker` and the `start_ns` of the first operation of each step.
    """
    several = starts.filter(pl.len().over("worker") >= _MIN_STEPS).sort("start_ns")
    return several.group_by("worker").agg(**_BOUNDS, step_kernel=pl.lit(None, pl.String))


def inferred_steps(operations: pl.DataFrame) -> pl.DataFrame:
    """Return the same for a program without markers, from a kernel that runs once in each step.

    Such a kernel recurs regularly through most of the run. The rarest is taken, because the others
    run several times in a step. A count that only one kernel has may be chance, so it comes last.
    """
    number, gaps = pl.col("number"), pl.col("number").diff()
    kernels = operations.lazy().filter(IS_KERNEL).select("worker", "kernel_name", START)
    kernels = kernels.with_columns(number=pl.int_range(pl.len(), dtype=pl.Int32).over("worker"))
    is_usual = (gaps - gaps.median()).abs() <= _TOLERANCE * gaps.median()
    candidates = kernels.group_by("worker", "kernel_name").agg(
        steps=pl.len(),
        steady_start_ns=START.get(1, null_on_oob=True),
        steady_end_ns=START.last(),
        first=number.first(),
        covers=number.last() - number.first() + gaps.median(),
        regular=is_usual.mean(),
    )
    steps = pl.col("steps")
    return (
        candidates.filter(
            steps >= _MIN_STEPS,
            pl.col("regular") >= _REGULAR_SHARE,
            pl.col("covers") >= _MIN_COVERAGE * steps.sum().over("worker"),
        )
        .sort(pl.len().over("worker", "steps") == 1, "steps", "first")
        .unique("worker", keep="first")
        .select("worker", *_BOUNDS, step_kernel=pl.col("kernel_name").cast(pl.String))
        .collect(engine="in-memory")
    )
