"""What each recorded counter holds."""

from dataclasses import dataclass
from typing import Any

from roclake.agents import Agent
from roclake.collect.model import CounterInfo
from roclake.metrics.dimensions import Extents, value_count
from roclake.metrics.naming import block_of, by_convention
from roclake.metrics.topology import block_extents, order_is_known

# rocprofv3 6.2 drops a dispatch's values after this many.
OLD_RECORD_LIMIT = 256


@dataclass
class Layout:
    """A row of the counters table in the making."""

    counter: str
    agent: str
    pass_index: int
    kind: str
    count: int
    dispatches: int
    samples: int
    total: float
    expression: str | None = None
    extents: Extents | None = None
    channels: list[int] | None = None
    problem: str | None = None
    dead: bool = False

    @property
    def fits(self) -> bool:
        return self.extents is not None and (
            bool(self.channels) or self.count == value_count(self.extents)
        )

    @property
    def has_coordinates(self) -> bool:
        return self.fits and order_is_known(self.extents or ())

    def row(self) -> dict[str, Any]:
        extents = self.extents and [
            {"dimension": dim.column, "extent": n} for dim, n in self.extents
        ]
        return {
            **{
                n: getattr(self, n)
                for n in ("counter", "agent", "pass_index", "kind", "expression")
            },
            **{
                n: getattr(self, n)
                for n in ("channels", "dispatches", "samples", "problem", "dead")
            },
            "extents": extents,
            "has_coordinates": self.has_coordinates,
            "values_per_dispatch": self.count,
        }


def measured_block(name: str, expression: str | None) -> str | None:
    """The block of a hardware measurement, plain or accumulated; None for a derived value."""
    if expression is None:
        return block_of(name)
    return (
        "SQ"
        if expression.replace(" ", "").startswith("accumulate(") and expression.count("(") == 1
        else None
    )


def describe(
    layout: Layout,
    agent: Agent,
    described: CounterInfo | None,
    *,
    per_instance: bool,
    is_capped: bool,
) -> None:
    """Fill in the kind and the extents. Extents that the count belies are not kept as facts."""
    described = described or CounterInfo()
    layout.expression = described.expression
    rule = by_convention(layout.counter)
    block = measured_block(layout.counter, described.expression)
    is_raw = block is not None or (per_instance and not described.derived and not rule)
    if layout.channels:
        layout.kind, expected = "instances", block_extents(block or "", agent)
        layout.extents = (
            expected if expected and max(layout.channels) < value_count(expected) else None
        )
        return
    is_sum = rule is not None and layout.counter.endswith("_sum") and block_of(rule[0]) is not None
    layout.kind = (
        "total" if is_sum or (is_raw and not per_instance) else "instances" if is_raw else "derived"
    )
    if not per_instance or is_sum:
        return
    expected = block_extents(block, agent) if block else None
    if described.extents and described.extents_are_sure:
        layout.extents = described.extents
    else:
        layout.extents = next(
            (e for e in (expected, described.extents) if e and value_count(e) == layout.count), None
        )
    reference = layout.extents or (expected if is_capped else None)
    if reference and layout.count < value_count(reference) and is_raw:
        layout.problem = (
            f"only {layout.count} of the {value_count(reference)} values of "
            f"{layout.counter} were recorded"
        )
    elif is_raw and layout.count == 1 and not layout.extents:
        # One value where there may be many instances: the profiler has added them up.
        layout.kind = "total"
