"""Decides whether a complete delivery replaces a run that was imported from part of it.

Replacing deletes the earlier run, so the later runs must be shown to contain all of its data.
"""

from collections.abc import Sequence

import polars as pl

from roclake.batch.cache import short_hash
from roclake.batch.inbox import Delivery
from roclake.collect.reimport.comparison import counter_groups
from roclake.lake.reading import Run, readable, scan_runs
from roclake.lake.tables import events
from roclake.lake.tables.raw import AGENTS, COUNTER_SAMPLES, DISPATCHES
from roclake.lake.tables.schema import Table
from roclake.text import name_as_text

_SPAN = ["start_ns", "end_ns"]
_DISPATCH_KEY = ["pid", "dispatch_id", "kernel_name"]
_IDENTIFYING_COLUMNS: dict[Table, list[list[str]]] = {
    AGENTS: [["arch"], ["simd_count"]],
    DISPATCHES: [_SPAN, ["dispatch_id", "kernel_name"], ["pid"]],
    events.API_CALLS: [_SPAN],
    events.MEMORY_COPIES: [_SPAN],
    events.MEMORY_ALLOCATIONS: [_SPAN],
    events.MARKERS: [["start_ns"]],
    events.TELEMETRY: [["time_ns"]],
}


def origin_name(delivery: Delivery) -> str:
    """Return the name of the empty file in `_origins/` that links a run to this delivery."""
    return short_hash(f"{delivery.inbox}/{delivery.key}")


def is_contained(earlier: Run, later: Sequence[Run], delivery: Delivery) -> bool:
    """Return True if the earlier run's sources still exist and the later runs have its data."""
    present = {name_as_text(f"{delivery.inbox}/{key}") for key in delivery.files}
    present.update(*(run.row["sources"] for run in later))
    with readable([earlier, *later], [*_IDENTIFYING_COLUMNS, COUNTER_SAMPLES]):
        return (
            present.issuperset(earlier.row["sources"])
            and not any(
                _count(_non_null(earlier, table, keys).join(scan_runs(later, table), keys, "anti"))
                for table, several in _IDENTIFYING_COLUMNS.items()
                for keys in several
            )
            and all(_has_values(earlier, later, names) for names in counter_groups(earlier))
        )


def shares_dispatches(earlier: Run, later: Sequence[Run]) -> bool:
    with readable([earlier, *later], [DISPATCHES]):
        timed = _non_null(earlier, DISPATCHES, _SPAN)
        return _count(timed.join(scan_runs(later, DISPATCHES), _SPAN, "semi")) > 0


def _non_null(run: Run, table: Table, keys: list[str]) -> pl.LazyFrame:
    return run.scan(table).select(keys).drop_nulls()


def _count(rows: pl.LazyFrame) -> int:
    return int(rows.select(pl.len()).collect().item())


def _has_values(earlier: Run, later: Sequence[Run], counters: list[str]) -> bool:
    """Return True if each dispatch's counters have the same total, or have gained instances."""
    keys = [*_DISPATCH_KEY, "counter"]
    before = _totals(earlier, counters).with_row_index()
    after = pl.concat(_totals(run, counters) for run in later)
    pairs = before.join(after, keys, "left", nulls_equal=True, suffix="_after")
    is_kept = (pl.col("count_after") > pl.col("count")) | (
        (pl.col("count_after") == pl.col("count"))
        & pl.col("total_after").is_close(pl.col("total"), nans_equal=True)
    )
    return not _count(pairs.group_by("index").agg(kept=is_kept.any()).remove("kept"))


def _totals(run: Run, counters: list[str]) -> pl.LazyFrame:
    place = ["dispatch", "pass_index"]
    samples = run.scan(COUNTER_SAMPLES).filter(pl.col("counter").is_in(counters))
    totals = samples.group_by(*place, "counter").agg(count=pl.len(), total=pl.sum("value"))
    return totals.join(run.scan(DISPATCHES).select(*place, *_DISPATCH_KEY), place)
