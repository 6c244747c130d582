"""Look up a kernel's values, and turn them into cells and words."""

import math
from collections.abc import Iterable

from roclake import units
from roclake.report.display_units import DisplayUnits
from roclake.report.kernel.data import COUNTERS_TOPIC, KernelData
from roclake.report.kernel.view import Cell, Reading, Row


class Values:
    def __init__(self, kernel: KernelData, display: DisplayUnits) -> None:
        self.kernel, self._display = kernel, display
        self.known = {name: each for name, each in kernel.values.items() if _is_finite(each.value)}
        counters = (each for each in self.known.values() if each.topic == COUNTERS_TOPIC)
        self._counted_launches = max((each.launches or 0 for each in counters), default=0)

    def get(self, *names: str) -> Reading | None:
        """Return the first of these metrics that has a value."""
        return next((self.known[name] for name in names if name in self.known), None)

    def each(self, names: Iterable[str]) -> list[Reading]:
        return [self.known[name] for name in names if name in self.known]

    def number(self, name: str) -> float | None:
        """Return a value that a conclusion can rest on."""
        reading = self.get(name)
        return reading.value if reading and not reading.out_of_range else None

    def text(self, value: float | None, unit: str | None = None) -> str:
        if value is None or not math.isfinite(value):
            return "-"
        return "<0.1%" if unit == "%" and 0 < value < 0.05 else self._display.text(value, unit)

    def words(self, reading: Reading) -> str:
        return self.text(reading.value, reading.unit) + "!" * reading.out_of_range

    def cell(self, reading: Reading | None, *, is_bare: bool = False) -> Cell:
        """A bare cell leaves out a unit that is just a word, such as `instructions`."""
        if reading is None:
            return Cell("")
        unit = short_unit(reading.unit) if is_bare else reading.unit
        return Cell(self.text(reading.value, unit), reading)

    def bar(
        self, label: str, reading: Reading, remark: str = "", *, is_detail: bool = False
    ) -> Row:
        if reading.launches and 2 * reading.launches < self._counted_launches:
            few = f"from {reading.launches:,} of {self._counted_launches:,} launches"
            remark = f"{few}; {remark}" if remark else few
        return Row(label, [self.cell(reading)], remark, reading.value, is_detail)

    def span(self, reading: Reading, unit: str | None = None) -> str:
        """Give a fact about the launches: one value if they agree, and otherwise their range."""
        ends = (reading.value,) if reading.min is None else (reading.min, reading.max)
        return " to ".join(dict.fromkeys(self.text(end, unit) for end in ends))

    def description(self, metric: str) -> str:
        return self.kernel.gpu.metrics.get(metric, {}).get("description") or ""


def short_unit(unit: str | None) -> str | None:
    return unit if unit in ("%", "x") or units.find_unit(unit) else None


def _is_finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
