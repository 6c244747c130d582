"""The frozen tree that every pass of the compiler reads and writes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, dataclass_transform

from roclake.metrics.definitions import Definition, Position
from roclake.metrics.dimensions import SCALAR, Dim, Extents, Indices, Shape

Reduction = Literal["sum", "avr", "min", "max"]
DURATION = "duration_ns"
FACTS = (DURATION, "grid_size", "workgroup_size")

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def _node(cls: type[_T]) -> type[_T]:
    """A frozen dataclass that remembers its hash: every pass memoises on whole subtrees."""
    made: Any = dataclass(frozen=True)(cls)
    compute = made.__hash__

    def remembered(self: Any) -> int:
        if "_hash" not in self.__dict__:
            self.__dict__["_hash"] = compute(self)
        return int(self.__dict__["_hash"])

    made.__hash__ = remembered
    return made  # type: ignore[no-any-return]


@_node
class Node:
    shape: Shape = field(default=SCALAR, kw_only=True)
    """Meaningful once shapes have been inferred."""
    at: Position | None = field(default=None, kw_only=True, compare=False)

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def map(self, change: Callable[["Node"], "Node"]) -> "Node":
        return self


@_node
class _Wrapper(Node):
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def map(self, change: Callable[[Node], Node]) -> Node:
        return replace(self, operand=change(self.operand))


# What the parser makes.


@_node
class Number(Node):
    value: float


@_node
class Name(Node):
    name: str


@_node
class Accumulate(Node):
    name: str
    resolution: str


@_node
class Apply(Node):
    """An operator or function, applied value by value."""

    op: str
    operands: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def map(self, change: Callable[[Node], Node]) -> Node:
        return replace(self, operands=tuple([change(operand) for operand in self.operands]))


@_node
class Reduce(_Wrapper):
    op: Reduction
    over: frozenset[Dim] | None = None
    """The dimensions to remove; None removes all."""


@_node
class Select(_Wrapper):
    where: Indices


# What names resolve to.


@_node
class Named(_Wrapper):
    """A metric, with its expansion as the operand."""

    name: str
    definition: Definition = field(compare=False)


@_node
class Counter(Node):
    name: str
    resolution: str | None = None
    """Set where the hardware accumulated the counter, which is another measurement."""
    where: Indices = ()
    recorded: bool = False
    """True for a metric's value as the profiler computed it."""

    @property
    def whole(self) -> "Counter":
        return Counter(self.name, self.resolution, recorded=self.recorded)


@_node
class Property(Node):
    name: str


@_node
class Fact(Node):
    name: str


@_node
class Absent(Node):
    """A name that means nothing for this agent."""

    name: str
    reason: str


# What planning binds inputs to.


@_node
class Samples(Node):
    """Rows of counter_samples."""

    counter: str
    pass_index: int
    held: range | tuple[int, ...]
    """The positions of a dispatch that has them all."""
    positions: tuple[int, ...] | None = None
    """Those that are wanted, unless all are."""
    extents: Extents = ()
    ragged: bool = False
    """True where some dispatch has another number of rows."""

    @property
    def count(self) -> int:
        return len(self.positions or self.held)


@_node
class Duration(Node):
    pass_index: int


@_node
class FirstOf(Node):
    """For each dispatch, the first of these ways to get an input that it has."""

    ways: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.ways


def first_of(ways: Iterable[Node]) -> Node:
    first, *others = dict.fromkeys(ways)
    return FirstOf((first, *others), shape=first.shape) if others else first


def walk(node: Node, stop: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """Each distinct node once, left to right, without looking inside those that `stop` picks."""
    seen: set[Node] = set()
    waiting = [node]
    while waiting:
        current = waiting.pop()
        if current not in seen:
            seen.add(current)
            yield current
            if not stop(current):
                waiting.extend(reversed(current.children))


def outermost(node: Node, wanted: Callable[[Node], bool]) -> list[Node]:
    return [found for found in walk(node, wanted) if wanted(found)]


def substitute(node: Node, replacements: Mapping[Node, Node]) -> Node:
    if node in replacements:
        return replacements[node]
    return node.map(lambda child: substitute(child, replacements))
