"""Laying out a new run's raw tables in files and row groups."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from roclake.lake.commit.protocol import stamp
from roclake.lake.maintenance.garbage_collection import RAW_PARTS
from roclake.lake.parquet import empty_file, write_file
from roclake.lake.reading import FIRST_PART
from roclake.lake.repeating import write_repeating
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COUNTER_SAMPLES, RUNS
from roclake.lake.tables.schema import FORMAT_VERSION, Table

LEAST_ROW_GROUP = 32_768
_WIDE_ROW_GROUP = 250_000


def write_run(
    store: Store,
    run_id: str,
    frames: Mapping[Table, pl.DataFrame],
    samples: Iterable[pl.DataFrame],
    run: Mapping[str, Any],
) -> None:
    """Write every raw table, typed and empty where there is no frame, then the committing row.

    A frame of `samples` has rows of one large counter, or all those of some small ones, in the
    order of counter, dispatch and position. It becomes a row group, which a scan can skip.
    """
    write_repeating(store, COUNTER_SAMPLES, run_id, FIRST_PART, _row_groups(samples), "counter")
    for table in RAW_PARTS:
        if table is not COUNTER_SAMPLES:
            if table in frames and frames[table].height:
                write_file(
                    store, table, run_id, FIRST_PART, frames[table].iter_slices(_WIDE_ROW_GROUP)
                )
            else:
                with store.create(table.name, run_id, FIRST_PART) as file:
                    file.write(empty_file(table))
    row = {**run, "format_version": FORMAT_VERSION, **stamp()}
    write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])


def _row_groups(samples: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Frames that are too small for a row group share one."""
    small: list[pl.DataFrame] = []
    for frame in samples:
        if frame.height >= LEAST_ROW_GROUP:
            yield frame
            continue
        small.append(frame.with_columns(frame["counter"].cast(pl.String)))
        if sum(each.height for each in small) >= LEAST_ROW_GROUP:
            yield pl.concat(small, how="diagonal_relaxed", rechunk=True)
            small = []
    if small:
        yield pl.concat(small, how="diagonal_relaxed", rechunk=True)
