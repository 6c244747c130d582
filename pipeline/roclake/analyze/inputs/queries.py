"""Grouping the inputs of metrics into Polars queries, so that each counter is read once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.reading import readable
from roclake.lake.samples import SampleScan, scan_samples
from roclake.lake.tables.raw import COUNTER_SAMPLES, DISPATCHES
from roclake.lake.threads import overlapped
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.lower.dimensions import coordinates
from roclake.metrics.lower.dispatch_sets import is_in
from roclake.metrics.lower.inputs import (
    CounterKey,
    InputPlans,
    column_name,
    counter_key,
    is_aggregate,
    lower_inputs,
    samples_in,
)

# A group-by on dispatch streams in little memory. A query that keeps dimensions may not, and
# neither is its result small, so it takes this many samples at a time.
INSTANCE_QUERY_SAMPLES = 4_000_000
# Queries with at most this many samples share a scan, until it has four times as many.
SMALL_QUERY_SAMPLES = 250_000

Bounds = tuple[int, int] | None
"""The first and the last dispatch of a query. None means all of them."""

Result = tuple[str, pl.DataFrame]
"""An input's column name, and some of its rows: `dispatch`, any coordinates, and `value`."""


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
        rows = stored.rows.filter(*_within(metadata, bounds), counter=key[0], pass_index=key[1])
        return replace(stored, rows=rows)

    return lower_inputs(inputs, scan, metadata.dispatches_for(inputs))


def bounds_of(metadata: RunMetadata, dispatches: pl.Series) -> Bounds:
    """`dispatches` are some of the run's, in ascending order."""
    is_all = metadata is metadata.whole and len(dispatches) == metadata.dispatch_index.height
    return None if is_all else (dispatches[0], dispatches[-1])


def _within(metadata: RunMetadata, bounds: Bounds) -> list[pl.Expr]:
    """The bounds let Polars skip row groups, and the selection filters the rest."""
    return [pl.col("dispatch").is_between(*bounds), *metadata.selection_filters] if bounds else []


def run_queries(metadata: RunMetadata, queries: Sequence[Query]) -> Iterator[Result]:
    """Collect a few queries at a time, which needs far less memory than all at once."""
    jobs: list[list[Query]] = []
    for query in queries:
        if known := _already_read(metadata, query):
            yield from known
        elif jobs and _can_share_scan(jobs[-1], query):
            jobs[-1].append(query)
        else:
            jobs.append([query])
    with readable([metadata.run], [COUNTER_SAMPLES, DISPATCHES]):
        for results in overlapped(partial(_run, metadata), jobs):
            yield from results


def _can_share_scan(others: Sequence[Query], query: Query) -> bool:
    return (
        query.bounds == others[0].bounds
        and max(query.samples, others[0].samples) <= SMALL_QUERY_SAMPLES
        and sum(each.samples for each in others) <= 4 * SMALL_QUERY_SAMPLES
    )


def _run(metadata: RunMetadata, queries: Sequence[Query]) -> list[Result]:
    if queries[0].samples <= SMALL_QUERY_SAMPLES:
        return list(_run_together(metadata, queries))
    plans = lower_query(metadata, queries[0].inputs, queries[0].bounds)
    return list(_results(plans, pl.collect_all(plans.values(), engine="streaming")))


def _already_read(metadata: RunMetadata, query: Query) -> list[Result]:
    """Return the query's results if the checks kept all of them, less what they found wrong."""
    if query.bounds or not all(map(is_aggregate, query.inputs)):
        return []
    results = []
    for node in query.inputs:
        (leaf,) = samples_in(node)
        unmarked = nodes.substitute(node, {leaf: replace(leaf, without=None)})
        if (rows := metadata.aggregates.get(unmarked)) is None:
            return []
        if leaf.without:
            rows = rows.with_columns(pl.when(~is_in(leaf.without)).then("value"))
        results.append((column_name(node), rows))
    return results


def _run_together(metadata: RunMetadata, queries: Sequence[Query]) -> Iterator[Result]:
    """Run small queries on one scan, since their counters share files and row groups."""
    keys = [key for query in queries for key in query.counters]
    stored = scan_samples(metadata.run, keys)
    names, passes = {name for name, _ in keys}, {index for _, index in keys}
    is_wanted = pl.col("counter").is_in(list(names)) & pl.col("pass_index").is_in(list(passes))
    rows = stored.rows.filter(is_wanted, *_within(metadata, queries[0].bounds))
    found = rows.select("counter", "pass_index", "dispatch", "position", "value").collect()
    by_counter = _by_counter(found)
    rows_of = {key: by_counter[key] if key in by_counter else found.clear() for key in keys}
    inputs = []
    for node in (node for query in queries for node in query.inputs):
        if stored.is_ordered and isinstance(node, nodes.Samples) and node.positions == range(1):
            own = rows_of[counter_key(node)]
            if own["position"].max() == 0 and not node.without:
                # Hundreds of totals have just one row for each dispatch, and so nothing to group.
                yield column_name(node), own[:, ["dispatch", "value"]]
                continue
        inputs.append(node)
    dispatches = metadata.dispatches_for(inputs)
    plans = lower_inputs(inputs, lambda key: replace(stored, rows=rows_of[key].lazy()), dispatches)
    yield from _results(plans, pl.collect_all(plans.values(), engine="in-memory"))


def _by_counter(rows: pl.DataFrame) -> dict[Any, pl.DataFrame]:
    """An import stores each counter's rows together, and slicing them copies nothing."""
    keys = ["counter", "pass_index"]
    is_first = pl.any_horizontal(pl.col(keys).ne_missing(pl.col(keys).shift()))
    found = rows.select(keys).with_row_index().filter(is_first)
    firsts, values = found.select(keys).rows(), rows.drop(keys)
    if len(set(firsts)) < len(firsts):
        return rows.partition_by(keys, include_key=False, as_dict=True)
    spans = pairwise([*found["index"], rows.height])
    return {key: values[start:end] for key, (start, end) in zip(firsts, spans, strict=True)}


def aligned(rows: pl.DataFrame, dispatches: pl.Series) -> pl.Series:
    """Return the value of a scalar input, or null, for each of the dispatches."""
    if not rows["dispatch"].equals(dispatches):
        rows = dispatches.to_frame().join(rows, "dispatch", "left", maintain_order="left")
    return rows["value"]


def _results(plans: InputPlans, frames: Sequence[pl.DataFrame]) -> Iterator[Result]:
    for inputs, frame in zip(plans, frames, strict=True):
        for node in inputs:
            keys, name = ["dispatch", *coordinates(node.shape)], column_name(node)
            rows = pl.DataFrame([*(frame[key] for key in keys), frame[name].alias("value")])
            yield name, rows if node.shape == SCALAR else rows.sort(keys)
