"""What a counter's name alone tells: its block, and the rules for _sum, _ACCUM and _per_wave."""

import re

BLOCKS = (
    *("SQ", "SQC", "SQG", "SPI", "TA", "TD", "TCP", "TCC", "TCA", "GRBM", "CPC", "CPF", "CPG"),
    *("GDS", "GCEA", "GL1A", "GL1C", "GL2A", "GL2C", "CHA", "CHC", "GCR", "GUS", "RLC", "UTCL1"),
    *("GRBMA", "GRBMH", "GLARBC"),
)
_OTHER_PREFIXES = {"SQC": "SQ", "TX_VCA": "TCP", "TX_VCD": "TCP", "TX_VMW": "TCP"}
_HARDWARE = re.compile(rf"({'|'.join((*BLOCKS, *_OTHER_PREFIXES))})_[A-Z0-9_]+")
_REDUCED = re.compile(r"(\w+)_(sum|avr|min|max)")
_ACCUMULATED = re.compile(r"(SQC?_\w+)_ACCUM")
_PER = re.compile(r"(\w+)_per_(wave|cycle|second)")
# Each suffix has a divisor, and a symbol for the unit.
_DIVISORS = {
    "wave": ("Wavefronts", "wave"),
    "cycle": ("ActiveCycles", "cycle"),
    "second": ("duration_ns / 1000000000", "s"),
}


def block_of(name: str) -> str | None:
    """Return a hardware counter's block, or None for the name of a derived metric."""
    match = _HARDWARE.fullmatch(name)
    if not match or name.endswith("_UTIL"):
        return None
    return _OTHER_PREFIXES.get(match[1], match[1])


def by_convention(name: str) -> tuple[str, str] | None:
    """For a name with one of AMD's suffixes, return its base name and its expression."""
    if match := _REDUCED.fullmatch(name):
        return match[1], f"reduce({match[1]}, {match[2]})"
    if match := _ACCUMULATED.fullmatch(name):
        return match[1], f"accumulate({match[1]}, HIGH_RES)"
    return None


def by_rule(name: str) -> tuple[str, str] | None:
    """Expand AMD's suffixes as `by_convention` does, and also roclake's, such as _per_wave."""
    if match := _PER.fullmatch(name):
        return match[1], f"ratio(reduce({match[1]}, sum), {_DIVISORS[match[2]][0]})"
    return by_convention(name)


def divisor_symbol(name: str) -> str | None:
    """Return what follows the slash in the unit of an amount per wave, cycle or second."""
    match = _PER.fullmatch(name)
    return _DIVISORS[match[2]][1] if match else None


def counted_unit(counter: str) -> str:
    """Return a counter's unit. Its name does not tell cycles from quad-cycles."""
    counts_others = re.search("FLOPS|IOPS|MOPS|BANDWIDTH|LEVEL|NORM", counter)
    return "instructions" if counter.startswith("SQ_INSTS") and not counts_others else "counts"
