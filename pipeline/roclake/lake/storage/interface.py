"""What a place that holds files must do. Keys are relative, with / between their parts."""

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
    """No request succeeds, so there is no point in going on with other runs."""


@dataclass(frozen=True, slots=True)
class Entry:
    size: int
    modified: float
    """Seconds since 1970, on the storage's clock."""
    tag: str
    """Changes when the file is written."""


class Storage(ABC):
    is_local: bool

    @abstractmethod
    def url(self, key: str = "") -> str:
        """A path or URL that means the same in any process."""

    @abstractmethod
    def label(self, key: str = "") -> str:
        """As the user wrote it."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """The files and folders directly in a folder, sorted. A missing folder has none."""

    @abstractmethod
    def walk(self, folder: str, beginning: str = "") -> dict[str, Entry]:
        """Every file below a folder, by its key from there, which has this beginning."""

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """A seekable file."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    def download(self, key: str, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with self.open(key) as source, file.open("wb") as target:
            shutil.copyfileobj(source, target, 2**24)

    @abstractmethod
    def create(self, key: str) -> AbstractContextManager[BinaryIO]:
        """A local file that readers see, whole, once it is closed without an error."""

    @abstractmethod
    def put(self, key: str, file: Path) -> None:
        """Store a local file that nobody will change, whole or not at all."""

    @abstractmethod
    def put_if_absent(self, key: str, data: bytes) -> None:
        """Of several that try at once, one succeeds."""

    @abstractmethod
    def touch(self, key: str) -> None:
        """Make an empty file, which a full disk has room for, or make it new again."""

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def forget_folder(self, folder: str) -> None:
        """Remove a folder if it is empty."""

    @abstractmethod
    def clear_unfinished(self, is_abandoned: Callable[[str, float], bool]) -> list[str]:
        """Delete files whose writing never ended, as told by name and age. Returns their labels."""

    def scan_options(self) -> dict[str, Any]:
        """The arguments with which Polars reads from here."""
        return {}

    def client_options(self) -> dict[str, str]:
        """The settings, credentials included, with which Delta Lake writes here."""
        return {}

    def scrubbed(self, message: str) -> str:
        """Another library's message, without credentials."""
        return message

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Make many small requests, at once where each has to wait for a server."""
        return [work(item) for item in items]
