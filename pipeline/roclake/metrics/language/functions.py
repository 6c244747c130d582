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
    is_step: bool = False
    """This is true for a step function, whose value at the operands' means is misleading."""


def _extreme(pick: Callable[..., pl.Expr], winner: float) -> Callable[..., pl.Expr]:
    # Polars skips a null operand, so a value that always wins stands in for it.
    return lambda *values: pick(value.fill_null(winner) for value in values).replace(winner, None)


def _nan_to_null(value: pl.Expr) -> pl.Expr:
    # Polars takes NaN for the greatest number, and fill_nan would use the operand three times.
    return value.replace(math.nan, None)


def _where(condition: pl.Expr, a: pl.Expr, b: pl.Expr) -> pl.Expr:
    # A null condition gives null. The struct lets both tests read it without repeating it.
    holds = pl.field("holds")
    chosen = pl.when(holds).then(pl.field("a")).when(~holds).then(pl.field("b"))
    operands = pl.struct(holds=_nan_to_null(condition) != 0, a=a, b=b)
    return operands.struct.with_fields(chosen=chosen).struct.field("chosen")


def _comparison(test: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Callable[..., pl.Expr]:
    return lambda a, b: test(_nan_to_null(a), _nan_to_null(b)).cast(pl.Float64)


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
    "floor": Function(("e",), pl.Expr.floor, is_step=True),
    "ceil": Function(("e",), pl.Expr.ceil, is_step=True),
    "where": Function(("condition", "a", "b"), _where, is_step=True),
}

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
STEPS = frozenset({*COMPARISONS, *(name for name, each in FUNCTIONS.items() if each.is_step)})

OPERATORS: dict[str, Callable[..., pl.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    # In the SDK's language x / 0 is 0, which dividing by infinity gives.
    "/": lambda a, b: a / b.replace(0.0, math.inf),
    "neg": operator.neg,
    **{sign: _comparison(test) for sign, test in COMPARISONS.items()},
}
