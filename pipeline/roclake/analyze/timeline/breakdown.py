"""Computes the time_breakdown table."""

import polars as pl

from roclake.analyze.timeline.idle import gaps_of, idle_causes
from roclake.analyze.timeline.intervals import END, START, covered, covered_before
from roclake.analyze.timeline.operations import IS_KERNEL, WORKER, Timeline
from roclake.analyze.timeline.steps import inferred_steps, marked_steps
from roclake.lake.tables.breakdown import TIME_BREAKDOWN
from roclake.lake.tables.raw import DISPATCHES

_ACTIVITY = pl.col("activity")
_BY = ["worker"]


def time_breakdown(
    timeline: Timeline, step_starts: pl.DataFrame | None, periods: pl.DataFrame | None
) -> pl.DataFrame:
    """Return a row for each worker.

    `step_starts` has the first operation of each marked step, and is None without such markers.
    `periods` has the intervals of each worker that are selected, and is None for the whole run.
    """
    if timeline.operations.is_empty() or _has_mean_times(timeline):
        return TIME_BREAKDOWN.empty()
    workers = _workers(timeline.operations)
    operations = timeline.operations
    if operations["end_ns"].has_nulls() or operations["agent"].has_nulls():
        operations = operations.drop_nulls(["end_ns", "agent"])
    steps = inferred_steps(operations) if step_starts is None else marked_steps(step_starts)
    gaps, placed = gaps_of(operations), operations.select("worker", "activity", START, END)
    steady = _steady_state(placed, steps)
    if periods is not None:
        # On a clock that runs only within the periods, whatever lies outside them takes no time.
        def clock(rows: pl.DataFrame, *times: str) -> list[pl.Series]:
            return [covered_before(rows, time, periods, _BY) for time in times]

        placed = placed.with_columns(clock(placed, "start_ns", "end_ns"))
        since, until = clock(gaps, "idle_since_ns", "start_ns")
        gaps = gaps.filter(until > since)
        first, last = clock(steady, "steady_start_ns", "steady_end_ns")
        steady = steady.filter(last - first == pl.col("steady_total_ns"))
        workers = workers.join(periods, "worker", "semi")
        if timeline.predates_trace is not None:
            earlier = timeline.operations.filter(timeline.predates_trace)
            outside = (
                earlier.filter(clock(earlier, "end_ns")[0] == 0).group_by("worker").len("earlier")
            )
            workers = workers.update(outside, "worker")
    totals = placed.group_by("worker").agg(
        **_time_parts(START, END, END.max() - START.min()),
        communication_ns=covered(_ACTIVITY == "communication"),
        copy_ns=covered(_ACTIVITY == "copy"),
    )
    causes = idle_causes(gaps, steps, timeline)
    rows = (
        workers.join(totals, "worker").join(causes, "worker", "left").join(steady, "worker", "left")
    )
    return (
        rows.with_columns(
            pl.when("has_causes").then(pl.col(causes.columns).exclude("worker").fill_null(0)),
            pl.col("agent").cast(pl.String),
            pass_index=timeline.pass_index,
        )
        .sort("rank", "worker")
        .drop("worker", "has_causes")
    )


def _has_mean_times(timeline: Timeline) -> bool:
    """Times that are means over several executions have false overlaps and gaps."""
    if timeline.operations["is_measured"].all():
        return False
    is_mean = timeline.scan(DISPATCHES).select((pl.col("timing") == "mean").any())
    return bool(timeline.run.collect(is_mean, DISPATCHES).item())


def _workers(operations: pl.DataFrame) -> pl.DataFrame:
    """Leave out a GPU that a rank only copies to or from, while it runs its kernels on another."""
    untimed = (IS_KERNEL & END.is_null()).sum()
    rows = operations.group_by("worker").agg(
        pl.first(*WORKER),
        has_kernels=IS_KERNEL.any(),
        earlier=pl.lit(0, pl.UInt32),
        untimed=untimed,
        # An untimed kernel leaves a gap, which would pass for one of the causes of idle time.
        has_causes=100 * untimed <= IS_KERNEL.sum(),
    )
    has_kernels = pl.col("has_kernels")
    return rows.filter(has_kernels | ~has_kernels.any().over("rank")).drop("has_kernels")


def _time_parts(
    start: pl.Expr, end: pl.Expr, total: pl.Expr, prefix: str = ""
) -> dict[str, pl.Expr]:
    """Return the total, and its four parts."""
    compute = covered(_ACTIVITY == "compute", start, end)
    kernels, busy = covered(_ACTIVITY != "copy", start, end), covered(None, start, end)
    parts = {
        "total_ns": total,
        "compute_ns": compute,
        "exposed_communication_ns": kernels - compute,
        "exposed_copy_ns": busy - kernels,
        "idle_ns": total - busy,
    }
    return {prefix + name: each for name, each in parts.items()}


def _steady_state(operations: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    first, last = (
        pl.col("worker").replace_strict(steps["worker"], steps[name], default=None)
        for name in ("steady_start_ns", "steady_end_ns")
    )
    clipped = operations.with_columns(START.clip(first, last), END.clip(first, last))
    parts = _time_parts(START, END, END.max() - START.min(), "steady_")
    return steps.join(clipped.group_by("worker").agg(**parts), "worker")
