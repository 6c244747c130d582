"""Nodes as columns of a frame that has a row for each dispatch, and its instances in an array.

A reduction is an array reduction, after a gather that brings each group's members together. A
selection and a broadcast are gathers. Nothing is joined or hashed.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.dimensions import SCALAR, Extents, Shape, Unlabelled, strides
from roclake.metrics.lower.expressions import expression, is_operand, varying

Places = tuple[tuple[int, ...], ...]
"""The coordinates of each value of an array."""


@dataclass(frozen=True)
class Source:
    """One counter in one pass, as an array of the positions that a whole dispatch has."""

    counter: str
    pass_index: int
    held: Sequence[int]

    @classmethod
    def of(cls, samples: nodes.Samples) -> "Source":
        return cls(samples.counter, samples.pass_index, samples.held)

    @property
    def column(self) -> str:
        """Has NaN in the places that a dispatch lacks."""
        channels = "" if isinstance(self.held, range) else f" {self.held}"
        return f"{self.counter}[{len(self.held)}] in pass {self.pass_index}{channels}"

    @property
    def whole(self) -> str:
        """True where a dispatch has those positions and no other."""
        return f"has {self.column}"


def fact_column(node: nodes.Duration | nodes.Fact) -> str:
    return node.name if isinstance(node, nodes.Fact) else f"duration in pass {node.pass_index}"


def coordinates(shape: Shape) -> list[str]:
    if isinstance(shape, Unlabelled):
        return ["position"]
    return [dim.column for dim, _ in shape.axes]


@lru_cache(256)
def places_of(shape: Shape) -> Places:
    """In ascending order."""
    if isinstance(shape, Unlabelled):
        return tuple((position,) for position in range(shape.count or 1))
    return tuple(itertools.product(*(indices for _, indices in shape.axes)))


def width_of(node: nodes.Node) -> int:
    return node.shape.count or 1


def column_type(width: int) -> pl.DataType:
    return pl.Float64() if width == 1 else pl.Array(pl.Float64, width)


@dataclass(frozen=True)
class _Values:
    column: pl.Expr
    """A number, or an array of them. Null is undefined."""
    places: Places
    present: tuple[str, ...] = ()
    """Columns that are all true where a row has the inputs."""
    stage: int = 0
    is_defined: bool = False
    """True where there can be no null."""

    @property
    def flat(self) -> pl.Expr:
        """Every row's values, one row after the other."""
        return self.column if len(self.places) == 1 else self.column.reshape((-1,))

    @property
    def is_present(self) -> pl.Expr:
        return pl.all_horizontal(self.present) if self.present else pl.lit(True)

    def taken(self, slots: Sequence[int]) -> pl.Expr:
        """These of each row's values, flat."""
        if self.lies_as(slots):
            return self.flat
        starts = pl.int_range(pl.len(), dtype=pl.UInt32) * len(self.places)
        offsets = pl.Series([slots], dtype=pl.Array(pl.UInt32, len(slots)))
        return self.flat.gather((pl.lit(offsets) + starts).reshape((-1,)))

    def lies_as(self, slots: Sequence[int]) -> bool:
        return list(slots) == list(range(len(self.places)))

    def at(self, places: Iterable[tuple[int, ...]]) -> pl.Expr:
        slots = {place: slot for slot, place in enumerate(self.places)}
        return self.taken([slots[place] for place in places])


def _packed(flat: pl.Expr, width: int) -> pl.Expr:
    return flat if width == 1 else flat.reshape((-1, width))


REDUCTIONS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "sum": lambda arrays: arrays.arr.sum(),
    "min": lambda arrays: arrays.arr.min(),
    "max": lambda arrays: arrays.arr.max(),
}


def _reduction(op: str, values: _Values, members: int) -> pl.Expr:
    """Of each run of so many values."""
    is_whole = members == len(values.places) > 1
    groups = values.column if is_whole else values.flat.reshape((-1, members))
    if op in ("min", "max") or (op == "sum" and values.is_defined):
        return REDUCTIONS[op](groups)
    total = REDUCTIONS["sum"](values.flat.fill_null(0.0).reshape((-1, members)))
    count = values.flat.is_not_null().reshape((-1, members)).arr.sum()
    # Polars sums nothing to 0, but a sum of undefined values is undefined.
    return pl.when(count > 0).then(total if op == "sum" else total / count)


