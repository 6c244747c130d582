"""The immutable tree that every pass of the compiler reads and writes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal, TypeVar, cast

from roclake.metrics.definitions.definition import Definition, Position
from roclake.metrics.language.dimensions import SCALAR, Dim, Extents, Indices, Shape
from roclake.metrics.language.dispatch_set import DispatchSet
from roclake.metrics.language.traversal import BottomUp

Reduction = Literal["sum", "avr", "min", "max"]

DURATION = "duration_ns"
RESOURCES = {
    "vgprs": "registers",
    "accum_vgprs": "registers",
    "total_vgprs": "registers",
    "sgprs": "registers",
    "lds_bytes": "B",
    "scratch_bytes": "B",
}
"""The facts that not every format records, with their units. A definition may take such a name."""
FACTS = {DURATION: "ns", "grid_size": "work-items", "workgroup_size": "work-items", **RESOURCES}

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Node:
    """Two nodes are equal if their attributes and children are. Comparing them never recurses."""

    shape: Shape = field(default=SCALAR, kw_only=True)
    """This is meaningful once shapes have been inferred."""
    at: Position | None = field(default=None, kw_only=True, compare=False)
    attributes: tuple[object, ...] = field(init=False, repr=False, compare=False)
    """The values of the fields that are compared. The children are not among them."""
    size: int = field(init=False, repr=False, compare=False)
    depth: int = field(init=False, repr=False, compare=False)
    _hash: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        values, children = vars(self), self.children
        attributes = tuple([values[name] for name in _compared_fields(cast(Any, type(self)))])
        values.update(
            attributes=attributes,
            size=1 + sum([child.size for child in children]),
            depth=1 + max([child.depth for child in children], default=0),
            _hash=hash((self.__class__, attributes, children)),
        )

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node) or self._hash != other._hash:
            return False
        pairs = [(self, other)]
        while pairs:
            a, b = pairs.pop()
            if a is not b:
                if (type(a), a.size, a.attributes) != (type(b), b.size, b.attributes):
                    return False
                pairs += zip(a.children, b.children, strict=False)
        return True

    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def map(self, change: Callable[["Node"], "Node"]) -> "Node":
        """Return a copy in which `change` has been applied to each child."""
        return self


@cache
def _compared_fields(kind: Any) -> list[str]:
    return [each.name for each in fields(kind) if each.compare]


@dataclass(frozen=True, eq=False)
class _Unary(Node):
    operand: Node = field(compare=False)

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def map(self, change: Callable[[Node], Node]) -> Node:
        return replace(self, operand=change(self.operand))


# The parser makes these nodes.


@dataclass(frozen=True, eq=False)
class Number(Node):
    value: float


@dataclass(frozen=True, eq=False)
class Name(Node):
    name: str


@dataclass(frozen=True, eq=False)
class Accumulate(Node):
    name: str
    resolution: str


@dataclass(frozen=True, eq=False)
class Apply(Node):
    """An operator or function that is applied value by value."""

    op: str
    operands: tuple[Node, ...] = field(compare=False)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def map(self, change: Callable[[Node], Node]) -> Node:
        return Apply(self.op, tuple(map(change, self.operands)), shape=self.shape, at=self.at)


@dataclass(frozen=True, eq=False)
class Reduce(_Unary):
    op: Reduction
    over: frozenset[Dim] | None = None
    """The dimensions to remove. None removes them all."""


@dataclass(frozen=True, eq=False)
class Select(_Unary):
    where: Indices


# Names resolve to these nodes.


@dataclass(frozen=True, eq=False)
class Named(_Unary):
    """A metric, with its expansion as the operand."""

    name: str
    definition: Definition = field(compare=False)


@dataclass(frozen=True, eq=False)
class Counter(Node):
    name: str
    resolution: str | None = None
    """This is set where the hardware accumulated the counter, which is another measurement."""
    where: Indices = ()
    recorded: bool = False
    """This is true for a metric's value as the profiler computed it."""

    @property
    def unselected(self) -> "Counter":
        return Counter(self.name, self.resolution, recorded=self.recorded)


@dataclass(frozen=True, eq=False)
class Property(Node):
    """A property of the agent, such as cu_count."""

    name: str


@dataclass(frozen=True, eq=False)
class Fact(Node):
    """A column of the dispatches table, such as grid_size."""

    name: str


@dataclass(frozen=True, eq=False)
class Absent(Node):
    """A name that means nothing for this agent."""

    name: str
    reason: str


# Planning binds a formula's inputs to these nodes.


@dataclass(frozen=True, eq=False)
class Samples(Node):
    """The rows of counter_samples that belong to one counter in one pass."""

    counter: str
    pass_index: int
    positions: range | tuple[int, ...]
    """The positions that a complete dispatch has."""
    selected: tuple[int, ...] | None = None
    """The positions that a `select` keeps. None keeps them all."""
    extents: Extents = ()
    ragged: bool = False
    """This is true where some dispatch has another number of rows."""
    without: DispatchSet | None = None
    """The dispatches whose values are impossible, and so count as missing."""

    @property
    def count(self) -> int:
        return len(self.selected or self.positions)


@dataclass(frozen=True, eq=False)
class Duration(Node):
    pass_index: int
    without: DispatchSet | None = None


@dataclass(frozen=True, eq=False)
class FirstOf(Node):
    """For each dispatch, the first of the alternatives whose inputs it has."""

    alternatives: tuple[Node, ...] = field(compare=False)

    @property
    def children(self) -> tuple[Node, ...]:
        return self.alternatives


def first_of(alternatives: Iterable[Node]) -> Node:
    first, *others = dict.fromkeys(alternatives)
    return FirstOf((first, *others), shape=first.shape) if others else first


def is_operand(node: Node) -> bool:
    """Return whether a node brings in values, as opposed to doing arithmetic on them."""
    return not isinstance(node, Apply | Number)


def walk(*roots: Node, stop: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """Yield each distinct node once, left to right, without entering those that `stop` picks."""
    seen: set[Node] = set()
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            if not stop(node):
                stack.extend(reversed(node.children))


def outermost(node: Node, wanted: Callable[[Node], bool]) -> list[Node]:
    return [found for found in walk(node, stop=wanted) if wanted(found)]


def bottom_up(
    step: Callable[[Node, Callable[[Node], _Result]], _Result],
    stop: Callable[[Node], bool] = lambda _: False,
) -> Callable[[Node], _Result]:
    """Return `step` as a function of whole trees, which enters no node that `stop` picks."""
    return BottomUp(step, lambda node: () if stop(node) else node.children)


def substitute(root: Node, replacements: Mapping[Node, Node]) -> Node:
    def step(node: Node, recurse: Callable[[Node], Node]) -> Node:
        return replacements.get(node) or node.map(recurse)

    return bottom_up(step, replacements.__contains__)(root)


def resources_in(*roots: Node) -> set[str]:
    return {n.name for n in walk(*roots) if isinstance(n, Fact) and n.name in RESOURCES}


def has_measured_divisor(root: Node) -> bool:
    """Return whether a formula divides by anything but constants."""
    return any(
        isinstance(node, Apply)
        and node.op in ("/", "ratio")
        and any(map(is_operand, walk(node.operands[1])))
        for node in walk(root)
    )
