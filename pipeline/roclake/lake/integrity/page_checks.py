"""Verifying files that have no checksum of their own, such as those of releases 0.1 and 0.2.

pyarrow checks the checksum of each page's data. Nothing protects the page headers and the footer,
so pyarrow's rows are also compared with the footer, and with the rows that Polars reads in `scan`.
Damage raises ValueError, OSError or an error of Polars.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, BinaryIO, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_128_digest

from roclake.lake.integrity.sample_order import KeyRange, key_ranges
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.lake.tables.schema import FORMAT_VERSION, Table
from roclake.lake.threads import overlapped
from roclake.panics import hidden_panics

_KEYS = ["counter", "pass_index"]
_BATCH_ROWS = 8192


def read_commit(source: BinaryIO, table: Table) -> dict[str, Any]:
    with _opened(source) as file:
        row = pl.DataFrame(file.read(use_threads=False)).row(-1, named=True)
    # A later format may have any columns, and must not be taken for damage.
    if row.get("format_version", FORMAT_VERSION) == FORMAT_VERSION:
        _check_columns(row, table)
    return row


def check_pages(source: BinaryIO, scan: pl.LazyFrame, table: Table) -> None:
    """Verify every page of a file. Its statistics are not verified, so scan it without them."""
    with _opened(source) as file:
        _check_columns(file.schema_arrow.names, table)
        if file.metadata.num_rows <= _BATCH_ROWS:
            _compare(pl.DataFrame(file.read(use_threads=False)), scan)
            return
        # Long names take much memory in pyarrow, so compare only a digest of each column.
        digests = pl.all().hash().sum()
        batches = map(pl.DataFrame, file.iter_batches(_BATCH_ROWS, use_threads=False))
        _compare(pl.concat(batch.select(digests) for batch in batches).sum(), scan.select(digests))


def _check_columns(names: Collection[str], table: Table) -> None:
    """Refuse a misspelt column, which would read as null like one that an older release lacked."""
    if (unknown := set(names) - set(table.schema)) and set(table.schema) - set(names):
        raise ValueError(f"{table.name} has no column {min(unknown)!r}")


class _Chunk(NamedTuple):
    """A hash of a column chunk's bytes, and what the footer claims about them."""

    column: str
    digest: bytes
    bounds: Any
    nulls: int | None
    rows: int
    compression: str


