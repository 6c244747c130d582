"""Copies recordings from S3 to the scratch folder, while messages and tables keep their URLs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import polars as pl

from roclake.collect.sources.description_files import DESCRIPTION_FILE
from roclake.collect.sources.file_names import is_companion
from roclake.errors import RecordingError
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, Run
from roclake.lake.storage import Entry, Storage, is_url, open_storage
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.raw import DEFINITIONS, RUNS

_SCHEME = "s3://"


class Mirror:
    def __init__(self, scratch: Path) -> None:
        self._root = scratch / "s3"
        self._prefix = f"{self._root}/"

    def local(self, path: str | os.PathLike[str]) -> str | os.PathLike[str]:
        """Return a local path for a recording, after downloading it if it is in a bucket."""
        if not is_url(path):
            return path
        storage = open_storage(path)
        if storage.is_local:
            return storage.url()
        url = storage.url()
        if not self._fetch_folder(storage):
            parent, _, name = url.rpartition("/")
            if parent == "s3:/" or not self._fetch_file(open_storage(parent), name):
                raise RecordingError(f"{url}: no such file or folder")
        return self._local_path(url)

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Put URLs in place of the copies' paths in the message of a RecordingError."""
        try:
            yield
        except RecordingError as error:
            error.args = (str(error).replace(self._prefix, _SCHEME),)
            raise

    def relabel(self, staged: Run) -> None:
        """Put URLs in place of the copies' paths in a staged run's tables."""
        if not self._root.exists():
            return

        def as_url(text: pl.Expr) -> pl.Expr:
            return text.str.replace_all(self._prefix, _SCHEME, literal=True)

        run = Run(staged.store, staged.id)  # A copy is read, as `staged` would cache the old row.
        files = run.row["files"]
        for table, column in ((DIAGNOSTICS, "message"), (DEFINITIONS, "source")):
            rows = run.read(table).with_columns(as_url(pl.col(column)))
            written = msgspec.to_builtins(write_file(run.store, table, run.id, FIRST_PART, [rows]))
            files = [written if file["table"] == table.name else file for file in files]
        row = RUNS.from_rows([run.row | {"files": files}])
        sources = pl.col("sources").list.eval(as_url(pl.element()))
        write_file(run.store, RUNS, run.id, FIRST_PART, [row.with_columns(sources)])

    def _fetch_folder(self, folder: Storage, inner: str = "") -> bool:
        files = {f"{inner}/{key}".lstrip("/"): entry for key, entry in folder.walk(inner).items()}
        folder.each(lambda key: self._fetch(folder, key, files[key]), files)
        return bool(files)

    def _fetch_file(self, folder: Storage, name: str) -> bool:
        names = folder.names("")
        if name not in names:
            return False
        wanted = [n for n in names if n in (name, DESCRIPTION_FILE) or is_companion(name, n)]
        folder.each(lambda key: self._fetch(folder, key, folder.walk("", key).get(key)), wanted)
        if is_companion(name, "timestamps.csv"):  # This is a workload's pmc_perf.csv.
            self._fetch_folder(folder, "perfmon")
        return True

    def _fetch(self, folder: Storage, key: str, entry: Entry | None) -> None:
        target = self._local_path(folder.url(key))
        if not target.exists():
            folder.download(key, target)
            if entry:  # The modification time may be the only evidence of when it was recorded.
                os.utime(target, (entry.modified, entry.modified))

    def _local_path(self, url: str) -> Path:
        parts = url.removeprefix(_SCHEME).split("/")
        if ".." in parts:
            raise RecordingError(f"{url}: a key with .. in it cannot be read")
        return self._root.joinpath(*parts)
