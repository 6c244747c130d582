"""The inputs of metrics, as plans that scan, filter and group the samples.

An input is what a metric needs of one dispatch: a counter's total or other reduction, a duration,
or the values of a formula that keeps dimensions. Its column is null, or its row absent, where the
dispatch lacks the samples. A scalar input is NaN where it is undefined.
"""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import polars as pl

from roclake.lake.samples import SampleScan
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR, Unlabelled, strides
from roclake.metrics.language.unparse import unparse
from roclake.metrics.lower.dimensions import REDUCTIONS, coordinates, lower_dimensions
from roclake.metrics.lower.dispatch_sets import is_in
from roclake.metrics.lower.expressions import VALUE
from roclake.text import clipped

CounterKey = tuple[str, int]
"""A counter's name and a pass."""

InputPlans = dict[tuple[nodes.Node, ...], pl.LazyFrame]
"""Each plan has `dispatch`, any coordinates, and a column for each of the inputs in its key."""

_POSITION = pl.col("position")


@lru_cache(1 << 14)
def column_name(node: nodes.Node) -> str:
    """Return a name that reads well in a plan, and is the same in every process."""
    steps = list(nodes.walk(node))
    passes = {each.pass_index for each in steps if isinstance(each, nodes.Samples | nodes.Duration)}
    where = "".join(f", pass {index}" for index in sorted(passes))
    text = unparse(node)
    details = f"{text} {[(str(each.shape), each.attributes[1:]) for each in steps]}"
    return f"{clipped(text, 100)}{where} #{hashlib.sha256(details.encode()).hexdigest()[:10]}"


def is_aggregate(node: nodes.Node) -> bool:
    """Return whether a node is one counter's reduction to one number for each dispatch."""
    samples = node.operand if isinstance(node, nodes.Reduce) else node
    return isinstance(samples, nodes.Samples) and node.shape == SCALAR


def samples_in(*inputs: nodes.Node) -> list[nodes.Samples]:
    return [node for node in nodes.walk(*inputs) if isinstance(node, nodes.Samples)]


def counter_key(samples: nodes.Samples) -> CounterKey:
    return samples.counter, samples.pass_index


def lower_inputs(
    inputs: Sequence[nodes.Node],
    scan: Callable[[CounterKey], SampleScan],
    dispatches: pl.LazyFrame,
) -> InputPlans:
    """Return plans that, when they are collected together, read each counter once.

    `scan` gives the rows of one counter in one pass.
    """
    aggregates = defaultdict[CounterKey, list[nodes.Node]](list)
    instances = defaultdict[CounterKey, list[nodes.Samples]](list)
    leaves: dict[nodes.Node, pl.LazyFrame] = {}
    for node in nodes.walk(*inputs, stop=is_aggregate):
        if is_aggregate(node):
            aggregates[counter_key(*samples_in(node))].append(node)
        elif isinstance(node, nodes.Samples):
            instances[counter_key(node)].append(node)
        elif isinstance(node, nodes.Duration | nodes.Fact):
            leaves[node] = _dispatch_fact(node, dispatches)

    formulas = [node for node in inputs if not is_aggregate(node)]
    in_formulas = set(nodes.walk(*formulas, stop=is_aggregate))
    plans: InputPlans = {}
    for key in aggregates | instances:
        samples = scan(key)
        readers = samples_in(*aggregates[key], *instances[key])
        rows = _selected(samples.rows, readers)
        rows = rows.select("dispatch", _POSITION, VALUE)
        rows = rows.set_sorted("dispatch") if samples.is_ordered else rows
        rows = rows.cache() if len(instances[key]) + bool(aggregates[key]) > 1 else rows
        samples = replace(samples, rows=rows)
        leaves |= {node: _instances(node, samples) for node in instances[key]}
        if aggregates[key]:
            reduced = _aggregates(aggregates[key], samples, len(readers) == 1)
            wanted = tuple(node for node in aggregates[key] if node in inputs)
            nested = in_formulas.intersection(aggregates[key])
            reduced = reduced.cache() if len(nested) + bool(wanted) > 1 else reduced
            for node in nested:
                leaves[node] = reduced.select("dispatch", value=column_name(node)).drop_nulls()
            if wanted:
                plans[wanted] = reduced.select("dispatch", *map(column_name, wanted))
    for node, rows in lower_dimensions(formulas, "dispatch", leaves).items():
        value = VALUE.fill_null(math.nan) if node.shape == SCALAR else VALUE
        value = value.alias(column_name(node))
        plans[node,] = rows.select("dispatch", *coordinates(node.shape), value)
    return plans


