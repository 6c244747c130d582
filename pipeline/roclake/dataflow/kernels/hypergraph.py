"""Reads the parts of a kernel graph: two hypergraphs, and the connections between them."""

import re
from collections import defaultdict
from dataclasses import dataclass

from roclake.dataflow.kernels.graph_file import LineError, YamlMapping
from roclake.text import clipped


@dataclass(frozen=True)
class GraphElement:
    type: str
    is_node: bool
    fields: YamlMapping


class Hypergraph:
    """A graph in which an edge may join many nodes. Nodes and edges share one set of ids."""

    def __init__(self, graph: YamlMapping, part: str) -> None:
        self.elements: dict[int, GraphElement] = {}
        self.sources: dict[int, list[int]] = defaultdict(list)
        self.targets: dict[int, list[int]] = defaultdict(list)
        self._part = part
        for entry in entry_list(graph, part, "elements"):
            self._add_element(entry)
        for entry in entry_list(graph, part, "incidence"):
            self._add_incidence(entry)

    def _add_element(self, entry: YamlMapping) -> None:
        tag, type = int_field(entry, "id"), text_field(entry, "type")
        kind, _, path = type.partition(".")
        if kind not in ("Node", "Edge") or not path:
            raise LineError(
                entry.line, f"the type {clipped(type)} is neither Node.NAME nor Edge.NAME"
            )
        if tag in self.elements:
            raise LineError(entry.line, f"{self._part} has two elements with id {tag}")
        name = path if kind == "Node" else path.rpartition(".")[2]
        self.elements[tag] = GraphElement(name, kind == "Node", entry)

    def _add_incidence(self, entry: YamlMapping) -> None:
        source, target = int_field(entry, "src"), int_field(entry, "dst")
        link = f"{source} leads to {target}"
        for tag in (source, target):
            if tag not in self.elements:
                absent = f"{self._part} has no element {tag}"
                raise LineError(entry.line, f"a dangling edge: {link}, and {absent}")
        if self.elements[source].is_node == self.elements[target].is_node:
            raise LineError(entry.line, f"{link}, but one must be a node and the other an edge")
        self.targets[source].append(target)
        self.sources[target].append(source)

    def neighbours(self, node: int, types: tuple[str, ...], *, forward: bool = True) -> list[int]:
        """Return the nodes that edges of these types connect to this node."""
        links = self.targets if forward else self.sources
        edges = [edge for edge in links.get(node, ()) if self.elements[edge].type in types]
        return sorted({other for edge in edges for other in links.get(edge, ())})


def connections(graph: YamlMapping) -> dict[int, dict[str, int]]:
    """Return each operation's coordinates by role, such as MacroTile, DEST or MacroTile LHS."""
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for entry in entry_list(graph, "mapper", "connections"):
        spec = entry.get("connection")
        if not isinstance(spec, YamlMapping):
            raise LineError(entry.line, "there is no mapping named connection")
        parts = (spec.get(key) for key in ("id", "argument", "subdimension", "index"))
        role = " ".join(part for part in parts if isinstance(part, str) and part != "0")
        found[int_field(entry, "control")][role] = int_field(entry, "coordinate")
    return found


def entry_list(graph: YamlMapping, part: str, name: str) -> list[YamlMapping]:
    holder = graph.get(part)
    listed = holder.get(name) if isinstance(holder, YamlMapping) else None
    if not isinstance(listed, list) or not all(isinstance(each, YamlMapping) for each in listed):
        raise LineError(graph.line, f"the graph's {part} has no list of mappings named {name}")
    return listed


def text_field(entry: YamlMapping, key: str) -> str:
    if not isinstance(value := entry.get(key), str):
        raise LineError(entry.line, f"there is no {key}")
    return value


def int_field(entry: YamlMapping, key: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text := text_field(entry, key)):
        raise LineError(entry.line, f"{key} is {clipped(text)!r}, not a whole number")
    return int(text)
