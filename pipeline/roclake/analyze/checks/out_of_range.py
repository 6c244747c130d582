"""Warnings about values outside their metrics' ranges, counted while the rows are written."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from roclake.analyze.plan.agent_groups import AgentGroup
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import counted
from roclake.units import format_number


class OutOfRange:
    def __init__(self, groups: Sequence[AgentGroup], noun: str) -> None:
        self._noun = noun
        self._dead = [plan.name for group in groups for plan in group.plans if plan.is_dead]
        self._worst: dict[str, tuple[int, float, str]] = {}

    def watch(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for rows in frames:
            self.add(rows)
            yield rows

    def add(self, rows: pl.DataFrame) -> None:
        if not rows["out_of_range"].any():
            return
        value, metric = pl.col("value"), pl.col("metric").cast(pl.String)
        outside = rows.lazy().select("metric", "value", "basis", "out_of_range")
        outside = outside.filter("out_of_range")
        if self._dead:
            # The import has warned of a dead counter, with the remedy that fits it.
            outside = outside.filter(~metric.is_in(self._dead) | (value != 0))
        worst = outside.group_by("metric").agg(
            pl.len(), pl.col("value", "basis").get(value.abs().arg_max())
        )
        for name, count, extreme, basis in worst.collect(engine="in-memory").iter_rows():
            earlier, *known = self._worst.get(name, (0, extreme, basis))
            extreme, basis = max((extreme, basis), known, key=lambda pair: abs(pair[0]))
            self._worst[name] = earlier + count, extreme, basis

    def note(self, notes: Diagnostics) -> None:
        for metric, (count, extreme, basis) in sorted(self._worst.items()):
            message = (
                f"{metric} is out of range for {counted(count, self._noun)}, reaching "
                f"{format_number(extreme, 7)} ({basis})"
            )
            notes.add(Code.OUT_OF_RANGE, message, count)
