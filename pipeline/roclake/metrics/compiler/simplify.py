"""Pass 4: push selections and sums down to the counters, so that the least is asked of a run.

Afterwards no Named or Select node is left. A sum of a linear formula has become a formula of sums,
which recorded totals can answer and which metrics share.
"""

from collections.abc import Callable
from dataclasses import replace

from roclake.metrics.compiler import shapes
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR, Indices, Shape, Unlabelled
from roclake.metrics.language.traversal import BottomUp

Rewrite = Callable[[nodes.Node], nodes.Node]
_Selection = tuple[nodes.Node, Indices]


def simplifier(expand: Callable[[nodes.Named, Rewrite], nodes.Node]) -> Rewrite:
    """`expand(metric, simplify)` returns the metric's simplified formula or its recorded value."""

    def step(node: nodes.Node, simplify: Rewrite) -> nodes.Node:
        match node:
            case nodes.Named():
                return expand(node, simplify)
            case nodes.Select(operand, where):
                return BottomUp(_push_select, _selected_operands)((simplify(operand), where))
            case nodes.Reduce(operand, op, None):
                return reduce_all(simplify(operand), op)
        return node.map(simplify)

    return nodes.bottom_up(step)


def _applicable(node: nodes.Node, where: Indices) -> Indices:
    return tuple(axis for axis in where if axis[0] in node.shape.dims)


def _selected_operands(selection: _Selection) -> list[_Selection]:
    where = _applicable(*selection)
    return [(child, where) for child in selection[0].children if where]


def _push_select(selection: _Selection, recurse: Callable[[_Selection], nodes.Node]) -> nodes.Node:
    node, where = selection[0], _applicable(*selection)
    match node:
        case _ if not where:
            return node
        case nodes.Counter():
            merged = tuple(sorted(dict(node.where + where).items()))
            return replace(node, where=merged, shape=shapes.select(node, where).shape)
        case nodes.Apply(op, operands):
            return shapes.apply(op, *[recurse((operand, where)) for operand in operands])
        case nodes.Reduce(operand, op, over):
            selected = shapes.reduce(recurse((operand, where)), op, over)
            if isinstance(selected, nodes.Reduce) and selected.over is None:
                return reduce_all(selected.operand, op)
            return selected
    raise TypeError(f"{type(node).__name__} has no dimensions")


def _is_scalar(node: nodes.Node) -> bool:
    return node.shape == SCALAR


def is_linear(root: nodes.Node) -> bool:
    """Return whether counters of any shape are only added up and multiplied by scalars."""
    return all(map(_is_linear_step, nodes.walk(root, stop=_is_scalar)))


def _is_linear_step(node: nodes.Node) -> bool:
    match node:
        case nodes.Counter() | nodes.Apply("+" | "-" | "neg") | nodes.Reduce(_, "sum" | "avr"):
            return True
        case nodes.Apply("*", operands):
            return any(map(_is_scalar, operands))
        case nodes.Apply("/" | "ratio", (_, divisor)):
            return _is_scalar(divisor)
    return _is_scalar(node)


def reduce_all(root: nodes.Node, op: nodes.Reduction) -> nodes.Node:
    """Return the reduction of a simplified formula over all its dimensions."""
    if _is_scalar(root):
        return root
    if op in ("min", "max"):
        while isinstance(root, nodes.Reduce) and root.op == op:
            root = root.operand
    if op in ("min", "max") or not is_linear(root):
        return nodes.Reduce(root, op)

    def step(node: nodes.Node, reduced: Rewrite) -> nodes.Node:
        match node:
            case _ if _is_scalar(node):
                return node
            case nodes.Apply("+" | "-" | "neg" as function, operands) if op == "sum":
                sums = [_broadcast_sum(reduced(each), each.shape, node.shape) for each in operands]
                return shapes.apply(function, *sums)
            case nodes.Apply(function, operands):
                return shapes.apply(function, *map(reduced, operands))
            case nodes.Reduce(operand, inner) if inner == op:
                return reduced(operand)
            case nodes.Reduce(operand):
                group_size = nodes.Number(_count(operand.shape) / _count(node.shape))
                return shapes.apply("/" if op == "sum" else "*", reduced(operand), group_size)
        return nodes.Reduce(node, op)

    return nodes.bottom_up(step, _is_scalar)(root)


def _broadcast_sum(total: nodes.Node, shape: Shape, broadcast: Shape) -> nodes.Node:
    """Return the sum of an operand after it has been broadcast to a larger shape."""
    if shape == broadcast:
        return total
    return shapes.apply("*", total, nodes.Number(_count(broadcast) / _count(shape)))


def _count(shape: Shape) -> int:
    if isinstance(shape, Unlabelled) and shape.count is None:
        raise shapes.unknown_extents(shape)
    return shape.count or 1
