"""Taking a table that joins several passes apart again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from roclake.collect.readers.counter_names import base_name
from roclake.collect.readers.csv.wide_table import ACCUMULATOR, WideColumn
from roclake.collect.readers.pass_lists import PassList
from roclake.metrics.naming import block_of

UNLISTED = "unlisted"


def _key(name: str) -> str:
    """An input file may list 16 channels where the table has 128."""
    return f"{base_name(name)}[]" if "[" in name else name


def _is_gauge(name: str) -> bool:
    return block_of(name) == "SQ" and "_LEVEL" in name and not name.endswith("_ACCUM")


def _homes(lists: Sequence[PassList]) -> dict[str, list[str]]:
    homes: dict[str, list[str]] = {}
    for listed in lists:
        for key in dict.fromkeys(map(_key, listed.counters)):
            homes.setdefault(key, []).append(listed.name)
    return homes


def split_columns(
    columns: Sequence[WideColumn], lists: Sequence[PassList], with_own_file: Sequence[str] = ()
) -> dict[str, list[WideColumn]]:
    """The columns of each pass, by the pass lists or else by the header's stretches."""
    present = {column.name for column in columns}
    # Older releases leave a level pass out of the join, and then its gauge is absent.
    joined = [each for each in lists if present >= set(filter(_is_gauge, each.counters[:]))]
    homes = _homes(joined)
    passes: dict[str, list[WideColumn]] = {}
    for segment, grouped in groupby(columns, lambda column: column.segment):
        stretch = list(grouped)
        options = [homes.get(_key(c.name)) or homes.get(base_name(c.name), []) for c in stretch]
        certain = {names[0] for names in options if len(names) == 1}
        shared = set.intersection(*map(set, filter(None, options))) if any(options) else set()
        home = min(shared) if len(shared) == 1 else None
        for column, names in zip(stretch, options, strict=True):
            open_names = [name for name in names if name not in with_own_file] or names
            if not lists:
                name = f"pass_{segment}"
            elif len(names) != 1 and home and (not names or home in names):
                name = home
            else:
                likely = [each for each in open_names if each in certain] or open_names
                name = likely[0] if len(likely) == 1 and column.name != ACCUMULATOR else UNLISTED
            passes.setdefault(name, []).append(column)
    return {name: named_accumulators(own) for name, own in passes.items()}


def named_accumulators(columns: Sequence[WideColumn]) -> list[WideColumn]:
    """SQ_ACCUM_PREV_HIRES integrates the gauge of its pass, and is stored as GAUGE_ACCUM."""
    gauges = [column.name for column in columns if _is_gauge(column.name)]
    accumulators = [column for column in columns if column.name == ACCUMULATOR]
    if len(gauges) == len(accumulators) == 1:
        names = {accumulators[0]: f"{gauges[0]}_ACCUM"}
    else:
        names = {column: f"{ACCUMULATOR}_{i}" for i, column in enumerate(accumulators) if i}
    return [replace(column, name=names.get(column, column.name)) for column in columns]


def certain_homes(counters: Iterable[str], lists: Sequence[PassList]) -> dict[str, str]:
    """The pass of each counter that only one pass lists."""
    homes = _homes(lists)
    return {name: own[0] for name in counters if len(own := homes.get(_key(name), [])) == 1}
