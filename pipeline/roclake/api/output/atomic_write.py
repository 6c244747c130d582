"""Write an output file atomically."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath, PurePosixPath
from typing import BinaryIO

from roclake.errors import UsageError
from roclake.lake.file_names import is_own_name
from roclake.lake.storage import is_url, open_storage
from roclake.lake.storage.store import PARTITION

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


def atomic_write(target: str | os.PathLike[str]) -> AbstractContextManager[BinaryIO]:
    """Open a file or S3 object that replaces `target` only if the block ends without an error."""
    if not is_url(target):
        return _local_file(Path(target))
    folder, _, name = os.fspath(target).rpartition("/")
    if not name or folder.endswith(":/"):
        raise UsageError(f"{target}: name a file, as in s3://bucket/reports/run.html")
    storage = open_storage(folder)
    if storage.is_local:
        return _local_file(Path(open_storage(target).url()))
    _refuse_lake_file(PurePosixPath(folder, name), target)
    return storage.create(name)


@contextmanager
def _local_file(target: Path) -> Iterator[BinaryIO]:
    try:
        # A pipe or a device cannot be replaced, and /dev/stdout may be a log that must only grow.
        if _DESCRIPTOR.fullmatch(str(target)) or (target.exists() and not target.is_file()):
            with target.open("ab") as file:
                yield file
            return
        _refuse_protected(target)
        temporary = target.resolve().with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            with temporary.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, temporary)
                yield file
            temporary.replace(target.resolve())
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {target}: {error.strerror or error}") from None


def _refuse_lake_file(path: PurePath, target: object) -> None:
    if is_own_name(path.parent.parent.name, path.name) and path.parent.name.startswith(PARTITION):
        raise UsageError(f"{target} is a file of a lake: write to another place")


def _refuse_protected(target: Path) -> None:
    if not target.exists():
        return
    _refuse_lake_file(target.resolve(), target)
    # A rename would replace even a read-only file.
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise UsageError(f"cannot write {target}: it is read-only")
