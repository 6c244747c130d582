"""The ranges and marks that a traced program names."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from roclake.collect.live.hip.backlog import CHECK_EVERY, Backlog
from roclake.collect.live.hip.clock import boot_ns
from roclake.lake.tables.events import MARKERS

_COLUMNS = ("name", "thread_id", "start_ns", "end_ns")


class Markers:
    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._numbers = backlog, itertools.count(1)
        self._ended: list[tuple[str, int, int, int | None]] = []
        self._open: dict[object, tuple[str, int, int]] = {}

    def mark(self, name: str) -> None:
        begun = _begun(name)
        self._add(begun, begun[2])

    @contextmanager
    def range(self, name: str) -> Iterator[None]:
        key = object()
        self._open[key] = _begun(name)
        try:
            yield
        finally:
            if begun := self._open.pop(key, None):
                self._add(begun, boot_ns())

    def give_up(self) -> None:
        """Keep the ranges that are still open, with no end."""
        for key in list(self._open):
            if begun := self._open.pop(key, None):
                self._ended.append((*begun, None))

    def take(self) -> pl.DataFrame:
        rows = self._ended[:]
        del self._ended[: len(rows)]
        schema = {name: MARKERS.schema[name] for name in _COLUMNS}
        return MARKERS.conform(pl.DataFrame(rows, schema=schema, orient="row"))

    def _add(self, begun: tuple[str, int, int], end: int) -> None:
        if self._backlog.is_open:
            self._ended.append((*begun, end))
            if not next(self._numbers) % CHECK_EVERY:
                self._backlog.grew()


def _begun(name: str) -> tuple[str, int, int]:
    return str(name).encode(errors="replace").decode(), threading.get_native_id(), boot_ns()
