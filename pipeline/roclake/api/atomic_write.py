"""Write an output file atomically."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from roclake.errors import UsageError
from roclake.lake.file_names import is_own_name
from roclake.lake.storage.store import PARTITION

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `target` only if the block finishes without an error."""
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


def _refuse_protected(target: Path) -> None:
    if not target.exists():
        return
    folder = target.resolve().parent
    if is_own_name(folder.parent.name, target.resolve().name) and folder.name.startswith(PARTITION):
        raise UsageError(f"{target} is a file of a lake: write to another place")
    # A rename would replace a read-only file all the same.
    if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise UsageError(f"cannot write {target}: it is read-only")
