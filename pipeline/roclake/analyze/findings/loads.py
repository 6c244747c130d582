"""Rank the units of a GPU by how near a kernel takes each to its own limit."""

from collections.abc import Iterator
from dataclasses import dataclass

from roclake.analyze.findings.readings import EXCESS, Readings
from roclake.metrics.language import nodes

NEAR = 50
"""A unit with this load or more is near its limit."""


@dataclass(frozen=True)
class Unit:
    label: str
    measures: tuple[str, ...]
    """Each is a percentage of a peak of this unit. The highest of them counts."""
    lower_bounds: tuple[str, ...] = ()
    """These replace missing measures. They can show that the unit is busy, but never idle."""
    attainable: float = 1
    """The share of its theoretical peak that a benchmark reaches."""


UNITS = {
    "memory": Unit(
        "memory",
        ("MemoryBandwidthPercent", "RatedBandwidthPercent"),
        ("LeastBandwidthPercent",),
        0.8,
    ),
    "L2": Unit("the L2 cache", ("L2BandwidthPercent",), attainable=0.8),
    "L1": Unit(
        "the L1 cache", ("L1BandwidthPercent", "AddressWorkPercent"), ("L0BandwidthPercent",)
    ),
    "LDS": Unit("the LDS", ("LDSBusyPercent",), ("LDSBandwidthPercent",)),
    "vector": Unit(
        "the vector ALU", ("VALUBusy", "VectorIssuePercent"), ("VectorFlopRatePercent",)
    ),
    "matrix": Unit(
        "the matrix unit",
        ("MfmaUtil",),
        tuple(f"Matrix{each}RatePercent" for each in ("F64", "F32", "F16", "BF16", "F8", "I8")),
    ),
    "scalar": Unit("the scalar ALU", ("ScalarBusyPercent",)),
}
METRICS = (
    *(name for unit in UNITS.values() for name in unit.measures + unit.lower_bounds),
    EXCESS,
    nodes.DURATION,
)


@dataclass(frozen=True)
class Load:
    unit: str
    metric: str
    of_peak: float
    """The percentage of the unit's theoretical peak."""
    is_lower_bound: bool

    @property
    def percent(self) -> float:
        """The percentage of the limit that a kernel can attain."""
        return min(100, self.of_peak / UNITS[self.unit].attainable)

    @property
    def text(self) -> str:
        text = f"{UNITS[self.unit].label} is at {int(self.percent)} % of its limit"
        return text + " or more" * (self.is_lower_bound and self.percent < 100)


def ranked_loads(readings: Readings) -> dict[str, Load]:
    """Return the load of each measured unit by its name, the highest first."""
    ranked = sorted(_loads(readings), key=lambda load: -load.percent)
    return {load.unit: load for load in ranked}


def _loads(readings: Readings) -> Iterator[Load]:
    for key, unit in UNITS.items():
        # A lower bound shares inputs with the measure, so it is no more credible.
        is_credible = readings.out_of_range.isdisjoint(unit.measures)
        measured = [name for name in unit.measures if name in readings]
        bounds = [name for name in unit.lower_bounds if name in readings and is_credible]
        if names := measured or bounds:
            highest = max(names, key=readings.corrected)
            yield Load(key, highest, readings.corrected(highest), is_lower_bound=not measured)
