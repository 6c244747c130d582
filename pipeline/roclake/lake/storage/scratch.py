"""Temporary folders, which a later process clears if this one is killed."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from roclake.errors import LakeError
from roclake.lake.storage import process_identity

_PREFIX = "roclake-"
_NAME = re.compile(rf"{_PREFIX}{process_identity.IDENTITY.pattern}-\w{{8}}")
_KEEP = ".keep"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        _clear_once()
        folder = tempfile.mkdtemp(prefix=f"{_PREFIX}{process_identity.current()}-")
    except OSError as error:
        raise LakeError(f"cannot make a temporary folder: {error}; set $TMPDIR") from None
    try:
        yield Path(folder).resolve()
    finally:
        _remove(Path(folder))


def keep_folder(folder: Path) -> None:
    """Exempt a scratch folder from deletion, by this process and by later ones."""
    (folder / _KEEP).touch()


def _remove(folder: Path) -> None:
    if not os.path.exists(folder / _KEEP):  # noqa: PTH110 (Path.exists may raise PermissionError)
        shutil.rmtree(folder, ignore_errors=True)


def clear_dead_scratch() -> list[str]:
    found = Path(tempfile.gettempdir()).glob(f"{_PREFIX}*.*.*-*")
    own = (folder for folder in found if _NAME.fullmatch(folder.name))
    dead = [folder for folder in own if process_identity.is_gone(folder.name)]
    for folder in dead:
        _remove(folder)
    return [str(folder) for folder in dead if not folder.exists()]


_clear_once = cache(clear_dead_scratch)
