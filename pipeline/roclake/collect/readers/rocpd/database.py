"""Read-only queries on a rocpd SQLite file."""

import sqlite3
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import polars as pl

from roclake.collect.readers.dispatch_frames import compact
from roclake.collect.readers.sqlite_file import BATCH_ROWS, SqliteFile, quoted
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.text import clipped

_PROCESS, _METADATA = "rocpd_info_process", "rocpd_metadata"
_SCHEMA_VERSION = "3"
# Every other column that is read holds integers.
_TEXT = {"command", "description", "display_name", "environment", "expression", "extdata"}
_TEXT |= {"hostname", "kernel_name", "level", "name", "product_name", "string", "type", "value"}
_TEXT |= {"comment", "exec_mask", "instruction", "units"}

_CONVERTED = {"exec_mask": "CAST(exec_mask AS TEXT)"}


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

    def is_stored_by_id(self, name: str) -> bool:
        """Return whether `id` is the key under which SQLite stores the rows."""
        listed = self.query(f"PRAGMA table_info({self.table(name)})")
        return [(row[1], row[2].upper()) for row in listed if row[5]] == [("id", "INTEGER")]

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
        frames = list(self.batches(name, select, floats))
        return pl.concat(frames) if frames else pl.DataFrame(schema=_parse(select, floats)[1])

    def batches(
        self, name: str, select: str, floats: Collection[str] = ()
    ) -> Iterator[pl.DataFrame]:
        """Yield the rows that `read` returns, a bounded number at a time."""
        columns, schema = _parse(select, floats)
        if "id" not in (present := self.columns(name)):
            return
        listed = ", ".join(
            _CONVERTED.get(old, f'"{old}"') if old in present else "NULL"
            for old in columns.values()
        )
        cursor = self._connection.execute(f"SELECT {listed} FROM {self.table(name)} ORDER BY id")
        while rows := cursor.fetchmany(BATCH_ROWS):
            series = []
            for (new, dtype), values in zip(schema.items(), zip(*rows, strict=True), strict=True):
                try:
                    series.append(pl.Series(new, values, dtype))
                except (TypeError, OverflowError, pl.exceptions.PolarsError):
                    raise self.wrong_type(name, columns[new]) from None
            yield compact(pl.DataFrame(series))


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
        # The first query also replays a log, which two connections cannot do at once.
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
