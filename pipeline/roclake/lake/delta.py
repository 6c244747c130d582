"""Copies committed runs into Delta tables, with one transaction for each table."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake
from deltalake.exceptions import CommitFailedError, TableNotFoundError

from roclake.errors import LakeError, RoclakeError
from roclake.lake.parquet import as_arrow
from roclake.lake.reading import Run, readable, scan_runs
from roclake.lake.storage import Storage
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import AGENTS, RUN_TAGS, RUNS
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import Table

# Any change to a run changes one of these tables. They are published last, so that an interrupted
# publication still differs from the lake and is repeated.
_VERSION_TABLES = (RUN_TAGS, AGENTS, ANALYSES, RUNS)
PUBLISH_ORDER = (
    *(table for table in TABLES.values() if table not in _VERSION_TABLES),
    *_VERSION_TABLES,
)
_FILE_BYTES = 128 * 2**20
OWNERS = "_lakes"
"""This folder in `runs` says which lake published each run. Delta Lake ignores it for its `_`."""


class DeltaTables:
    """The Delta tables in one folder or prefix, to which some runs are being published."""

    def __init__(self, storage: Storage, runs: Sequence[Run]) -> None:
        self._storage = storage
        # These are read first, so that they never describe more of a live run than is copied.
        with readable(runs, _VERSION_TABLES):
            self._versions = {t: scan_runs(runs, t).collect() for t in _VERSION_TABLES}

    def run_ids(self, table: Table) -> set[str] | None:
        """Return the runs that have rows in a table, or None if it was never written."""
        with self._translate_errors(table):
            delta = self._open(table)
            if delta is not None:
                self._refuse_foreign(table, delta)
            if delta is None or delta.version() == 0:
                return None
            return {partition["run_id"] for partition in delta.partitions()}

    def _refuse_foreign(self, table: Table, delta: DeltaTable) -> None:
        """Raise LakeError unless the table is partitioned by run and has mostly our columns."""
        columns = {field.name for field in delta.schema().fields} - {"run_id"}
        has_our_columns = 2 * len(columns.intersection(table.schema)) > len(columns)
        if delta.metadata().partition_columns != ["run_id"] or not has_our_columns:
            raise LakeError(
                f"{self._storage.label(table.name)} is a Delta table that roclake did not write: "
                "publish to another folder or prefix"
            )

    def outdated(self) -> set[str]:
        """Return the runs whose published copy is missing or differs from the lake."""
        differing: set[str] = set()
        for table, ours in self._versions.items():
            theirs = self.read(table)
            for one, other in ((ours, theirs), (theirs, ours)):
                rows = set(map(repr, other.iter_rows()))
                differing |= {row[0] for row in one.iter_rows() if repr(row) not in rows}
        return differing & set(self._versions[RUNS]["run_id"])

    def replace(self, table: Table, runs: Sequence[Run], dropped: Collection[str]) -> int:
        """Replace the rows of `runs`, delete those of `dropped`, and return the rows written."""
        schema = as_arrow(scan_runs([], table).collect()).schema
        written, failures = 0, []

        def batches() -> Iterator[Any]:
            nonlocal written
            try:
                for run in runs:
                    for rows in self._rows(run, table):
                        written += rows.height
                        labelled = rows.with_columns(run_id=pl.lit(run.id)).select(schema.names)
                        yield from as_arrow(labelled).to_batches()
            except RoclakeError as error:
                failures.append(error)  # deltalake would pass on only the error's text.
                raise

        ids = ", ".join(map(_quoted, [*(run.id for run in runs), *dropped]))
        with self._translate_errors(table, failures):
            write_deltalake(
                self._open(table) or self._create(table, schema),
                pa.RecordBatchReader.from_batches(schema, batches()),
                mode="overwrite",
                predicate=f"run_id IN ({ids})",
                schema_mode="merge",
                target_file_size=_FILE_BYTES,
                writer_properties=WriterProperties(compression="ZSTD"),
            )
        return written

    def _rows(self, run: Run, table: Table) -> Iterable[pl.DataFrame]:
        if table in self._versions:
            return [self._versions[table].filter(run_id=run.id)]
        return run.batches(table)

    def _open(self, table: Table) -> DeltaTable | None:
        # Listing first gives the lake's own, clearer message if the storage is down.
        names = self._storage.names(table.name)
        try:
            if "_delta_log" in names:
                return DeltaTable(
                    self._storage.url(table.name), storage_options=self._storage.client_options()
                )
        except TableNotFoundError:
            return None
        if set(names) - {OWNERS}:
            raise LakeError(
                f"{self._storage.label(table.name)} holds files but no Delta table: publish to "
                "an empty folder or prefix"
            )
        return None

    def _create(self, table: Table, schema: Any) -> DeltaTable:
        notes = {
            c.name: f"{c.description} ({c.unit})" if c.unit else c.description
            for c in table.columns
        }
        fields = [f.with_metadata({"comment": notes.get(f.name, "The run")}) for f in schema]
        return DeltaTable.create(
            self._storage.url(table.name),
            pa.schema(fields),
            mode="ignore",
            partition_by=["run_id"],
            description=f"One row for each {table.row}",
            storage_options=self._storage.client_options(),
        )

    def read(self, table: Table) -> pl.DataFrame:
        schema = scan_runs([], table).collect_schema()
        with self._translate_errors(table):
            if not (delta := self._open(table)):
                return pl.DataFrame(schema=schema)
            # `DeltaTable.scan` would need deltalake 1.6.4.
            found = QueryBuilder().register("published", delta).execute("select * from published")
            rows = pl.DataFrame(pa.table(found))
        return rows.select(
            (pl.col(name) if name in rows else pl.repeat(None, rows.height)).cast(type).alias(name)
            for name, type in schema.items()
        )

    @contextmanager
    def _translate_errors(
        self, table: Table, failures: Sequence[RoclakeError] = ()
    ) -> Iterator[None]:
        try:
            yield
        except RoclakeError:
            raise
        except Exception as error:  # deltalake also raises plain Exceptions.
            if failures:
                raise failures[0] from None
            uncoloured = re.sub(r"\x1b\[[\d;]*m", "", str(error))
            cause = self._storage.scrubbed(" ".join(uncoloured.split()))
            if isinstance(error, CommitFailedError):
                cause = f"another writer changed it meanwhile, so publish again ({cause})"
            place = self._storage.label(table.name)
            raise LakeError(f"cannot publish to {place}: {cause}") from None


def _quoted(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))
