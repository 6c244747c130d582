"""Value-by-value arithmetic as Polars expressions."""

import math
import operator
from collections.abc import Callable

import polars as pl

from roclake.metrics import nodes


def _extreme(pick: Callable[..., pl.Expr], winner: float) -> Callable[..., pl.Expr]:
    """Polars skips a null operand, so a value that always wins stands in for it."""
    return lambda *values: pick(value.fill_null(winner) for value in values).replace(winner, None)


# Each names its operands once, or the size of an expression would double with every level.
_FUNCTIONS: dict[str, Callable[..., pl.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    # x / 0 is 0. Dividing by infinity gives that.
    "/": lambda a, b: a / b.replace(0.0, math.inf),
    "ratio": lambda a, b: a / b.replace(0.0, None),
    "neg": operator.neg,
    "abs": abs,
    "min": _extreme(pl.min_horizontal, -math.inf),
    "max": _extreme(pl.max_horizontal, math.inf),
}
_DIVISIONS = ("/", "ratio")
_AS_WRITTEN = pl.QueryOptFlags.none()


def expression(
    node: nodes.Node, column: Callable[[nodes.Node], pl.Expr | None], key: pl.Expr | None = None
) -> pl.Expr:
    """The formula, over the columns that `column` gives for its inputs.

    `key` is an integer for each value, by default the frame's first column.
    """
    if (given := column(node)) is not None:
        return given
    if isinstance(node, nodes.Number):
        return pl.lit(node.value, pl.Float64)
    assert isinstance(node, nodes.Apply)
    operands = [expression(operand, column, key) for operand in node.operands]
    if node.op in _DIVISIONS and not operands[1].meta.root_names():
        operands[1] = varying(operands[1], pl.nth(0) if key is None else key)
    return _FUNCTIONS[node.op](*operands)


def varying(value: pl.Expr, key: pl.Expr) -> pl.Expr:
    """Polars multiplies by a constant divisor's reciprocal, which makes 49 / 49 less than 1."""
    return value + 0 * key


def is_operand(node: nodes.Node) -> bool:
    """Whether a node's values come from a frame rather than from an expression."""
    return not isinstance(node, nodes.Apply | nodes.Number)


def finished(value: pl.Expr) -> pl.Expr:
    """NaN, which carries "undefined" where null means "absent", becomes null; -0 becomes 0."""
    # Not fill_nan, which computes its operand three times.
    return value.replace(math.nan, None).replace(0.0, 0.0)


def computed(plan: pl.LazyFrame) -> pl.DataFrame:
    """Of a plan over columns in memory, in which lowering has left nothing to optimise."""
    return plan.collect(engine="in-memory", optimizations=_AS_WRITTEN)
