"""Laying out a new run's raw tables in files and row groups."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from roclake.lake.parquet import write_file
from roclake.lake.raw_tables import COUNTER_SAMPLES, RUNS
from roclake.lake.schema import FORMAT_VERSION, Table
from roclake.lake.store import Store
from roclake.lake.writing import FIRST_PART, RAW_PARTS, stamp

_LEAST_ROW_GROUP = 32_768


def write_run(
    store: Store,
    run_id: str,
    frames: Mapping[Table, pl.DataFrame],
    samples: Iterable[pl.DataFrame],
    run: Mapping[str, Any],
) -> None:
    """Write every raw table, typed and empty where there is no frame, then the committing row."""
    write_file(store, COUNTER_SAMPLES, run_id, FIRST_PART, _by_counter(samples))
    for table in RAW_PARTS:
        if table is not COUNTER_SAMPLES:
            write_file(store, table, run_id, FIRST_PART, [frames.get(table, table.empty())])
    row = {**run, "format_version": FORMAT_VERSION, **stamp()}
    write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])


def _by_counter(samples: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Row groups of one counter each, which a scan can skip. Small counters share one."""
    small: list[pl.DataFrame] = []
    waiting = 0
    for frame in samples:
        is_small = frame.height < _LEAST_ROW_GROUP
        groups = (
            {(): frame.sort("counter", "dispatch", "position")}
            if is_small
            else frame.partition_by("counter", as_dict=True)
        )
        for _, group in sorted(groups.items()):
            if group.height >= _LEAST_ROW_GROUP:
                in_order = group["dispatch"].is_sorted()
                yield group if in_order else group.sort("dispatch", maintain_order=True)
                continue
            small.append(COUNTER_SAMPLES.conform(group))
            waiting += group.height
            if waiting >= _LEAST_ROW_GROUP:
                yield pl.concat(small, rechunk=True)
                small, waiting = [], 0
    if small:
        yield pl.concat(small, rechunk=True)
