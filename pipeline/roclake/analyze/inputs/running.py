"""Collects the queries for the inputs of metrics. Small queries share a scan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import polars as pl

from roclake.analyze.inputs.queries import Query, lower_query, within
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.reading import readable
from roclake.lake.samples import scan_samples
from roclake.lake.tables.raw import COUNTER_SAMPLES, DISPATCHES
from roclake.lake.threads import overlapped
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.lower.dimensions import coordinates
from roclake.metrics.lower.dispatch_sets import is_in
from roclake.metrics.lower.inputs import (
    InputPlans,
    column_name,
    counter_key,
    is_aggregate,
    lower_inputs,
    samples_in,
)

# Queries with at most this many samples share a scan, until it has four times as many.
SMALL_QUERY_SAMPLES = 250_000

Result = tuple[str, pl.DataFrame]
"""An input's column name, and some of its rows: `dispatch`, any coordinates, and `value`."""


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
    """Return the query's results if the checks computed them all, without impossible values."""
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
    rows = stored.rows.filter(is_wanted, *within(metadata, queries[0].bounds))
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
    """Split rows by counter and pass. Adjacent rows are sliced, which copies nothing."""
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
