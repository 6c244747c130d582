"""What the checks need to know of a pass's samples, added up batch by batch."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

import polars as pl

from roclake.collect.model import distinct
from roclake.collect.samples.batches import Batch, Numbered, batches
from roclake.lake.threads import overlapped

_TOTAL, _IS_LONG = pl.col("total"), pl.col("is_long")
_OF_A_DISPATCH = (
    pl.first("counter", "dispatch"),
    pl.len().alias("count"),
    pl.sum("value").alias("total"),
    pl.max("position"),
)
_OF_A_COUNTER = (
    pl.len(),
    _TOTAL.sum(),
    pl.max("position"),
    _IS_LONG.any(),
    (_IS_LONG & (_TOTAL != 0)).any().alias("counts_on_long"),
    (_IS_LONG & (_TOTAL == 0)).any().alias("idles_on_long"),
    _TOTAL.min().alias("least"),
)


@dataclass
class Tally:
    """Of one counter on one agent."""

    dispatches_by_count: Counter[int] = field(default_factory=Counter)
    """How many dispatches have each number of values."""
    total: float = 0
    last_position: int = 0
    has_negative: bool = False
    has_long: bool = False
    counts_on_long: bool = False
    idle_long: list[pl.Series] = field(default_factory=list)
    """For a watched counter, the long dispatches on which it is 0."""


@dataclass
class Tallies:
    counters: dict[tuple[str, str], Tally]
    """By counter and agent."""
    values_per_dispatch: pl.Series
    """Over all counters; counted only where the values are instances."""


def tally(
    samples: Sequence[Numbered],
    dispatches: pl.DataFrame,
    watched: Container[str],
    per_instance: bool,
) -> Tallies:
    """`dispatches` has agent and is_long, in the order of their numbers."""
    keys = distinct(dispatches, "agent").sort()
    facts = dispatches.select(
        pl.col("agent").cast(pl.Enum(keys)).to_physical(), _IS_LONG.fill_null(False)
    ).rechunk()

    def add_up(batch: Batch) -> tuple[Batch, pl.DataFrame, pl.DataFrame]:
        cells = _cells(batch)
        cells = cells.hstack(facts[cells["dispatch"]])
        return batch, cells, cells.group_by("counter", "agent", "count").agg(_OF_A_COUNTER)

    found = Tallies({}, pl.zeros(facts.height * per_instance, pl.UInt32, eager=True))
    for batch, cells, sums in overlapped(add_up, batches(samples)):
        idle = set()
        for code, agent, count, number, total, last, long, busy, idles, least in sums.iter_rows():
            own = found.counters.setdefault((batch.counters[code], keys[agent]), Tally())
            own.dispatches_by_count[count] += number
            own.total += total
            own.last_position = max(own.last_position, last)
            own.has_negative |= least < 0
            own.has_long |= long
            own.counts_on_long |= busy
            if idles and batch.counters[code] in watched:
                idle.add((code, agent))
        for code, agent in idle:
            rows = cells.filter("is_long", counter=code, agent=agent, total=0)
            found.counters[batch.counters[code], keys[agent]].idle_long.append(rows["dispatch"])
        if per_instance and cells.height:
            where, counts = cells.group_by("dispatch").agg(pl.sum("count"))
            found.values_per_dispatch.scatter(where, found.values_per_dispatch[where] + counts)
    return found


def _cells(batch: Batch) -> pl.DataFrame:
    """For each counter and dispatch: the count of values, their total and the last position."""
    rows = batch.load()
    cells = batch.cells(rows).set_sorted().alias("cell")
    if cells.n_unique() == rows.height:
        return rows.rename({"value": "total"}).with_columns(count=pl.lit(1, pl.UInt32))
    return rows.hstack([cells]).group_by("cell", maintain_order=True).agg(_OF_A_DISPATCH)
