"""Buffers the named ranges and marks of a traced program."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from roclake.collect.live.hip.clock import boot_ns
from roclake.collect.live.hip.hip_python.backlog import CHECK_EVERY, Backlog
from roclake.lake.tables.events import MARKERS

_SCHEMA = {name: MARKERS.schema[name] for name in ("name", "thread_id", "start_ns", "end_ns")}


class MarkerBuffer:
    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._numbers = backlog, itertools.count(1)
        self._ended: list[tuple[str, int, int, int | None]] = []
        self._open: dict[object, tuple[str, int, int]] = {}

    def mark(self, name: str) -> None:
        started = _start_marker(name)
        self._add(started, started[2])

    @contextmanager
    def range(self, name: str) -> Iterator[None]:
        key = object()
        self._open[key] = _start_marker(name)
        try:
            yield
        finally:
            if started := self._open.pop(key, None):
                self._add(started, boot_ns())

    def close_open_ranges(self) -> None:
        """Record the ranges that are still open, with no end time."""
        for key in list(self._open):
            if started := self._open.pop(key, None):
                self._ended.append((*started, None))

    def take(self) -> pl.DataFrame:
        """Remove and return the finished markers. Other threads may add more meanwhile."""
        rows = self._ended[:]
        del self._ended[: len(rows)]
        return MARKERS.conform(pl.DataFrame(rows, _SCHEMA, orient="row"))

    def _add(self, started: tuple[str, int, int], end: int) -> None:
        if self._backlog.is_open:
            self._ended.append((*started, end))
            if not next(self._numbers) % CHECK_EVERY:
                self._backlog.throttle()


def _start_marker(name: str) -> tuple[str, int, int]:
    return str(name).encode(errors="replace").decode(), threading.get_native_id(), boot_ns()
