"""Finds the dispatches whose times grossly contradict the order of their own queue."""

import polars as pl

from roclake.analyze.checks.physics.faults import Fault
from roclake.analyze.checks.physics.totals import KEYS
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics

# What one thread sends to one stream runs in order, whatever else shares the hardware queue.
_QUEUE = ("pass_index", "process", "pid", "agent", "queue_id", "stream_id", "thread_id")
# Real neighbours overlap by less than a microsecond.
_SLIGHT_NS = 20_000
# Where this share of a queue's dispatches overlap, they were launched without barriers.
_CONCURRENT_SHARE, _CONCURRENT_COUNT = 0.5, 10
_START, _END, _DURATION = pl.col("start_ns"), pl.col("end_ns"), pl.col("duration_ns")


def check_times(metadata: RunMetadata, notes: Diagnostics) -> None:
    """Warn of such dispatches, and take their times out of the run's metadata."""
    # While it counts, a profiler runs one kernel at a time on a GPU, though in no known order. So
    # where such a pass names no queues, each GPU is taken as one queue, in the order of the starts.
    has_queue = pl.col("queue_id").is_not_null()
    has_counters = pl.col("pass_index").is_in(metadata.counters["pass_index"].unique().to_list())
    order = pl.when(has_queue).then("dispatch_id").otherwise(_START).alias("order")
    queue = pl.struct(_QUEUE).hash().alias("queue")
    rows = metadata.read_dispatches(
        lambda rows: (
            rows.filter(has_queue | has_counters, timing="measured")
            .drop_nulls(["dispatch_id", "duration_ns"])
            .select(*KEYS, "dispatch_id", _START, _END, _DURATION, order, queue)
        )
    )
    is_in_order = (pl.col("queue").rle_id().max() + 1 == pl.col("queue").n_unique()) & (
        (pl.col("order").diff() > 0) | (pl.col("queue") != pl.col("queue").shift())
    ).all()
    if rows.is_empty():
        return
    if not rows.select(is_in_order).item():
        rows = rows.sort("queue", "order", "dispatch_id")
    if not rows.select(_conflicts(0, 1).any()).item():
        return
    overlaps = _conflicts(0, 1) & (_at(_START, 1) >= _START) & (_at(_END, 1) >= _END)
    is_concurrent = (pl.mean("overlaps") > _CONCURRENT_SHARE) & (pl.len() >= _CONCURRENT_COUNT)
    is_late, is_early = (
        _conflicts(0, 1) & ~_blames_later(0),
        _conflicts(-1, 0) & ~_blames_earlier(-1),
    )
    found = (
        rows.with_columns(
            overlaps=overlaps,
            is_wrong=is_late | is_early,
            other=pl.when(is_late)
            .then(_at(pl.col("dispatch_id"), 1))
            .otherwise(_at(pl.col("dispatch_id"), -1)),
            how=pl.when(is_late).then(pl.lit("ends")).otherwise(pl.lit("starts")),
            when=pl.when(is_late)
            .then(pl.lit("after the start"))
            .otherwise(pl.lit("before the end")),
            gap=pl.when(is_late).then(_overlap(0, 1)).otherwise(_overlap(-1, 0)),
        )
        .filter("is_wrong", ~is_concurrent.over("queue"))
        .select(*KEYS, "other", "how", "when", "gap", _DURATION)
    )
    if found.height:
        detail = "it {how} {gap:,} ns {when} of dispatch_id {other} in the same queue"
        what = "the times contradict the order of the queue"
        Fault(Code.IMPOSSIBLE_TIMES, what, found, detail).note(metadata, notes)
        metadata.discard_times(pl.concat([found.select(KEYS), _copies(metadata, found)]))


def _copies(metadata: RunMetadata, wrong: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of other passes to which the profiler copied these times."""
    return metadata.read_dispatches(
        lambda rows: (
            rows.filter(timing="copied")
            .join(wrong.lazy(), on=["dispatch", "duration_ns"], how="semi")
            .select(KEYS)
        )
    )


def _at(column: pl.Expr, offset: int) -> pl.Expr:
    """Return the value of the dispatch that comes `offset` places later in the same queue."""
    return pl.when(pl.col("queue").shift(-offset) == pl.col("queue")).then(column.shift(-offset))


def _overlap(earlier: int, later: int) -> pl.Expr:
    return _at(_END, earlier) - _at(_START, later)


def _conflicts(earlier: int, later: int) -> pl.Expr:
    shorter = pl.min_horizontal(_at(_DURATION, earlier), _at(_DURATION, later))
    return (_overlap(earlier, later) > pl.max_horizontal(shorter // 4, _SLIGHT_NS)).fill_null(False)


def _blames_earlier(first: int) -> pl.Expr:
    """Of two neighbours in conflict, this is true where the earlier one alone is wrong."""
    return _suspects(first, 0, 1, 2) & ~_suspects(first, 1, 0, -1)


def _blames_later(first: int) -> pl.Expr:
    return _suspects(first, 1, 0, -1) & ~_suspects(first, 0, 1, 2)


def _suspects(first: int, own: int, other: int, beyond: int) -> pl.Expr:
    """One of a pair is suspect if it encloses the other, or also conflicts with the one beyond."""
    own, other, beyond = first + own, first + other, first + beyond
    encloses = (_at(_START, own) <= _at(_START, other)) & (_at(_END, own) >= _at(_END, other))
    return encloses.fill_null(False) | _conflicts(*sorted((own, beyond)))
