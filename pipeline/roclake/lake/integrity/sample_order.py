"""Checking that samples are in order, which lets Polars group and join them much faster.

A counter is ordered if its dispatches ascend, each has the positions 0, 1, 2, ... in turn, and no
value is null.
"""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl


class KeyRange(NamedTuple):
    """Some adjacent rows that have the same counter and pass."""

    counter: str
    pass_index: int
    first_dispatch: int
    last_dispatch: int
    is_ordered: bool


def ordered_counters(ranges: Iterable[KeyRange]) -> dict[tuple[str, int], bool]:
    """Return whether each counter and pass is ordered, given its ranges in stored order."""
    ordered, last_dispatch = dict[tuple[str, int], bool](), dict[tuple[str, int], int]()
    for counter, index, first, last, is_ordered in ranges:
        key = counter, index
        if is_ordered and key in ordered:
            is_ordered = ordered[key] and first > last_dispatch[key]
        ordered[key], last_dispatch[key] = is_ordered, last
    return ordered


def key_ranges(rows: pl.DataFrame) -> list[KeyRange]:
    counter, index, dispatch, position = map(
        pl.col, ("counter", "pass_index", "dispatch", "position")
    )
    code = counter.to_physical()
    starts = code.ne_missing(code.shift()) | index.ne_missing(index.shift())
    continues = ~starts & (dispatch == dispatch.shift()) & (position == position.shift() + 1)
    opens = (position == 0) & (starts | (dispatch > dispatch.shift()))
    is_good = (
        (continues | opens) & pl.col("value").is_not_null() & dispatch.is_not_null()
    ).fill_null(False)
    flags = rows.lazy().select(starts=starts, is_good=is_good).collect(engine="in-memory")
    firsts = flags["starts"].arg_true()
    ends = firsts.shift(-1, fill_value=rows.height)
    faults = (~flags["is_good"]).arg_true()
    ranges = rows.select("counter", "pass_index", "dispatch")[firsts].with_columns(
        last=rows["dispatch"].gather(ends - 1),
        is_ordered=faults.search_sorted(firsts) == faults.search_sorted(ends),
    )
    return [KeyRange(*row) for row in ranges.iter_rows()]
