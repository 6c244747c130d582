"""Pass 3: give every node its shape on one agent, and put in the agent's properties."""

from dataclasses import replace

from roclake.metrics import nodes, shapes
from roclake.metrics.definitions import Definition, ExpressionFault, Layer
from roclake.metrics.dimensions import SCALAR
from roclake.metrics.inventory import Inventory
from roclake.metrics.shapes import Unavailable
from roclake.metrics.topology import why_unknown


class ShapeError(Unavailable):
    """A definition asks for dimensions or indices that the agent's counters do not have."""

    def __init__(self, definition: Definition, fault: ExpressionFault) -> None:
        super().__init__(f"{definition.place(fault.at)}: {fault}")
        self.definition, self.fault = definition, fault


def may_use_recorded(node: nodes.Named, inventory: Inventory) -> bool:
    """The profiler's value never stands in for a formula that the user has just typed."""
    return node.definition.layer is not Layer.INLINE and inventory.has_recorded(node.name)


class Inference:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._properties = inventory.agent.properties
        self._typed: dict[nodes.Node, nodes.Node] = {}

    def __call__(self, node: nodes.Node) -> nodes.Node:
        if node not in self._typed:
            self._typed[node] = self._infer(node)
        return self._typed[node]

    def _infer(self, node: nodes.Node) -> nodes.Node:
        match node:
            case nodes.Counter():
                return replace(node, shape=self._inventory.shape(node))
            case nodes.Property(name) if name in self._properties:
                return nodes.Number(float(self._properties[name]))
            case nodes.Property(name):
                raise Unavailable(why_unknown(self._inventory.agent, name))
            case nodes.Absent(_, reason):
                raise Unavailable(reason)
            case nodes.Named():
                return self._named(node)
            case nodes.Apply(op, operands):
                return shapes.apply(op, *[self(operand) for operand in operands], at=node.at)
            case nodes.Reduce(operand, op, over):
                is_total = op == "sum" and over is None
                return shapes.reduce(self(operand) if is_total else self._opened(operand), op, over)
            case nodes.Select(operand, where):
                return shapes.select(self._opened(operand), where, node.at)
        return node

    def _named(self, node: nodes.Named) -> nodes.Node:
        try:
            try:
                body = self(node.operand)
            except ExpressionFault as fault:
                raise ShapeError(node.definition, fault) from None
        except Unavailable:
            if not may_use_recorded(node, self._inventory):
                raise
            recorded = nodes.Counter(node.name, recorded=True)
            return replace(recorded, shape=self._inventory.shape(recorded))
        return replace(node, operand=body, shape=body.shape)

    def _opened(self, operand: nodes.Node) -> nodes.Node:
        """An operand whose instances are asked about, which a lone recorded number may hide."""
        typed = self(operand)
        for node in nodes.walk(typed, lambda each: isinstance(each, nodes.Reduce)):
            if isinstance(node, nodes.Counter) and node.recorded and node.shape == SCALAR:
                raise Unavailable(
                    f"{node.name} was recorded as one number, which may be a total over instances"
                )
        return typed