class SamplePages:
    """Verifies only the row groups that a query needs, since one file holds every counter."""

    def __init__(self, source: BinaryIO, scan: pl.LazyFrame) -> None:
        self._verified_chunks: set[_Chunk] = set()
        self._ranges: dict[int, list[KeyRange]] = {}
        self._layouts: dict[tuple[_Chunk, _Chunk], list[KeyRange]] = {}
        with _opened(source, read_dictionary=["counter"]) as file:
            _check_columns(file.schema.names, COUNTER_SAMPLES)
            self._metadata, self._columns = file.metadata, file.schema.names
            sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            self._scans = list(map(scan.slice, accumulate(sizes, initial=0), sizes))
            # A scan skips row groups by the statistics of these columns, so all must be right.
            checked = (self._check_group(source, file, n, _KEYS) for n in range(len(sizes)))
            self._keys = [[chunks[name].bounds for name in _KEYS] for chunks in checked]

    def check(
        self, open_file: Callable[[], BinaryIO], counters: Collection[tuple[str, int]] | None
    ) -> None:
        """Verify the row groups that may hold these (counter, pass_index), or all of them."""

        def check_group(group: int) -> list[KeyRange]:
            options = {"read_dictionary": ["counter"], "metadata": self._metadata}
            with open_file() as source, _opened(source, **options) as file:
                return self._ranges_of(group, self._check_group(source, file, group, self._columns))

        groups = [
            group
            for group, keys in enumerate(self._keys)
            if group not in self._ranges
            and (counters is None or any(all(map(_within, keys, key)) for key in counters))
        ]
        self._ranges |= dict(zip(groups, overlapped(check_group, groups), strict=True))

    def key_ranges(self) -> list[KeyRange]:
        """Return the ranges of the row groups that have been verified, in stored order."""
        return [each for group in sorted(self._ranges) for each in self._ranges[group]]

    def _ranges_of(self, group: int, chunks: dict[str, _Chunk]) -> list[KeyRange]:
        names, passes = self._keys[group]
        rows = self._scans[group].select(*_KEYS, "dispatch", "position", "value")
        has_one_key = names and passes and names[0] == names[1] and passes[0] == passes[1]
        if not has_one_key or any(chunks[name].nulls != 0 for name in (*_KEYS, "value")):
            return key_ranges(rows.collect())
        # The counters of one block have the same dispatches and positions, byte for byte.
        layout = chunks["dispatch"], chunks["position"]
        if layout not in self._layouts:
            self._layouts[layout] = key_ranges(rows.with_columns(counter=0, value=0).collect())
        return [r._replace(counter=names[0], pass_index=passes[0]) for r in self._layouts[layout]]

    def _check_group(
        self, source: BinaryIO, file: Any, group: int, names: list[str]
    ) -> dict[str, _Chunk]:
        # On a chunk with invalid metadata, reading raises an error, but `column()` would abort.
        next(file.iter_batches(1, [group], names, use_threads=False), None)
        return {name: self._check_chunk(source, file, group, name) for name in names}

    def _check_chunk(self, source: BinaryIO, file: Any, group: int, column: str) -> _Chunk:
        described, index = self._metadata.row_group(group), self._columns.index(column)
        chunk = described.column(index)
        # pyarrow would also abort on reading the statistics of a chunk of the wrong type.
        is_of_its_type = chunk.physical_type == file.schema.column(index).physical_type
        if not is_of_its_type or chunk.num_values != described.num_rows:
            raise ValueError(f"its footer describes {column} in two ways")
        statistics = chunk.statistics
        bounds = (statistics.min, statistics.max) if statistics and statistics.has_min_max else None
        nulls = statistics.null_count if statistics else None
        # Keys and coordinates are the same bytes for many counters, and need decoding only once.
        source.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        digest = xxh3_128_digest(source.read(chunk.total_compressed_size))
        identity = _Chunk(column, digest, bounds, nulls, chunk.num_values, chunk.compression)
        if identity in self._verified_chunks:
            return identity
        stored = file.read_row_group(group, [column], use_threads=False)[0].combine_chunks()
        values = pl.Series(column, stored.dictionary if column == "counter" else stored)
        extremes = pl.Series([values.min(), values.max()]).drop_nulls().drop_nans()
        if nulls not in (None, stored.null_count) or not all(_within(bounds, e) for e in extremes):
            raise ValueError(f"the statistics of {column} disagree with its values")
        # A column with only one name in it cannot be misread as another.
        if column != "counter" or len(values) > 1:
            rows = values.gather(pl.Series(stored.indices)) if column == "counter" else values
            _compare(rows.to_frame(), self._scans[group].select(column))
        self._verified_chunks.add(identity)
        return identity


def _within(bounds: Any, value: object) -> bool:
    return bounds is None or bool(bounds[0] <= value <= bounds[1])


@contextmanager
def _opened(source: BinaryIO, **options: Any) -> Iterator[Any]:
    try:
        with pq.ParquetFile(
            source, pre_buffer=False, page_checksum_verification=True, **options
        ) as file:
            sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            if sum(sizes) != file.metadata.num_rows or min(sizes, default=0) < 0:
                raise ValueError("its footer gives two numbers of rows")
            yield file
    except (pa.ArrowException, KeyError) as error:
        raise ValueError(str(error)) from None


@hidden_panics()
def _compare(verified: pl.DataFrame, scan: pl.LazyFrame) -> None:
    if not verified.equals(scan.collect()):
        raise ValueError("pyarrow and Polars read different values from it")
