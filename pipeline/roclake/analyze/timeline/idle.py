"""Divides the gaps between a GPU's operations by what it was waiting for."""

import polars as pl

from roclake.analyze.tables.api_summary import IS_BLOCKING
from roclake.analyze.timeline.intervals import END, START, covered_before, merged
from roclake.analyze.timeline.operations import IS_KERNEL, Timeline
from roclake.lake.tables.events import API_CALLS

CAUSES = ("startup", "host", "blocking", "queued", "unknown")
# Kernels that are already queued follow each other within a few microseconds.
_BACK_TO_BACK_NS = 10_000
# A launch takes microseconds, unless it has to load the kernel's code.
_LOADING_NS = 1_000_000
_THREAD = ("process", "launch_thread")


def gaps_of(operations: pl.DataFrame) -> pl.DataFrame:
    """Return each operation that follows a gap, with the gap's start in `idle_since_ns`."""
    name = pl.col("kernel_name")
    flags = operations.select(
        idle_since_ns=END.cum_max().shift().over("worker"),
        is_new=(name.is_first_distinct() & IS_KERNEL).over("worker"),
        is_early=(IS_KERNEL.cum_sum() <= IS_KERNEL).over("worker"),
    )
    rows = operations.select("worker", START, *_THREAD, "launch_ns", "launch_end_ns").hstack(flags)
    return rows.filter(pl.col("idle_since_ns") < START)


def idle_causes(gaps: pl.DataFrame, steps: pl.DataFrame, timeline: Timeline) -> pl.DataFrame:
    """Return each worker's idle time by cause. `steps` has the bounds of its steady state."""
    since, launched = pl.col("idle_since_ns"), pl.col("launch_end_ns")
    length = START - since
    first, last, count = (
        pl.col("worker").replace_strict(steps["worker"], each, default=None, return_dtype=pl.Int64)
        for each in steps.select("steady_start_ns", "steady_end_ns", "steps")
    )
    # The first step is a warm-up if its idle time alone is longer than a later step.
    is_first_step = first >= START
    is_slow = (length.filter(is_first_step).sum().over("worker")) > (last - first) / (count - 2)
    is_loading = pl.col("is_new") & (launched - pl.col("launch_ns") >= _LOADING_NS)
    is_startup = (
        (is_first_step & is_slow)
        | (is_loading & (launched > since))
        | (pl.col("is_early") & (length >= _LOADING_NS))
    )
    cause = (
        pl.when(is_startup)
        .then(CAUSES.index("startup"))
        .when(launched > since)
        .then(CAUSES.index("host"))
        .when(launched.is_not_null() | (length <= _BACK_TO_BACK_NS))
        .then(CAUSES.index("queued"))
        .otherwise(CAUSES.index("unknown"))
    )
    rows = gaps.select("worker", *_THREAD, since, START, launched, cause=cause.cast(pl.Int8))
    totals = rows.group_by("worker").agg(
        length.filter(cause=index).sum().alias(f"idle_{name}_ns")
        for index, name in enumerate(CAUSES)
    )
    late = rows.filter(launched > since)
    if late.is_empty():
        return totals
    # Start-up is only inferred, so time that the calls show as queued or blocking overrides it.
    queued = pl.when(START - launched >= _LOADING_NS).then(START - launched).otherwise(0)
    parts = late.select(
        "worker", "cause", queued=queued, blocking=_in_blocking_calls(late, timeline)
    )
    moved = pl.col("queued") + pl.col("blocking")
    changes = parts.group_by("worker").agg(
        pl.sum("queued", "blocking"),
        *(
            -moved.filter(cause=CAUSES.index(name)).sum().alias(name)
            for name in ("host", "startup")
        ),
    )
    names = changes.columns[1:]
    totals = totals.join(changes, "worker", "left").fill_null(0)
    return totals.with_columns(pl.col(f"idle_{name}_ns") + pl.col(name) for name in names).drop(
        names
    )


def _in_blocking_calls(gaps: pl.DataFrame, timeline: Timeline) -> pl.Series:
    """Return how much of each gap the thread that ended it spent in blocking calls."""
    calls = timeline.scan(API_CALLS).filter(IS_BLOCKING, END > START)
    calls = calls.select("process", START, END, launch_thread="thread_id")
    if (blocking := timeline.run.collect(calls, API_CALLS)).is_empty():
        return pl.zeros(gaps.height, pl.Int64, eager=True)
    union = merged(blocking, _THREAD)
    # Once the launch has returned, what the thread does no longer holds the GPU up.
    gaps = gaps.with_columns(pl.min_horizontal(START, "launch_end_ns"))
    end, start = (covered_before(gaps, t, union, _THREAD) for t in ("start_ns", "idle_since_ns"))
    return end - start
