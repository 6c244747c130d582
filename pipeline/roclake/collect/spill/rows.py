"""Rows of one kind that wait in scratch files, to bound an import's memory."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from roclake.collect.spill.values import scratch_file
from roclake.lake import windows
from roclake.lake.windows import Window

SPILL_ROWS = 20_000
"""Fewer rows than this stay in memory."""
Span = tuple[int, int]


class _Part(NamedTuple):
    rows: pl.LazyFrame
    keys: Span | None
    """The least and the greatest key."""
    lacks_keys: bool
    sampled_keys: list[int]


class SpilledRows:
    """The rows keep their order, and can also be read by ranges of the column `key`.

    That is fastest if they come roughly in the order of the key, as a profiler writes them.
    """

    def __init__(self, scratch: Path, key: str = "start_ns") -> None:
        self._scratch, self._key = scratch, key
        self._spilled: list[_Part] = []
        self._pending: list[pl.DataFrame] = []
        self.count = 0
        self.span: Span | None = None
        """The first and the last time, if the rows have times."""

    def append(self, rows: pl.DataFrame) -> None:
        self.count, self.span = self.count + rows.height, hull(self.span, span_of(rows))
        self._keep(rows)

    def extend(self, other: "SpilledRows") -> None:
        self.count, self.span = self.count + other.count, hull(self.span, other.span)
        if other._spilled:
            self._spill()
            self._spilled += other._spilled
        for rows in other._pending:
            self._keep(rows)

    def scan(self) -> pl.LazyFrame:
        """Return all the rows. `append` must have been called, if only with an empty frame."""
        return pl.concat(part.rows for part in self._parts())

    def batches(self) -> Iterator[pl.DataFrame]:
        return (part.rows.collect() for part in self._parts())

    def windows(self) -> list[Window]:
        return windows.windows_of(key for part in self._parts() for key in part.sampled_keys)

    def within(self, window: Window) -> pl.LazyFrame:
        """Return the rows of a window, from just the files that may have any."""
        parts = self._parts()
        near = [
            part.rows
            for part in parts
            if (part.keys and window.overlaps(*part.keys))
            or (part.lacks_keys and window.first is None)
        ]
        return pl.concat(near or [parts[0].rows.clear()]).filter(window.holds(self._key))

    def _keep(self, rows: pl.DataFrame) -> None:
        if rows.height or not (self._pending or self._spilled):
            self._pending.append(rows)
        if sum(map(len, self._pending)) >= SPILL_ROWS:
            self._spill()

    def _spill(self) -> None:
        pending, self._pending = self._pending, []
        for rows in pl.concat(pending).iter_slices(windows.WINDOW_ROWS) if pending else ():
            with scratch_file(self._scratch, ".parquet") as file:
                rows.write_parquet(file.file, compression="lz4", statistics=False)
            scan = pl.scan_parquet(file.name, glob=False, hive_partitioning=False)
            self._spilled.append(self._part(rows)._replace(rows=scan))

    def _parts(self) -> list[_Part]:
        return self._spilled + ([self._part(pl.concat(self._pending))] if self._pending else [])

    def _part(self, rows: pl.DataFrame) -> _Part:
        keys = rows.get_column(self._key, default=pl.Series(dtype=pl.Int64))
        least, greatest = keys.min(), keys.max()
        bounds = (least, greatest) if isinstance(least, int) and isinstance(greatest, int) else None
        sampled = keys.drop_nulls().gather_every(windows.SAMPLE_STEP).to_list()
        return _Part(rows.lazy(), bounds, keys.has_nulls(), sampled)


def span_of(rows: pl.DataFrame) -> Span | None:
    """Return the rows' first and last time. A time of 0 means that the clock was not read."""
    times = [
        time
        for name in {"start_ns", "end_ns"}.intersection(rows.columns)
        for time in (_least_above_zero(rows[name]), rows[name].max())
        if isinstance(time, int) and time > 0
    ]
    return (min(times), max(times)) if times else None


def hull(*spans: Span | None) -> Span | None:
    """Return the shortest span that covers all the known ones."""
    times = [time for span in spans for time in span or ()]
    return (min(times), max(times)) if times else None


def _least_above_zero(times: pl.Series) -> object:
    least = times.min()
    return times.filter(times > 0).min() if isinstance(least, int) and least <= 0 else least
