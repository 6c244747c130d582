"""Visits a control graph's operations in topological order, and sorts their accesses by it."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from roclake.dataflow.graph import BODY, Branch, ControlGraph, Record
from roclake.errors import RecordingError
from roclake.text import listing

R = TypeVar("R", bound=Record)


class Trace(Generic[R]):
    """A graph's records in the order of the visit. Those of one operation keep their order."""

    def __init__(self, graph: ControlGraph, records: Iterable[R]) -> None:
        self.graph, self.walk = graph, Walk(graph)
        self.steps = steps = [-1] * len(graph.after)
        for step, node in enumerate(self.walk.order):
            steps[node] = step
        self.records = [record for record in records if steps[record.control] >= 0]
        self.records.sort(key=lambda record: steps[record.control])
        self.by_coordinate: dict[int, list[R]] = {}
        for record in self.records:
            self.by_coordinate.setdefault(record.coordinate, []).append(record)

    def body(self, node: int) -> range:
        """Return the steps of the operations in this one's body."""
        return self.walk.bodies.get(node, range(0))

    def last_step(self, node: int) -> int:
        """Return the step of the last operation nested in this one, or else its own step."""
        return self.walk.last_steps.get(node, self.steps[node])


class Walk:
    """Visits a graph in waves. A wave is the operations that become ready together.

    Each wave is sorted, so the order of the edges makes no difference.
    """

    def __init__(self, graph: ControlGraph) -> None:
        self.order: list[int] = []
        """The operations as visited. A step is an index here. Branches follow their owner."""
        self.last_steps: dict[int, int] = {}
        self.bodies: dict[int, range] = {}
        self._graph = graph
        self._successors, self._in_degrees = _edges(graph)
        roots = [node for node, count in enumerate(self._in_degrees) if not count]
        # Graphs nest too deeply for recursion, so each visit yields the visits nested in it.
        visits = [self._visit(roots, is_traced=True)]
        while visits:
            if nested := next(visits[-1], None):
                visits.append(nested)
            else:
                visits.pop()
        if any(self._in_degrees):
            raise self._cycle_error() or RecordingError("some operations can never start")

    def _visit(self, ready: Iterable[int], is_traced: bool) -> Iterator[Any]:
        while wave := sorted(ready):
            ready = []
            for node in wave:
                if is_traced:
                    self.order.append(node)
                for branch in self._graph.branches.get(node, ()):
                    first_step = len(self.order)
                    yield self._visit(self._release(branch.heads), is_traced and branch.is_traced)
                    self._check_visited(node, branch)
                    self.last_steps[node] = len(self.order) - 1
                    if branch.kind == BODY:
                        self.bodies[node] = range(first_step, len(self.order))
                ready += self._release(self._successors[node])

    def _release(self, nodes: Iterable[int]) -> Iterator[int]:
        """Remove one edge to each of these operations, and yield those that have none left."""
        for node in nodes:
            self._in_degrees[node] -= 1
            if not self._in_degrees[node]:
                yield node

    def _check_visited(self, owner: int, branch: Branch) -> None:
        for head in branch.heads:
            if self._in_degrees[head]:
                raise self._cycle_error(owner, head) or RecordingError(
                    f"{self._graph.name(head)} is in the {branch.kind} of "
                    f"{self._graph.name(owner)}, but waits for an operation that comes later"
                )

    def _cycle_error(self, *nesting: int) -> RecordingError | None:
        """Return an error that names a cycle among the unvisited operations, if there is one.

        `nesting` is an operation and the head of one of its branches. It counts as a further edge,
        because the operation cannot end before that head has.
        """
        graph = self._graph
        earlier = {node: [*graph.after[node]] for node, n in enumerate(self._in_degrees) if n}
        for owner, head in graph.nestings():
            if head in earlier and owner in earlier:
                earlier[head].append(owner)
        if nesting:
            earlier[nesting[0]] = [nesting[1]]
        path: dict[int, None] = {}
        node = nesting[1] if nesting else next(iter(earlier))
        while node not in path:
            path[node] = None
            blockers = [other for other in earlier[node] if other in earlier]
            if not blockers:
                return None
            node = blockers[0]
        nodes = list(path)
        cycle = nodes[nodes.index(node) :][::-1]
        return RecordingError(f"the graph has a cycle through {listing(map(graph.name, cycle), 8)}")


def _edges(graph: ControlGraph) -> tuple[list[list[int]], list[int]]:
    """Return each operation's successors, and the number of edges that lead to it."""
    size = len(graph.after)
    successors: list[list[int]] = [[] for _ in range(size)]
    for node, earlier in enumerate(graph.after):
        for other in earlier:
            if not 0 <= other < size:
                raise RecordingError(f"{graph.name(node)} follows {other}, which does not exist")
            successors[other].append(node)
    in_degrees = list(map(len, graph.after))
    for owner, head in graph.nestings():
        if not 0 <= head < size:
            raise RecordingError(f"{graph.name(owner)} holds {head}, which does not exist")
        in_degrees[head] += 1
    return successors, in_degrees
