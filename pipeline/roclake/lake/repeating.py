"""Writing a table whose row groups repeat whole columns, and encoding each of those once.

From one counter to the next, mostly only the values change, yet keys and coordinates would take
three quarters of the time. pyarrow encodes every column chunk and describes it; this module only
lays the chunks end to end and corrects their offsets in the footer.
"""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import polars as pl
import pyarrow as pa

from roclake.lake import thrift
from roclake.lake.parquet import (
    ROW_GROUP,
    arrow_schema,
    arrow_table,
    empty_file,
    new_writer,
    write_file,
)
from roclake.lake.storage.store import Store
from roclake.lake.tables.schema import Table
from roclake.lake.threads import overlapped
from roclake.lake.thrift import I64, LIST, STRUCT, Struct

_MAGIC = b"PAR1"
_REMEMBERED = 4
# The ids of fields in parquet.thrift.
_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_COLUMNS, _GROUP_BYTES, _GROUP_ROWS, _GROUP_OFFSET, _GROUP_STORED = 1, 2, 3, 5, 6
_CHUNK_OFFSET, _CHUNK_ABOUT = 2, 3
_ABOUT_BYTES, _ABOUT_STORED, _ABOUT_PAGE_OFFSETS = 6, 7, (9, 11)


@dataclass(eq=False)
class _Chunk:
    """One column of a row group."""

    name: str
    rows: int
    values: pl.Series | None
    """None for a column of nulls."""
    data: bytes = b""
    about: Struct | None = None
    """Its ColumnMetaData, with offsets from the start of the data."""

    def holds(self, rows: int, values: pl.Series | None) -> bool:
        if self.rows != rows or self.values is None or values is None:
            return self.rows == rows and self.values is values
        return self.values.equals(values, check_dtypes=True)


def write_repeating(
    store: Store,
    table: Table,
    run_id: str,
    name: str,
    groups: Iterable[pl.DataFrame],
    *labels: str,
) -> None:
    """As `write_file`. Columns of floats are taken never to repeat."""
    slices = (rows for frame in groups for rows in frame.iter_slices(ROW_GROUP))
    first = deque(islice(slices, 2))
    if len(first) < 2:
        write_file(store, table, run_id, name, first)
        return
    schema = arrow_schema(table, *labels)

    def encode(plan: tuple[list[_Chunk], list[_Chunk]]) -> list[_Chunk]:
        if plan[1]:
            _encode(plan[1], table, schema)
        return plan[0]

    with store.create(table.name, run_id, name) as file:
        file.write(_MAGIC)
        described, total = [], 0
        plans = _plans(table, chain((first.popleft() for _ in range(2)), slices))
        for chunks in overlapped(encode, plans):
            described.append(_row_group(chunks, file.tell()))
            file.writelines(chunk.data for chunk in chunks)
            total += chunks[0].rows
        footer = _footer(empty_file(table))
        footer |= {_FILE_ROWS: (I64, total), _FILE_GROUPS: (LIST, (STRUCT, described))}
        file.write((data := thrift.encode(footer)) + len(data).to_bytes(4, "little") + _MAGIC)


def _plans(
    table: Table, groups: Iterable[pl.DataFrame]
) -> Iterator[tuple[list[_Chunk], list[_Chunk]]]:
    """For each row group its chunks, and those of them that no earlier one had."""
    recent = {
        name: deque[_Chunk](maxlen=0 if type.is_float() else _REMEMBERED)
        for name, type in table.schema.items()
    }
    for rows in groups:
        table.refuse_undeclared(rows.columns)
        chunks, new = [], []
        for name, earlier in recent.items():
            values = rows.get_column(name, default=None)
            chunk = next((each for each in earlier if each.holds(rows.height, values)), None)
            if chunk is None:
                chunk = _Chunk(name, rows.height, values)
                new.append(chunk)
                earlier.appendleft(chunk)
            chunks.append(chunk)
        yield chunks, new


def _encode(chunks: list[_Chunk], table: Table, schema: Any) -> None:
    given = {chunk.name: chunk.values for chunk in chunks if chunk.values is not None}
    fields = pa.schema(schema.field(chunk.name) for chunk in chunks)
    # Computed values hardly repeat, so a dictionary of them would be built only to be dropped.
    plain = [n for n, t in table.schema.items() if t.is_float() and table.stage == "analysed"]
    data = _in_memory(arrow_table(table, given, chunks[0].rows, fields), plain)
    (group,) = _footer(data)[_FILE_GROUPS][1][1]
    for chunk, column in zip(chunks, group[_GROUP_COLUMNS][1][1], strict=True):
        about = column[_CHUNK_ABOUT][1]
        start = min(about[field][1] for field in _ABOUT_PAGE_OFFSETS if field in about)
        chunk.data, chunk.about = (
            data[start : start + about[_ABOUT_STORED][1]],
            _moved(about, -start),
        )


def _row_group(chunks: list[_Chunk], start: int) -> Struct:
    columns, at, size = [], start, 0
    for chunk in chunks:
        assert chunk.about is not None
        columns.append({_CHUNK_OFFSET: (I64, 0), _CHUNK_ABOUT: (STRUCT, _moved(chunk.about, at))})
        at, size = at + len(chunk.data), size + chunk.about[_ABOUT_BYTES][1]
    return {
        _GROUP_COLUMNS: (LIST, (STRUCT, columns)),
        _GROUP_BYTES: (I64, size),
        _GROUP_ROWS: (I64, chunks[0].rows),
        _GROUP_OFFSET: (I64, start),
        _GROUP_STORED: (I64, at - start),
    }


def _moved(about: Struct, by: int) -> Struct:
    return about | {f: (I64, about[f][1] + by) for f in _ABOUT_PAGE_OFFSETS if f in about}


def _in_memory(rows: Any, plain: Collection[str] = ()) -> bytes:
    file = pa.BufferOutputStream()
    with new_writer(file, rows.schema, plain) as writer:
        writer.write_table(rows, row_group_size=ROW_GROUP)
    return bytes(file.getvalue())


def _footer(data: bytes) -> Struct:
    return thrift.decode(data[-8 - int.from_bytes(data[-8:-4], "little") : -8])
