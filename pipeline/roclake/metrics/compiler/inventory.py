"""The counters and durations that a run has for one agent, as sources of a metric's inputs."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from roclake.agents import Agent
from roclake.metrics.compiler import shapes
from roclake.metrics.compiler.resolve import NO_ARCH
from roclake.metrics.compiler.shapes import Unavailable, UnknownTopology
from roclake.metrics.definitions.definition import ExpressionError
from roclake.metrics.definitions.library import Library
from roclake.metrics.hardware.naming import block_of, by_convention
from roclake.metrics.hardware.topology import block_extents, block_shape, shape_of_extents
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import (
    COORDINATE_DIMS,
    SCALAR,
    Dim,
    Extents,
    Shape,
    Unlabelled,
    strides,
    value_count,
)
from roclake.metrics.language.dispatch_set import DispatchSet
from roclake.metrics.language.parse import parse
from roclake.metrics.language.unparse import unparse


class Basis(IntEnum):
    """How a value was obtained, strongest first."""

    EXACT = 0
    RECORDED = 1
    ESTIMATED = 2
    CROSS_PASS = 3
    CROSS_DISPATCH = 4
    RECORDED_MEAN = 5
    IMPOSSIBLE = 6

    def __str__(self) -> str:
        return self.name.lower()


def weakest_basis(names: Iterable[str]) -> str | None:
    """Return the weakest of some values of a `basis` column, or None if there are none."""
    return max(names, key=lambda name: Basis[name.upper()], default=None)


@dataclass(frozen=True)
class RecordedCounter:
    """A row of the counters table."""

    name: str
    pass_index: int
    kind: str
    count: int = 1
    expression: str | None = None
    extents: Extents | None = None
    channels: tuple[int, ...] | None = None
    problem: str | None = None
    dead: bool = False
    in_every_dispatch: bool = True
    ragged: bool = False
    impossible: DispatchSet | None = None
    """The dispatches on which its values cannot be true."""
    over_dies: bool = False
    """This is true where each of its channels is that channel's sum over the dies."""

    @property
    def is_summed(self) -> bool:
        """Return whether its one number may be a total over many instances."""
        return self.count == 1 and self.channels is None and self.kind != "instances"


@dataclass(frozen=True)
class PassDurations:
    """The durations that one pass has."""

    pass_index: int
    measured: bool = True
    in_every_dispatch: bool = True
    impossible: DispatchSet | None = None


@dataclass(frozen=True)
class InputSource:
    """One pass's way of providing an input."""

    pass_index: int
    node: nodes.Node
    basis: Basis
    in_every_dispatch: bool
    unchecked: "InputSource | None" = None
    """Where `node` leaves out impossible values, this is the same source with them."""

    def without(self, impossible: DispatchSet | None) -> "InputSource":
        if impossible is None:
            return self
        leaves = (n for n in nodes.walk(self.node) if isinstance(n, nodes.Samples | nodes.Duration))
        node = nodes.substitute(self.node, {n: replace(n, without=impossible) for n in leaves})
        return InputSource(self.pass_index, node, self.basis, False, self)


def measurement_of(
    stored: RecordedCounter, arch: str | None
) -> tuple[nodes.Counter, nodes.Reduction | None] | None:
    """Return the hardware counter and reduction behind a recorded name, or None if derived."""
    text = stored.expression
    if text is None:
        built_in, rule = _CATALOGUE.find(stored.name, arch), by_convention(stored.name)
        text = built_in.expression if built_in else rule[1] if rule else None
    if text is None:
        return None if stored.kind == "derived" else (nodes.Counter(stored.name), None)
    try:
        tree = parse(text)
    except ExpressionError:
        return None
    op = None
    if isinstance(tree, nodes.Reduce) and tree.over is None:
        op, tree = tree.op, tree.operand
    if isinstance(tree, nodes.Accumulate):
        return nodes.Counter(tree.name, tree.resolution), op
    if isinstance(tree, nodes.Name) and op and block_of(tree.name):
        accumulated = by_convention(tree.name)
        counter = (
            nodes.Counter(accumulated[0], "HIGH_RES") if accumulated else nodes.Counter(tree.name)
        )
        return counter, op
    return None


_CATALOGUE = Library()


