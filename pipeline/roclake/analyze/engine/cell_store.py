"""A run's cells: in memory up to a limit, and beyond it in a temporary file."""

import io
import tempfile
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import IO, Self

import polars as pl

from roclake.errors import RoclakeError
from roclake.metrics import nodes
from roclake.metrics.lower.arrays import width_of

VALUES_IN_MEMORY = 6_000_000

_Extent = tuple[int, int]
"""Where a chunk lies in the file, and its bytes."""


@dataclass
class _Chunks:
    starts: list[int] = field(default_factory=lambda: [0])
    """Each chunk's first row, and then the number of rows."""
    held: list[pl.Series | _Extent] = field(default_factory=list)


class CellStore:
    def __init__(self, spine: pl.Series) -> None:
        self.spine = spine
        """The dispatch of each row, ascending."""
        self._cells: dict[nodes.Node, _Chunks] = {}
        self._room = VALUES_IN_MEMORY
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cells.clear()
        if self._file:
            self._file.close()

    def rows(self, cell: nodes.Node) -> int:
        return self._cells[cell].starts[-1] if cell in self._cells else 0

    def append(self, cell: nodes.Node, values: pl.Series) -> None:
        chunks = self._cells.setdefault(cell, _Chunks())
        chunks.starts.append(chunks.starts[-1] + len(values))
        self._room -= len(values) * width_of(cell)
        chunks.held.append(values if self._room >= 0 else self._spill(values))

    def read(self, cell: nodes.Node, start: int, stop: int) -> pl.Series:
        chunks = self._cells[cell]
        first, last = (bisect_right(chunks.starts, row) - 1 for row in (start, stop - 1))
        parts = [self._load(chunk) for chunk in chunks.held[first : last + 1]]
        values = parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=True)
        if len(values) == stop - start:
            return values
        return values.slice(start - chunks.starts[first], stop - start)

    def _spill(self, values: pl.Series) -> _Extent:
        data = values.to_frame("value").write_ipc_stream(None).getbuffer()
        try:
            # It has no name, so that not even a killed process leaves it behind.
            self._file = self._file or tempfile.TemporaryFile(prefix="roclake-")  # noqa: SIM115
            offset = self._file.seek(0, io.SEEK_END)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise RoclakeError(
                f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room"
            ) from error
        return offset, len(data)

    def _load(self, chunk: pl.Series | _Extent) -> pl.Series:
        if isinstance(chunk, pl.Series):
            return chunk
        assert self._file
        self._file.seek(chunk[0])
        return pl.read_ipc_stream(self._file.read(chunk[1])).to_series()
