"""Format the values in a comparison or a history."""

from roclake.analyze.comparison.judgement import SEPARATOR, Row
from roclake.report.display_units import DisplayUnits
from roclake.report.qualifiers import TEXT_QUALIFIERS, text_symbol
from roclake.text import printable
from roclake.units import find_unit, format_number


def split_notes(notes: str | None) -> list[str]:
    return notes.split(SEPARATOR) if notes else []


def heading(row: Row) -> str:
    """Return the metric's name, followed by its unit if the values are printed without one."""
    unit = row["unit"]
    needs_unit = unit and unit != "%" and not find_unit(unit)
    return printable(f"{row['metric']} ({unit})" if needs_unit else row["metric"])


def value_text(value: float | None, unit: str | None, basis: str | None) -> str:
    if value is None:
        return "missing "
    if find_unit(unit):
        text = DisplayUnits().text(value, unit)
    else:
        # A single decimal place would print 0.11 % and 0.12 % the same.
        text = (f"{value:.3e}" if abs(value) >= 1e7 else format_number(value)) + "%" * (unit == "%")
    return text + text_symbol(basis)


def relative_stddev(value: float | None, stddev: float | None) -> str:
    if stddev is None or not value:
        return ""
    percent = 100 * stddev / abs(value)
    return f"{percent:.1f}%" if percent < 9.95 else f"{percent:.0f}%" if percent < 999 else ">999%"


def percent_text(change: float) -> str:
    if abs(change) >= 1000:
        return f"{change:+.0f}%" if abs(change) < 1e5 else f"{change:+.0e}%"
    return f"{change:+.1f}%" if change else "none"


def legend(bases: set[str | None]) -> list[str]:
    symbols = (f"{q.symbol} {q.meaning}." for key, q in TEXT_QUALIFIERS.items() if key in bases)
    return ["± is the standard deviation over dispatches, as a share of the value.", *symbols]
