"""Qualifiers say why a value is not exact. Each is printed as a symbol beside the value."""

from typing import NamedTuple


class Qualifier(NamedTuple):
    symbol: str
    meaning: str


QUALIFIERS = {
    "estimated": Qualifier("~", "an input is estimated"),
    "cross_pass": Qualifier("*", "inputs from several passes"),
    "cross_dispatch": Qualifier("+", "inputs from different dispatches"),
    "recorded": Qualifier("†", "the profiler's own value"),
    "recorded_mean": Qualifier("^", "mean of the profiler's own values"),
    "impossible": Qualifier("\N{MULTIPLICATION SIGN}", "an input cannot be true"),
    "partial": Qualifier("‡", "leaves out launches whose duration is unknown"),
    "out_of_range": Qualifier("!", "out of range"),
}
TEXT_QUALIFIERS = {k: each for k, each in QUALIFIERS.items() if k != "recorded"}
"""The qualifiers that are also shown in a terminal and in Markdown."""


def qualifier_for(key: str | None) -> Qualifier:
    """Return a key's qualifier. A basis that this release does not know still gets a symbol."""
    return QUALIFIERS.get(key or "", Qualifier("?", "not exact"))


def text_symbol(key: str | None) -> str:
    """Return a qualifier's symbol, or else a space, which keeps a column's digits aligned."""
    return TEXT_QUALIFIERS[key].symbol if key in TEXT_QUALIFIERS else " "
