"""The bound on what a traced program may gather before it is written."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CHECK_EVERY = 25_000
_MOST_WAITING = 2 * CHECK_EVERY
_PATIENCE_SECONDS = 60.0


class Backlog:
    """Whoever adds a row whose number is a multiple of CHECK_EVERY calls `grew`."""

    def __init__(self) -> None:
        self.is_open = True
        self.has_stalled = False
        self.call_numbers = itertools.count(1)
        self.wake: Callable[[], None] = lambda: None
        self._added = self._written = 0
        self._writer: int | None = None

    def grew(self) -> None:
        """Wake the writer, and wait for it where it has fallen behind."""
        self._added += CHECK_EVERY
        self.wake()
        # The writer gets here when the garbage collector, on its thread, frees a HIP resource.
        if self._writer == threading.get_ident():
            return
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self.is_open and self._added - self._written > _MOST_WAITING:
            if time.monotonic() > deadline:
                self.is_open, self.has_stalled = False, True
            time.sleep(0.001)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Around the writing of all that has been added. After a failure nothing more is."""
        added, self._writer = self._added, threading.get_ident()
        try:
            yield
        except BaseException:
            self.is_open = False
            raise
        finally:
            self._written, self._writer = added, None
