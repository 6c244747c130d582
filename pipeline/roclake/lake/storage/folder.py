"""Files in a local or mounted folder."""

import os
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from roclake.errors import LakeError
from roclake.lake.storage import process_identity
from roclake.lake.storage.interface import Entry, Storage

_TEMPORARY = ".draft-"
_TEMPORARY_NAME = re.compile(rf"\.draft-{process_identity.IDENTITY.pattern}-[0-9a-f]{{32}}")


class Folder(Storage):
    is_local = True

    def __init__(self, root: Path, is_durable: bool = True) -> None:
        self.root, self._is_durable = Path(os.path.expanduser(root)), is_durable  # noqa: PTH111
        if self.root.exists() and not self.root.is_dir():
            raise LakeError(f"{self.root} is a file, not a folder")

    def url(self, key: str = "") -> str:
        return str((self.root / key).absolute())

    def label(self, key: str = "") -> str:
        return str(self.root / key)

    def names(self, folder: str) -> list[str]:
        with (
            self._translate_errors("list", folder),
            suppress(FileNotFoundError, NotADirectoryError),
        ):
            return sorted(os.listdir(f"{self.root}/{folder}"))  # noqa: PTH208 (twice as fast)
        return []

    def walk(self, folder: str, prefix: str = "") -> dict[str, Entry]:
        found, waiting = {}, [""]
        while waiting:
            inner = waiting.pop()
            with (
                self._translate_errors("list", f"{folder}/{inner}"),
                suppress(FileNotFoundError),
                os.scandir(f"{self.root}/{folder}/{inner}") as entries,
            ):
                for entry in entries:
                    if entry.is_dir():
                        waiting.append(f"{inner}{entry.name}/")
                        continue
                    with suppress(FileNotFoundError):
                        found[inner + entry.name] = entry_of(entry.stat())
        return {key: found[key] for key in sorted(found) if key.startswith(prefix)}

    def has_file(self, key: str) -> bool:
        return (self.root / key).is_file()

    def is_link(self, key: str) -> bool:
        with self._translate_errors("list", key):
            return (self.root / key).is_symlink()

    def open(self, key: str) -> BinaryIO:
        with self._translate_errors("read", key):
            return (self.root / key).open("rb")

    def read(self, key: str) -> bytes:
        with self._translate_errors("read", key):
            return (self.root / key).read_bytes()

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        # It is outside the table's folder, so that no reader sees a half-written file.
        temporary = self.root / f"{_TEMPORARY}{process_identity.current()}-{uuid.uuid4().hex}"
        target = self.root / key
        with self._translate_errors("write", key):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with temporary.open("w+b") as file:
                    yield file
                    if self._is_durable:
                        file.flush()
                        os.fsync(file.fileno())
                temporary.replace(target)
            finally:
                temporary.unlink(missing_ok=True)

    def put_if_absent(self, key: str, data: bytes) -> None:
        path = self.root / key
        with self._translate_errors("write", key):
            path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError), path.open("xb") as file:
                file.write(data)

    def touch(self, key: str) -> None:
        path = self.root / key
        with self._translate_errors("write", key):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    def delete(self, key: str) -> None:
        with self._translate_errors("delete", key):
            (self.root / key).unlink(missing_ok=True)

    def remove_empty_folder(self, folder: str) -> None:
        with suppress(OSError):
            (self.root / folder).rmdir()

    def clear_unfinished(self, is_abandoned: Callable[[str, float], bool]) -> list[str]:
        cleared = []
        for name in self.names(""):
            with suppress(FileNotFoundError):
                if _TEMPORARY_NAME.fullmatch(name) and is_abandoned(
                    name, time.time() - (self.root / name).stat().st_mtime
                ):
                    self.delete(name)
                    cleared.append(self.label(name))
        return cleared

    @contextmanager
    def _translate_errors(self, action: str, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LakeError(
                f"cannot {action} {self.label(key)}: {error.strerror or error}"
            ) from error


def entry_of(stat: os.stat_result) -> Entry:
    return Entry(stat.st_size, stat.st_mtime, f"{stat.st_size}-{stat.st_mtime_ns}")
