"""Grouping the inputs of metrics into Polars queries, so that each counter is read once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.samples import SampleScan, scan_samples
from roclake.metrics.language import nodes
from roclake.metrics.lower.inputs import (
    CounterKey,
    InputPlans,
    counter_key,
    is_aggregate,
    lower_inputs,
    samples_in,
)

# A group-by on dispatch streams in little memory. A query that keeps dimensions may not, and
# neither is its result small, so it takes this many samples at a time.
INSTANCE_QUERY_SAMPLES = 4_000_000

Bounds = tuple[int, int] | None
"""The first and the last dispatch of a query. None means all of them."""


@dataclass(frozen=True)
class Query:
    """The inputs that share some counters, over a range of dispatches."""

    inputs: tuple[nodes.Node, ...]
    counters: tuple[CounterKey, ...]
    samples: int
    bounds: Bounds


def plan_queries(
    metadata: RunMetadata, inputs: Iterable[nodes.Node], dispatches: pl.Series | None = None
) -> list[Query]:
    """Return the queries in the order of the stored counters. They cover at least `dispatches`."""
    index = metadata.dispatch_index["dispatch"]
    if dispatches is not None:
        index = index.filter(index.is_between(dispatches.min(), dispatches.max()))
    queries = []
    for members in _sharing_counters(inputs):
        widths = {counter_key(each): len(each.positions) for each in samples_in(*members)}
        width, step = sum(widths.values()), max(1, len(index))
        if width and not all(map(is_aggregate, members)):
            step = max(1, INSTANCE_QUERY_SAMPLES // width)
        for own in (index.slice(start, step) for start in range(0, len(index), step)):
            # A fact of the dispatches, such as their duration, is as large as a total.
            samples = max(1, width) * len(own)
            queries.append(Query(members, tuple(widths), samples, bounds_of(metadata, own)))
    return sorted(queries, key=lambda query: sorted(key[::-1] for key in query.counters))


def _sharing_counters(inputs: Iterable[nodes.Node]) -> list[tuple[nodes.Node, ...]]:
    """Split the inputs into the smallest groups that have no counter in common."""
    parents: dict[object, object] = {}

    def root(item: object) -> object:
        while (parent := parents.setdefault(item, item)) != item:
            item = parent
        return item

    distinct = dict.fromkeys(inputs)
    for node in distinct:
        for samples in samples_in(node):
            parents[root(node)] = root(counter_key(samples))
    groups: dict[object, list[nodes.Node]] = {}
    for node in distinct:
        groups.setdefault(root(node), []).append(node)
    return [tuple(members) for members in groups.values()]


def lower_query(metadata: RunMetadata, inputs: Sequence[nodes.Node], bounds: Bounds) -> InputPlans:
    def scan(key: CounterKey) -> SampleScan:
        stored = scan_samples(metadata.run, [key])
        rows = stored.rows.filter(*within(metadata, bounds), counter=key[0], pass_index=key[1])
        return replace(stored, rows=rows)

    return lower_inputs(inputs, scan, metadata.dispatches_for(inputs))


def bounds_of(metadata: RunMetadata, dispatches: pl.Series) -> Bounds:
    """`dispatches` are some of the run's, in ascending order."""
    is_all = metadata is metadata.whole and len(dispatches) == metadata.dispatch_index.height
    return None if is_all else (dispatches[0], dispatches[-1])


def within(metadata: RunMetadata, bounds: Bounds) -> list[pl.Expr]:
    """The bounds let Polars skip row groups, and the selection filters the rest."""
    return [pl.col("dispatch").is_between(*bounds), *metadata.selection_filters] if bounds else []
