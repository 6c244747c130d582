"""Committing an analysis of a run."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any

import polars as pl

from roclake import progress
from roclake.errors import LakeError
from roclake.lake.commit.deletion import delete_analyses
from roclake.lake.commit.leases import Lease
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.parquet import write_file
from roclake.lake.reading import ANALYSIS_PREFIX, Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.commit_rows import StoredFile, commit_columns
from roclake.lake.tables.registry import ANALYSED_TABLES
from roclake.lake.tables.schema import Table
from roclake.lake.threads import file_threads

Rows = pl.DataFrame | Iterable[pl.DataFrame]


def write_analysis(
    store: Store, run_id: str, frames: Mapping[Table, Rows], analysis: Mapping[str, Any]
) -> str:
    """Write and commit the analysed tables, delete the previous analysis, and return the new id.

    Tables are written in the order given, so a generator may depend on the ones before it.
    """
    frames = {**frames, **{table: [] for table in ANALYSED_TABLES if table not in frames}}
    with write_lease(store, run_id) as lease:
        Run(store, run_id).check_unchanged()
        analysis_id = _next_analysis_id(store, run_id)
        name = f"{ANALYSIS_PREFIX}{analysis_id}.parquet"
        files = _write_tables(lease, name, frames, analysis_id)
        lease.check()
        row = {**analysis, **commit_columns(files), "analysis_id": analysis_id}
        write_file(store, ANALYSES, run_id, name, [ANALYSES.from_rows([row])])
        try:
            lease.check()
        except LakeError:
            store.delete(ANALYSES.name, run_id, name)  # The new holder may have deleted its files.
            raise
        delete_analyses(lease, run_id, keep=name)
    return analysis_id


def _write_tables(
    lease: Lease, name: str, frames: Mapping[Table, Rows], analysis_id: str
) -> list[StoredFile]:
    """Write the tables. Threads write the small ones while the next ones are computed."""
    id_column = pl.lit(analysis_id, pl.Enum([analysis_id])).alias("analysis_id")

    def write(table: Table, batches: Iterable[pl.DataFrame]) -> StoredFile:
        lease.check()
        return write_file(lease.store, table, lease.run_id, name, batches)

    large, small = [], []
    with file_threads() as pool:
        for table, rows in frames.items():
            batches = [rows] if isinstance(rows, pl.DataFrame) else rows
            labelled = (batch.with_columns(id_column) for batch in batches if batch.height)
            with progress.step(f"writing {table.name}"):
                if len(first := list(islice(labelled, 2))) < 2:
                    small.append(pool.submit(write, table, first))
                else:
                    large.append(write(table, chain(first, labelled)))
        return large + [each.result() for each in small]


def amend_analysis(
    run: Run,
    added: Mapping[Table, pl.DataFrame],
    replaced: Mapping[Table, pl.Expr],
    changes: Mapping[str, Any],
) -> str:
    """Commit a copy of the run's analysis with some rows changed, and return its id.

    The rows that `replaced` selects are dropped, those in `added` are appended, and `changes` are
    made to the row of `analyses`.
    """

    def amended(table: Table) -> Iterator[pl.DataFrame]:
        for batch in run.batches(table):
            rows = batch.drop_nulls("analysis_id")  # The import's rows stay in their own file.
            yield rows.remove(replaced[table]) if table in replaced else rows
        if table in added:
            yield added[table]

    assert run.analysis_row, "the run has no analysis"
    frames = {table: amended(table) for table in ANALYSED_TABLES}
    return write_analysis(run.store, run.id, frames, run.analysis_row | dict(changes))


def _next_analysis_id(store: Store, run_id: str) -> str:
    """Start the id with a serial number, so that ids sort correctly even if clocks disagree."""
    latest = Run(store, run_id).analysis_file
    serial = int(latest.split("-")[1]) + 1 if latest else 1
    return f"{serial:06}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(3)}"
