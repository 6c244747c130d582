"""Choosing how to verify each file of a run, and verifying it only once."""

import io
from collections.abc import Collection
from typing import Any, BinaryIO

import polars as pl

from roclake.lake.integrity.checksums import verify_checksum
from roclake.lake.storage.store import Store
from roclake.lake.tables.file_list import StoredFile
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.lake.tables.schema import FORMAT_VERSION, Table

Counters = Collection[tuple[str, int]]
"""Pairs of counter and pass_index."""


class Verifier:
    """Each method raises ValueError, OSError or an error of Polars if the file is damaged."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id
        self._has_checksum: dict[tuple[Table, str], bool] = {}
        self._sample_pages: dict[str, Any] = {}

    def read_commit(self, table: Table, name: str) -> pl.DataFrame:
        """Return the verified row of `runs` or `analyses`, with the columns that it has."""
        data = self._store.read_bytes(table.name, self._run_id, name)
        if verify_checksum(io.BytesIO(data), None):
            return pl.read_parquet(data)
        from roclake.lake.integrity import page_checks

        row = page_checks.read_pages(io.BytesIO(data))
        # A later format may have any columns, and must not be taken for damage.
        if "format_version" not in row or row["format_version"].to_list() == [FORMAT_VERSION]:
            page_checks.check_columns(row.columns, table)
        return row

    def fetch(self, table: Table, file: StoredFile) -> bytes:
        """Read a small file in one request, and return its verified bytes."""
        data = self._store.read_bytes(table.name, self._run_id, file.name)
        if not verify_checksum(io.BytesIO(data), file.checksum):
            self._check_pages(io.BytesIO(data), pl.scan_parquet(data), table, file.name, None)
        return data

    def verify(self, table: Table, file: StoredFile, counters: Counters | None = None) -> None:
        """Verify a file in place. In samples that have no checksum, verify only `counters`."""
        key = table, file.name
        if key in self._has_checksum:
            return
        with self._store.open(table.name, self._run_id, file.name) as source:
            if verify_checksum(source, file.checksum):
                self._has_checksum[key] = True
                return
            scan = self._store.scan(table.name, self._run_id, [file.name])
            self._check_pages(source, scan, table, file.name, counters)
        if counters is None:
            self._has_checksum[key] = False

    def has_verified_statistics(self, table: Table, file: StoredFile) -> bool:
        return table is COUNTER_SAMPLES or self._has_checksum[table, file.name]

    def _check_pages(
        self,
        source: BinaryIO,
        scan: pl.LazyFrame,
        table: Table,
        name: str,
        counters: Counters | None,
    ) -> None:
        from roclake.lake.integrity import page_checks  # It imports pyarrow, which loads slowly.

        if table is not COUNTER_SAMPLES:
            page_checks.check_pages(source, scan, table)
            return
        if name not in self._sample_pages:
            self._sample_pages[name] = page_checks.SamplePages(source, scan)
        self._sample_pages[name].check(source, counters)