class Inventory:
    """What a run recorded for one agent, indexed by the hardware counter behind each name."""

    def __init__(
        self,
        agent: Agent,
        stored: Sequence[RecordedCounter],
        timings: Sequence[PassDurations] = (),
        block: Callable[[str], str] = lambda name: block_of(name) or name,
        unknown_facts: frozenset[str] = frozenset(),
    ) -> None:
        self.unknown_facts = unknown_facts
        self.agent, self._timings, self._block = agent, timings, block
        self.properties = agent.properties
        self._recorded: dict[
            nodes.Counter, list[tuple[RecordedCounter, nodes.Reduction | None]]
        ] = {}
        self._shapes: dict[str, Shape] = {}
        for item in stored:
            counter, op = measurement_of(item, agent.arch) or (
                nodes.Counter(item.name, recorded=True),
                None,
            )
            self._recorded.setdefault(counter, []).append((item, op))
            if item.extents and not (op or counter.recorded) and self._fills_extents(item):
                name = block(counter.name)
                self._shapes.setdefault(name, shape_of_extents(name, item.extents))

    def holds(self, counter: nodes.Counter) -> bool:
        return counter.unselected in self._recorded

    def why_unknown(self, fact: str) -> str:
        """Explain why no dispatch has one of the `unknown_facts`."""
        if fact == "total_vgprs" and "vgprs" not in self.unknown_facts:
            if not self.agent.arch:
                return NO_ARCH
            fact = "accum_vgprs"
        fact = "vgprs" if fact == "total_vgprs" else fact
        return f"{fact} was not recorded: record with rocprofv3 of ROCm 7.0 or later"

    def has_recorded(self, name: str) -> bool:
        return nodes.Counter(name, recorded=True) in self._recorded

    def has_die_sums(self, node: nodes.Node) -> bool:
        """Return whether a node is a counter's sum over the dies, and was recorded as that."""
        if not (isinstance(node, nodes.Reduce) and isinstance(node.operand, nodes.Counter)):
            return False
        counter = node.operand
        # The sum of some channels over all their dimensions is a sum of such sums.
        is_over_dies = node.over == frozenset({Dim.XCC}) if node.over else bool(counter.where)
        if node.op != "sum" or not is_over_dies or Dim.XCC in dict(counter.where):
            return False
        return any(item.over_dies for item, _ in self._recorded.get(counter.unselected, []))

    def shape(self, counter: nodes.Counter) -> Shape:
        """Return the shape of the counter's values, or else that of its block on this agent."""
        block = self._block(counter.name)
        if block not in self._shapes and not counter.recorded:
            self._shapes[block] = block_shape(block, self.agent)
        expected = SCALAR if counter.recorded else self._shapes[block]
        for item, op in self._recorded.get(counter.unselected, []):
            if op or item.is_summed or item.problem or item.channels:
                continue
            if item.extents and self._fills_extents(item):
                return shape_of_extents(block, item.extents)
            if item.count == 1:
                return SCALAR
            if counter.resolution is None:
                why = (
                    f"the recording does not give coordinates to the {item.count} values of "
                    f"{item.name}"
                )
                return Unlabelled(block, item.count, COORDINATE_DIMS, why)
        return expected

    def candidates(self, need: nodes.Node) -> list[InputSource]:
        """Return each pass's best source for a duration, a counter or a counter's reduction."""
        if isinstance(need, nodes.Fact):
            return self._durations()
        op, counter = (need.op, need.operand) if isinstance(need, nodes.Reduce) else (None, need)
        assert isinstance(counter, nodes.Counter)
        is_die_sum = self.has_die_sums(need)
        best: dict[int, InputSource] = {}
        refusals = []
        for item, recorded_op in self._recorded.get(counter.unselected, []):
            if is_die_sum and not item.over_dies:
                continue
            try:
                node, basis = self._answer(counter, op, item, recorded_op)
                node = _die_sums(need, item) if is_die_sum else node
            except Unavailable as refusal:
                refusals.append(refusal)
                continue
            basis = max(basis, Basis.RECORDED if counter.recorded else Basis.EXACT)
            source = InputSource(item.pass_index, node, basis, item.in_every_dispatch)
            source = source.without(item.impossible)
            best[item.pass_index] = min(
                best.get(item.pass_index, source),
                source,
                key=lambda o: (o.basis, not o.in_every_dispatch, isinstance(o.node, nodes.Reduce)),
            )
        if not best:
            reasons = "; ".join(dict.fromkeys(map(str, refusals)))
            is_topology_unknown = any(isinstance(each, UnknownTopology) for each in refusals)
            raise (UnknownTopology if is_topology_unknown else Unavailable)(
                reasons or f"{unparse(counter)} was not recorded"
            )
        return list(best.values())

    def _durations(self) -> list[InputSource]:
        if not self._timings:
            raise Unavailable("no dispatch has a known duration: record with --kernel-trace")
        return [
            InputSource(
                timing.pass_index,
                nodes.Duration(timing.pass_index),
                Basis.EXACT if timing.measured else Basis.CROSS_PASS,
                timing.in_every_dispatch,
            ).without(timing.impossible)
            for timing in self._timings
        ]

    def _answer(
        self,
        counter: nodes.Counter,
        op: nodes.Reduction | None,
        item: RecordedCounter,
        recorded_op: nodes.Reduction | None,
    ) -> tuple[nodes.Node, Basis]:
        if item.problem:
            raise Unavailable(item.problem)
        if item.dead:
            raise Unavailable(
                f"{item.name} reads 0 where 0 is impossible: see dead_counters in the diagnostics"
            )
        shape = self.shape(counter)
        positions = item.channels or range(item.count)
        values = nodes.Samples(item.name, item.pass_index, positions, ragged=item.ragged)
        if item.over_dies:
            if op not in ("sum", "avr"):
                raise Unavailable(
                    f"each channel of {item.name} was recorded as its sum over the dies: ask for "
                    f"reduce({item.name}, sum, [DIMENSION_XCC]), or {_collect_instances(counter)}"
                )
            channels = Unlabelled(item.name, item.count, COORDINATE_DIMS, "")
            return self._from_total(
                counter, op, shapes.reduce(replace(values, shape=channels), "sum")
            )
        if recorded_op is None and not item.is_summed:
            if item.channels or item.count == shape.count:
                instances = self._instances(counter, item, values)
                if op == "avr":
                    return self._from_total(counter, op, shapes.reduce(instances, "sum"))
                return shapes.reduce(instances, op) if op else instances, Basis.EXACT
            # An accumulator can come padded with zeros, which leaves only its sum meaningful.
            padded = Unlabelled(item.name, item.count, COORDINATE_DIMS, "")
            return self._from_total(
                counter, op, shapes.reduce(replace(values, shape=padded), "sum")
            )
        is_single = counter.shape == SCALAR and not counter.where
        if is_single or (op and op == recorded_op):
            return values, Basis.EXACT
        if recorded_op in (None, "sum"):
            return self._from_total(counter, op, values)
        raise Unavailable(f"only {item.name} was recorded; {_collect_instances(counter)}")

    def _from_total(
        self, counter: nodes.Counter, op: nodes.Reduction | None, total: nodes.Node
    ) -> tuple[nodes.Node, Basis]:
        shape = counter.shape
        if op == "sum":
            return total, Basis.EXACT
        is_estimable = op == "max" and self._block(counter.name) == "GRBM" and not counter.recorded
        if op == "avr" or is_estimable:
            if isinstance(shape, Unlabelled) and shape.count is None:
                why = f"the {op} of {counter.name} does not follow from its total: {shape.why}"
                raise shapes.unknown_extents(shape, why)
            mean = shapes.apply("/", total, nodes.Number(float(shape.count or 1)))
            return mean, Basis.ESTIMATED if is_estimable else Basis.EXACT
        question = f"its {op}" if op else "its separate values"
        raise Unavailable(
            f"only the total of {unparse(counter.unselected)} was recorded, which does not give "
            f"{question}; {_collect_instances(counter)}"
        )

    def _instances(
        self, counter: nodes.Counter, item: RecordedCounter, values: nodes.Samples
    ) -> nodes.Node:
        extents = item.extents or ()
        if item.channels and not extents:
            extents = block_extents(self._block(counter.name), self.agent) or ()
        shape = self.shape(counter)
        if item.channels and isinstance(shape, Unlabelled):
            why = f"{counter.name}'s channels may not all be there: {shape.why}"
            raise shapes.unknown_extents(shape, why)
        if isinstance(shape, Unlabelled) or shape == SCALAR:
            return replace(values, shape=shape)
        if shape != shape_of_extents("", extents):
            raise Unavailable(
                f"{counter.name} has other extents in pass {item.pass_index} than {shape}"
            )
        wanted = tuple(_positions(extents, counter))
        if item.channels and (lacking := set(wanted) - set(item.channels)):
            raise Unavailable(
                f"{len(lacking)} of the {len(wanted)} channels of {counter.name} that it needs "
                f"were not recorded; {_collect_instances(counter)}"
            )
        selected = None if len(wanted) == item.count else wanted
        return replace(values, selected=selected, extents=extents, shape=counter.shape)

    @staticmethod
    def _fills_extents(item: RecordedCounter) -> bool:
        return bool(item.channels) or item.count == value_count(item.extents or ())


def _positions(extents: Extents, counter: nodes.Counter) -> Iterator[int]:
    chosen = dict(counter.where)
    offsets = (
        [index * stride for index in chosen.get(dim, range(extent))]
        for dim, (stride, extent) in strides(extents).items()
    )
    return map(sum, itertools.product(*offsets))


def _die_sums(need: nodes.Node, item: RecordedCounter) -> nodes.Samples:
    (counter,), extents = need.children, ((Dim.INSTANCE, item.count),)
    assert isinstance(counter, nodes.Counter)
    selected = tuple(_positions(extents, counter)) if counter.where else None
    where = item.name, item.pass_index, range(item.count), selected, extents, item.ragged
    return nodes.Samples(*where, shape=need.shape)


def _collect_instances(counter: nodes.Counter) -> str:
    return (
        f"collect {counter.name} per instance (rocprofv3 --pmc {counter.name} --output-format json)"
    )