class Arrays:
    """Lowers each distinct node once, to a column that a stage of the plan adds."""

    def __init__(self, prefix: str = "node") -> None:
        self.sources: dict[Source, None] = {}
        self.facts: dict[nodes.Duration | nodes.Fact, None] = {}
        self._lowered: dict[nodes.Node, _Values] = {}
        self._stages: dict[int, list[pl.Expr]] = {}
        self._names = (f"{prefix}_{number}" for number in itertools.count())

    def give(self, node: nodes.Node, column: str) -> None:
        """Take a node's values from a column of the frame."""
        self._lowered[node] = _Values(pl.col(column), places_of(node.shape))

    def value(self, node: nodes.Node) -> pl.Expr:
        """A scalar node's value, null where it is undefined."""
        return self._values(node).flat

    def cell(self, node: nodes.Node) -> pl.Expr:
        """Null where the row lacks the inputs, and NaN where a value is undefined."""
        values, places = self._values(node), places_of(node.shape)
        filled = values.at(places) if values.is_defined else values.at(places).fill_null(math.nan)
        return pl.when(values.is_present).then(_packed(filled, len(places)))

    def staged(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """The frame, with the columns that the expressions given out so far refer to."""
        for stage in sorted(self._stages):
            frame = frame.with_columns(self._stages[stage])
        return frame

    def _values(self, node: nodes.Node) -> _Values:
        if node not in self._lowered:
            self._lowered[node] = self._lower(node)
        return self._lowered[node]

    def _lower(self, node: nodes.Node) -> _Values:
        match node:
            case nodes.Samples():
                return self._samples(node)
            case nodes.Duration() | nodes.Fact():
                self.facts[node] = None
                value = pl.col(fact_column(node))
                return _Values(value, places_of(SCALAR), (self._add(1, value.is_not_null()),), 1)
            case nodes.FirstOf():
                return self._first_of([self._values(way) for way in node.ways])
            case nodes.Reduce(operand, op):
                kept = _projected(self._values(operand).places, operand.shape, node.shape)
                return self._reduced(self._values(operand), op, kept)
        return self._applied(node)

    def _add(self, stage: int, column: pl.Expr) -> str:
        name = next(self._names)
        self._stages.setdefault(stage, []).append(column.alias(name))
        return name

    def _kept(self, like: _Values, flat: pl.Expr, places: Places) -> _Values:
        """Values as a column of the next stage, so that they are computed once."""
        column = pl.col(self._add(like.stage + 1, _packed(flat, len(places))))
        return replace(like, column=column, places=places, stage=like.stage + 1)

    def _samples(self, node: nodes.Samples) -> _Values:
        source = Source.of(node)
        self.sources[source] = None
        places = _located(source.held, node.extents, node.shape)
        values = _Values(pl.col(source.column), places, (source.whole,), is_defined=True)
        if node.positions is not None:
            slots = {position: slot for slot, position in enumerate(source.held)}
            wanted = values.taken([slots[position] for position in node.positions])
            values = self._kept(values, wanted, _located(node.positions, node.extents, node.shape))
            if node.ragged:
                has_them = values.flat.is_not_nan().reshape((-1, node.count)).arr.all()
                values = replace(values, present=(self._add(2, has_them),), stage=2)
        if node.shape == SCALAR and node.count > 1:
            return self._reduced(values, "sum", values.places)
        return values

    def _reduced(self, operand: _Values, op: str, kept: Places) -> _Values:
        """`kept` is where each of the operand's values goes."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for slot, place in enumerate(kept):
            groups.setdefault(place, []).append(slot)
        slots = [slot for members in groups.values() for slot in members]
        if not operand.lies_as(slots):
            places = tuple(operand.places[slot] for slot in slots)
            operand = self._kept(operand, operand.taken(slots), places)
        return self._kept(operand, _reduction(op, operand, len(kept) // len(groups)), tuple(groups))

    def _applied(self, node: nodes.Node) -> _Values:
        found = nodes.outermost(node, lambda each: is_operand(each) or each in self._lowered)
        operands = {operand: self._values(operand) for operand in found}
        # The operand with all the dimensions leads, and the others are brought into its order.
        places = next(each.places for key, each in operands.items() if key.shape == node.shape)
        key, aligned = pl.int_range(pl.len() * len(places)), {}
        for operand, values in operands.items():
            own = values.at(_projected(places, node.shape, operand.shape))
            # In a frame of one row, a scalar would count as a constant.
            aligned[operand] = varying(own, key) if operand.shape == SCALAR else own
        flat = expression(node, aligned.get, key)
        present = dict.fromkeys(name for each in operands.values() for name in each.present)
        stage = max(each.stage for each in operands.values())
        return self._kept(_Values(flat, places, tuple(present), stage), flat, places)

    def _first_of(self, ways: Sequence[_Values]) -> _Values:
        places, stage = ways[0].places, max(way.stage for way in ways) + 1
        column = _packed(ways[-1].at(places), len(places))
        for way in reversed(ways[:-1]):
            own = _packed(way.at(places), len(places))
            column = pl.when(way.is_present).then(own).otherwise(column)
        present = self._add(stage, pl.any_horizontal(way.is_present for way in ways))
        return _Values(pl.col(self._add(stage, column)), places, (present,), stage)


@lru_cache(256)
def _located(positions: Sequence[int], extents: Extents, shape: Shape) -> Places:
    if isinstance(shape, Unlabelled):
        return tuple((position,) for position in positions)
    steps = [strides(extents)[dim] for dim, _ in shape.axes]
    return tuple(tuple(at // stride % extent for stride, extent in steps) for at in positions)


def _projected(places: Places, shape: Shape, onto: Shape) -> Places:
    """Each place, without the coordinates that `onto` lacks."""
    kept = [coordinates(shape).index(name) for name in coordinates(onto)]
    return tuple(tuple(place[axis] for axis in kept) for place in places)
