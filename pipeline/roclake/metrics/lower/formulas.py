"""Formulas as expressions over cells.

A cell is what is left of the samples for each dispatch: a total, a whole reduction, a duration, or
the array of a metric that keeps dimensions. It is null where the dispatch lacks its inputs, and NaN
where it is undefined.
"""

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.lower.expressions import expression, is_operand
from roclake.metrics.plan import Answer


def _is_plain(cell: nodes.Node) -> bool:
    """Whether nothing was computed on the way to it, so that it cannot be undefined."""
    return isinstance(cell.operand if isinstance(cell, nodes.Reduce) else cell, nodes.Samples)


class Formulas:
    """Names the cells' columns."""

    def __init__(self) -> None:
        self._names: dict[nodes.Node, str] = {}
        self._used: dict[str, nodes.Node] = {}

    def used(self) -> dict[str, nodes.Node]:
        """The cells that were referred to since the last call."""
        used, self._used = self._used, {}
        return used

    def cell(self, node: nodes.Node) -> pl.Expr:
        name = self._names.setdefault(node, f"cell_{len(self._names)}")
        self._used[name] = node
        return pl.col(name)

    def value(self, bound: nodes.Node) -> pl.Expr:
        return expression(bound, self._operand)

    def taken(self, answer: Answer) -> list[pl.Expr]:
        """For each choice, the dispatches that take it: it is the first that they can."""
        conditions, free = [], pl.col("dispatch").is_not_null()
        for choice in answer.choices:
            cells = nodes.outermost(choice.bind(answer.formula), is_operand)
            present = [] if choice.in_every_dispatch else [self._present(cell) for cell in cells]
            conditions.append(pl.all_horizontal(free, *present))
            free = free & ~pl.all_horizontal(present) if present else pl.lit(False)
        return conditions

    def _present(self, node: nodes.Node) -> pl.Expr:
        found = self.value(node) if isinstance(node, nodes.FirstOf) else self.cell(node)
        return found.is_not_null()

    def _operand(self, node: nodes.Node) -> pl.Expr | None:
        if isinstance(node, nodes.FirstOf):
            return pl.coalesce(self.value(way) for way in node.ways)
        if not is_operand(node):
            return None
        return self.cell(node) if _is_plain(node) else self.cell(node).fill_nan(None)
