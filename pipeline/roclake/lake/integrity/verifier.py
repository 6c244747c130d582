"""Choosing how to verify each file of a run, and verifying it only once."""

import io
import threading
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from typing import Any

import polars as pl

from roclake.lake.integrity.checksums import verify_checksum
from roclake.lake.integrity.sample_order import ordered_counters
from roclake.lake.storage.store import Store
from roclake.lake.tables.commit_rows import StoredFile
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.lake.tables.schema import Table

Counters = Collection[tuple[str, int]]
"""Pairs of counter and pass_index."""


class Verifier:
    """Each method raises ValueError, OSError or an error of Polars if the file is damaged."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store, self._run_id = store, run_id
        self._has_checksum: dict[tuple[Table, str], bool] = {}
        self._sample_pages: dict[tuple[Table, str], Any] = {}
        self._pages_lock = threading.Lock()

    def read_commit(self, table: Table, name: str) -> dict[str, Any]:
        """Return the row of `runs` or `analyses`, with None for the columns that it lacks."""
        data = self._store.read_bytes(table.name, self._run_id, name)
        if verify_checksum(io.BytesIO(data), None):
            row = _last_row(data)
        else:
            row = _page_checks().read_commit(io.BytesIO(data), table)
        return {name: row.get(name) for name in table.schema}

    def fetch(self, table: Table, file: StoredFile) -> bytes:
        """Read a small file in one request, and return its verified bytes."""
        data = self._store.read_bytes(table.name, self._run_id, file.name)
        if not verify_checksum(io.BytesIO(data), file.checksum):
            _page_checks().check_pages(io.BytesIO(data), pl.scan_parquet(data), table)
        return data

    def verify(self, table: Table, file: StoredFile, counters: Counters | None = None) -> bool:
        """Verify a file in place, and return whether that covered its statistics.

        In samples that have no checksum, only the row groups of `counters` are verified.
        """
        key = table, file.name
        if key in self._has_checksum:
            return self._has_checksum[key]
        open_file = partial(self._store.open, table.name, self._run_id, file.name)
        with open_file() as source:
            if not (has_checksum := verify_checksum(source, file.checksum)):
                scan = self._store.scan(table.name, self._run_id, [file.name])
                if table is COUNTER_SAMPLES:
                    with self._pages_lock:
                        if key not in self._sample_pages:
                            self._sample_pages[key] = _page_checks().SamplePages(source, scan)
                        self._sample_pages[key].check(open_file, counters)
                    return True
                _page_checks().check_pages(source, scan, table)
        return self._has_checksum.setdefault(key, has_checksum)

    def found_ordered(self, files: Sequence[StoredFile], counters: Counters) -> bool:
        """Return whether verifying the files' pages showed that these counters are in order."""
        pages = [self._sample_pages.get((COUNTER_SAMPLES, file.name)) for file in files]
        if None in pages:
            return False
        with self._pages_lock:
            ranges = [each for file in pages if file for each in file.key_ranges()]
        return all(ordered_counters(each for each in ranges if each[:2] in counters).values())


@lru_cache(4)
def _last_row(data: bytes) -> dict[str, Any]:
    """Return a file's last row. It is cached because a writer rereads a commit to see changes."""
    return pl.read_parquet(data).row(-1, named=True)


def _page_checks() -> Any:
    from roclake.lake.integrity import page_checks  # It imports pyarrow, which loads slowly.

    return page_checks
