"""Orders a graph's access records by the step at which each operation is visited."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Generic, TypeVar

from roclake.dataflow.graph import ControlGraph, Record
from roclake.dataflow.walk import walk

R = TypeVar("R", bound=Record)


class Trace(Generic[R]):
    def __init__(self, graph: ControlGraph, records: Iterable[R]) -> None:
        """The records of one operation stay in the order in which they are given."""
        self.graph, self.walk = graph, walk(graph)
        self.steps = steps = [-1] * len(graph.after)
        for step, node in enumerate(self.walk.order):
            steps[node] = step
        self.records = [record for record in records if steps[record.control] >= 0]
        self.records.sort(key=lambda record: steps[record.control])

    @cached_property
    def by_coordinate(self) -> dict[int, list[R]]:
        grouped = defaultdict(list)
        for record in self.records:
            grouped[record.coordinate].append(record)
        return dict(grouped)

    def in_body(self, start: int) -> list[R]:
        """Return the records of the operations in the body of `start`."""
        body = self.walk.bodies.get(start, range(0))
        return [record for record in self.records if self.steps[record.control] in body]

    def last_step(self, node: int) -> int:
        """Return the step of the last operation nested in this one, or else its own step."""
        return self.walk.last_steps.get(node, self.steps[node])
