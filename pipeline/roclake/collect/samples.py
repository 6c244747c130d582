"""Counter values, kept in the import's scratch folder so that a run of any size fits in memory."""

import tempfile
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = pa.schema({"dispatch": pa.uint32(), "position": pa.int32(), "value": pa.float64()})


@dataclass(frozen=True, slots=True)
class Piece:
    """Some values of one counter, in the order in which they were recorded."""

    counter: str
    rows: int
    low: int
    high: int
    """With `low`, bounds the numbers of its dispatches."""
    path: str
    offset: int
    size: int
    channels: tuple[int, ...] = ()
    """Set where it holds the counters X[i], with each i as the position."""
    shift: int = 0
    """Is added to the stored numbers of dispatches."""
    moved: tuple[int, ...] = ()
    """What each stored position stands for. The last entry serves all higher ones."""

    @property
    def names(self) -> list[str]:
        return [f"{self.counter}[{i}]" for i in self.channels] or [self.counter]

    def read(self) -> Any:
        with pa.OSFile(self.path) as file:
            file.seek(self.offset)
            rows = pa.ipc.read_record_batch(file.read_buffer(self.size), COLUMNS)
        dispatch, position, value = rows.columns
        if self.shift:
            dispatch = pc.add(dispatch, pa.scalar(self.shift, pa.uint32()))
        if self.moved:
            stored = pc.min_element_wise(position, len(self.moved) - 1)
            position = pa.array(self.moved, pa.int32()).take(stored)
        return pa.record_batch([dispatch, position, value], schema=COLUMNS)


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
                replace(piece, shift=piece.shift + by, low=piece.low + by, high=piece.high + by)
                for piece in self.pieces
            )
        )

    def only(self, counters: Container[str]) -> "Samples":
        return Samples(tuple(piece for piece in self.pieces if piece.counter in counters))

    def discard(self) -> None:
        """Free the disk of values that nothing will read again."""
        for path in {piece.path for piece in self.pieces}:
            Path(path).unlink()

    @staticmethod
    def concat(parts: Iterable["Samples"]) -> "Samples":
        return Samples(tuple(piece for part in parts for piece in part.pieces))


def spill(scratch: Path, counters: Iterable[tuple[str, tuple[int, ...], Any]]) -> Samples:
    """Store Arrow batches of COLUMNS, each with its counter and its channels."""
    pieces = []
    with tempfile.NamedTemporaryFile(dir=scratch, suffix=".samples", delete=False) as file:
        for counter, channels, rows in counters:
            if rows.num_rows:
                low, high = (bound.as_py() for bound in pc.min_max(rows["dispatch"]).values())
                offset, size = file.tell(), file.write(rows.serialize())
                pieces.append(
                    Piece(counter, rows.num_rows, low, high, file.name, offset, size, channels)
                )
    return Samples(tuple(pieces))


def spill_rows(scratch: Path, rows: pl.DataFrame, names: Sequence[str]) -> Samples:
    """Store rows of dispatch, value and maybe position, whose `counter` indexes the names."""
    return spill(scratch, _by_counter(rows, names)) if rows.height else Samples()


def _by_counter(
    rows: pl.DataFrame, names: Sequence[str]
) -> Iterator[tuple[str, tuple[int, ...], Any]]:
    if not rows["counter"].is_sorted():
        rows = rows[_grouping_order(rows["counter"])]
    position = rows["position"] if "position" in rows else pl.zeros(rows.height, eager=True)
    columns = rows["dispatch"].cast(pl.UInt32), position.cast(pl.Int32), rows["value"]
    batch, at = pa.record_batch([column.to_arrow() for column in columns], schema=COLUMNS), 0
    for length, code in rows["counter"].rle().struct.unnest().iter_rows():
        yield names[code], (), batch.slice(at, length)
        at += length


def _grouping_order(codes: pl.Series) -> pl.Series:
    """Arrow's sort is stable, and only counts where there are few codes."""
    return pl.Series(pc.array_sort_indices(codes.to_arrow()))


def coded(labels: pl.Series) -> tuple[pl.Series, list[Any]]:
    """Each label's place in a list of the distinct ones, and that list."""
    encoded = labels.to_arrow(compat_level=pl.CompatLevel.oldest()).dictionary_encode()
    return pl.Series(encoded.indices), encoded.dictionary.to_pylist()
