"""The layout of the lake's files in a folder or a bucket."""

import os
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from roclake.lake.storage import Entry, Storage, open_storage
from roclake.lake.storage.folder import Folder

PARTITION = "run_id="
# These folders are partitioned by run like the tables, but are not tables.
WRITER_MANIFESTS, ORIGINS, KEPT_OPTIONS, WORK = "_writers", "_origins", "_options", "_work"
BATCH_CACHE, REMOVED = "_batch", "_removed"


class Store:
    """Files named `<table>/run_id=<id>/<name>`, each of which is written atomically."""

    def __init__(self, location: str | os.PathLike[str] | Storage | None = None) -> None:
        self.storage = (
            location
            if isinstance(location, Storage)
            else open_storage(location or os.environ.get("ROCLAKE_LAKE") or "lake")
        )

    @classmethod
    def scratch(cls, folder: Path) -> "Store":
        """Return a store whose files need not survive a power cut."""
        return cls(Folder(folder, is_durable=False))

    def __str__(self) -> str:
        return self.storage.label()

    def locate(self, table: str, run_id: str, name: str = "") -> str:
        """Return a file's location as a message should show it."""
        return self.storage.label(_key(table, run_id, name))

    def url(self, table: str, run_id: str, name: str) -> str:
        return self.storage.url(_key(table, run_id, name))

    def run_ids(self, table: str) -> list[str]:
        """Return the runs that have a folder in this table, even an empty one."""
        names = self.storage.names(table)
        return [name.removeprefix(PARTITION) for name in names if name.startswith(PARTITION)]

    def files(self, table: str, run_id: str, ending: str = ".parquet") -> list[str]:
        return [
            name for name in self.storage.names(_key(table, run_id)) if _is_visible(name, ending)
        ]

    def inventory(self, table: str, ending: str = ".parquet") -> dict[str, dict[str, Entry]]:
        """List all of a table's files, by run and name, in as few requests as possible."""
        runs: dict[str, dict[str, Entry]] = {}
        for key, entry in self.storage.walk(table).items():
            folder, _, name = key.partition("/")
            if folder.startswith(PARTITION) and "/" not in name and _is_visible(name, ending):
                runs.setdefault(folder.removeprefix(PARTITION), {})[name] = entry
        return dict(sorted(runs.items()))

    def size(self, table: str, run_id: str) -> int:
        """Return the bytes of a run's files in one table."""
        return sum(entry.size for entry in self.storage.walk(_key(table, run_id)).values())

    def is_link(self, table: str, run_id: str) -> bool:
        """Return whether the run's folder in this table is a symbolic link."""
        return self.storage.is_link(_key(table, run_id))

    def create(self, table: str, run_id: str, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a file that readers see only once it is closed without an error."""
        return self.storage.create(_key(table, run_id, name))

    def open(self, table: str, run_id: str, name: str) -> BinaryIO:
        return self.storage.open(_key(table, run_id, name))

    def read_bytes(self, table: str, run_id: str, name: str) -> bytes:
        return self.storage.read(_key(table, run_id, name))

    def scan(self, table: str, run_id: str, names: Sequence[str], **options: Any) -> pl.LazyFrame:
        """Scan Parquet files as they are. `Run.scan` is the scan that verifies them."""
        urls = [self.url(table, run_id, name) for name in names]
        options |= self.storage.scan_options()
        return pl.scan_parquet(urls, hive_partitioning=False, glob=False, **options)

    def claim(self, table: str, run_id: str, name: str, owner: str) -> bool:
        """Try to reserve a name, and return whether `owner` holds it. Only one caller can."""
        self.storage.put_if_absent(_key(table, run_id, name), owner.encode())
        return self.read_bytes(table, run_id, name) == owner.encode()

    def copy_from(self, local: "Store", table: str, run_id: str, name: str) -> None:
        with local.open(table, run_id, name) as source, self.create(table, run_id, name) as target:
            shutil.copyfileobj(source, target, 2**20)

    def delete(self, table: str, run_id: str, name: str) -> None:
        self.storage.delete(_key(table, run_id, name))

    def remove_empty_folder(self, table: str, run_id: str) -> None:
        self.storage.remove_empty_folder(_key(table, run_id))


def _key(table: str, run_id: str, name: str = "") -> str:
    return f"{table}/{PARTITION}{run_id}/{name}".rstrip("/")


def _is_visible(name: str, ending: str) -> bool:
    return name.endswith(ending) and name[:1] not in ("", ".", "_")
