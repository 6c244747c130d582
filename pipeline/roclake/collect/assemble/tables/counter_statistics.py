"""Summarises the samples of a pass, for the counters table and for the checks."""

from collections.abc import Collection, Mapping

import polars as pl

from roclake.collect.checks.plausibility import MUST_COUNT
from roclake.collect.model import distinct
from roclake.collect.spill.partitions import Partition, partitions
from roclake.collect.spill.row_numbers import starts_group
from roclake.collect.spill.samples import SpilledSamples
from roclake.lake.threads import overlapped
from roclake.metrics.hardware.physics import LONG_DISPATCH_NS

_COUNTER = ("counter", "agent")


def counter_statistics(
    samples: SpilledSamples,
    dispatches: pl.DataFrame,
    channels: Mapping[str, Collection[int]],
    per_instance: bool,
) -> tuple[pl.DataFrame, pl.Series]:
    """Return the measured fields of each CounterLayout, and each dispatch's number of instances.

    The samples number their dispatches as the rows of `dispatches`.
    """
    facts = dispatches.select(
        pl.col("agent").cast(pl.Enum(distinct(dispatches, "agent"))),
        is_long=(pl.col("duration_ns") >= LONG_DISPATCH_NS).fill_null(False),
    ).rechunk()

    def summarise(partition: Partition) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = _by_dispatch(partition)
        watched = list(MUST_COUNT.intersection(partition.counters))
        return rows, _by_count(rows.hstack(facts[rows["dispatch"]]), watched)

    instances, summaries = pl.zeros(facts.height * per_instance, pl.UInt32, eager=True), []
    for rows, summary in overlapped(summarise, partitions(samples)):
        summaries.append(summary)
        if per_instance and rows.height:
            dispatch, count = rows.group_by("dispatch").agg(pl.sum("count"))
            instances.scatter(dispatch, instances[dispatch] + count)
    if not summaries:
        return pl.DataFrame(schema=["zero_dispatches"]), instances
    return _by_counter(pl.concat(summaries), channels, per_instance), instances


def _by_dispatch(partition: Partition) -> pl.DataFrame:
    """Return the count, the sum and the end position of the values of a counter on a dispatch."""
    count, total = pl.col("values").list.len(), pl.col("values").list.sum()
    end = pl.col("position").cast(pl.UInt32) + count
    runs = partition.read().select("counter", "dispatch", count=count, total=total, end=end)
    if runs.select(starts_group(partition.keys).all()).item():
        return runs
    return runs.group_by("counter", "dispatch").agg(pl.sum("count", "total"), pl.max("end"))


def _by_count(rows: pl.DataFrame, watched: list[str]) -> pl.DataFrame:
    """Aggregate the dispatches on which a counter has the same agent and number of values."""
    total, is_long = pl.col("total"), pl.col("is_long")
    is_zero = is_long & (total == 0) & pl.col("counter").is_in(watched)
    summary = rows.group_by(*_COUNTER, "count").agg(
        total.sum(),
        pl.max("end"),
        dispatches=pl.len().cast(pl.Int64),
        has_negative=total.min() < 0,
        has_long_dispatch=is_long.any(),
        counts_on_long_dispatch=(is_long & (total != 0)).any(),
        zero_dispatches=pl.col("dispatch").filter(is_zero),
    )
    return summary.cast(dict.fromkeys(_COUNTER, pl.String))


def _by_counter(
    summaries: pl.DataFrame, channels: Mapping[str, Collection[int]], per_instance: bool
) -> pl.DataFrame:
    count, dispatches, end = pl.col("count"), pl.col("dispatches"), pl.max("end")
    # The most common number of instances is the right one, unless every dispatch lacks some.
    instances = pl.when(end > count.max()).then(end).otherwise(count.sort_by("alike", count).last())
    widths = {name: len(own) for name, own in channels.items()}
    width = pl.col("counter").replace_strict(widths, default=None, return_dtype=pl.UInt32)
    return (
        summaries.with_columns(alike=dispatches.sum().over(*_COUNTER, "count"))
        .with_columns(right=width.fill_null(instances.over(_COUNTER) if per_instance else 1))
        .group_by(_COUNTER)
        .agg(
            pl.sum("total"),
            pl.any("has_negative", "has_long_dispatch", "counts_on_long_dispatch"),
            pl.col("zero_dispatches").explode().drop_nulls(),
            count=pl.first("right"),
            dispatches=dispatches.filter(count == pl.col("right")).sum(),
            samples=(count * dispatches).sum(),
        )
        .sort(_COUNTER)
    )
