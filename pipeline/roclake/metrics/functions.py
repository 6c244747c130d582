"""The operators and functions that act value by value. A new function is one entry in FUNCTIONS."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Function:
    parameters: tuple[str, ...]
    to_polars: Callable[..., pl.Expr]
    """This should use each operand once, or an expression doubles in size with every level."""
    hint: str = ""
    """This follows the usage in the error for a wrong call."""


def _extreme(pick: Callable[..., pl.Expr], winner: float) -> Callable[..., pl.Expr]:
    # Polars skips a null operand, so a value that always wins stands in for it.
    return lambda *values: pick(value.fill_null(winner) for value in values).replace(winner, None)


FUNCTIONS = {
    "abs": Function(("e",), abs),
    "min": Function(
        ("a", "b"),
        _extreme(pl.min_horizontal, -math.inf),
        ", or reduce(e, min) for the least of a counter's values",
    ),
    "max": Function(
        ("a", "b"),
        _extreme(pl.max_horizontal, math.inf),
        ", or reduce(e, max) for the greatest of a counter's values",
    ),
    "ratio": Function(("a", "b"), lambda a, b: a / b.replace(0.0, None)),
}

OPERATORS: dict[str, Callable[..., pl.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    # In the SDK's language x / 0 is 0, which dividing by infinity gives.
    "/": lambda a, b: a / b.replace(0.0, math.inf),
    "neg": operator.neg,
}
