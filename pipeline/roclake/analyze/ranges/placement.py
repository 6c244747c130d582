"""Works out when and on which thread each GPU operation was launched."""

import polars as pl

from roclake.analyze.timeline.operations import IS_KERNEL, Timeline
from roclake.lake.tables.events import MARKERS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES

ASSIGNMENTS = pl.Enum(["launch", "correlation", "start"])
"""The ways to place a launch, from the most certain to the least."""
UNKNOWN_THREAD = -1
# A copied or averaged time is not on the same clock as the markers of its pass.
_START = pl.when("is_measured").then("start_ns")
_HAS_CALL = pl.col("launch_ns").is_not_null()


def placed_launches(timeline: Timeline, ranges: pl.LazyFrame) -> pl.DataFrame:
    """Return each `operation` that can be placed, with its `process`, `thread` and `time`.

    `operation` is its row in the timeline. Each thread's rows are adjacent, and in order of time.
    """
    rows = timeline.operations.with_row_index("operation")
    by_call = rows.filter(_HAS_CALL).select(
        "operation",
        "process",
        thread="launch_thread",
        time="launch_ns",
        assigned_by=pl.lit("launch", ASSIGNMENTS),
    )
    placed = [by_call]
    if by_call.height < rows.height:
        rows = rows.with_columns(traces_calls=(_HAS_CALL & IS_KERNEL).any().over("process"))
        placed.append(_without_calls(rows.filter(~_HAS_CALL), timeline, ranges))
    launches = pl.concat(placed).with_columns(pl.col("thread").fill_null(UNKNOWN_THREAD))
    return launches.sort("process", "thread", "time", maintain_order=True)


def distinct_start(thread: str) -> pl.Expr:
    """Return starts that no two ranges of a thread share, as a launch may be placed at one."""
    outer_first = (-pl.col("end_ns"), "correlation_id")
    later = pl.int_range(pl.len()).over("process", thread, "start_ns", order_by=outer_first)
    return pl.col("start_ns") + later


def _without_calls(rows: pl.DataFrame, timeline: Timeline, ranges: pl.LazyFrame) -> pl.DataFrame:
    """Place the operations that have no API call, by their correlation ids or else their starts.

    If it traces no calls, rocprofv3 gives an operation the id of the innermost open range.
    """
    ids = ("thread_id", "correlation_id")
    kernels = timeline.scan(DISPATCHES).select("dispatch", *ids)
    copies = timeline.scan(MEMORY_COPIES).select("process", "start_ns", *ids)
    keys = ["process", "start_ns"]
    known = timeline.run.collect(copies, MEMORY_COPIES).unique(keys, keep="none")
    rows = pl.concat(
        [
            rows.join(timeline.run.collect(kernels, DISPATCHES), "dispatch"),
            rows.filter(~IS_KERNEL).join(known, keys),
        ]
    ).select("operation", "process", "traces_calls", *ids, started=_START)
    numbered = ranges.filter(pl.col("correlation_id") > 0)
    numbered = numbered.select("process", "thread_id", "correlation_id", "start_ns", "end_ns")
    named = timeline.run.collect(numbered, MARKERS).select(
        "process", "correlation_id", range_thread="thread_id", opened=distinct_start("thread_id")
    )
    pairs = rows.join(named, ["process", "correlation_id"]).filter(
        (pl.col("thread_id") == pl.col("range_thread")).fill_null(True),
        (pl.col("opened") <= pl.col("started")).fill_null(True),
    )
    by_id = pairs.filter(pl.col("operation").is_unique()).select(
        "operation",
        "process",
        thread=pl.coalesce("range_thread", "thread_id"),
        time="opened",
        assigned_by=pl.lit("correlation", ASSIGNMENTS),
    )
    others = rows.join(by_id, "operation", "anti").filter(~pl.col("traces_calls"))
    return pl.concat([by_id, _by_start(others.drop_nulls("started"), named, by_id["process"])])


def _by_start(rows: pl.DataFrame, named: pl.DataFrame, sharing: pl.Series) -> pl.DataFrame:
    """Place operations at their starts. In the `sharing` processes, ranges use the same ids."""
    shares_ids = pl.col("process").is_in(sharing.unique().implode())
    # Ids are given out in order, so a range with a higher one opened after the launch.
    later = named.filter(shares_ids).rename({"range_thread": "thread_id"}).sort("correlation_id")
    rows = rows.sort("correlation_id").join_asof(
        later,
        on="correlation_id",
        by=["process", "thread_id"],
        strategy="forward",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    return rows.select(
        "operation",
        "process",
        thread=pl.when(shares_ids).then("thread_id"),
        time=pl.min_horizontal("started", pl.col("opened") - 1),
        assigned_by=pl.lit("start", ASSIGNMENTS),
    )
