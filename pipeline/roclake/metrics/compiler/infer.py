"""Pass 3: give every node its shape on one agent, and put in the values of its properties."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from roclake.metrics.compiler import shapes
from roclake.metrics.compiler.inventory import Inventory
from roclake.metrics.compiler.shapes import Unavailable
from roclake.metrics.definitions.definition import Definition, ExpressionError, Layer
from roclake.metrics.hardware.topology import why_unknown
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR

_Infer = Callable[[nodes.Node], nodes.Node]


class ShapeError(Unavailable):
    """A definition asks for dimensions or indices that the agent's counters do not have."""

    def __init__(self, definition: Definition, fault: ExpressionError) -> None:
        super().__init__(f"{definition.place(fault.at)}: {fault}")
        self.definition, self.fault = definition, fault


def may_use_recorded(node: nodes.Named, inventory: Inventory) -> bool:
    """The profiler's value never stands in for a formula that the user has just typed."""
    return node.definition.layer is not Layer.INLINE and inventory.has_recorded(node.name)


def shape_inference(inventory: Inventory) -> _Infer:
    return nodes.bottom_up(partial(_step, inventory))


def _step(inventory: Inventory, node: nodes.Node, infer: _Infer) -> nodes.Node:
    match node:
        case nodes.Counter():
            return replace(node, shape=inventory.shape(node))
        case nodes.Property(name) if name in inventory.properties:
            return nodes.Number(float(inventory.properties[name]))
        case nodes.Property(name):
            raise Unavailable(why_unknown(inventory.agent, name))
        case nodes.Fact(name) if name in inventory.unknown_facts:
            raise Unavailable(inventory.why_unknown(name))
        case nodes.Absent(_, reason):
            raise Unavailable(reason)
        case nodes.Named():
            return _metric(inventory, node, infer)
        case nodes.Apply(op, operands):
            return shapes.apply(op, *map(infer, operands), at=node.at)
        case nodes.Reduce(operand, "sum", None):
            return shapes.reduce(infer(operand), "sum")
        case nodes.Reduce(operand, op, over):
            return shapes.reduce(_with_known_instances(infer(operand)), op, over)
        case nodes.Select(operand, where):
            return shapes.select(_with_known_instances(infer(operand)), where, node.at)
    return node


def _metric(inventory: Inventory, node: nodes.Named, infer: _Infer) -> nodes.Node:
    try:
        try:
            body = infer(node.operand)
        except ExpressionError as fault:
            raise ShapeError(node.definition, fault) from None
    except Unavailable:
        if not may_use_recorded(node, inventory):
            raise
        recorded = nodes.Counter(node.name, recorded=True)
        return replace(recorded, shape=inventory.shape(recorded))
    return replace(node, operand=body, shape=body.shape)


def _with_known_instances(operand: nodes.Node) -> nodes.Node:
    """Refuse a question about the instances of something that was recorded as one number."""
    for node in nodes.walk(operand, stop=lambda each: isinstance(each, nodes.Reduce)):
        if isinstance(node, nodes.Counter) and node.recorded and node.shape == SCALAR:
            raise Unavailable(
                f"{node.name} was recorded as one number, which may be a total over instances"
            )
    return operand
