"""Counter values, kept in the import's scratch folder so that a run of any size fits in memory."""

import math
import tempfile
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import FileIO
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from roclake.errors import LakeError

CHANNELS = "[\0]"
"""After X, this labels the counters X[i], which are held together with each i as the position."""
_NAMES = ("dispatch", "position", "value")
_TYPES = (pa.uint32(), pa.int32(), pa.float64())
Columns = tuple[Any, Any, Any]
"""Arrow arrays of those types, with no nulls: dispatch, position and value. NaN is missing."""


class Piece(NamedTuple):
    """Some values of one counter, in the order in which they were recorded."""

    counter: str
    rows: int
    low: int
    high: int
    """With `low`, bounds the numbers of its dispatches."""
    path: str
    offsets: tuple[int, ...]
    """Of its three columns."""
    channels: tuple[int, ...] = ()
    """Set where it holds channels: those that have a row."""
    shift: int = 0
    """Is added to the stored numbers of dispatches."""
    moved: tuple[int, ...] = ()
    """What each stored position stands for. The last entry serves all higher ones."""

    @property
    def label(self) -> str:
        return self.counter + CHANNELS if self.channels else self.counter

    @property
    def names(self) -> list[str]:
        return [f"{self.counter}[{i}]" for i in self.channels] or [self.counter]


def name_of(label: str, position: int) -> str:
    return label.replace(CHANNELS, f"[{position}]")


def read_pieces(pieces: Sequence[Piece]) -> list[pl.Series]:
    """Dispatch, position and value of the pieces, end to end."""
    counts = [piece.rows for piece in pieces]
    rows, at = sum(counts), 0
    buffers = [pa.allocate_buffer(rows * type.byte_width) for type in _TYPES]
    views = [(memoryview(b), type.byte_width) for b, type in zip(buffers, _TYPES, strict=True)]
    for piece in pieces:
        with FileIO(piece.path) as file:
            for (view, width), offset in zip(views, piece.offsets, strict=True):
                file.seek(offset)
                if file.readinto(view[at * width : (at + piece.rows) * width]) < piece.rows * width:
                    raise LakeError(f"the scratch file {piece.path} has lost its end")
        at += piece.rows
    columns = (
        pa.Array.from_buffers(t, rows, [None, b]) for t, b in zip(_TYPES, buffers, strict=True)
    )
    dispatch, position, value = map(pl.Series, _NAMES, columns)
    if any(piece.shift for piece in pieces):
        dispatch += spread([piece.shift for piece in pieces], counts)
    if any(piece.moved for piece in pieces):
        position = _moved(position, pieces)
    return [dispatch, position, value]


def spread(numbers: Sequence[int], counts: Iterable[int]) -> pl.Series:
    """Each number so many times."""
    ends = pl.Series([0, *counts], dtype=pl.Int32).cum_sum()
    lists = pa.ListArray.from_arrays(ends.to_arrow(), pa.nulls(ends[-1]))
    return pl.Series(numbers, dtype=pl.UInt32).gather(pl.Series(lists.value_parent_indices()))


def _moved(position: pl.Series, pieces: Sequence[Piece]) -> pl.Series:
    counts = [piece.rows for piece in pieces]
    tables = list(dict.fromkeys(piece.moved for piece in pieces))
    starts = dict(zip(tables, accumulate(map(len, tables), initial=0), strict=False))
    entries = pl.Series([place for table in tables for place in table], dtype=pl.Int32)
    start = spread([starts[piece.moved] for piece in pieces], counts)
    size = spread([len(piece.moved) for piece in pieces], counts).cast(pl.Int32)
    entry = pl.when(size > 0).then(start + pl.min_horizontal(position, size - 1))
    return pl.select(position=pl.lit(entries).gather(entry).fill_null(position)).to_series()


def _bytes(array: Any) -> Any:
    width = array.type.byte_width
    return array.buffers()[1].slice(array.offset * width, len(array) * width)


@dataclass(frozen=True)
class Samples:
    """Values that name their dispatch by a number from 0 up."""

    pieces: tuple[Piece, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.pieces)

    @cached_property
    def counters(self) -> frozenset[str]:
        distinct = {(piece.counter, piece.channels): piece for piece in self.pieces}
        return frozenset(name for piece in distinct.values() for name in piece.names)

    def shifted(self, by: int) -> "Samples":
        return Samples(
            tuple(
                piece._replace(shift=piece.shift + by, low=piece.low + by, high=piece.high + by)
                for piece in self.pieces
            )
        )

    def only(self, counters: Container[str]) -> "Samples":
        """A counter's channels go with the first of them."""
        return Samples(
            tuple(
                p for p in self.pieces if name_of(p.label, min(p.channels, default=0)) in counters
            )
        )

    def discard(self) -> None:
        """Free the disk of values that nothing will read again."""
        for path in {piece.path for piece in self.pieces}:
            Path(path).unlink()

    @staticmethod
    def concat(parts: Iterable["Samples"]) -> "Samples":
        return Samples(tuple(piece for part in parts for piece in part.pieces))


def spill(scratch: Path, counters: Iterable[tuple[str, tuple[int, ...], Columns]]) -> Samples:
    """Store each counter with its channels. An array that several share is stored once."""
    pieces, listed = [], [each for each in counters if len(each[2][0])]
    offsets: dict[int, int] = {}
    bounds: dict[int, list[int]] = {}
    with _explained(scratch), tempfile.NamedTemporaryFile(dir=scratch, delete=False) as file:
        for counter, channels, columns in listed:
            for column in columns:
                if id(column) not in offsets:
                    offsets[id(column)] = file.tell()
                    file.write(_bytes(column))
            if (key := id(columns[0])) not in bounds:
                bounds[key] = [bound.as_py() for bound in pc.min_max(columns[0]).values()]
            (low, high), places = bounds[key], tuple(offsets[id(column)] for column in columns)
            pieces.append(Piece(counter, len(columns[0]), low, high, file.name, places, channels))
    return Samples(tuple(pieces))


@contextmanager
def _explained(scratch: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LakeError(
            f"cannot write to the scratch folder {scratch}: {error.strerror or error}; set TMPDIR "
            "to a folder with more room"
        ) from None


def spill_rows(scratch: Path, rows: pl.DataFrame, labels: Sequence[str]) -> Samples:
    """Store rows of dispatch, value and maybe position, whose `counter` indexes the labels."""
    return spill(scratch, _by_counter(rows, labels)) if rows.height else Samples()


def _by_counter(
    rows: pl.DataFrame, labels: Sequence[str]
) -> Iterator[tuple[str, tuple[int, ...], Columns]]:
    if not rows["counter"].is_sorted():
        rows = rows[_grouping_order(rows["counter"])]
    position = rows["position"] if "position" in rows else pl.zeros(rows.height, eager=True)
    values = rows["value"].fill_null(math.nan) if rows["value"].has_nulls() else rows["value"]
    dispatches, positions = rows["dispatch"].cast(pl.UInt32), position.cast(pl.Int32)
    dispatch, place, value = (column.to_arrow() for column in (dispatches, positions, values))
    at = 0
    for run in rows["counter"].rle():
        own = slice(at, at := at + run["len"])
        counter, is_channels, _ = labels[run["value"]].partition(CHANNELS)
        channels = tuple(sorted(place[own].unique().to_pylist())) if is_channels else ()
        yield counter, channels, (dispatch[own], place[own], value[own])


def _grouping_order(codes: pl.Series) -> pl.Series:
    """Arrow's sort is stable, and a counting sort where the codes are few."""
    return pl.Series(pc.array_sort_indices(codes.to_arrow()))
