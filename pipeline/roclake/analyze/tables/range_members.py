"""Finds the marker ranges that were open when each kernel was launched.

A launch happens at some time from `earliest` to `latest`, and belongs to the ranges that cover all
of that time. The recording gives these bounds in one of three ways, which `assigned_by` names.
"""

import polars as pl

ASSIGNMENTS = pl.Enum(["launch", "correlation", "start"])
"""The ways to place a launch, from the most certain to the least."""
LAUNCH_COLUMNS = ("dispatch", "process", "thread_id", "correlation_id", "start_ns", "timing")

_PLACE = ["process", "thread"]
# A launch from an unknown thread is offered to the ranges of every thread. One from a known call
# is also offered to those of threads that launch nothing, which only watch the others.
_EVERY_THREAD, _IDLE_THREADS = -1, -2
# A copied or averaged time is not on the same clock as the markers of its pass.
_START = pl.when(pl.col("timing").fill_null("measured") == "measured").then("start_ns")


def place_launches(dispatches: pl.DataFrame, ranges: pl.DataFrame) -> pl.DataFrame:
    """Return when and on which thread each dispatch was launched, as far as that is known."""
    rows = dispatches.join(_innermost(dispatches, ranges), on="dispatch", how="left")
    by_call, by_id = pl.col("launch_ns").is_not_null(), pl.col("opened").is_not_null()
    ids_are_shared = by_id.any().over("process")
    start = pl.when(~by_call.any().over("process")).then(_START)
    way = (
        pl.when(by_call)
        .then(pl.lit("launch"))
        .when(by_id)
        .then(pl.lit("correlation"))
        .otherwise(pl.lit("start"))
    )
    thread = pl.coalesce("launch_thread", "range_thread", pl.when(ids_are_shared).then("thread_id"))
    return rows.select(
        "dispatch",
        "process",
        thread=thread.fill_null(_EVERY_THREAD),
        earliest=pl.coalesce("launch_ns", "opened", start),
        latest=pl.coalesce(pl.col("launch_ns") + 1, "closed", start + 1),
        # Ids are given out in order, so a range with a higher one opened after the launch.
        highest_id=pl.when(ids_are_shared, ~by_call).then("correlation_id"),
        assigned_by=way.cast(ASSIGNMENTS),
    ).drop_nulls("earliest")


def _innermost(dispatches: pl.DataFrame, ranges: pl.DataFrame) -> pl.DataFrame:
    """Return the range whose id a dispatch has. It has that where no API call was traced."""
    named = ranges.filter(pl.col("correlation_id") > 0).select(
        "process", "correlation_id", range_thread="thread_id", opened="start_ns", closed="end_ns"
    )
    pairs = dispatches.filter(pl.col("launch_ns").is_null()).join(
        named, on=["process", "correlation_id"]
    )
    pairs = pairs.filter(
        (pl.col("thread_id") == pl.col("range_thread")).fill_null(True),
        (pl.col("opened") <= _START).fill_null(True),
    )
    return pairs.select("dispatch", "range_thread", "opened", "closed").filter(
        pl.col("dispatch").is_unique()
    )


def range_members(launches: pl.DataFrame, ranges: pl.DataFrame) -> pl.DataFrame:
    """Return each pair of a range's name and one of the placed launches in it, once."""
    known = launches.filter(pl.col("thread") != _EVERY_THREAD)
    watched = known.filter(assigned_by="launch").with_columns(thread=_thread(_IDLE_THREADS))
    offered = pl.concat([launches, watched]).sort(*_PLACE, "earliest")
    own = ranges.rename({"thread_id": "thread"})
    idle = own.join(known, on=_PLACE, how="anti")
    spans = pl.concat(
        [
            own.drop_nulls("thread"),
            own.with_columns(thread=_thread(_EVERY_THREAD)),
            idle.with_columns(thread=_thread(_IDLE_THREADS)),
        ]
    )
    # A thread's launches are adjacent and in order, so those within a range are a run of rows.
    first = offered.select(*_PLACE, start_ns="earliest").with_row_index("first")
    last = offered.select(*_PLACE, end_ns="earliest").with_row_index("last")
    spans = spans.sort("start_ns").join_asof(
        first, on="start_ns", by=_PLACE, strategy="forward", check_sortedness=False
    )
    spans = spans.sort("end_ns").join_asof(last, on="end_ns", by=_PLACE, check_sortedness=False)
    rows = (
        spans.lazy()
        .filter(pl.col("first") <= pl.col("last"))
        .select("range", "end_ns", "correlation_id", row=pl.int_ranges("first", pl.col("last") + 1))
        .explode("row", empty_as_null=False)
        .join(offered.lazy().with_row_index("row").cast({"row": pl.Int64}), on="row")
    )
    is_inside = (pl.col("latest") <= pl.col("end_ns")) & (
        pl.col("correlation_id") <= pl.col("highest_id")
    ).fill_null(True)
    return rows.filter(is_inside).select("range", "dispatch", "assigned_by").unique().collect()


def _thread(number: int) -> pl.Expr:
    return pl.lit(number, pl.Int64)
