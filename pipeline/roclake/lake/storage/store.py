"""Where the lake's files live. Nothing else touches the file system or a bucket for it."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from roclake.lake.storage import Entry, Storage, open_storage
from roclake.lake.storage.folder import Folder

PARTITION = "run_id="


class Store:
    """Files named `<table>/run_id=<id>/<name>`, each of which appears whole or not at all."""

    def __init__(self, location: str | os.PathLike[str] | Storage | None = None) -> None:
        self.storage = (
            location
            if isinstance(location, Storage)
            else open_storage(location or os.environ.get("ROCLAKE_LAKE") or "lake")
        )

    @classmethod
    def scratch(cls, folder: Path) -> "Store":
        """One that need not survive a power cut."""
        return cls(Folder(folder, is_durable=False))

    def __str__(self) -> str:
        return self.storage.label()

    def locate(self, table: str, run_id: str, name: str = "") -> str:
        return self.storage.label(_key(table, run_id, name))

    def url(self, table: str, run_id: str, name: str) -> str:
        return self.storage.url(_key(table, run_id, name))

    def run_ids(self, table: str) -> list[str]:
        """Those with a folder there, which may be empty."""
        names = self.storage.names(table)
        return [name.removeprefix(PARTITION) for name in names if name.startswith(PARTITION)]

    def files(self, table: str, run_id: str, ending: str = ".parquet") -> list[str]:
        return [name for name in self.storage.names(_key(table, run_id)) if _counts(name, ending)]

    def inventory(self, table: str, ending: str = ".parquet") -> dict[str, dict[str, Entry]]:
        """A table's files by run and name, in as few requests as can be."""
        runs: dict[str, dict[str, Entry]] = {}
        for key, entry in self.storage.walk(table).items():
            folder, _, name = key.partition("/")
            if folder.startswith(PARTITION) and "/" not in name and _counts(name, ending):
                runs.setdefault(folder.removeprefix(PARTITION), {})[name] = entry
        return dict(sorted(runs.items()))

    def create(self, table: str, run_id: str, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a file that readers see only once it is closed without an error."""
        return self.storage.create(_key(table, run_id, name))

    def open(self, table: str, run_id: str, name: str) -> BinaryIO:
        return self.storage.open(_key(table, run_id, name))

    def read_bytes(self, table: str, run_id: str, name: str) -> bytes:
        return self.storage.read(_key(table, run_id, name))

    def claim(self, table: str, run_id: str, name: str, owner: str) -> bool:
        """Whether the name is this owner's. Of several that ask at once, one gets it."""
        self.storage.put_if_absent(_key(table, run_id, name), owner.encode())
        return self.read_bytes(table, run_id, name) == owner.encode()

    def copy_from(self, local: "Store", table: str, run_id: str, name: str) -> None:
        self.storage.put(_key(table, run_id, name), Path(local.url(table, run_id, name)))

    def delete(self, table: str, run_id: str, name: str) -> None:
        self.storage.delete(_key(table, run_id, name))

    def forget_folder(self, table: str, run_id: str) -> None:
        self.storage.forget_folder(_key(table, run_id))


def _key(table: str, run_id: str, name: str = "") -> str:
    return f"{table}/{PARTITION}{run_id}/{name}".rstrip("/")


def _counts(name: str, ending: str) -> bool:
    return name.endswith(ending) and name[:1] not in ("", ".", "_")
