"""The interface of a folder or bucket. A key is a relative path with / as its separator."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from roclake.errors import LakeError

Item = TypeVar("Item")
Result = TypeVar("Result")


class StorageUnreachable(LakeError):
    """No request can succeed, so a batch should stop instead of trying its other runs."""


@dataclass(frozen=True, slots=True)
class Entry:
    size: int
    modified: float
    """Seconds since 1970, on the storage's clock."""
    tag: str
    """A value that changes whenever the file is written."""


class Storage(ABC):
    is_local: bool

    @abstractmethod
    def url(self, key: str = "") -> str:
        """Return an absolute path or URL, which is valid in any process."""

    @abstractmethod
    def label(self, key: str = "") -> str:
        """Return the location as the user wrote it, for messages."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """List the files and folders directly in a folder, sorted. A missing folder is empty."""

    @abstractmethod
    def walk(self, folder: str, prefix: str = "") -> dict[str, Entry]:
        """List the files below a folder whose keys, relative to it, start with `prefix`."""

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """Open a seekable file for reading."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    def download(self, key: str, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with self.open(key) as source, file.open("wb") as target:
            shutil.copyfileobj(source, target, 2**24)

    @abstractmethod
    def create(self, key: str) -> AbstractContextManager[BinaryIO]:
        """Open a temporary file that is published atomically if it is closed without an error."""

    @abstractmethod
    def put_if_absent(self, key: str, data: bytes) -> None:
        """Write a file unless it exists. Of several concurrent callers, only one succeeds."""

    @abstractmethod
    def touch(self, key: str) -> None:
        """Create an empty file, which fits even on a full disk, or update its time."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def remove_empty_folder(self, folder: str) -> None: ...

    @abstractmethod
    def clear_unfinished(self, is_abandoned: Callable[[str, float], bool]) -> list[str]:
        """Delete half-written files for which `is_abandoned(name, age)`. Return their labels."""

    def has_file(self, key: str) -> bool:
        folder, _, name = key.rpartition("/")
        return name in self.walk(folder, name)

    def is_link(self, key: str) -> bool:
        return False

    def scan_options(self) -> dict[str, Any]:
        """Return the arguments that Polars needs to read from this storage."""
        return {}

    def client_options(self) -> dict[str, str]:
        """Return the settings and credentials that Delta Lake needs to write here."""
        return {}

    def scrubbed(self, message: str) -> str:
        """Return another library's message with any credentials removed."""
        return message

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Apply `work` to each item, concurrently if this storage is remote."""
        return [work(item) for item in items]
