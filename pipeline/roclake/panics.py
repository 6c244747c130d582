"""Hides Rust's report of a Polars panic, in places where roclake turns the panic into an error.

Rust writes to file descriptor 2, which the whole process shares. So nothing is hidden unless the
command line has asked for it.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class _Stderr:
    lock = threading.Lock()
    original: int | None = None
    hiding_threads = 0


def allow_hiding_panics() -> None:
    _Stderr.original = os.dup(2)


@contextmanager
def hidden_panics() -> Iterator[None]:
    """Discard what is written to stderr during the block, if that is allowed."""
    if _Stderr.original is None:
        yield
        return
    with _Stderr.lock, Path(os.devnull).open("wb") as nowhere:
        _Stderr.hiding_threads += 1
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        with _Stderr.lock:
            _Stderr.hiding_threads -= 1
            if not _Stderr.hiding_threads:
                os.dup2(_Stderr.original, 2)
