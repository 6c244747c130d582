"""The shape rules of the language, as constructors of typed nodes."""

from roclake.metrics.definitions.definition import ExpressionError, Position
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR, Dim, Grid, Indices, Shape, Unlabelled


class Unavailable(Exception):
    """The run cannot answer a valid question. The message says why."""


class UnknownTopology(Unavailable):
    """The run could answer if --arch or --property described the GPU further."""


def unknown_extents(shape: Unlabelled, message: str | None = None) -> Unavailable:
    return (UnknownTopology if shape.can_be_supplied else Unavailable)(message or shape.why)


def apply(op: str, *operands: nodes.Node, at: Position | None = None) -> nodes.Node:
    shape: Shape = SCALAR
    for operand in operands:
        shape = _broadcast(shape, operand.shape, at)
    return nodes.Apply(op, operands, shape=shape)


def _broadcast(left: Shape, right: Shape, at: Position | None) -> Shape:
    if right in (SCALAR, left):
        return left
    if left == SCALAR:
        return right
    if isinstance(left, Grid) and isinstance(right, Grid):
        smaller, larger = sorted((left, right), key=lambda grid: len(grid.axes))
        if set(smaller.axes) <= set(larger.axes):
            return larger
        raise ExpressionError(f"the operands' dimensions do not match: {left} and {right}", at)
    unlabelled = next(shape for shape in (left, right) if isinstance(shape, Unlabelled))
    raise unknown_extents(unlabelled, f"{left} cannot be aligned with {right}: {unlabelled.why}")


def reduce(
    operand: nodes.Node, op: nodes.Reduction, over: frozenset[Dim] | None = None
) -> nodes.Node:
    """Build a reduction whose `over` is None or names only dimensions that the operand has."""
    shape = operand.shape
    if shape == SCALAR or (over is not None and not over & shape.dims):
        return operand
    if over is None or shape.dims <= over:
        return nodes.Reduce(operand, op)
    if isinstance(shape, Unlabelled):
        raise unknown_extents(shape)
    kept = Grid(tuple(axis for axis in shape.axes if axis[0] not in over))
    return nodes.Reduce(operand, op, over & shape.dims, shape=kept)


def select(operand: nodes.Node, where: Indices, at: Position | None = None) -> nodes.Node:
    """Build a selection whose `where` names only the dimensions that it narrows."""
    shape = operand.shape
    axes = dict(shape.axes) if isinstance(shape, Grid) else {}
    narrowing = []
    for dim, indices in where:
        if isinstance(shape, Unlabelled) and dim in shape.dims:
            raise unknown_extents(shape)
        present = axes.get(dim, (0,))
        if outside := sorted(set(indices) - set(present)):
            is_whole = present[-1] == len(present) - 1
            has = f"has extent {len(present)}" if is_whole else f"has only {list(present)}"
            raise ExpressionError(f"index {outside[0]} is out of range: {dim} {has} here", at)
        if indices != present:
            narrowing.append((dim, indices))
            axes[dim] = indices
    if not narrowing:
        return operand
    kept = Grid(tuple(axis for axis in axes.items() if len(axis[1]) > 1))
    return nodes.Select(operand, tuple(narrowing), shape=kept)
