"""Look up, convert and print units of time, memory, frequency, power and temperature."""

import math
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cache, lru_cache

from roclake.argument_types import type_checked
from roclake.errors import UsageError

__all__ = [
    "Quantity",
    "Unit",
    "clock_ticks_per_second",
    "convert",
    "format_value",
    "get_unit",
    "page_size",
    "parse_value",
]


class Quantity(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    FREQUENCY = "frequency"
    POWER = "power"
    TEMPERATURE = "temperature"


@dataclass(frozen=True)
class Unit:
    """A unit of measure. `value * scale + offset` converts a value to ns, bytes, Hz, W or °C."""

    quantity: Quantity
    symbol: str
    name: str
    scale: Fraction
    offset: Fraction = Fraction(0)
    aliases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.symbol


def _units_of(quantity: Quantity, *rows: tuple[str, int | Fraction]) -> list[Unit]:
    parsed = [(names.split(), Fraction(scale)) for names, scale in rows]
    return [Unit(quantity, n[0], n[1], scale, aliases=tuple(n[2:])) for n, scale in parsed]


_UNITS = (
    *_units_of(
        Quantity.TIME,
        ("ns nanosecond nsec", 1),
        ("us microsecond usec \u00b5s \u03bcs", 10**3),
        ("ms millisecond msec", 10**6),
        ("cs centisecond csec", 10**7),
        ("ds decisecond dsec", 10**8),
        ("s second sec", 10**9),
        ("min minute", 60 * 10**9),
        ("hr hour h", 3600 * 10**9),
    ),
    *_units_of(
        Quantity.MEMORY,
        ("B byte Bi", 1),
        ("KB kilobyte", 10**3),
        ("MB megabyte", 10**6),
        ("GB gigabyte", 10**9),
        ("TB terabyte", 10**12),
        ("PB petabyte", 10**15),
        ("KiB kibibyte", 2**10),
        ("MiB mebibyte", 2**20),
        ("GiB gibibyte", 2**30),
        ("TiB tebibyte", 2**40),
        ("PiB pebibyte", 2**50),
    ),
    *_units_of(
        Quantity.FREQUENCY,
        ("Hz hertz", 1),
        ("kHz kilohertz", 10**3),
        ("MHz megahertz", 10**6),
        ("GHz gigahertz", 10**9),
    ),
    *_units_of(
        Quantity.POWER,
        ("nW nanowatt", Fraction(1, 10**9)),
        ("uW microwatt \u00b5W \u03bcW", Fraction(1, 10**6)),
        ("mW milliwatt", Fraction(1, 10**3)),
        ("W watt", 1),
        ("kW kilowatt", 10**3),
        ("MW megawatt", 10**6),
        ("GW gigawatt", 10**9),
    ),
    Unit(Quantity.TEMPERATURE, "°C", "celsius", Fraction(1), aliases=("C",)),
    Unit(Quantity.TEMPERATURE, "°F", "fahrenheit", Fraction(5, 9), Fraction(-160, 9), ("F",)),
    Unit(Quantity.TEMPERATURE, "K", "kelvin", Fraction(1), Fraction("-273.15")),
)

# These are the units to choose from when the user names none, smallest first.
_COMMON_UNITS = {
    Quantity.TIME: ("ns", "us", "ms", "s", "min", "hr"),
    Quantity.MEMORY: ("B", "KiB", "MiB", "GiB", "TiB", "PiB"),
    Quantity.FREQUENCY: ("Hz", "kHz", "MHz", "GHz"),
    Quantity.POWER: ("nW", "uW", "mW", "W", "kW", "MW", "GW"),
}

_VALUE = re.compile(r"\s*([-+]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:[eE][-+]?\d{1,2})?)\s*(\S*)\s*")


@lru_cache(maxsize=1024)
def _matching_units(name: str, quantity: Quantity | None = None) -> list[Unit]:
    spellings = {
        unit: (unit.symbol, unit.name, unit.name + "s", *unit.aliases)
        for unit in _UNITS
        if quantity in (None, unit.quantity)
    }
    exact = [unit for unit, names in spellings.items() if name in names]
    folded = name.casefold()
    return exact or [u for u, names in spellings.items() if folded in map(str.casefold, names)]


def get_unit(name: str | Unit, quantity: Quantity | None = None) -> Unit:
    """Return the unit with this symbol, name or alias. Letter case matters only for mW and MW."""
    found = _matching_units(str(name).strip(), quantity)
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(f"{unit.symbol} ({unit.name})" for unit in found)
        raise UsageError(f"the unit {name!r} is ambiguous: write {choices}")
    known = ", ".join(unit.symbol for unit in _UNITS if quantity in (None, unit.quantity))
    kind = f"{quantity} unit" if quantity else "unit"
    raise UsageError(f"{str(name)!r} is not a {kind}; use one of {known}")


def find_unit(name: str | None) -> Unit | None:
    """Return the unit with this name, or None if it cannot be converted, as with "cycles"."""
    found = _matching_units(name or "")
    return found[0] if len(found) == 1 else None


def _convert_exactly(value: Fraction, source: Unit, target: Unit) -> Fraction:
    return (value * source.scale + source.offset - target.offset) / target.scale


@type_checked
def convert(value: float, source: str | Unit, target: str | Unit) -> float:
    """Convert a value between two units. For example, `convert(2, "GiB", "MiB")` is 2048."""
    origin = get_unit(source)
    wanted = get_unit(target, origin.quantity)
    if not math.isfinite(value):
        return value
    return float(_convert_exactly(Fraction(value), origin, wanted))


@type_checked
def parse_value(text: str, unit: str | Unit) -> float:
    """Parse text such as "2GiB" and convert it to `unit`. A bare number is already in `unit`."""
    target = get_unit(unit)
    match = _VALUE.fullmatch(text)
    if not match:
        raise UsageError(
            f"{text!r} is not a number with a {target.quantity} unit, such as 2{target}"
        )
    source = get_unit(match[2], target.quantity) if match[2] else target
    return float(_convert_exactly(Fraction(match[1]), source, target))


@type_checked
def format_value(value: float, unit: str | Unit, to: str | Unit | None = None) -> str:
    """Format a value in the unit `to`, or else in the largest common unit that gives 1 or more.

    For example, `format_value(14_867, "ns")` is "14.87 us".
    """
    source = get_unit(unit)
    if to is None:
        fitting = (symbol for symbol, size in _print_units(source.symbol) if abs(value) >= size)
        to = next(fitting, source)
    target = get_unit(to, source.quantity)
    return f"{format_number(convert(value, source, target))} {target}"


@cache
def _print_units(symbol: str) -> list[tuple[str, float]]:
    """Return the units to print a value in, largest first, each with its size in `symbol`."""
    candidates = _COMMON_UNITS.get(get_unit(symbol).quantity, ())
    return [(each, convert(1, each, symbol)) for each in reversed(candidates)]


def format_number(value: float, digits: int = 4) -> str:
    """Format a number with `digits` significant digits, or more if its whole part is longer."""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.{digits}g}"


def page_size() -> int:
    """Return the size of this machine's memory pages, in bytes."""
    return os.sysconf("SC_PAGE_SIZE")


def clock_ticks_per_second() -> int:
    """Return the rate of the clock ticks in which this machine reports process times."""
    return os.sysconf("SC_CLK_TCK")
