"""Opens a SQLite file without locking or changing it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roclake.collect.sources.source import Source
from roclake.text import count_replacements

SIGNATURE = b"SQLite format 3\0"
BATCH_ROWS = 50_000
_MAX_STEPS_PER_BYTE = 2_000
_STEPS_PER_CHECK = 100_000


class SqliteFile:
    """Opens connections to a database, with a limit on the work that damage can cause."""

    def __init__(self, source: Source) -> None:
        self.source, self._path = source, _openable_path(source)
        _check_length(source, self._path)
        self._budget = _MAX_STEPS_PER_BYTE * self._path.stat().st_size // _STEPS_PER_CHECK
        self._replaced = 0

    def connect(self) -> closing[sqlite3.Connection]:
        # immutable=1 takes no lock and makes no journal, so the folder may be read-only.
        mode = "mode=rw" if self._path != self.source.path else "mode=ro&immutable=1"
        connection = sqlite3.connect(f"{self._path.absolute().as_uri()}?{mode}", uri=True)
        connection.text_factory = self._decode
        connection.set_progress_handler(self._is_over_budget, _STEPS_PER_CHECK)
        return closing(connection)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection, and report damage and invalid text on the source."""
        try:
            with self.connect() as connection:
                yield connection
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise self.source.error(f"the database is damaged: {error}") from None
        self.source.note_invalid_bytes(self._replaced)

    def check(self, tables: Iterable[str]) -> None:
        with self.connect() as connection:
            for table in tables:
                for (verdict,) in connection.execute(f"PRAGMA quick_check({table})"):
                    if verdict != "ok":
                        raise sqlite3.DatabaseError(verdict.splitlines()[-1])

    def _decode(self, raw: bytes) -> str:
        text = raw.decode(errors="replace")
        self._replaced += count_replacements(raw, text)
        return text

    def _is_over_budget(self) -> bool:
        self._budget -= 1
        return self._budget < 0


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _openable_path(source: Source) -> Path:
    """Return the file's path, or a scratch copy's if it is compressed or has a journal."""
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
