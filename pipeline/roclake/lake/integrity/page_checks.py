"""Verifying files that have no checksum of their own, such as those of releases 0.1 and 0.2.

pyarrow checks the checksum of each page that it reads. Nothing protects the footer, so that is
compared with the declared columns and with the rows. Damage raises ValueError or OSError.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_128_digest

from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.lake.tables.schema import Table

_KEYS = ["counter", "pass_index"]


def check_pages(source: BinaryIO, table: Table) -> None:
    """Verify every page of a file. Its statistics are not verified, so scan it without them."""
    with _opened(source, table) as file:
        for group in range(file.num_row_groups):
            _read(file, group)


class SamplePages:
    """Verifies only the row groups that a query needs, since one file holds every counter."""

    def __init__(self, source: BinaryIO) -> None:
        self._verified_chunks: set[tuple[bytes, int, str]] = set()
        self._unverified_groups: dict[int, list[Any]] = {}
        with _opened(source, COUNTER_SAMPLES) as file:
            self._metadata, self._columns = file.metadata, file.schema.names
            # A scan skips row groups by the statistics of these columns, so all must be right.
            for group in range(file.num_row_groups):
                self._unverified_groups[group] = self._check_group(source, file, group, _KEYS)

    def check(self, source: BinaryIO, counters: Collection[tuple[str, int]] | None) -> None:
        """Verify the row groups that may hold these (counter, pass_index), or all of them."""
        with _opened(source, COUNTER_SAMPLES, self._metadata) as file:
            for group, (names, passes) in list(self._unverified_groups.items()):
                if counters is None or any(
                    _within(names, name) and _within(passes, index) for name, index in counters
                ):
                    self._check_group(source, file, group, self._columns)
                    self._unverified_groups.pop(group, None)

    def _check_group(self, source: BinaryIO, file: Any, group: int, names: list[str]) -> list[Any]:
        # On a chunk with invalid metadata, reading raises an error, but `column()` would abort.
        next(file.iter_batches(1, [group], names, use_threads=False), None)
        return [self._check_chunk(source, file, group, name) for name in names]

    def _check_chunk(self, source: BinaryIO, file: Any, group: int, column: str) -> Any:
        """Verify one column of a row group, and return its bounds if it has statistics."""
        described = self._metadata.row_group(group)
        chunk = described.column(index := self._columns.index(column))
        # pyarrow would abort the process on reading the statistics of such a chunk.
        if chunk.physical_type != file.schema.column(index).physical_type:
            raise ValueError(f"its footer disagrees with itself on the type of {column}")
        if chunk.num_values != described.num_rows:
            raise ValueError(f"its footer disagrees with itself on the length of {column}")
        statistics = chunk.statistics
        bounds = (statistics.min, statistics.max) if statistics and statistics.has_min_max else None
        nulls = statistics.null_count if statistics else None
        # Keys and coordinates are the same bytes for many counters, and need decoding only once.
        source.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        digest = xxh3_128_digest(source.read(chunk.total_compressed_size))
        claims = f"{column} {bounds} {nulls} {chunk.compression}"
        if (identity := (digest, described.num_rows, claims)) not in self._verified_chunks:
            stored = _read(file, group, [column]).column(0).combine_chunks()
            values = pl.Series(stored.dictionary if column == "counter" else stored)
            extremes = {values.min(), values.max()} - {None}
            if nulls not in (None, stored.null_count) or not all(
                _within(bounds, value) for value in extremes if value == value
            ):
                raise ValueError(f"the statistics of {column} disagree with its values")
            self._verified_chunks.add(identity)
        return bounds


def _within(bounds: Any, value: object) -> bool:
    return bounds is None or bool(bounds[0] <= value <= bounds[1])


@contextmanager
def _opened(source: BinaryIO, table: Table, metadata: Any = None) -> Iterator[Any]:
    try:
        with pq.ParquetFile(
            source,
            metadata=metadata,
            read_dictionary=["counter"] if table is COUNTER_SAMPLES else None,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            if metadata is None:
                _check_footer(file, table)
            yield file
    except (pa.ArrowException, KeyError) as error:
        raise ValueError(str(error)) from None


def _check_footer(file: Any, table: Table) -> None:
    # An older release wrote fewer columns, but a column with a damaged name would read as null.
    stored = set(file.schema_arrow.names)
    if (unknown := stored - set(table.schema)) and set(table.schema) - stored:
        raise ValueError(f"{table.name} has no column {min(unknown)!r}")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.num_rows for group in groups) != file.metadata.num_rows:
        raise ValueError("its footer disagrees with itself on the number of rows")


def _read(file: Any, group: int, columns: list[str] | None = None) -> Any:
    rows = file.read_row_group(group, columns, use_threads=False)
    if rows.num_rows != file.metadata.row_group(group).num_rows:
        raise ValueError("its footer disagrees with its pages on the number of rows")
    return rows
