"""Format numbers for the page, with their units and qualifiers."""

import math
from dataclasses import dataclass

from roclake.report.display_units import DisplayUnits
from roclake.report.html.markup import Html, joined, tag
from roclake.report.qualifiers import qualifier_for


def number_text(number: float | None, unit: str | None = None) -> str:
    """Format a number as the terminal does, but never round a small percentage down to 0."""
    if number is None or not math.isfinite(number):
        return "\N{EN DASH}"
    if unit is None and isinstance(number, int):
        return f"{number:,}"
    if unit == "%" and 0 < number < 0.05:
        return "<0.1%"
    return DisplayUnits().text(number, unit)


def qualifiers_of(basis: str | None, out_of_range: bool | None = False) -> tuple[str, ...]:
    """Return the keys of the qualifiers that apply to a value."""
    inexact = (basis,) if basis and basis != "exact" else ()
    return inexact + ("out_of_range",) * bool(out_of_range)


def qualifier_tags(qualifiers: tuple[str, ...]) -> Html:
    described = map(qualifier_for, qualifiers)
    return joined(tag("b.qualifier", symbol, title=meaning) for symbol, meaning in described)


@dataclass(frozen=True)
class Value:
    number: float
    unit: str | None
    qualifiers: tuple[str, ...] = ()

    @property
    def symbols(self) -> str:
        return "".join(qualifier_for(key).symbol for key in self.qualifiers)

    @property
    def text(self) -> str:
        return number_text(self.number, self.unit) + self.symbols

    @property
    def html(self) -> Html:
        return joined([number_text(self.number, self.unit), qualifier_tags(self.qualifiers)])


def joint_qualifiers(*values: Value) -> tuple[str, ...]:
    """Return the qualifiers of a number that is computed from these values."""
    return tuple(dict.fromkeys(key for value in values for key in value.qualifiers))
