"""Look up one kernel's metrics, and word them as the evidence of a finding."""

from collections.abc import Iterable, Mapping
from typing import Any

from roclake import units
from roclake.metrics.compiler.inventory import weakest_basis
from roclake.metrics.language import nodes

EXCESS = "ActiveCycleExcess"
# These are shares of the active cycles, which include the cycles that profiling adds to a launch.
_OF_ACTIVE_CYCLES = frozenset(
    {
        *("VALUBusy", "VectorIssuePercent", "MfmaUtil", "ScalarBusyPercent", "AddressWorkPercent"),
        *("LDSBusyPercent", "LDSBankConflict", "LDSUnalignedStallPercent", "OccupancyPercent"),
    }
)
# A share that the correction would raise above this shows that the extra cycles were real work.
_MAX_CORRECTED = 110
_NOTABLE_CORRECTION = 1.1

Row = Mapping[str, Any]
"""A row of kernel_metrics."""


class Readings:
    """One kernel's metric values. `name in readings` is true if that value is usable."""

    def __init__(
        self, rows: Mapping[str, Row], unit_names: Mapping[str, str | None], arch: str | None
    ) -> None:
        self._rows, self._unit_names = rows, unit_names
        self.out_of_range = {name for name, row in rows.items() if row["out_of_range"]}
        self.undefined = {name for name, row in rows.items() if row["value"] is None}
        """The metrics that were recorded but have no value, such as a share of no accesses."""
        self._usable = rows.keys() - self.out_of_range - self.undefined
        # On RDNA, LDSBankConflict is a share of the LDS's own cycles.
        is_gfx9 = (arch or "").startswith("gfx9")
        self._correctable = _OF_ACTIVE_CYCLES - (set() if is_gfx9 else {"LDSBankConflict"})

    def __contains__(self, name: str) -> bool:
        return name in self._usable

    def __getitem__(self, name: str) -> float:
        return float(self._rows[name]["value"])

    def corrected(self, name: str) -> float:
        """Return a value as a share of the kernel's own time, without the profiler's cycles."""
        value = self[name]
        if name in self._correctable and EXCESS in self:
            scaled = value * max(1, self[EXCESS])
            return min(scaled, 100) if scaled <= _MAX_CORRECTED else value
        return value

    def typical_duration(self) -> float:
        """Return the mean duration, or the longest if a few long launches take most of the time."""
        row = self._rows[nodes.DURATION]
        is_skewed = row["median"] is not None and row["value"] > 2 * row["median"]
        return float(row["max"] if is_skewed else row["value"])

    def weakest_basis(self, names: Iterable[str]) -> str | None:
        return weakest_basis(self._rows[name]["basis"] for name in names if name in self)

    def record(self, name: str) -> dict[str, Any]:
        """Return an entry of the `values` column of findings."""
        unit, basis = self._unit_names[name], self._rows[name]["basis"]
        return {"metric": name, "value": self[name], "unit": unit, "basis": basis}

    def text(self, name: str, *, correct: bool = False) -> str:
        text = f"{self._label(name)} {self.amount(name)}"
        if correct and (share := self.corrected(name)) > _NOTABLE_CORRECTION * self[name] > 0:
            text += f" ({units.format_number(share, 3)} % without the profiler's cycles)"
        return text

    def _label(self, name: str) -> str:
        if name == nodes.DURATION:
            return "mean duration"
        varies = name in nodes.FACTS and self._rows[name]["max"] != self[name]
        return f"mean {name}" if varies else name

    def few_launches(self, names: Iterable[str]) -> str | None:
        """Return a remark if one of these values comes from under half of the kernel's launches."""
        total = self._rows[nodes.DURATION]["dispatches"] if nodes.DURATION in self else 0
        fewest = min((self._rows[n]["dispatches"] for n in names if n in self), default=total)
        return f"from {fewest:,} of {total:,} launches" if 2 * fewest < total else None

    def amount(self, name: str) -> str:
        unit = self._unit_names[name]
        if convertible := units.find_unit(unit):
            return units.format_value(self[name], convertible).strip()
        return f"{units.format_number(self[name], 3)} {unit or ''}".strip()
