"""Writing a table's rows as plain Parquet."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from roclake.lake.schema import Table
from roclake.lake.store import Store

ROW_GROUP = 1_000_000
# Keys and times climb steadily, so their differences take a few bits each.
_CLIMBING = ("dispatch", "start_ns", "end_ns", "call", "time_ns", "dispatch_id", "correlation_id")
_LABEL = pa.dictionary(pa.int32(), pa.string())


def write_file(
    store: Store,
    table: Table,
    run_id: str,
    name: str,
    groups: Iterable[pl.DataFrame],
    label: str | None = None,
) -> None:
    """Write one file in which each of the frames starts a row group.

    `label` names a text column of few values. As an Enum, it is never spelt out row by row.
    """
    schema = _arrow_schema(table, label)
    with (
        store.create(table.name, run_id, name) as file,
        pq.ParquetWriter(
            file,
            schema,
            compression="zstd",
            store_schema=False,
            use_dictionary=[column for column in schema.names if column not in _CLIMBING],
            column_encoding={c: "DELTA_BINARY_PACKED" for c in schema.names if c in _CLIMBING},
        ) as writer,
    ):
        for frame in groups:
            for rows in frame.iter_slices(ROW_GROUP):
                writer.write_table(_columns(table, rows, schema), row_group_size=ROW_GROUP)


@cache
def _arrow_schema(table: Table, label: str | None) -> Any:
    fields = _arrow(table.empty()).schema
    return pa.schema(field.with_type(_LABEL) if field.name == label else field for field in fields)


def _columns(table: Table, rows: pl.DataFrame, schema: Any) -> Any:
    table.refuse_undeclared(rows.columns)
    given = {column.name: column for column in rows}
    columns = []
    for field in schema:
        if (column := given.get(field.name)) is None:
            columns.append(pa.nulls(rows.height, field.type))
        elif field.type == _LABEL:
            columns.append(_labels(column))
        else:
            columns.append(_arrow(column.cast(table.schema[field.name])))
    return pa.table(columns, schema=schema)


def _labels(column: pl.Series) -> Any:
    if not isinstance(column.dtype, pl.Enum):
        return _arrow(column.cast(pl.String)).dictionary_encode().cast(_LABEL)
    codes, words = column.to_physical().cast(pl.Int32), column.dtype.categories.to_list()
    return pa.DictionaryArray.from_arrays(_arrow(codes), pa.array(words, pa.string()), safe=False)


def row_groups(path: Path) -> Iterator[pl.DataFrame]:
    with pq.ParquetFile(path) as file:
        for number in range(file.num_row_groups):
            yield pl.DataFrame(file.read_row_group(number))


def _arrow(frame: pl.DataFrame | pl.Series) -> Any:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
