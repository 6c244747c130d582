"""Laying out a new run's raw tables in files and row groups."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from roclake.lake.commit.protocol import stamp
from roclake.lake.maintenance.garbage_collection import RAW_PARTS
from roclake.lake.parquet import write_commit, write_file
from roclake.lake.reading import FIRST_PART
from roclake.lake.samples import write_samples
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COUNTER_SAMPLES, RUNS
from roclake.lake.tables.schema import FORMAT_VERSION, Table

LEAST_ROW_GROUP = 32_768


def write_run(
    store: Store,
    run_id: str,
    frames: Mapping[Table, pl.DataFrame],
    samples: Iterable[pl.DataFrame],
    run: Mapping[str, Any],
) -> None:
    """Write every raw table, empty where there is no frame, and then the row that commits them.

    A frame of `samples` has rows of one large counter, or all those of some small ones. Analysis
    is fastest if each counter's rows are in the order of dispatch and position.
    """
    files = write_samples(store, run_id, samples)
    for table in RAW_PARTS:
        if table is not COUNTER_SAMPLES:
            rows = [frames[table]] if table in frames else []
            files.append(write_file(store, table, run_id, FIRST_PART, rows))
    row = {**run, "format_version": FORMAT_VERSION, **stamp()}
    write_commit(store, RUNS, run_id, FIRST_PART, row, files)
