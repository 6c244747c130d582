"""Writing a table's rows as plain Parquet."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, islice
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from roclake.lake.checksums import PLACEHOLDER, embed_checksum
from roclake.lake.storage.store import Store
from roclake.lake.tables.file_list import StoredFile, files_to_column
from roclake.lake.tables.schema import TEXT, Table

ROW_GROUP = 1_000_000
"""The most rows that a frame of samples should have."""
_ROW_GROUP_ROWS = 250_000


def write_file(
    store: Store, table: Table, run_id: str, name: str, frames: Iterable[pl.DataFrame]
) -> StoredFile:
    """Write the frames to one file, with nulls in the columns that they lack.

    A text column is written three times as fast if it comes as an Enum, and is still stored as
    plain text. The first frame's Enum must then have the categories of all the frames.
    """
    with store.create(table.name, run_id, name) as file:
        rows = _write_frames(file, table, frames)
        checksum = embed_checksum(file)
        size = file.seek(0, io.SEEK_END)
    if table.is_rewritten:
        return StoredFile(table.name, name, rows=rows)
    return StoredFile(table.name, name, size, rows, checksum)


def write_commit(
    store: Store,
    table: Table,
    run_id: str,
    name: str,
    row: Mapping[str, Any],
    files: Iterable[StoredFile] | None,
) -> None:
    """Write a row of `runs` or `analyses`, with the list of the files that it commits."""
    frame = table.from_rows([row])
    if files is not None:
        frame = frame.with_columns(files_to_column(files))
    write_file(store, table, run_id, name, [frame])


def _write_frames(file: BinaryIO, table: Table, frames: Iterable[pl.DataFrame]) -> int:
    remaining = (frame for frame in frames if frame.height)
    first = list(islice(remaining, 2))
    if not first:
        file.write(_empty_file(table))
        return 0
    schema = pl.Schema(table.schema)
    for name, type in first[0].schema.items():
        if isinstance(type, pl.Enum) and schema.get(name) == TEXT:
            schema[name] = type
    if len(first) == 1:
        _conform(first[0], table, schema).write_parquet(file, **_options(table))
        return first[0].height
    rows, failures = 0, []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        nonlocal rows
        try:
            for frame in chain((first.pop(0) for _ in range(2)), remaining):
                rows += frame.height
                yield _conform(frame, table, schema)
        except BaseException as error:
            failures.append(error)  # Polars would pass on only the error's text.

    register_io_source(source, schema=schema).sink_parquet(file, **_options(table))
    if failures:
        raise failures[0]
    return rows


def _conform(frame: pl.DataFrame, table: Table, schema: pl.Schema) -> pl.DataFrame:
    table.refuse_undeclared(frame.columns)
    given = frame.to_dict()
    return pl.DataFrame(
        given[name].cast(type) if name in given else pl.Series(name, dtype=type).clear(len(frame))
        for name, type in schema.items()
    )


@cache
def _options(table: Table) -> dict[str, Any]:
    # Readers take their types from the footer's Arrow schema. The declared one has no Enum.
    table.empty().write_parquet(empty := io.BytesIO())
    declared = pl.read_parquet_metadata(empty.getvalue())
    return {
        "compression_level": 1,
        "row_group_size": _ROW_GROUP_ROWS,
        "metadata": declared | PLACEHOLDER,
    }


@cache
def _empty_file(table: Table) -> bytes:
    table.empty().write_parquet(file := io.BytesIO(), **_options(table))
    return file.getvalue()


def as_arrow(frame: pl.DataFrame | pl.Series) -> Any:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
