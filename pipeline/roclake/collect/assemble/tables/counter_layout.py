"""Works out whether a counter holds instances, totals or derived values, and in what shape."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from roclake.agents import Agent, channels_per_die
from roclake.collect.model import CounterInfo
from roclake.lake.tables.raw import COUNTERS
from roclake.metrics.hardware.naming import block_of, by_convention
from roclake.metrics.hardware.topology import block_extents, order_is_known
from roclake.metrics.language.dimensions import Dim, Extents, value_count


@dataclass
class CounterLayout:
    """A row of the counters table, with the statistics that the checks need. They may change it."""

    counter: str
    agent: str
    pass_index: int
    count: int
    """The number of values that a dispatch should have."""
    dispatches: int
    """The number of dispatches that have that many."""
    samples: int
    total: float
    has_negative: bool
    has_long_dispatch: bool
    counts_on_long_dispatch: bool
    zero_dispatches: pl.Series
    """The long dispatches on which the counter is 0, if it is one that must count."""
    channels: list[int] = field(default_factory=list)
    expression: str | None = None
    kind: str = "instances"
    extents: Extents | None = None
    problem: str | None = None
    dead: bool = False

    @property
    def fits_extents(self) -> bool:
        return self.extents is not None and (
            bool(self.channels) or self.count == value_count(self.extents)
        )

    @property
    def has_coordinates(self) -> bool:
        return self.fits_extents and order_is_known(self.extents or ())

    def row(self) -> dict[str, Any]:
        extents = self.extents and [
            {"dimension": dim.column, "extent": n} for dim, n in self.extents
        ]
        return {name: value for name, value in vars(self).items() if name in COUNTERS.schema} | {
            "channels": self.channels or None,
            "extents": extents,
            "has_coordinates": self.has_coordinates,
            "values_per_dispatch": self.count,
        }

    def infer(self, agent: Agent, info: CounterInfo, per_instance: bool, is_capped: bool) -> None:
        """Set the kind and extents. `is_capped` says that the pass reached a record limit."""
        name, count, self.expression = self.counter, self.count, info.expression
        rule, block = by_convention(name), measured_block(name, info.expression)
        expected = block_extents(block, agent) if block else None
        if self.channels:
            per_die = channels_per_die(agent.arch) if block == "TCC" else None
            if per_die and self.channels == list(range(per_die)) and not self.expression:
                # These may be sums over the dies, so they are not given to the first one.
                self.extents = ((Dim.INSTANCE, per_die),)
            elif expected and max(self.channels) < value_count(expected):
                self.extents = expected
            return
        is_raw = block is not None or (per_instance and not info.derived and not rule)
        is_sum = rule is not None and name.endswith("_sum") and block_of(rule[0]) is not None
        if is_sum or not per_instance:
            self.kind = "total" if is_sum or is_raw else "derived"
            return
        self.kind = "instances" if is_raw else "derived"
        # Extents that are only a guess are kept only if the number of values confirms them.
        confirmed = (e for e in (expected, info.extents) if e and value_count(e) == count)
        self.extents = (info.extents_are_exact and info.extents) or next(confirmed, None)
        reference = self.extents or (expected if is_capped else None)
        if is_raw and reference and count < (full := value_count(reference)):
            self.problem = f"only {count} of the {full} values of {name} were recorded"
        elif is_raw and count == 1 and not self.extents:
            # There is one value where there may be many instances, so the profiler has summed them.
            self.kind = "total"


def measured_block(name: str, expression: str | None) -> str | None:
    """Return the block of a plain or accumulated hardware counter, or None for a derived one."""
    if expression is None:
        return block_of(name)
    is_plain_accumulate = (
        expression.replace(" ", "").startswith("accumulate(") and expression.count("(") == 1
    )
    return "SQ" if is_plain_accumulate else None
