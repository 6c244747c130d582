"""Laying out a new run's raw tables in files and row groups."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from roclake.lake.parquet import write_file
from roclake.lake.raw_tables import COUNTER_SAMPLES, RUNS
from roclake.lake.schema import FORMAT_VERSION, Table
from roclake.lake.store import Store
from roclake.lake.threads import overlapped
from roclake.lake.writing import FIRST_PART, RAW_PARTS, stamp

LEAST_ROW_GROUP = 32_768
# Files are written side by side, and the rows of each are in memory until it is done.
_LEAST_FILE = 3_000_000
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

    def write_samples(file: tuple[int, list[pl.DataFrame]]) -> None:
        name = f"part-{file[0]:05}.parquet"
        write_file(store, COUNTER_SAMPLES, run_id, name, file[1], label="counter")

    list(overlapped(write_samples, enumerate(_files(_row_groups(samples)))))
    for table in RAW_PARTS:
        if table is not COUNTER_SAMPLES:
            groups = frames[table].iter_slices(_WIDE_ROW_GROUP) if table in frames else ()
            write_file(store, table, run_id, FIRST_PART, groups)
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


def _files(groups: Iterable[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    """At least one, so that the table exists."""
    file: list[pl.DataFrame] = []
    for group in groups:
        if sum(each.height for each in file) >= _LEAST_FILE:
            yield file
            file = []
        file.append(group)
    yield file
