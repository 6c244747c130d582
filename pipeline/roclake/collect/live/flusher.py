"""Runs a task periodically on a background thread, without ever disturbing the program."""

import threading
import time
from collections.abc import Callable
from typing import Self

FLUSH_SECONDS = 2.0


class PeriodicFlusher:
    """Calls `work` at each interval, when woken, and once more on exit.

    The first exception that `work` raises is kept in `failure`, and `work` is not called again.
    """

    def __init__(self, work: Callable[[], None], interval: float = FLUSH_SECONDS) -> None:
        self._work, self._interval = work, interval
        self._woken, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="roclake", daemon=True)
        self.failure: Exception | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()
        self._attempt()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        due = time.monotonic() + self._interval
        while self.failure is None:
            self._woken.wait(max(0.0, due - time.monotonic()))
            self._woken.clear()
            if self._stopping:
                return
            due = time.monotonic() + self._interval
            self._attempt()

    def _attempt(self) -> None:
        try:
            if self.failure is None:
                self._work()
        except Exception as failure:
            self.failure = failure
