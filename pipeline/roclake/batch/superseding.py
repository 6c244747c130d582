"""A delivery that was imported before it was whole gives way to the whole one.

A folder that is used again for another job holds other times, so the earlier job's run stays.
"""

from collections.abc import Sequence

import polars as pl

from roclake.batch.inbox import Delivery
from roclake.batch.ledger import short_hash
from roclake.lake import event_tables, raw_tables
from roclake.lake.reading import Run, readable, scan_runs
from roclake.lake.schema import Table

_SPAN = ["start_ns", "end_ns"]
_TELLING: dict[Table, list[str]] = {
    raw_tables.DISPATCHES: _SPAN,
    raw_tables.COUNTERS: ["counter"],
    event_tables.API_CALLS: _SPAN,
    event_tables.MEMORY_COPIES: _SPAN,
    event_tables.MEMORY_ALLOCATIONS: _SPAN,
    event_tables.MARKERS: ["start_ns"],
    event_tables.TELEMETRY: ["time_ns"],
}


def origin_name(delivery: Delivery) -> str:
    """Of the empty file that says, under `_origins/`, that a run came from this delivery."""
    return short_hash(f"{delivery.inbox}/{delivery.key}")


def is_contained(earlier: Run, later: Sequence[Run]) -> bool:
    """Whether the later runs have each of its counters and events. An untimed event is nowhere."""

    def lacks(table: Table, keys: list[str]) -> bool:
        missing = earlier.scan(table).join(scan_runs(later, table), on=keys, how="anti")
        return bool(missing.select(pl.len()).collect().item())

    with readable([earlier, *later], list(_TELLING)):
        return not any(lacks(table, keys) for table, keys in _TELLING.items())
