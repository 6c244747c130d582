"""Writing a table's rows as plain Parquet."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from roclake.lake.storage.store import Store
from roclake.lake.tables.schema import Table

ROW_GROUP = 1_000_000
# Keys and times climb steadily, so their differences take a few bits each.
_CLIMBING = ("dispatch", "start_ns", "end_ns", "call", "time_ns", "dispatch_id", "correlation_id")
_LABEL = pa.dictionary(pa.int32(), pa.string())


def write_file(
    store: Store, table: Table, run_id: str, name: str, groups: Iterable[pl.DataFrame]
) -> None:
    """Write one file in which each of the frames starts a row group."""
    schema = arrow_schema(table)
    with store.create(table.name, run_id, name) as file, new_writer(file, schema) as writer:
        for frame in groups:
            table.refuse_undeclared(frame.columns)
            for rows in frame.iter_slices(ROW_GROUP):
                columns = arrow_table(table, rows.to_dict(), rows.height, schema)
                writer.write_table(columns, row_group_size=ROW_GROUP)


@cache
def empty_file(table: Table) -> bytes:
    new_writer(file := pa.BufferOutputStream(), arrow_schema(table)).close()
    return bytes(file.getvalue())


def new_writer(file: Any, schema: Any, plain: Collection[str] = ()) -> Any:
    """No dictionary is tried for the columns in `plain`."""
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        store_schema=False,
        write_page_checksum=True,
        use_dictionary=[c for c in schema.names if c not in _CLIMBING and c not in plain],
        write_batch_size=32_768,
        column_encoding={c: "DELTA_BINARY_PACKED" for c in schema.names if c in _CLIMBING},
    )


@cache
def arrow_schema(table: Table, *labels: str) -> Any:
    """`labels` are text columns of few values. As an Enum, one is never spelt out row by row."""
    fields = as_arrow(table.empty()).schema
    return pa.schema(each.with_type(_LABEL) if each.name in labels else each for each in fields)


def arrow_table(table: Table, given: Mapping[str, pl.Series], rows: int, schema: Any) -> Any:
    """The schema's columns, null where none is given."""
    columns = []
    for field in schema:
        if (column := given.get(field.name)) is None:
            columns.append(pa.nulls(rows, field.type))
        elif field.type == _LABEL:
            columns.append(_labels(column))
        else:
            columns.append(as_arrow(column.cast(table.schema[field.name])))
    return pa.table(columns, schema=schema)


def _labels(column: pl.Series) -> Any:
    if not isinstance(column.dtype, pl.Enum):
        return as_arrow(column.cast(pl.String)).dictionary_encode().cast(_LABEL)
    codes, words = column.to_physical().cast(pl.Int32), as_arrow(column.dtype.categories)
    return pa.DictionaryArray.from_arrays(as_arrow(codes), words.cast(pa.string()), safe=False)


def as_arrow(frame: pl.DataFrame | pl.Series) -> Any:
    return frame.to_arrow(compat_level=pl.CompatLevel.oldest())
