"""Summarises the samples of a pass, for the counters table and for the checks."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from roclake.collect.assemble.partitions import Partition, partitions
from roclake.collect.assemble.row_numbers import starts_group
from roclake.collect.assemble.samples import Samples
from roclake.collect.model import distinct
from roclake.lake.threads import overlapped

LONG_DISPATCH_NS = 20_000
"""A dispatch that takes this long has certainly run waves and counted cycles."""


@dataclass(frozen=True)
class CounterStatistics:
    """A summary of one counter's samples on one agent."""

    counter: str
    agent: str
    dispatches_by_count: dict[int, int]
    """For each number of values, how many dispatches have that many."""
    total: float
    last_position: int
    has_negative: bool
    has_long_dispatch: bool
    counts_on_long_dispatch: bool
    zero_dispatches: pl.Series
    """The long dispatches on which the counter is 0, if it is one of those watched."""


def counter_statistics(
    samples: Samples, dispatches: pl.DataFrame, watched: Collection[str], per_instance: bool
) -> tuple[list[CounterStatistics], pl.Series]:
    """Return the statistics, and for per-instance samples each dispatch's number of values.

    The samples number their dispatches as the rows of `dispatches`.
    """
    facts = dispatches.select(
        pl.col("agent").cast(pl.Enum(distinct(dispatches, "agent").sort())),
        is_long=(pl.col("duration_ns") >= LONG_DISPATCH_NS).fill_null(False),
    ).rechunk()

    def summarise(partition: Partition) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = _by_dispatch(partition)
        rows = rows.hstack(facts[rows["dispatch"]])
        return rows, _by_count(rows, [name for name in partition.counters if name in watched])

    values_per_dispatch = pl.zeros(facts.height * per_instance, pl.UInt32, eager=True)
    summaries = []
    for rows, summary in overlapped(summarise, partitions(samples)):
        summaries.append(summary)
        if per_instance and rows.height:
            dispatch, count = rows.group_by("dispatch").agg(pl.sum("count"))
            values_per_dispatch.scatter(dispatch, values_per_dispatch[dispatch] + count)
    return (_combine(pl.concat(summaries)) if summaries else []), values_per_dispatch


def _by_dispatch(partition: Partition) -> pl.DataFrame:
    """Return the count, the sum and the last position of the values of a counter on a dispatch."""
    values = pl.col("values")
    count = values.list.len()
    last = pl.col("position") + count.cast(pl.Int32) - 1
    runs = partition.read().select(
        "counter", "dispatch", count=count, value=values.list.sum(), position=last
    )
    if runs.select(starts_group(partition.keys).all()).item():
        return runs
    return runs.group_by("counter", "dispatch").agg(pl.sum("count", "value"), pl.max("position"))


def _by_count(rows: pl.DataFrame, watched: list[str]) -> pl.DataFrame:
    """Aggregate the dispatches on which a counter has the same agent and number of values."""
    value, is_long = pl.col("value"), pl.col("is_long")
    is_zero = is_long & (value == 0) & pl.col("counter").is_in(watched)
    summary = rows.group_by("counter", "agent", "count").agg(
        dispatches=pl.len(),
        total=value.sum(),
        last_position=pl.max("position"),
        has_negative=value.min() < 0,
        has_long_dispatch=is_long.any(),
        counts_on_long_dispatch=(is_long & (value != 0)).any(),
        zero_dispatches=pl.col("dispatch").filter(is_zero),
    )
    return summary.cast({"counter": pl.String, "agent": pl.String})


def _combine(summaries: pl.DataFrame) -> list[CounterStatistics]:
    combined = summaries.group_by("counter", "agent").agg(
        "count",
        "dispatches",
        pl.sum("total"),
        pl.max("last_position"),
        pl.any("has_negative", "has_long_dispatch", "counts_on_long_dispatch"),
        pl.col("zero_dispatches").explode().drop_nulls(),
    )
    combined = combined.sort("counter", "agent")
    zeros, statistics = combined.drop_in_place("zero_dispatches"), []
    for row, own_zeros in zip(combined.iter_rows(named=True), zeros, strict=True):
        by_count: dict[int, int] = {}
        for count, dispatches in zip(row.pop("count"), row.pop("dispatches"), strict=True):
            by_count[count] = by_count.get(count, 0) + dispatches
        statistics.append(
            CounterStatistics(**row, dispatches_by_count=by_count, zero_dispatches=own_zeros)
        )
    return statistics
