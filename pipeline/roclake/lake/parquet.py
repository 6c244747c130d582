"""Writing a table's rows as plain Parquet."""

import io
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, BinaryIO, cast

import polars as pl
from polars.io.plugins import register_io_source

from roclake.lake.integrity.checksums import PLACEHOLDER, embed_checksum
from roclake.lake.storage.store import Store
from roclake.lake.tables.commit_rows import StoredFile
from roclake.lake.tables.schema import TEXT, Table

_POLARS_ROW_GROUP = 250_000


def write_file(
    store: Store, table: Table, run_id: str, name: str, frames: Iterable[pl.DataFrame]
) -> StoredFile:
    """Write the frames to one file, with nulls in the columns that they lack.

    A text column is written three times as fast if it comes as an Enum, and is still stored as
    plain text. The first frame's Enum must then have the categories of all the frames.
    """
    heights: list[int] = []
    conformed = _conform(table, frames, heights)
    # Polars cannot be told an encoding, and pyarrow is too slow to import for every command.
    write = _write_with_pyarrow if _has_encodings(table) else _write_with_polars
    first = next(conformed)
    with store.create(table.name, run_id, name) as file:
        if heights:
            write(file, table, chain([first], conformed))
        else:
            file.write(_empty_file(table))
        checksum = embed_checksum(file)
        size = file.seek(0, io.SEEK_END)
    return StoredFile(table.name, name, size, sum(heights), checksum)


@cache
def _empty_file(table: Table) -> bytes:
    """Most tables of most runs are empty."""
    _write_with_polars(file := io.BytesIO(), table, iter([table.empty()]))
    return file.getvalue()


def _conform(
    table: Table, frames: Iterable[pl.DataFrame], heights: list[int]
) -> Iterator[pl.DataFrame]:
    """Yield at least one frame, all with one schema, and append their heights to `heights`."""
    schema = dict(table.schema)
    for frame in _bounded(table, frames):
        given = frame.to_dict()
        if not heights:
            enums = {n: c.dtype for n, c in given.items() if isinstance(c.dtype, pl.Enum)}
            schema |= {name: type for name, type in enums.items() if schema[name] == TEXT}
        heights.append(frame.height)
        yield pl.DataFrame(
            given[name].cast(type) if name in given else _nulls(name, type, len(frame))
            for name, type in schema.items()
        )
    if not heights:
        yield table.empty()


def _bounded(table: Table, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Polars expands a constant column to write it, so it is given a row group at a time."""
    for frame in frames:
        table.refuse_undeclared(frame.columns)
        yield from frame.iter_slices(
            max(1, frame.height) if _has_encodings(table) else _POLARS_ROW_GROUP
        )


def _has_encodings(table: Table) -> bool:
    return any(column.is_dictionary for column in table.columns)


@lru_cache(maxsize=8)
def _nulls(name: str, type: pl.DataType, rows: int) -> pl.Series:
    return pl.Series(name, [], type).clear(rows)


def _write_with_polars(file: BinaryIO, table: Table, frames: Iterator[pl.DataFrame]) -> None:
    first = list(islice(frames, 2))
    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain((first.pop(0) for _ in range(2)), frames)
        except BaseException as error:
            failures.append(error)  # Polars would pass on only the error's text.

    rows = (
        first[0].lazy() if len(first) == 1 else register_io_source(source, schema=first[0].schema)
    )
    try:
        rows.sink_parquet(
            file,
            compression_level=1,
            row_group_size=_POLARS_ROW_GROUP,
            metadata=_footer_metadata(table),
        )
    except pl.exceptions.ComputeError as error:
        raise OSError(error) from None  # This is how Polars reports a full disk.
    if failures:
        raise failures[0]


def _write_with_pyarrow(file: BinaryIO, table: Table, frames: Iterator[pl.DataFrame]) -> None:
    """Start a row group with each frame."""
    import pyarrow.parquet as pq

    rows = next(frames)
    repeated = [c.name for c in table.columns if c.is_dictionary and _repeats(rows[c.name])]
    first, batches = as_arrow(rows), map(as_arrow, frames)
    with pq.ParquetWriter(
        file,
        first.schema,
        compression="zstd",
        use_dictionary=repeated,
        store_schema=False,
        write_page_checksum=True,
        write_batch_size=32_768,
        max_rows_per_page=131_072,
    ) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)
        writer.add_key_value_metadata(_footer_metadata(table))


def _repeats(column: pl.Series) -> bool:
    """Return whether values repeat enough for a dictionary to save space and time."""
    return not column.dtype.is_float() or 8 * cast(int, column.approx_n_unique()) <= len(column)


@cache
def _footer_metadata(table: Table) -> dict[str, str]:
    # Readers take their types from the Arrow schema in the footer. The declared one has no Enum.
    table.empty().write_parquet(empty := io.BytesIO())
    return pl.read_parquet_metadata(empty.getvalue()) | PLACEHOLDER


def as_arrow(frame: pl.DataFrame | pl.Series) -> Any:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
