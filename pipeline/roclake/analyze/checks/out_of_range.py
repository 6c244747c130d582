"""Warnings about values outside their metrics' ranges, counted while the rows are written."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from roclake.analyze.plan.agent_groups import AgentGroup
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.compiler.inventory import Basis
from roclake.text import counted
from roclake.units import format_number

# Passes of a healthy recording differ by this share. Such an excess is flagged with no warning.
_PASS_VARIATION = 0.1


class OutOfRange:
    def __init__(self, groups: Sequence[AgentGroup], noun: str) -> None:
        self._noun = noun
        self._quiet_up_to = {
            plan.name: (1 + _PASS_VARIATION) * plan.range[1]
            for group in groups
            for plan in group.plans
            if plan.range and plan.range[1] is not None
        }
        self._worst: dict[str, tuple[int, float, str]] = {}

    def watch(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for rows in frames:
            self.add(rows)
            yield rows

    def add(self, rows: pl.DataFrame) -> None:
        if not rows["out_of_range"].any():
            return
        value = pl.col("value")
        outside = rows.lazy().select("metric", "value", "basis", "out_of_range")
        # An impossible input has a warning of its own, which names the cause.
        outside = outside.filter("out_of_range", pl.col("basis") != str(Basis.IMPOSSIBLE))
        is_near = pl.col("basis").cast(pl.String).str.starts_with("cross_") & value.is_between(
            0, pl.col("metric").cast(pl.String).replace_strict(self._quiet_up_to, default=-1.0)
        )
        outside = outside.remove(is_near)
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