def _dispatch_fact(node: nodes.Duration | nodes.Fact, dispatches: pl.LazyFrame) -> pl.LazyFrame:
    if isinstance(node, nodes.Duration):
        dispatches = _without_impossible(dispatches.filter(pass_index=node.pass_index), node)
    value = pl.max(nodes.DURATION if isinstance(node, nodes.Duration) else node.name)
    rows = dispatches.group_by("dispatch", maintain_order=True).agg(value=value.cast(pl.Float64))
    return rows.drop_nulls()


def _without_impossible(rows: pl.LazyFrame, node: nodes.Samples | nodes.Duration) -> pl.LazyFrame:
    return rows.remove(is_in(node.without)) if node.without else rows


def _selected(rows: pl.LazyFrame, wanted: Iterable[nodes.Samples]) -> pl.LazyFrame:
    """Lower `select` to a filter that keeps the positions that any of the nodes wants."""
    selections = [node.selected for node in wanted]
    if None in selections:
        return rows
    return rows.filter(_is_among({at for each in selections for at in each or ()}))


def _is_among(positions: Collection[int]) -> pl.Expr:
    first, last = min(positions), max(positions)
    is_range = last - first + 1 == len(positions)
    return _POSITION.is_between(first, last) if is_range else _POSITION.is_in(sorted(positions))


def _aggregates(
    wanted: Sequence[nodes.Node], samples: SampleScan, is_filtered: bool
) -> pl.LazyFrame:
    """Lower every `reduce` of one counter to a single group-by.

    `is_filtered` says that the scan keeps just the positions that each of them wants.
    """
    measured: dict[str, pl.Expr] = {}
    results = []
    for node in wanted:
        (leaf,) = samples_in(node)
        value, position = VALUE, _POSITION
        if leaf.selected and not is_filtered:
            is_selected = _is_among(leaf.selected)
            value, position = value.filter(is_selected), position.filter(is_selected)
        name, is_complete = column_name(node), f"{column_name(leaf)} is complete"
        measured[name] = REDUCTIONS[node.op if isinstance(node, nodes.Reduce) else "sum"](value)
        measured[is_complete] = _is_complete(leaf, value, position, samples.is_ordered)
        is_possible = [~is_in(leaf.without)] if leaf.without else []
        results.append(pl.when(is_complete, *is_possible).then(name))
    return samples.rows.group_by("dispatch").agg(**measured).select("dispatch", *results)


def _is_complete(
    node: nodes.Samples, value: pl.Expr, position: pl.Expr, is_ordered: bool
) -> pl.Expr:
    """Return an aggregate that is true where a dispatch has each wanted position just once."""
    if is_ordered and (node.selected or list(node.positions) == list(range(node.count))):
        return value.len() == node.count
    # A sum of hashes compares two multisets in constant memory, which n_unique would not.
    expected = pl.Series(node.selected or node.positions, dtype=pl.Int32)
    checksum = pl.lit((expected.hash() // 2**16).sum(), pl.UInt64)
    return (value.count() == node.count) & ((position.hash() // 2**16).sum() == checksum)


def _instances(node: nodes.Samples, samples: SampleScan) -> pl.LazyFrame:
    """Return the wanted samples of the complete dispatches, with their coordinates."""
    rows = _without_impossible(_selected(samples.rows, [node]), node)
    if node.ragged or not (samples.is_ordered and samples.is_as_written):
        is_complete = _is_complete(node, VALUE, _POSITION, samples.is_ordered)
        rows = rows.filter(is_complete.over("dispatch"))
    location = {"position": _POSITION}
    if not isinstance(node.shape, Unlabelled):
        steps = strides(node.extents).items()
        location = {d.column: _POSITION // s % n for d, (s, n) in steps if d in node.shape.dims}
    rows = rows.select("dispatch", **location, value=VALUE)
    return rows.set_sorted("dispatch", *location) if samples.is_ordered else rows
