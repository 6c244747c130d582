"""Look up a kernel's values, and turn them into cells and words."""

import math
from collections.abc import Iterable

from roclake import units
from roclake.report.display_units import DisplayUnits
from roclake.report.kernel.data import COUNTERS_TOPIC, KernelData
from roclake.report.kernel.view import Cell, Measurement, Row


class Values:
    """A kernel's finite measurements by metric name, with ways to format them."""

    def __init__(self, kernel: KernelData, display: DisplayUnits) -> None:
        self.kernel, self._display = kernel, display
        self.known = {name: each for name, each in kernel.values.items() if _is_finite(each.value)}
        counters = (each for each in self.known.values() if each.topic == COUNTERS_TOPIC)
        self._counted_launches = max((each.launches or 0 for each in counters), default=0)

    def get(self, *names: str) -> Measurement | None:
        """Return the first of these metrics that has a value."""
        return next((self.known[name] for name in names if name in self.known), None)

    def each(self, names: Iterable[str]) -> list[Measurement]:
        return [self.known[name] for name in names if name in self.known]

    def number(self, name: str) -> float | None:
        """Return a metric's value, or None if it is missing or out of range."""
        measurement = self.get(name)
        return measurement.value if measurement and not measurement.out_of_range else None

    def text(self, value: float | None, unit: str | None = None) -> str:
        if value is None or not math.isfinite(value):
            return "-"
        return "<0.1%" if unit == "%" and 0 < value < 0.05 else self._display.text(value, unit)

    def words(self, measurement: Measurement) -> str:
        return self.text(measurement.value, measurement.unit) + "!" * measurement.out_of_range

    def cell(self, measurement: Measurement | None, *, is_bare: bool = False) -> Cell:
        """Return a cell. `is_bare` omits a unit that is just a word, such as `instructions`."""
        if measurement is None:
            return Cell("")
        unit = short_unit(measurement.unit) if is_bare else measurement.unit
        return Cell(self.text(measurement.value, unit), measurement)

    def bar(
        self, label: str, measurement: Measurement, remark: str = "", *, is_detail: bool = False
    ) -> Row:
        if measurement.launches and 2 * measurement.launches < self._counted_launches:
            few = f"from {measurement.launches:,} of {self._counted_launches:,} launches"
            remark = f"{few}; {remark}" if remark else few
        return Row(label, [self.cell(measurement)], remark, measurement.value, is_detail)

    def span(self, measurement: Measurement, unit: str | None = None) -> str:
        """Format the range over the launches, or one value if they all agree."""
        ends = (
            (measurement.value,) if measurement.min is None else (measurement.min, measurement.max)
        )
        return " to ".join(dict.fromkeys(self.text(end, unit) for end in ends))

    def description(self, metric: str) -> str:
        return self.kernel.gpu.metrics.get(metric, {}).get("description") or ""


def short_unit(unit: str | None) -> str | None:
    """Return a unit that has a symbol, or None for one that is just a word."""
    return unit if unit in ("%", "x") or units.find_unit(unit) else None


def _is_finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
