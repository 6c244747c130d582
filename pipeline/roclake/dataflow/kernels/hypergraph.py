"""The parts of a serialised kernel graph: two hypergraphs and the connections between them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from roclake.dataflow.kernels.documents import Entry
from roclake.errors import RecordingError
from roclake.text import clipped


@dataclass(frozen=True)
class Element:
    type: str
    is_node: bool
    fields: Entry


class Hypergraph:
    """Nodes and edges share one numbering, and an edge may join several nodes to several."""

    def __init__(self, graph: Entry, part: str) -> None:
        self.elements: dict[int, Element] = {}
        self.sources: dict[int, list[int]] = defaultdict(list)
        self.targets: dict[int, list[int]] = defaultdict(list)
        self._part = part
        for entry in entries(graph, part, "elements"):
            self._add_element(entry)
        for entry in entries(graph, part, "incidence"):
            self._add_incidence(entry)

    def _add_element(self, entry: Entry) -> None:
        tag, (kind, _, path) = number(entry, "id"), word(entry, "type").partition(".")
        if kind not in ("Node", "Edge") or not path:
            raise RecordingError(
                f"line {entry.line}: the type {clipped(entry['type'])} is neither Node.NAME nor "
                "Edge.NAME"
            )
        if tag in self.elements:
            raise RecordingError(f"line {entry.line}: {self._part} has two elements with id {tag}")
        is_node = kind == "Node"
        self.elements[tag] = Element(path if is_node else path.rpartition(".")[2], is_node, entry)

    def _add_incidence(self, entry: Entry) -> None:
        source, target = number(entry, "src"), number(entry, "dst")
        for tag in (source, target):
            if tag not in self.elements:
                raise RecordingError(
                    f"line {entry.line}: a dangling edge: {source} leads to {target}, and "
                    f"{self._part} has no element {tag}"
                )
        if self.elements[source].is_node == self.elements[target].is_node:
            raise RecordingError(
                f"line {entry.line}: {source} leads to {target}, but one must be a node and the "
                "other an edge"
            )
        self.targets[source].append(target)
        self.sources[target].append(source)

    def neighbours(self, node: int, types: tuple[str, ...], *, forward: bool = True) -> list[int]:
        """The nodes across this one's edges of these types."""
        links = self.targets if forward else self.sources
        edges = [edge for edge in links.get(node, ()) if self.elements[edge].type in types]
        return sorted({other for edge in edges for other in links.get(edge, ())})


def connections(graph: Entry) -> dict[int, dict[str, int]]:
    """Each operation's coordinates by role, such as MacroTile, DEST or MacroTile LHS."""
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for entry in entries(graph, "mapper", "connections"):
        spec = entry.get("connection")
        if not isinstance(spec, Entry):
            raise RecordingError(f"line {entry.line}: there is no mapping named connection")
        parts = (spec.get(key) for key in ("id", "argument", "subdimension", "index"))
        role = " ".join(part for part in parts if isinstance(part, str) and part != "0")
        found[number(entry, "control")][role] = number(entry, "coordinate")
    return found


def entries(graph: Entry, part: str, name: str) -> list[Entry]:
    holder = graph.get(part)
    listed: Any = holder.get(name) if isinstance(holder, Entry) else None
    if not isinstance(listed, list) or not all(isinstance(each, Entry) for each in listed):
        raise RecordingError(
            f"line {graph.line}: the graph's {part} has no list of mappings named {name}"
        )
    return listed


def word(entry: Entry, key: str) -> str:
    if not isinstance(value := entry.get(key), str):
        raise RecordingError(f"line {entry.line}: there is no {key}")
    return value


def number(entry: Entry, key: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", text := word(entry, key)):
        raise RecordingError(f"line {entry.line}: {key} is {clipped(text)!r}, not a whole number")
    return int(text)
