"""Cutting the reduction of a run's samples into pieces of bounded size.

A piece is some cells over a range of dispatches. Cells that share a counter share a piece, so each
counter is read once. Small counters are bundled, and large ones are cut into ranges.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.lower.arrays import Arrays, Source, width_of
from roclake.metrics.lower.expressions import is_operand

# The values that a piece holds at once, about.
PIECE_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Bundle:
    """Cells that are reduced together."""

    cells: tuple[nodes.Node, ...]
    sources: tuple[Source, ...]
    weight: int
    """The values that they and the steps towards them have for one dispatch."""

    @property
    def samples(self) -> int:
        return sum(len(source.held) for source in self.sources)

    @cached_property
    def plan(self) -> tuple[Arrays, dict[nodes.Node, pl.Expr]]:
        """For the cells that are more than a single stored value."""
        arrays = Arrays()
        return arrays, {cell: arrays.cell(cell) for cell in self.cells if not is_stored(cell)}


@dataclass(frozen=True)
class Piece:
    bundle: Bundle
    start: int
    stop: int
    """Rows of the run's dispatches, in ascending order."""


def is_stored(cell: nodes.Node) -> bool:
    if isinstance(cell, nodes.Samples):
        return len(cell.held) == 1
    return isinstance(cell, nodes.Duration | nodes.Fact)


def cut(cells: Sequence[nodes.Node], dispatches: int, parts: int = 1) -> list[Piece]:
    """At least about as many pieces as `parts`. A cell's pieces come in the order of their rows."""
    if not dispatches:
        return []
    weight = sum(cluster.weight for cluster in clusters(tuple(cells)))
    size = max(1, min(PIECE_VALUES, weight * dispatches // parts))
    pieces = []
    for bundle in _bundles(tuple(cells), min(weight, size // dispatches)):
        step = max(1, size // bundle.weight)
        pieces += [Piece(bundle, n, min(n + step, dispatches)) for n in range(0, dispatches, step)]
    return pieces


@lru_cache(16)
def clusters(cells: tuple[nodes.Node, ...]) -> list[Bundle]:
    """The least sets of cells that have no counter in common, in the order of the files."""
    leaders: dict[object, object] = {}

    def leader(item: object) -> object:
        while (above := leaders.setdefault(item, item)) != item:
            item = above
        return item

    for cell in cells:
        for source in _sources([cell]):
            leaders[leader((source.counter, source.pass_index))] = leader(cell)
    members: dict[object, list[nodes.Node]] = {}
    for cell in cells:
        members.setdefault(leader(cell), []).append(cell)
    return sorted(
        map(_cluster, members.values()),
        key=lambda each: min(((s.pass_index, s.counter) for s in each.sources), default=(-1, "")),
    )


def _steps(cells: Iterable[nodes.Node]) -> Iterator[nodes.Node]:
    return nodes.walk(nodes.Apply("all", tuple(cells)))


def _sources(cells: Iterable[nodes.Node]) -> tuple[Source, ...]:
    read = (Source.of(node) for node in _steps(cells) if isinstance(node, nodes.Samples))
    return tuple(dict.fromkeys(read))


def _cluster(cells: list[nodes.Node]) -> Bundle:
    sources = _sources(cells)
    computed = (
        node
        for node in _steps(cells)
        if (node.children and is_operand(node)) or (node.shape.count != 1 and node.children)
    )
    weight = sum(len(source.held) for source in sources) + sum(map(width_of, computed))
    return Bundle(tuple(cells), sources, max(1, weight))


@lru_cache(16)
def _bundles(cells: tuple[nodes.Node, ...], most: int) -> list[Bundle]:
    joined: list[list[Bundle]] = []
    room = 0
    for cluster in clusters(cells):
        if cluster.weight > room:
            joined.append([])
            room = most
        joined[-1].append(cluster)
        room -= cluster.weight
    return [
        Bundle(
            tuple(cell for each in members for cell in each.cells),
            tuple(source for each in members for source in each.sources),
            sum(each.weight for each in members),
        )
        for members in joined
    ]
