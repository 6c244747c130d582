"""Limits the number of rows that a traced program can buffer before they are written."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CHECK_EVERY = 25_000
_MAX_UNWRITTEN = 2 * CHECK_EVERY
_STALL_SECONDS = 60.0


class Backlog:
    """Applies back-pressure. A producer calls `throttle` after every CHECK_EVERY rows."""

    def __init__(self) -> None:
        self.is_open = True
        self.has_stalled = False
        self.call_numbers = itertools.count(1)
        self.wake: Callable[[], None] = lambda: None
        self._added = self._written = 0
        self._writer: int | None = None

    def throttle(self) -> None:
        """Wake the writer, and wait for it if it has fallen behind."""
        self._added += CHECK_EVERY
        self.wake()
        # The writer must not wait for itself. It gets here if Python's garbage collector frees a
        # HIP resource on its thread.
        if self._writer == threading.get_ident():
            return
        deadline = time.monotonic() + _STALL_SECONDS
        while self.is_open and self._added - self._written > _MAX_UNWRITTEN:
            if time.monotonic() > deadline:
                self.is_open, self.has_stalled = False, True
            time.sleep(0.001)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Wrap the writing of all buffered rows. If it fails, no more rows are accepted."""
        added, self._writer = self._added, threading.get_ident()
        try:
            yield
        except BaseException:
            self.is_open = False
            raise
        finally:
            self._written, self._writer = added, None
