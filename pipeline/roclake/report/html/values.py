"""A number with its unit and the marks that say how far to trust it."""

import math
from dataclasses import dataclass

from roclake.report.html.markup import Html, joined, tag
from roclake.report.qualifiers import MARKS
from roclake.units import find_unit, format_number, format_value

_UNKNOWN_BASIS = ("?", "not exact")
_TIMES = (("s", 10**9), ("ms", 10**6), ("us", 10**3), ("ns", 1))
_MINUTE = 60 * 10**9


def shown(number: float | None, unit: str | None = None) -> str:
    if number is None or not math.isfinite(number):
        return "\N{EN DASH}"
    if unit is None and isinstance(number, int):
        return f"{number:,}"
    if unit == "%":
        # Rounding must not turn a little into none.
        return "<0.1%" if 0 < number < 0.05 else f"{number:.1f}%"
    # Exact conversion is too slow for the tens of thousands of times in a kernel table.
    if unit == "ns" and abs(number) < _MINUTE:
        name, size = next((step for step in _TIMES if abs(number) >= step[1]), _TIMES[-1])
        return f"{format_number(number / size)} {name}"
    if known := find_unit(unit):
        return format_value(number, known)
    return f"{format_number(number)} {unit or ''}".rstrip()


def doubts_of(basis: str | None, out_of_range: bool | None = False) -> tuple[str, ...]:
    inexact = (basis,) if basis and basis != "exact" else ()
    return inexact + ("out_of_range",) * bool(out_of_range)


def marks(doubts: tuple[str, ...]) -> Html:
    described = (MARKS.get(doubt, _UNKNOWN_BASIS) for doubt in doubts)
    return joined(tag("b.mark", symbol, title=meaning) for symbol, meaning in described)


def legend() -> Html:
    entries = (tag("span", tag("b.mark", symbol), f" {text}") for symbol, text in MARKS.values())
    return tag("p.legend", tag("span", "A value with no mark is exact."), *entries)


@dataclass(frozen=True)
class Value:
    number: float
    unit: str | None
    doubts: tuple[str, ...] = ()

    @property
    def symbols(self) -> str:
        return "".join(MARKS.get(doubt, _UNKNOWN_BASIS)[0] for doubt in self.doubts)

    @property
    def text(self) -> str:
        return shown(self.number, self.unit) + self.symbols

    @property
    def html(self) -> Html:
        return joined([shown(self.number, self.unit), marks(self.doubts)])
