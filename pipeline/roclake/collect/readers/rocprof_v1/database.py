"""Reads rocprof v1's results.db."""

import sqlite3
from collections.abc import Iterator

import polars as pl

from roclake.collect.readers.rocprof_v1 import tables
from roclake.collect.readers.sqlite_file import BATCH_ROWS, SqliteFile, quoted
from roclake.collect.sources.source import Source

_EVENT_TABLES = (tables.OPERATIONS, tables.COPIES, tables.HIP, tables.HSA, tables.MARKERS)
_UNUSED = {"Data", "DurationNs", "roctx-range", "__section", "__lane"}
# A plain cast would round a counter's value to 15 digits.
_AS_TEXT = "CASE typeof({0}) WHEN 'real' THEN printf('%!.17g', {0}) ELSE CAST({0} AS TEXT) END"


def read_database(source: Source) -> tables.Trace:
    trace, file = tables.Trace("rocprof v1 database"), SqliteFile(source)
    with file.reading() as connection:
        listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        names = [name for (name,) in listed]
        file.check(map(quoted, names))
        for name in names:
            # Before ROCm 4, the table of kernels was called A.
            if name in (tables.KERNELS, "A"):
                trace.kernels = pl.concat(_batches(connection, name))
            elif name in _EVENT_TABLES:
                batches = _batches(connection, name)
                trace.events[name] = pl.concat(tables.event_rows(b, name, source) for b in batches)
    return trace


def _batches(connection: sqlite3.Connection, table: str) -> Iterator[pl.DataFrame]:
    """Yield a table's rows as text, in at least one batch."""
    described = connection.execute(f"PRAGMA table_info({quoted(table)})")
    schema = {row[1]: pl.String for row in described if row[1] not in _UNUSED}
    columns = ", ".join(_AS_TEXT.format(quoted(name)) for name in schema)
    cursor = connection.execute(f"SELECT {columns} FROM {quoted(table)}")
    yield pl.DataFrame(schema=schema)
    while rows := cursor.fetchmany(BATCH_ROWS):
        yield pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
