"""Writing a file that the user named."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from roclake.errors import UsageError


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    """What is written appears whole or not at all."""
    try:
        # A pipe or device must be written to, not replaced.
        if target.exists() and not target.is_file():
            with target.open("wb") as file:
                yield file
            return
        draft = target.resolve().with_name(f".{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as file:
                yield file
            draft.replace(target.resolve())
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {target}: {error.strerror or error}") from None
