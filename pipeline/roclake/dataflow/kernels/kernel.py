"""A serialised kernel graph, traced."""

from collections.abc import Iterator
from typing import Any

from roclake.dataflow.graph import Access, Branch, ControlGraph, Record
from roclake.dataflow.kernels.documents import Entry
from roclake.dataflow.kernels.hypergraph import Hypergraph, connections, number
from roclake.dataflow.kernels.operations import (
    ANY_ROLE,
    BRANCHES,
    ELSE,
    OPERATIONS,
    Connected,
    Mentioned,
    Others,
)
from roclake.dataflow.trace import Trace
from roclake.errors import RecordingError, did_you_mean

_SEQUENCE = "Sequence"
_ADDRESSING = ("Offset", "Stride")
# A part of a tile is the same registers as the whole.
_WHOLES = ("Index", "Segment")
# The expressions inside these are worked out on the host.
_OPAQUE_VALUES = ("Kernel Argument", "WaveTile")


class Kernel:
    """The tracer numbers the operations from 0, in the order of `tags`, the file's own ids."""

    def __init__(self, graph: Entry, track_connections: bool) -> None:
        self.control = Hypergraph(graph, "control")
        self.coordinates = Hypergraph(graph, "coordinates")
        self._connections, self._tracks = connections(graph), track_connections
        self.tags = sorted(tag for tag, each in self.control.elements.items() if each.is_node)
        self.nodes = {tag: node for node, tag in enumerate(self.tags)}
        self._check_elements()
        records = (
            Record(node, coordinate, access)
            for node, tag in enumerate(self.tags)
            for coordinate, access in dict.fromkeys(self._touches(tag))
        )
        self.trace = Trace(self._control_graph(), records)

    def operation(self, node: int) -> str:
        return self.control.elements[self.tags[node]].type

    def _name(self, tag: int) -> str:
        return f"{self.control.elements[tag].type} {tag}"

    def _fault(self, tag: int, text: str) -> RecordingError:
        line = self.control.elements[tag].fields.line
        return RecordingError(f"line {line}: {self._name(tag)} {text}")

    def _check_elements(self) -> None:
        for tag, element in self.control.elements.items():
            known = OPERATIONS if element.is_node else (_SEQUENCE, *BRANCHES)
            if element.type not in known:
                kind = "operation" if element.is_node else "kind of edge"
                raise self._fault(tag, f"is no known {kind}{did_you_mean(element.type, known)}")
            for ends, end in ((self.control.sources, "start"), (self.control.targets, "end")):
                if not element.is_node and tag not in ends:
                    raise self._fault(tag, f"is a dangling edge: it has no {end}")

    def _control_graph(self) -> ControlGraph:
        graph = ControlGraph(names=[self._name(tag) for tag in self.tags])
        for node, tag in enumerate(self.tags):
            operation = OPERATIONS[self.operation(node)]
            earlier = self.control.neighbours(tag, (_SEQUENCE,), forward=False)
            graph.after.append([self.nodes[other] for other in earlier])
            branches = [
                Branch(kind, [self.nodes[head] for head in heads], kind in operation.branches)
                for kind in BRANCHES
                if (heads := self.control.neighbours(tag, (kind,)))
            ]
            if branches:
                graph.branches[node] = branches
            if operation.is_loop:
                graph.loops.add(node)
            if ELSE in operation.branches:
                graph.choices.add(node)
        return graph

    def _touches(self, tag: int) -> Iterator[tuple[int, Access]]:
        element, roles = self.control.elements[tag], self._connections.get(tag, {})
        touches = OPERATIONS[element.type].touches
        named = {
            touch: self._connected(tag, touch) for touch in touches if isinstance(touch, Connected)
        }
        for touch in touches:
            if isinstance(touch, Others):
                rest = [each for each in sorted(roles.values()) if each not in named.values()]
                yield from ((each, Access.READ) for each in rest if self._is_read(touch, each))
            elif isinstance(touch, Mentioned):
                if not isinstance(expression := element.fields.get(touch.field), Entry):
                    raise self._fault(tag, f"has no {touch.field}")
                for coordinate in _mentioned(expression):
                    self._require(tag, coordinate)
                    yield from self._with_wholes(coordinate, Access.READ)
            elif (found := named[touch]) is not None:
                yield from self._with_wholes(found, touch.access)

    def _is_read(self, others: Others, coordinate: int) -> bool:
        """rocRoller leaves behind connections to coordinates that it has deleted."""
        if (element := self.coordinates.elements.get(coordinate)) is None:
            return False
        if others.which == "addressing":
            return element.type in _ADDRESSING
        return others.which == "all" or self._tracks

    def _connected(self, tag: int, touch: Connected) -> int | None:
        if touch.when and self.control.elements[tag].fields.get(touch.when[0]) != touch.when[1]:
            return None
        roles = self._connections.get(tag, {})
        roles = roles | {ANY_ROLE: next(iter(roles.values()))} if roles else roles
        coordinate = next((roles[role] for role in touch.roles if role in roles), None)
        if coordinate is None:
            if touch.is_required:
                raise self._fault(tag, f"has no {touch.roles[0]} among the mapper's connections")
            return None
        self._require(tag, coordinate)
        if touch.view:
            ends = self.coordinates.neighbours(
                coordinate, ("View",), forward=touch.view == "target"
            )
            return ends[0] if len(ends) == 1 else coordinate
        return coordinate

    def _require(self, tag: int, coordinate: int) -> None:
        if coordinate not in self.coordinates.elements:
            raise self._fault(tag, f"uses the coordinate {coordinate}, which does not exist")

    def _with_wholes(self, coordinate: int, access: Access) -> Iterator[tuple[int, Access]]:
        pending, seen = [coordinate], set()
        while pending:
            if (current := pending.pop()) not in seen:
                seen.add(current)
                yield current, access
                if self.coordinates.elements[current].is_node:
                    pending += self.coordinates.neighbours(current, _WHOLES)[::-1]


def _mentioned(expression: Entry) -> list[int]:
    pending: list[Any] = [expression]
    tags, seen = set(), set()
    while pending:
        part = pending.pop()
        # An alias may name one part many times over.
        if isinstance(part, str) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list):
            pending += part
        elif part.get("type") == "DataFlowTag":
            tags.add(number(part, "tag"))
        elif part.get("type") not in _OPAQUE_VALUES:
            pending += part.values()
    return sorted(tags)
