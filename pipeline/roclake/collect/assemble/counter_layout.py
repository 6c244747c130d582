"""Works out whether a counter holds instances, totals or derived values, and in what shape."""

from dataclasses import dataclass
from typing import Any

from roclake.agents import Agent
from roclake.collect.assemble.counter_statistics import CounterStatistics
from roclake.collect.model import CounterInfo
from roclake.metrics.dimensions import Extents, value_count
from roclake.metrics.naming import block_of, by_convention
from roclake.metrics.topology import block_extents, order_is_known

# rocprofv3 6.2 drops a dispatch's values after this many.
OLD_RECORD_LIMIT = 256


@dataclass
class CounterLayout:
    """A row of the counters table, which the checks may still change."""

    counter: str
    agent: str
    pass_index: int
    statistics: CounterStatistics
    count: int
    """The number of values that a dispatch should have."""
    expression: str | None
    channels: list[int]
    kind: str = "instances"
    extents: Extents | None = None
    problem: str | None = None
    dead: bool = False

    @property
    def dispatches(self) -> int:
        """The number of dispatches that have the right number of values."""
        return self.statistics.dispatches_by_count.get(self.count, 0)

    @property
    def samples(self) -> int:
        return sum(count * number for count, number in self.statistics.dispatches_by_count.items())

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
        return {
            "counter": self.counter,
            "agent": self.agent,
            "pass_index": self.pass_index,
            "kind": self.kind,
            "expression": self.expression,
            "channels": self.channels or None,
            "dispatches": self.dispatches,
            "samples": self.samples,
            "problem": self.problem,
            "dead": self.dead,
            "extents": extents,
            "has_coordinates": self.has_coordinates,
            "values_per_dispatch": self.count,
        }


def measured_block(name: str, expression: str | None) -> str | None:
    """Return the block of a plain or accumulated hardware counter, or None for a derived one."""
    if expression is None:
        return block_of(name)
    is_plain_accumulate = (
        expression.replace(" ", "").startswith("accumulate(") and expression.count("(") == 1
    )
    return "SQ" if is_plain_accumulate else None


def infer_layout(
    statistics: CounterStatistics,
    pass_index: int,
    agent: Agent,
    info: CounterInfo,
    channels: list[int],
    *,
    per_instance: bool,
    is_capped: bool,
) -> CounterLayout:
    """Return a counter's layout. `is_capped` says that the pass reached OLD_RECORD_LIMIT."""
    name = statistics.counter
    count = len(channels) or (_instance_count(statistics) if per_instance else 1)
    layout = CounterLayout(
        name, statistics.agent, pass_index, statistics, count, info.expression, channels
    )
    rule, block = by_convention(name), measured_block(name, info.expression)
    expected = block_extents(block, agent) if block else None
    if channels:
        layout.extents = expected if expected and max(channels) < value_count(expected) else None
        return layout
    is_raw = block is not None or (per_instance and not info.derived and not rule)
    is_sum = rule is not None and name.endswith("_sum") and block_of(rule[0]) is not None
    if is_sum or not per_instance:
        layout.kind = "total" if is_sum or is_raw else "derived"
        return layout
    layout.kind = "instances" if is_raw else "derived"
    if info.extents and info.extents_are_exact:
        layout.extents = info.extents
    else:
        # Extents that are only a guess are kept only if the number of values confirms them.
        guesses = filter(None, (expected, info.extents))
        layout.extents = next((guess for guess in guesses if value_count(guess) == count), None)
    reference = layout.extents or (expected if is_capped else None)
    if is_raw and reference and count < value_count(reference):
        layout.problem = (
            f"only {count} of the {value_count(reference)} values of {name} were recorded"
        )
    elif is_raw and count == 1 and not layout.extents:
        # There is one value where there may be many instances, so the profiler has summed them.
        layout.kind = "total"
    return layout


def _instance_count(statistics: CounterStatistics) -> int:
    """Return the most common number of values. Analysis ignores dispatches with another number."""
    by_count = statistics.dispatches_by_count
    if statistics.last_position >= max(by_count):
        return statistics.last_position + 1  # Every dispatch lacks some value.
    return max(by_count, key=lambda count: (by_count[count], count))
