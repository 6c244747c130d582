"""Read-only queries on a rocpd SQLite file."""

import sqlite3
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import msgspec
import polars as pl

from roclake.collect.readers.dispatch_frames import compact
from roclake.collect.readers.sqlite_file import BATCH_ROWS, SqliteFile, quoted
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.lake.threads import overlapped
from roclake.text import clipped

_PROCESS, _METADATA = "rocpd_info_process", "rocpd_metadata"
_SCHEMA_VERSION = "3"
# Every other column that is read holds integers.
_TEXT = {"command", "description", "display_name", "environment", "expression", "extdata"}
_TEXT |= {"hostname", "kernel_name", "level", "name", "product_name", "string", "type", "value"}
_TEXT |= {"comment", "exec_mask", "instruction", "units"}

_CONVERTED = {"exec_mask": "CAST(exec_mask AS TEXT)"}
_DECODERS: dict[pl.DataType, msgspec.json.Decoder[Any]] = {
    pl.Int64(): msgspec.json.Decoder(list[int | None]),
    pl.String(): msgspec.json.Decoder(list[str | None]),
    pl.Float64(): msgspec.json.Decoder(list[float | None], strict=False),
}


class Database:
    """One process's tables, which are named rocpd_x_<uuid>. A file may hold several processes."""

    def __init__(self, connection: sqlite3.Connection, file: SqliteFile, suffix: str) -> None:
        self._connection, self._file, self._suffix = connection, file, suffix
        self.source, self.connect = file.source, file.connect

    def table(self, name: str) -> str:
        return quoted(f"rocpd_{name}{self._suffix}")

    def columns(self, name: str) -> set[str]:
        listed = self._connection.execute(f"PRAGMA table_info({self.table(name)})")
        return {row[1] for row in listed}

    def rows_between(self, name: str) -> str:
        """Return the SQL that follows FROM for the rows with ids from :first to :last, in order."""
        listed = self.query(f"PRAGMA table_info({self.table(name)})")
        between = "WHERE id BETWEEN :first AND :last"
        # Sorting is slow even if the table is already stored in that order.
        if [(row[1], row[2].upper()) for row in listed if row[5]] == [("id", "INTEGER")]:
            return f"{self.table(name)} NOT INDEXED {between}"
        return f"(SELECT * FROM {self.table(name)} {between} ORDER BY id)"

    def query(self, statement: str, *parameters: object) -> list[Any]:
        return self._connection.execute(statement, parameters).fetchall()

    def check(self, name: str) -> None:
        """Run SQLite's integrity check on a table."""
        self._file.check([self.table(name)])

    def wrong_type(self, name: str, column: str) -> RecordingError:
        message = f"its column {column} holds a value of the wrong type"
        return self.source.error(message, f"table rocpd_{name}")

    def read(self, name: str, select: str, floats: Collection[str] = ()) -> pl.DataFrame:
        """Return columns listed as `a, b AS c`, in id order. One that the file lacks is null."""
        return pl.concat(self.batches(name, select, floats))

    def batches(
        self, name: str, select: str, floats: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows that `read` returns, in at least one batch of a bounded size."""
        columns, schema = _parse(select, floats)
        present = self.columns(name)
        ranges = list(self.id_ranges(name, BATCH_ROWS)) if "id" in present else []
        known = {new: old for new, old in columns.items() if old in present}
        absent = [pl.lit(None, schema[new]).alias(new) for new in columns if new not in known]
        # SQLite writes a column as one JSON list several times as fast as it returns rows.
        lists = (f"json_group_array({_as_json(old, schema[new])})" for new, old in known.items())
        query = f"SELECT {', '.join(['count(*)', *lists])} FROM {self.rows_between(name)}"

        def parse(new: str, text: str) -> pl.Series:
            try:
                return pl.Series(new, _DECODERS[schema[new]].decode(text), schema[new])
            except msgspec.DecodeError:
                raise self.wrong_type(name, columns[new]) from None

        def read(ids: range) -> pl.DataFrame:
            with self.connect() as connection:
                bounds = {"first": ids[0], "last": ids[-1]}
                count, *texts = connection.execute(query, bounds).fetchone()
            rows = pl.DataFrame(list(map(parse, known, texts)), height=count)
            return compact(rows).with_columns(absent).select(*columns)

        yield from overlapped(read, ranges) if ranges else [schema.to_frame()]

    def id_bounds(self, name: str) -> tuple[Any, Any]:
        """Return a table's lowest and highest id. In a damaged file they may be of any type."""
        table = self.table(name)
        ((first, last),) = self.query(
            f"SELECT (SELECT min(id) FROM {table}), (SELECT max(id) FROM {table})"
        )
        return first, last

    def id_ranges(self, name: str, size: int) -> Iterator[range]:
        """Yield ascending ranges of ids, each of which holds this many of the table's rows."""
        table, (first, last) = self.table(name), self.id_bounds(name)
        following = f"SELECT id FROM {table} WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
        while first is not None:
            if not (isinstance(first, int) and isinstance(last, int)):
                raise self.wrong_type(name, "id")
            found = self.query(following, first, size - 1)
            start, first = first, found[0][0] if found else None
            yield range(start, first if isinstance(first, int) else last + 1)


def _as_json(column: str, dtype: pl.DataType) -> str:
    """Return SQL for a column's value in a form that survives JSON.

    A float is quoted, because JSON would round it. A blob, which sorts after every number and text,
    becomes 0.5, so that decoding reports a value of the wrong type.
    """
    value = _CONVERTED.get(column, f'"{column}"')
    if dtype == pl.Float64:
        return f"CASE WHEN {value} NOT NULL THEN quote({value}) END"
    return f"CASE WHEN {value} >= x'' THEN 0.5 ELSE {value} END"


def _parse(select: str, floats: Collection[str]) -> tuple[dict[str, str], pl.Schema]:
    """Return the name in the file of each selected column, and the types of the columns."""
    columns = {words[-1]: words[0] for words in map(str.split, select.split(","))}
    types = {
        new: pl.Float64() if old in floats else pl.String() if old in _TEXT else pl.Int64()
        for new, old in columns.items()
    }
    return columns, pl.Schema(types)


@contextmanager
def open_databases(source: Source) -> Iterator[list[Database]]:
    file = SqliteFile(source)
    with file.reading() as connection, ThreadPoolExecutor(2) as pool:
        # The first query also replays any journal, which two connections cannot do at once.
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_*'"
        tables = [name for (name,) in connection.execute(query)]
        names = [name for name in tables if name.startswith(_PROCESS)]
        # The counters' table is most of the file, and is checked while it is read.
        others = [quoted(name) for name in tables if not name.startswith("rocpd_pmc_event")]
        check, digest = pool.submit(file.check, others), pool.submit(lambda: source.digest)
        try:
            for name in tables:
                if name.startswith(_METADATA):
                    _check_version(Database(connection, file, name.removeprefix(_METADATA)))
            if not names:
                raise source.unknown_format(
                    f"this SQLite file is not rocpd: it has no {_PROCESS} table"
                )
            yield [Database(connection, file, name.removeprefix(_PROCESS)) for name in names]
        finally:
            check.result()  # Damage is the likely cause of any other error.
        digest.result()


def _check_version(database: Database) -> None:
    """Refuse another major version, in which a column that moved would be read as empty."""
    if not {"tag", "value"} <= database.columns("metadata"):
        return
    query = f"SELECT value FROM {database.table('metadata')} WHERE tag = 'schema_version'"
    for (version,) in database.query(query):
        if str(version).partition(".")[0] != _SCHEMA_VERSION:
            raise database.source.error(
                f"its rocpd schema version is {clipped(str(version), 20)}, and roclake reads only "
                f"version {_SCHEMA_VERSION}; record with `rocprofv3 --output-format json`"
            )
