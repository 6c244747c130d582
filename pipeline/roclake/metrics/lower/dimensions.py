"""Formulas that keep dimensions, as joins and group-bys.

A node becomes a frame with a key, a column for each of its coordinates, and `value`. The key is
the dispatch or the kernel. A key that lacks an input has no rows, and an undefined value is null.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import polars as pl

from roclake.metrics.hardware.topology import RECORD_ORDER
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import Shape, Unlabelled
from roclake.metrics.language.traversal import BottomUp
from roclake.metrics.lower.expressions import VALUE, expression, non_constant

Lower = Callable[[nodes.Node], pl.LazyFrame]

REDUCTIONS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "sum": pl.Expr.sum,
    "avr": pl.Expr.mean,
    "min": pl.Expr.min,
    "max": pl.Expr.max,
}


def coordinates(shape: Shape) -> list[str]:
    """Return the columns in record order, so that Polars can merge-join sorted samples."""
    if isinstance(shape, Unlabelled):
        return ["position"]
    return [dim.column for dim in RECORD_ORDER if dim in shape.dims]


def first_available(alternatives: Sequence[pl.LazyFrame], key: str) -> pl.LazyFrame:
    """For each key, take the rows of the first frame that has any."""
    if len(alternatives) == 1:
        return alternatives[0]
    numbered = pl.concat(rows.with_columns(order=n) for n, rows in enumerate(alternatives))
    return numbered.filter(pl.col("order") == pl.min("order").over(key)).drop("order")


def lower_dimensions(
    roots: Iterable[nodes.Node], key: str, leaves: Mapping[nodes.Node, pl.LazyFrame]
) -> dict[nodes.Node, pl.LazyFrame]:
    """Lower formulas over the frames of their leaves. A shared subformula is computed once."""

    def operands(node: nodes.Node) -> Sequence[nodes.Node]:
        if node in leaves:
            return ()
        if isinstance(node, nodes.Apply):
            return nodes.outermost(node, lambda each: nodes.is_operand(each) or each in leaves)
        return node.children

    def step(node: nodes.Node, lower: Lower) -> pl.LazyFrame:
        if node in leaves:
            rows = leaves[node]
        elif isinstance(node, nodes.Reduce):
            rows = _reduce(node, lower(node.operand), key)
        elif isinstance(node, nodes.FirstOf):
            rows = first_available([lower(each) for each in node.alternatives], key)
        else:
            rows = _arithmetic(node, {each: lower(each) for each in operands(node)}, key)
        # A cache that is read only once would keep Polars from pushing filters into the scan.
        return rows.cache() if uses[node] > 1 else rows

    uses = Counter(roots := list(roots))
    waiting = list(uses)
    while waiting:
        below = operands(waiting.pop())
        waiting += [each for each in below if each not in uses]
        uses.update(below)
    lower = BottomUp(step, operands)
    return {root: lower(root) for root in roots}


def _reduce(node: nodes.Reduce, rows: pl.LazyFrame, key: str) -> pl.LazyFrame:
    value = REDUCTIONS[node.op](VALUE)
    if node.op == "sum":
        # Polars sums nulls to 0, but a sum of undefined values is undefined.
        value = pl.when(VALUE.count() > 0).then(value)
    return rows.group_by(key, *coordinates(node.shape)).agg(value=value)


def _arithmetic(
    node: nodes.Node, operands: Mapping[nodes.Node, pl.LazyFrame], key: str
) -> pl.LazyFrame:
    """Join the operands on their coordinates, which broadcasts those that have fewer."""
    widest, *others = sorted(operands, key=lambda each: each.shape != node.shape)
    names = {each: f"operand_{number}" for number, each in enumerate(operands)}
    rows = operands[widest].rename({"value": names[widest]})
    for each in others:
        other = operands[each].rename({"value": names[each]})
        rows = rows.join(other, on=[key, *coordinates(each.shape)], maintain_order="left")
    location = coordinates(node.shape)

    def column(operand: nodes.Node) -> pl.Expr:
        value = pl.col(names[operand])
        return value if operand.shape == node.shape else non_constant(value, location[0])

    return rows.select(key, *location, value=expression(node, column, key, operands))
