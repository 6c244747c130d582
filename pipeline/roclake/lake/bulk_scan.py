"""Scanning one table of hundreds of runs at once."""

from collections.abc import Sequence

import polars as pl

from roclake.lake.reading import OTHER_RELEASES, Run, scan_runs
from roclake.lake.tables.schema import Table


def scan_stored(runs: Sequence[Run], table: Table) -> pl.LazyFrame:
    """Return the stored rows of all the runs, with `run_id` first, from a single scan."""
    if not runs or not runs[0].store.storage.is_local:
        return scan_runs(runs, table)
    ids, has_statistics = {}, True
    for run in runs:
        for file in (file for file in run.files(table) if file.rows != 0):
            has_statistics &= run.verify(table, file)
            ids[run.store.url(table.name, run.id, file.name)] = run.id
    if not ids:
        return scan_runs([], table)
    rows = pl.scan_parquet(
        list(ids),
        schema=table.schema,
        include_file_paths="run_id",
        use_statistics=has_statistics,
        hive_partitioning=False,
        glob=False,
        **OTHER_RELEASES,
    )
    return rows.select(pl.col("run_id").replace_strict(ids), pl.exclude("run_id"))
