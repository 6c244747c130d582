"""Reading stored samples back by counter and then by dispatch, a bounded number at a time."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from roclake.collect.samples.spill import Piece, Samples, read_pieces, spread
from roclake.lake.commit.raw_run import LEAST_ROW_GROUP
from roclake.lake.parquet import ROW_GROUP

_CELL_STRIDE = 2**32


@dataclass(eq=False)
class Numbered:
    """Samples, and a new number for each of their dispatches."""

    samples: Samples
    numbers: pl.Series
    """By the old number. Null leaves a dispatch out."""
    _spans: dict[tuple[int, int], range] = field(default_factory=dict)

    @cached_property
    def changes_nothing(self) -> bool:
        count = self.numbers.len()
        is_all = all(piece.high < count for piece in self.samples.pieces)
        return is_all and self.numbers.equals(pl.int_range(count, dtype=pl.UInt32, eager=True))

    def span(self, piece: Piece) -> range:
        """Bounds the new numbers of a piece."""
        if (piece.low, piece.high) not in self._spans:
            own = self.numbers.slice(piece.low, piece.high - piece.low + 1)
            low, high = own.min(), own.max()
            span = range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else None
            self._spans[piece.low, piece.high] = span or range(0)
        return self._spans[piece.low, piece.high]


def numbering(old: pl.Series, new: pl.Series) -> pl.Series:
    """The `numbers` that turn each old number into the new one beside it."""
    places = new.cast(pl.UInt32)
    if not isinstance(highest := old.max(), int):
        return places
    return places.clear(highest + 1).scatter(old, places)


@dataclass(frozen=True)
class Batch:
    """All values of some small counters, or those of one large counter on some dispatches."""

    counters: list[str]
    """Their labels."""
    pieces: list[tuple[int, Numbered, Piece]]
    """Each after the place of its counter."""
    window: range | None = None

    def load(self) -> pl.DataFrame:
        """Values by `counter` (a place in `counters`), dispatch and position.

        Rows that agree in those keep the order in which they were recorded.
        """
        rows = pl.concat(map(self.rows_of, dict.fromkeys(part for _, part, _ in self.pieces)))
        if any(piece.moved or piece.channels for _, _, piece in self.pieces):
            return rows.sort("counter", "dispatch", "position", maintain_order=True)
        if self.cells(rows).is_sorted():
            return rows
        return rows.sort("counter", "dispatch", maintain_order=True)

    def rows_of(self, part: Numbered) -> pl.DataFrame:
        """In no particular order."""
        own = [(code, piece) for code, owner, piece in self.pieces if owner is part]
        pieces = [piece for _, piece in own]
        dispatch, position, value = read_pieces(pieces)
        if not part.changes_nothing:
            dispatch = part.numbers.gather(dispatch, null_on_oob=True).rename("dispatch")
        rows = pl.DataFrame([dispatch, position, value])
        if len(self.counters) == 1:
            rows = rows.with_columns(counter=pl.lit(0, pl.UInt32))
        else:
            codes = spread([code for code, _ in own], (piece.rows for piece in pieces))
            rows = rows.hstack([codes.rename("counter")])
        rows = rows.filter(dispatch.is_not_null()) if dispatch.has_nulls() else rows
        return rows if self.window is None else _within(rows, self.window)

    def cells(self, rows: pl.DataFrame) -> pl.Series:
        """One number for the rows of each counter and dispatch, which rises as those do."""
        if len(self.counters) == 1:
            return rows["dispatch"]
        return rows["counter"].cast(pl.Int64) * _CELL_STRIDE + rows["dispatch"]


def _within(rows: pl.DataFrame, window: range) -> pl.DataFrame:
    if not rows["dispatch"].is_sorted():
        return rows.filter(pl.col("dispatch").is_between(window.start, window.stop, "left"))
    start, stop = (bisect_left(rows["dispatch"], bound) for bound in (window.start, window.stop))
    return rows.slice(start, stop - start)


def batches(parts: Sequence[Numbered]) -> Iterator[Batch]:
    """Every value of a counter on a dispatch is in the same batch."""
    by_counter: dict[str, list[tuple[Numbered, Piece]]] = {}
    for part in parts:
        for piece in part.samples.pieces:
            if part.span(piece):
                by_counter.setdefault(piece.label, []).append((part, piece))
    small, waiting = Batch([], []), 0
    for name, pieces in sorted(by_counter.items()):
        rows = sum(piece.rows for _, piece in pieces)
        if rows >= LEAST_ROW_GROUP:
            yield from _windows(name, pieces, rows)
            continue
        small.pieces.extend((len(small.counters), *each) for each in pieces)
        small.counters.append(name)
        waiting += rows
        if waiting >= LEAST_ROW_GROUP:
            yield small
            small, waiting = Batch([], []), 0
    if waiting:
        yield small


def _windows(counter: str, pieces: list[tuple[Numbered, Piece]], rows: int) -> Iterator[Batch]:
    """Equal stretches of dispatches, of which even the fullest fits a row group."""
    spans = [part.span(piece) for part, piece in pieces]
    start, stop = min(span.start for span in spans), max(span.stop for span in spans)
    densities = (piece.rows / (piece.high - piece.low + 1) for _, piece in pieces)
    longest = max(1, int(ROW_GROUP / max(rows / (stop - start), *densities)))
    step = math.ceil((stop - start) / math.ceil((stop - start) / longest))
    windows: dict[int, list[tuple[int, Numbered, Piece]]] = {}
    for span, (part, piece) in zip(spans, pieces, strict=True):
        for number in range((span[0] - start) // step, (span[-1] - start) // step + 1):
            windows.setdefault(start + number * step, []).append((0, part, piece))
    for first, own in sorted(windows.items()):
        yield Batch([counter], own, range(first, first + step))
