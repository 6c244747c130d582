"""Read-only queries on a rocpd SQLite file."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from roclake.collect.readers.dispatch_frames import compact
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.text import count_replacements

SIGNATURE = b"SQLite format 3\0"
_PROCESS = "rocpd_info_process"
# Every other column that is read holds integers.
_TEXT = {"command", "description", "display_name", "environment", "expression", "extdata"}
_TEXT |= {"hostname", "kernel_name", "level", "name", "product_name", "string", "type", "value"}
_BATCH_ROWS = 50_000
_MAX_STEPS_PER_BYTE = 2_000
_STEPS_PER_CHECK = 100_000


class Database:
    """One process's tables, which are named rocpd_x_<uuid>. A file may hold several processes."""

    def __init__(self, connection: sqlite3.Connection, file: "_File", suffix: str) -> None:
        self._connection, self._file, self._suffix = connection, file, suffix
        self.source, self.connect = file.source, file.connect

    def table(self, name: str) -> str:
        return _quoted(f"rocpd_{name}{self._suffix}")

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

    def read(self, name: str, select: str) -> pl.DataFrame:
        """Return columns listed as `a, b AS c`, in id order. One that the file lacks is null."""
        columns = {words[-1]: words[0] for words in map(str.split, select.split(","))}
        schema = {new: pl.String if old in _TEXT else pl.Int64 for new, old in columns.items()}
        if "id" not in (present := self.columns(name)):
            return pl.DataFrame(schema=schema)
        listed = ", ".join(f'"{old}"' if old in present else "NULL" for old in columns.values())
        cursor = self._connection.execute(f"SELECT {listed} FROM {self.table(name)} ORDER BY id")
        frames = []
        while rows := cursor.fetchmany(_BATCH_ROWS):
            series = []
            for (new, dtype), values in zip(schema.items(), zip(*rows, strict=True), strict=True):
                try:
                    series.append(pl.Series(new, values, dtype))
                except (TypeError, OverflowError, pl.exceptions.PolarsError):
                    raise self.wrong_type(name, columns[new]) from None
            frames.append(compact(pl.DataFrame(series)))
        return pl.concat(frames) if frames else pl.DataFrame(schema=schema)


class _File:
    """Opens connections to a database, with a limit on the work that damage can cause."""

    def __init__(self, source: Source) -> None:
        self.source, self._path = source, _openable_path(source)
        _check_length(source, self._path)
        self._budget = _MAX_STEPS_PER_BYTE * self._path.stat().st_size // _STEPS_PER_CHECK
        self.replaced = 0

    def connect(self) -> closing[sqlite3.Connection]:
        # immutable=1 takes no lock and makes no journal, so the folder may be read-only.
        mode = "mode=rw" if self._path != self.source.path else "mode=ro&immutable=1"
        connection = sqlite3.connect(f"{self._path.absolute().as_uri()}?{mode}", uri=True)
        connection.text_factory = self._decode
        connection.set_progress_handler(self._is_over_budget, _STEPS_PER_CHECK)
        return closing(connection)

    def check(self, tables: Iterable[str]) -> None:
        with self.connect() as connection:
            for table in tables:
                for (verdict,) in connection.execute(f"PRAGMA quick_check({table})"):
                    if verdict != "ok":
                        raise sqlite3.DatabaseError(verdict.splitlines()[-1])

    def _decode(self, raw: bytes) -> str:
        text = raw.decode(errors="replace")
        self.replaced += count_replacements(raw, text)
        return text

    def _is_over_budget(self) -> bool:
        self._budget -= 1
        return self._budget < 0


@contextmanager
def open_databases(source: Source) -> Iterator[list[Database]]:
    file = _File(source)
    try:
        with file.connect() as connection, ThreadPoolExecutor(2) as pool:
            # The first query also replays a log, which two connections cannot do at once.
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'rocpd_*'"
            tables = [name for (name,) in connection.execute(query)]
            names = [name for name in tables if name.startswith(_PROCESS)]
            # The counters' table is most of the file, and is checked while it is read.
            others = [_quoted(name) for name in tables if not name.startswith("rocpd_pmc_event")]
            check, digest = pool.submit(file.check, others), pool.submit(lambda: source.digest)
            try:
                if not names:
                    raise source.error(f"this SQLite file is not rocpd: it has no {_PROCESS} table")
                yield [Database(connection, file, name.removeprefix(_PROCESS)) for name in names]
            finally:
                check.result()  # Damage is the likely cause of any other error.
            digest.result()
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise source.error(f"the database is damaged: {error}") from None
    source.note_invalid_bytes(file.replaced)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _openable_path(source: Source) -> Path:
    """Return the file's path, or a scratch copy's if it is compressed or has a log to replay."""
    logs = [Path(f"{source.path}-wal"), Path(f"{source.path}-journal")]
    logs = [log for log in logs if log.is_file() and log.stat().st_size]
    if not (source.is_gzip or logs):
        return source.path
    copy = Path(tempfile.mkdtemp(dir=source.context.scratch)) / source.path.name
    with copy.open("wb") as file:
        file.writelines(source.chunks())
    for log in logs:
        shutil.copyfile(log, copy.with_name(log.name))
    return copy


def _check_length(source: Source, path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(100)
    page_size, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:32])
    expected = max((65536 if page_size == 1 else page_size) * pages, 100)
    if (size := path.stat().st_size) < expected and not Path(f"{path}-wal").exists():
        raise source.error(
            f"the file is truncated: its header gives a size of {expected:,} bytes. A "
            "database cannot be salvaged, but `sqlite3 FILE .recover` may rebuild it",
            f"byte {size:,}",
        )
