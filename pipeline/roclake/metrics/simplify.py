"""Pass 4: move selections and sums down to the counters, so that the least is asked of a run.

Afterwards no Named or Select is left. A sum of a linear formula has become a formula of sums,
which totals can answer and which metrics share.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from roclake.metrics import nodes, shapes
from roclake.metrics.dimensions import SCALAR, Indices, Shape, Unlabelled

StandIn = Callable[[nodes.Named, Callable[[], nodes.Node]], nodes.Node]
"""Given a metric and a way to simplify its formula, gives that or the recorded value."""


def simplifier(stand_in: StandIn) -> Callable[[nodes.Node], nodes.Node]:
    @cache
    def simplify(node: nodes.Node) -> nodes.Node:
        match node:
            case nodes.Named(operand):
                return stand_in(node, lambda: simplify(operand))
            case nodes.Select(operand, where):
                return _narrowed(simplify(operand), where)
            case nodes.Reduce(operand, op, None):
                return reduced(simplify(operand), op)
        return node.map(simplify)

    return simplify


def _narrowed(node: nodes.Node, where: Indices) -> nodes.Node:
    where = tuple(axis for axis in where if axis[0] in node.shape.dims)
    match node:
        case _ if not where:
            return node
        case nodes.Counter():
            merged = tuple(sorted(dict(node.where + where).items()))
            return replace(node, where=merged, shape=shapes.select(node, where).shape)
        case nodes.Apply(op, operands):
            return shapes.apply(op, *[_narrowed(operand, where) for operand in operands])
        case nodes.Reduce(operand, op, over):
            narrowed = shapes.reduce(_narrowed(operand, where), op, over)
            if isinstance(narrowed, nodes.Reduce) and narrowed.over is None:
                return reduced(narrowed.operand, op)
            return narrowed
    raise TypeError(f"{type(node).__name__} has no dimensions")


def is_linear(node: nodes.Node) -> bool:
    """Whether counters of any shape are only added up and multiplied by scalars."""
    match node:
        case _ if node.shape == SCALAR:
            return True
        case nodes.Counter():
            return True
        case nodes.Apply("+" | "-" | "neg", operands):
            return all([is_linear(operand) for operand in operands])  # noqa: C419
        case nodes.Apply("*", (left, right)) if left.shape == SCALAR:
            return is_linear(right)
        case nodes.Apply("*" | "/" | "ratio", (left, right)) if right.shape == SCALAR:
            return is_linear(left)
        case nodes.Reduce(operand, "sum" | "avr"):
            return is_linear(operand)
    return False


def reduced(node: nodes.Node, op: nodes.Reduction) -> nodes.Node:
    """The whole reduction of a simplified node."""
    if node.shape == SCALAR:
        return node
    if op in ("min", "max") and isinstance(node, nodes.Reduce) and node.op == op:
        return reduced(node.operand, op)
    if op in ("min", "max") or isinstance(node, nodes.Counter) or not is_linear(node):
        return nodes.Reduce(node, op)
    match node:
        case nodes.Apply("+" | "-" | "neg" as function, operands) if op == "sum":
            return shapes.apply(function, *[_spread(operand, node.shape) for operand in operands])
        case nodes.Apply(function, operands):
            return shapes.apply(function, *[reduced(operand, op) for operand in operands])
        case nodes.Reduce(operand, inner) if inner == op:
            return reduced(operand, op)
        case nodes.Reduce(operand):
            members = nodes.Number(_count(operand.shape) / _count(node.shape))
            return shapes.apply("/" if op == "sum" else "*", reduced(operand, op), members)
    raise TypeError(f"{type(node).__name__} is not linear")


def _spread(operand: nodes.Node, shape: Shape) -> nodes.Node:
    """The sum of an operand after it is broadcast to a shape."""
    total = reduced(operand, "sum")
    if operand.shape == shape:
        return total
    return shapes.apply("*", total, nodes.Number(_count(shape) / _count(operand.shape)))


def _count(shape: Shape) -> int:
    if isinstance(shape, Unlabelled) and shape.count is None:
        raise shapes.for_want_of_extents(shape)
    return shape.count or 1
