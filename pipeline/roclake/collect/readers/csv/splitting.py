"""Splitting delimited text into cells, with no row dropped or shifted."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv

from roclake.collect.readers.csv.header import Header as Header
from roclake.collect.readers.csv.header import fold as fold
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.lake.diagnostics import Code
from roclake.text import clipped

LONGEST_LINE = 8 * 2**20
_LINES_IN_A_CELL = 20
_BREAKS = (b"\n", b"\r")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)")
_FREE_TEXT = ("kernelname", "function")


@dataclass(frozen=True)
class Cells:
    """Some of the rows below a header."""

    table: Any
    """An Arrow table of text columns, named by their places."""
    lines: pl.Series
    """Where each row starts."""

    def column(self, place: int) -> pl.Series:
        return pl.Series("", self.table.column(place))

    def row_hashes(self) -> pl.Series:
        return pl.DataFrame(self.table).hash_rows()

    def filter(self, wanted: pl.Series) -> "Cells":
        return Cells(self.table.filter(wanted.to_arrow()), self.lines.filter(wanted))

    @staticmethod
    def concat(parts: Sequence["Cells"]) -> "Cells":
        tables, lines = [part.table for part in parts], [part.lines for part in parts]
        return Cells(pa.concat_tables(tables), pl.concat(lines))


class Splitter:
    """One reading of a file, from its header to its end."""

    def __init__(self, source: Source, header: Header) -> None:
        self.source, self.header = source, header
        self._columns = [str(place) for place in range(len(header.names))]
        self._text_place = next((i for i, k in enumerate(header.keys) if k in _FREE_TEXT), None)
        self._lines_done = 0
        self.ends_openly = False
        """True once a last line has come that has no line break, and may thus be cut short."""

    def __iter__(self) -> Iterator[Cells]:
        """At least one piece, which may have no rows."""
        rest = b""
        for chunk, is_last in self.source.text_chunks():
            # A CR at the very end may be half of a CRLF.
            end = len(chunk) if is_last else _after_last_break(chunk, len(chunk) - 1)
            if not (end or is_last):
                rest += chunk
                if len(rest) > 4 * LONGEST_LINE:
                    raise self._too_long(self._lines_done + 1)
                continue
            body = self._below_header(b"".join((rest, memoryview(chunk)[:end])), is_last)
            if is_last and body and not body.endswith(_BREAKS):
                self.ends_openly = not self.source.is_truncated
                body = body if self.ends_openly else body[: _after_last_break(body, len(body))]
            cells, unused = self._quickly(body), b""
            if cells is None:
                cells, unused = self._carefully(body, is_last)
            rest = unused + chunk[end:]
            if cells.table.num_rows or is_last:
                yield self._without_blanks(cells)

    def _below_header(self, data: bytes, is_last: bool) -> bytes:
        at = 0
        while self._lines_done < self.header.line and (line := _LINE.match(data, at)):
            at, self._lines_done = line.end(), self._lines_done + 1
        if is_last and self._lines_done < self.header.line:
            self.source.cut(f"line {self.header.line}", "it ends within its header")
            return b""
        return data[at:]

    def _without_blanks(self, cells: Cells) -> Cells:
        """Blank rows, and repeats of the header."""
        first = cells.column(0).str.strip_chars()
        if not ((first == "") | (first == self.header.names[0])).any():
            return cells
        texts = [pl.col(name).str.strip_chars() for name in self._columns]
        is_blank = pl.all_horizontal(text == "" for text in texts)
        is_header = pl.all_horizontal(t == n for t, n in zip(texts, self.header.names, strict=True))
        return cells.filter(pl.DataFrame(cells.table).select(~is_blank & ~is_header).to_series())

    def _quickly(self, body: bytes) -> Cells | None:
        """None for anything out of the ordinary, which the careful reader then explains."""
        if _last_line(body).count(b'"') % 2:
            return None
        # A block should fit the processor's cache, and yet hold many rows.
        block = min(max(2**20, 3000 * len(self._columns)), LONGEST_LINE)
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(body),
                pyarrow.csv.ReadOptions(column_names=self._columns, block_size=block),
                pyarrow.csv.ParseOptions(delimiter=self.header.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self._columns, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowException:
            return None
        count = body.count(b"\n") + (not body.endswith(_BREAKS))
        if b"\r" in body:
            count += body.count(b"\r") - body.count(b"\r\n")
        first = self._lines_done + 1
        if count == table.num_rows:
            lines = pl.int_range(first, first + count, eager=True)
        else:
            numbers = [number for number, line in enumerate(body.splitlines(), first) if line]
            lines = pl.Series("literal", numbers, pl.Int64)
        # With a row for each line, no stray quote can have swallowed the lines after it.
        checked = table.columns if self._text_place is None else [table.column(self._text_place)]
        if lines.len() != table.num_rows or any(map(_has_quote, checked)):
            return None
        self._lines_done += count
        return Cells(table, lines)

    def _carefully(self, body: bytes, is_last: bool) -> tuple[Cells, bytes]:
        """Also gives back the lines of a record that may go on in the next piece."""
        numbers, rows = [], []
        lines = io.StringIO(body.decode(), newline="").readlines()
        at = 0
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        while at < len(lines):
            if not is_last and at + _LINES_IN_A_CELL > len(lines) and lines[at].count('"') % 2:
                break
            number = self._lines_done + at + 1
            cells, used = self._record(lines, at, number)
            at += used
            if cells is not None:
                numbers.append(number)
                rows.append(cells)
        self._lines_done += at
        columns = zip(*rows, strict=True) if rows else [()] * len(self._columns)
        table = pa.table([pa.array(column, pa.string()) for column in columns], self._columns)
        return Cells(table, pl.Series("literal", numbers, pl.Int64)), "".join(lines[at:]).encode()

    def _too_long(self, number: int) -> RecordingError:
        message = f"longer than the limit of {LONGEST_LINE >> 20} MiB"
        return self.source.error(message, f"line {number}")

    def _record(self, lines: list[str], at: int, number: int) -> tuple[list[str] | None, int]:
        """The cells of the record that starts at a line, and how many lines it takes."""
        line, width, place = lines[at], len(self._columns), f"line {number}"
        if len(line) > LONGEST_LINE:
            raise self._too_long(number)
        if not line.rstrip("\r\n"):
            return None, 1
        cells = self._split(line)
        if cells is not None and not any(cell.strip() for cell in cells):
            return [""] * width, 1
        if cells is not None and len(cells) >= width and not "".join(cells[width:]).strip():
            return cells[:width], 1
        if cells is None and (recovered := self._around_name(line)):
            return recovered, 1
        if cells is None and line.count('"') % 2:
            for used in range(2, _LINES_IN_A_CELL):
                joined = self._split("".join(lines[at : at + used]))
                if joined is not None and len(joined) == width and not self._hides_rows(joined):
                    return joined, used
        is_last = not line.endswith(("\n", "\r"))
        is_prose = re.match(r"\s*(#|```|\W*[A-Za-z][\w:.\]]* )", line) and not line.startswith('"')
        if (
            is_prose
            and self._text_place != 0
            and line.count(self.header.delimiter) < min(3, width - 1)
        ):
            self.source.note(Code.IGNORED_TEXT, f"{place} is not a row: {clipped(line.strip())!r}")
            return None, 1
        found = (
            "unbalanced quotes" if cells is None else f"{len(cells)} of the header's {width} values"
        )
        if is_last and (cells is None or len(cells) < width):
            self.source.cut(place, f"its last row has {found}")
            return None, 1
        if cells is not None and len(cells) > width:
            found = f"{len(cells)} values, and the header has {width}"
        raise self.source.error(f"the row has {found}", place)

    def _hides_rows(self, cells: list[str]) -> bool:
        """Two stray quotes make one cell of all that lies between them, a row's worth or more."""
        least = len(cells) - 1
        return any("\n" in cell and cell.count(self.header.delimiter) >= least for cell in cells)

    def _split(self, text: str) -> list[str] | None:
        delimiter = self.header.delimiter
        for is_retry in (False, True):
            attempt = (
                re.sub(rf'" +(?={re.escape(delimiter)}|\r?$)', '"', text) if is_retry else text
            )
            try:
                (cells,) = csv.reader(
                    [attempt], delimiter=delimiter, skipinitialspace=True, strict=True
                )
            except (csv.Error, ValueError):
                continue
            return cells
        return None

    def _around_name(self, line: str) -> list[str] | None:
        """rocprofv3 does not escape a quote in a name, but every other cell is simple."""
        if self._text_place is None:
            return None
        pieces = line.rstrip("\r\n").split(self.header.delimiter)
        end = len(pieces) - (len(self._columns) - self._text_place - 1)
        name = self.header.delimiter.join(pieces[self._text_place : max(end, 0)])
        others = [*pieces[: self._text_place], *pieces[end:]]
        is_simple = all(re.fullmatch(r'"[^"]*"|[^"]*', piece) for piece in others)
        if not (is_simple and re.fullmatch(r'".*".*"', name)):
            return None
        cells = [piece.strip('"') for piece in others]
        return [*cells[: self._text_place], name[1:-1], *cells[self._text_place :]]


def _after_last_break(data: bytes, last_cr: int) -> int:
    end = data.rfind(b"\n") + 1
    return max(end, data.rfind(b"\r", end, max(last_cr, 0)) + 1)


def _last_line(data: bytes) -> bytes:
    """The last that is not empty."""
    end = len(data)
    while data.endswith(_BREAKS, 0, end):
        end -= 1
    start = data.rfind(b"\n", 0, end) + 1
    return data[max(start, data.rfind(b"\r", start, end) + 1) : end]


def _has_quote(column: Any) -> bool:
    return any(b'"' in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
