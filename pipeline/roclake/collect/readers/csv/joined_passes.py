"""Splits the columns of a wide table that joins several passes into those passes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from roclake.collect.readers.counter_names import ACCUMULATOR, base_name
from roclake.collect.readers.csv.wide_table import CounterColumn
from roclake.collect.readers.pass_lists import PassList
from roclake.metrics.hardware.naming import block_of

UNLISTED = "unlisted"
"""The name of the pass that gets the counters whose real pass is unknown."""


def split_columns(
    columns: Sequence[CounterColumn], lists: Sequence[PassList], with_own_file: Sequence[str] = ()
) -> dict[str, list[CounterColumn]]:
    """Return each pass's columns, according to the pass lists or else the header's segments."""
    present = {column.name for column in columns}
    # Older releases leave the pass of a level counter out of the join.
    listed_in = _passes_listing([e for e in lists if present >= set(filter(_is_gauge, e.counters))])
    passes: dict[str, list[CounterColumn]] = {}
    for number, grouped in groupby(columns, lambda column: column.segment):
        segment = list(grouped)
        options = [
            listed_in.get(_key(column.name)) or listed_in.get(_key(base_name(column.name)), [])
            for column in segment
        ]
        certain = {names[0] for names in options if len(names) == 1}
        shared = set.intersection(*map(set, filter(None, options))) if any(options) else set()
        segment_pass = min(shared) if len(shared) == 1 else None
        for column, names in zip(segment, options, strict=True):
            if not lists:
                name = f"pass_{number}"
            elif len(names) != 1 and segment_pass and (not names or segment_pass in names):
                name = segment_pass
            else:
                candidates = [each for each in names if each not in with_own_file] or names
                likely = [each for each in candidates if each in certain] or candidates
                name = likely[0] if len(likely) == 1 and column.name != ACCUMULATOR else UNLISTED
            passes.setdefault(name, []).append(column)
    requested = {listed.name: listed.counters for listed in lists}
    return {name: rename_accumulators(own, requested.get(name, ())) for name, own in passes.items()}


def rename_accumulators(
    columns: Sequence[CounterColumn], requested: Iterable[str] = ()
) -> list[CounterColumn]:
    """Rename a pass's SQ_ACCUM_PREV_HIRES after the gauge that it integrates, as GAUGE_ACCUM.

    Newer releases ask for it by that name, and need not record the gauge.
    """
    gauges = list({name.removesuffix("_ACCUM") for name in requested if name.endswith("_ACCUM")})
    gauges = gauges or [column.name for column in columns if _is_gauge(column.name)]
    accumulators = [column for column in columns if column.name == ACCUMULATOR]
    if len(gauges) == len(accumulators) == 1:
        names = {accumulators[0]: f"{gauges[0]}_ACCUM"}
    else:
        names = {column: f"{ACCUMULATOR}_{i}" for i, column in enumerate(accumulators) if i}
    return [replace(column, name=names.get(column, column.name)) for column in columns]


def passes_of_counters(counters: Iterable[str], lists: Sequence[PassList]) -> dict[str, str]:
    """Return the pass of each counter that exactly one pass lists."""
    listed_in = _passes_listing(lists)
    return {name: own[0] for name in counters if len(own := listed_in.get(_key(name), [])) == 1}


def _passes_listing(lists: Sequence[PassList]) -> dict[tuple[str, bool], list[str]]:
    passes: dict[tuple[str, bool], list[str]] = {}
    for listed in lists:
        for key in dict.fromkeys(map(_key, listed.counters)):
            passes.setdefault(key, []).append(listed.name)
    return passes


def _key(name: str) -> tuple[str, bool]:
    """Return one key for all channels of a counter: a list may have 16 where the table has 128."""
    return base_name(name), "[" in name


def _is_gauge(name: str) -> bool:
    return block_of(name) == "SQ" and "_LEVEL" in name and not name.endswith("_ACCUM")
