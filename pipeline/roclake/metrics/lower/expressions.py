"""Value-by-value arithmetic as Polars expressions."""

from collections.abc import Callable, Container
from functools import lru_cache

import polars as pl

from roclake.metrics.language import nodes
from roclake.metrics.language.functions import FUNCTIONS, OPERATORS

VALUE = pl.col("value")


def expression(
    formula: nodes.Node,
    operand: Callable[[nodes.Node], pl.Expr],
    key: str,
    computed: Container[nodes.Node] = (),
) -> pl.Expr:
    """Lower the arithmetic at the top of a formula, over the columns that `operand` returns.

    `key` names any integer column of the frame. The `computed` parts have columns, as operands do.
    """

    def has_column(node: nodes.Node) -> bool:
        return nodes.is_operand(node) or node in computed

    def step(node: nodes.Node, lower: Callable[[nodes.Node], pl.Expr]) -> pl.Expr:
        if isinstance(node, nodes.Number):
            return _literal(node)
        if has_column(node) or not isinstance(node, nodes.Apply):
            return operand(node)
        values = [lower(each) for each in node.operands]
        if node.op in ("/", "ratio") and not values[1].meta.root_names():
            values[1] = non_constant(values[1], key)
        return (OPERATORS.get(node.op) or FUNCTIONS[node.op].to_polars)(*values)

    return nodes.bottom_up(step, has_column)(formula)


@lru_cache(1 << 10)
def _literal(number: nodes.Number) -> pl.Expr:
    return pl.lit(number.value, pl.Float64)


def non_constant(value: pl.Expr, key: str) -> pl.Expr:
    """Return the same values in a form that Polars does not take for a constant.

    It multiplies by a constant divisor's reciprocal, which would make 49 / 49 less than 1.
    """
    return value + 0 * pl.col(key)


def for_output(value: pl.Expr) -> pl.Expr:
    """Turn NaN into null, and -0 into 0."""
    return value.fill_nan(None).replace(0.0, 0.0)
