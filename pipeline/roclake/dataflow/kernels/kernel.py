"""Traces the accesses of a kernel graph."""

from collections.abc import Iterator
from typing import Any

from roclake.dataflow.graph import Access, Branch, ControlGraph, Record
from roclake.dataflow.kernels.graph_file import LineError, YamlMapping
from roclake.dataflow.kernels.hypergraph import Hypergraph, connections, int_field
from roclake.dataflow.kernels.operations import (
    ANY_ROLE,
    BRANCHES,
    ELSE,
    OPERATIONS,
    ExpressionReads,
    OtherReads,
    RoleAccess,
)
from roclake.dataflow.trace import Trace
from roclake.errors import did_you_mean

_SEQUENCE = "Sequence"
_ADDRESSING = ("Offset", "Stride")
# These edges lead from part of a tile to the whole tile, which uses the same registers.
_PARENT_EDGES = ("Index", "Segment")
# The expressions inside these values are evaluated on the host.
_OPAQUE_VALUES = ("Kernel Argument", "WaveTile")


class KernelGraph:
    """A traced kernel graph. `tags` has the file's id for each operation, numbered from 0."""

    def __init__(self, graph: YamlMapping, track_connections: bool) -> None:
        self.control = Hypergraph(graph, "control")
        self.coordinates = Hypergraph(graph, "coordinates")
        self._connections, self._track_connections = connections(graph), track_connections
        self.tags = sorted(tag for tag, each in self.control.elements.items() if each.is_node)
        self.nodes = {tag: node for node, tag in enumerate(self.tags)}
        self._check_elements()
        records = (
            Record(node, coordinate, access)
            for node, tag in enumerate(self.tags)
            for coordinate, access in dict.fromkeys(self._accesses(tag))
        )
        self.trace = Trace(self._control_graph(), records)

    def operation(self, node: int) -> str:
        return self.control.elements[self.tags[node]].type

    def _name(self, tag: int) -> str:
        return f"{self.control.elements[tag].type} {tag}"

    def _error(self, tag: int, text: str) -> LineError:
        return LineError(self.control.elements[tag].fields.line, f"{self._name(tag)} {text}")

    def _check_elements(self) -> None:
        for tag, element in self.control.elements.items():
            known = OPERATIONS if element.is_node else (_SEQUENCE, *BRANCHES)
            if element.type not in known:
                kind = "operation" if element.is_node else "kind of edge"
                raise self._error(tag, f"is no known {kind}{did_you_mean(element.type, known)}")
            for ends, end in ((self.control.sources, "start"), (self.control.targets, "end")):
                if not element.is_node and tag not in ends:
                    raise self._error(tag, f"is a dangling edge: it has no {end}")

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

    def _accesses(self, tag: int) -> Iterator[tuple[int, Access]]:
        element, roles = self.control.elements[tag], self._connections.get(tag, {})
        accesses = OPERATIONS[element.type].accesses
        named = {
            spec: self._connected(tag, spec) for spec in accesses if isinstance(spec, RoleAccess)
        }
        for spec in accesses:
            if isinstance(spec, OtherReads):
                rest = [each for each in sorted(roles.values()) if each not in named.values()]
                yield from ((each, Access.READ) for each in rest if self._is_read(spec, each))
            elif isinstance(spec, ExpressionReads):
                if not isinstance(expression := element.fields.get(spec.field), YamlMapping):
                    raise self._error(tag, f"has no {spec.field}")
                for coordinate in _coordinates_in(expression):
                    self._require(tag, coordinate)
                    yield from self._with_parents(coordinate, Access.READ)
            elif (found := named[spec]) is not None:
                yield from self._with_parents(found, spec.access)

    def _is_read(self, others: OtherReads, coordinate: int) -> bool:
        """Return whether `others` covers a coordinate. rocRoller leaves links to deleted ones."""
        if (element := self.coordinates.elements.get(coordinate)) is None:
            return False
        if others.which == "addressing":
            return element.type in _ADDRESSING
        return others.which == "all" or self._track_connections

    def _connected(self, tag: int, spec: RoleAccess) -> int | None:
        if spec.when and self.control.elements[tag].fields.get(spec.when[0]) != spec.when[1]:
            return None
        roles = self._connections.get(tag, {})
        roles = roles | {ANY_ROLE: next(iter(roles.values()))} if roles else roles
        coordinate = next((roles[role] for role in spec.roles if role in roles), None)
        if coordinate is None:
            if spec.is_required:
                raise self._error(tag, f"has no {spec.roles[0]} among the mapper's connections")
            return None
        self._require(tag, coordinate)
        if spec.view:
            ends = self.coordinates.neighbours(coordinate, ("View",), forward=spec.view == "target")
            return ends[0] if len(ends) == 1 else coordinate
        return coordinate

    def _require(self, tag: int, coordinate: int) -> None:
        if coordinate not in self.coordinates.elements:
            raise self._error(tag, f"uses the coordinate {coordinate}, which does not exist")

    def _with_parents(self, coordinate: int, access: Access) -> Iterator[tuple[int, Access]]:
        pending, seen = [coordinate], set()
        while pending:
            if (current := pending.pop()) not in seen:
                seen.add(current)
                yield current, access
                if self.coordinates.elements[current].is_node:
                    pending += self.coordinates.neighbours(current, _PARENT_EDGES)[::-1]


def _coordinates_in(expression: YamlMapping) -> list[int]:
    pending: list[Any] = [expression]
    tags, seen = set(), set()
    while pending:
        part = pending.pop()
        # YAML aliases may refer to the same part many times.
        if isinstance(part, str) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list):
            pending += part
        elif part.get("type") == "DataFlowTag":
            tags.add(int_field(part, "tag"))
        elif part.get("type") not in _OPAQUE_VALUES:
            pending += part.values()
    return sorted(tags)
