"""Computes the collectives table: each communication kernel, and how long it waited for others."""

import polars as pl

from roclake.analyze.timeline.collective_arguments import with_arguments
from roclake.analyze.timeline.intervals import END, START
from roclake.analyze.timeline.operations import Timeline
from roclake.lake.tables.breakdown import COLLECTIVES
from roclake.lake.tables.raw import DISPATCHES

# These are between two ranks, and the trace does not say which.
_POINT_TO_POINT = ["send", "recv"]
# On real ranks, the kernels of one collective end within a few hundred microseconds.
_SLACK_NS, _SLACK_SHARE = 1_000_000, 0.25
# Two workers' clocks agree if this share of their kernels can be paired.
_MIN_PAIRED_SHARE = 0.9
_SERIES, _CLOCKS = ["kind", "worker"], ["worker", "lead_worker"]
_OPERATION, _DURATION = pl.col("operation"), pl.col("duration_ns")


def collectives(timeline: Timeline) -> pl.DataFrame:
    kernels = timeline.operations.filter(activity="communication")
    if kernels.is_empty():
        return COLLECTIVES.empty()
    is_communication = pl.col("dispatch").is_in(kernels["dispatch"].implode())
    details = timeline.scan(DISPATCHES).filter(is_communication).select("dispatch", "call", "host")
    rows = kernels.join(timeline.run.collect(details, DISPATCHES), "dispatch").with_columns(
        pl.col("agent", "kernel_name").cast(pl.String), duration_ns=END - START
    )
    rows = _with_collective_numbers(with_arguments(rows, timeline).sort("start_ns", "dispatch"))
    # A collective ends on all ranks together, so the last to arrive has the shortest kernel.
    is_shared = ((pl.len() > 1) & ~_DURATION.has_nulls()).over("collective")
    rows = rows.with_columns(
        ranks=pl.len().over("collective"),
        wait_ns=pl.when(is_shared).then(_DURATION - _DURATION.min().over("collective")),
    )
    bandwidth = pl.col("bytes") / (_DURATION - pl.col("wait_ns").fill_null(0))
    rows = rows.with_columns(
        bandwidth=bandwidth, bus_bandwidth=bandwidth * _bus_factor(), pass_index=timeline.pass_index
    )
    return rows.sort("collective", "rank", "worker").select(
        name for name in COLLECTIVES.schema if name in rows
    )


def _bus_factor() -> pl.Expr:
    """Return how many times each byte crosses a link, as rccl-tests count it."""
    others = 1 - 1 / pl.col("group_size")
    return (
        pl.when(_OPERATION == "all_reduce")
        .then(2 * others)
        .when(_OPERATION.is_in(["all_gather", "reduce_scatter", "all_to_all"]))
        .then(others)
        .when(_OPERATION.is_in(["broadcast", "reduce", *_POINT_TO_POINT]))
        .then(1.0)
    )


def _with_collective_numbers(kernels: pl.DataFrame) -> pl.DataFrame:
    """Add `collective`, which is the same for the kernels of one collective on different workers.

    Among kernels with the same arguments, each worker's are paired with those of the worker that
    has the most. Order alone would not do, because a profiler may drop any of them.
    """
    size = pl.when(_OPERATION != "all_to_all").then("bytes")
    kind = pl.struct("group_name", "group_ranks", "operation", size).rank("dense")
    rows = kernels.with_row_index("row").with_columns(kind=kind)
    timed = rows.drop_nulls("end_ns").remove(_OPERATION.is_in(_POINT_TO_POINT))
    timed = timed.select("row", "host", *_SERIES, START, END).with_columns(
        place=pl.int_range(pl.len()).over(_SERIES), count=pl.len().over(_SERIES)
    )
    busiest = pl.col("worker").sort_by("count", "worker", descending=[True, False]).first()
    leaders = timed.filter(pl.col("worker") == busiest.over("kind"))
    leaders = leaders.select("kind", pl.exclude("kind").name.prefix("lead_")).sort("lead_end_ns")
    pairs = _ending_together(timed, leaders)
    # Another host's clock may differ by a constant, which shows if the kernels are paired in order.
    in_order = timed.join(
        leaders, left_on=["kind", "place"], right_on=["kind", "lead_place"]
    ).filter(
        pl.col("count") == pl.col("lead_count"),
        (pl.col("host") != pl.col("lead_host")).fill_null(True),
    )
    is_paired = pl.col("row").is_in(pairs["row"].implode())
    unpaired = in_order.filter(is_paired.mean().over(_CLOCKS) < _MIN_PAIRED_SHARE)
    offset = (pl.col("lead_end_ns") - END).median().over(_CLOCKS).cast(pl.Int64)
    shifted = unpaired.with_columns(START + offset, END + offset, count=pl.len().over(_CLOCKS))
    corrected = _ending_together(shifted.select(timed.columns), leaders)
    corrected = corrected.filter(pl.len().over(_CLOCKS) >= _MIN_PAIRED_SHARE * pl.col("count"))
    pairs = pl.concat([pairs.join(corrected, _SERIES, "anti"), corrected]).select("row", "lead_row")
    first = pl.min("row").over(pl.coalesce("lead_row", "row"))
    return rows.join(pairs, "row", "left").with_columns(collective=first.rank("dense") - 1)


def _ending_together(kernels: pl.DataFrame, leaders: pl.DataFrame) -> pl.DataFrame:
    """Pair each kernel with the leader's that runs beside it and ends at about the same time."""
    nearest = kernels.sort("end_ns").join_asof(
        leaders,
        left_on="end_ns",
        right_on="lead_end_ns",
        by="kind",
        strategy="nearest",
        check_sortedness=False,
    )
    start, end = pl.col("lead_start_ns"), pl.col("lead_end_ns")
    slack = pl.max_horizontal(END - START, end - start) * _SLACK_SHARE + _SLACK_NS
    pairs = nearest.filter(end > START, start < END, (end - END).abs() <= slack)
    return pairs.filter(pl.struct("worker", "lead_row").is_unique())
