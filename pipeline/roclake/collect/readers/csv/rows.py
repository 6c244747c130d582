"""Splitting a CSV file into rows with pyarrow, a block at a time, with their line numbers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.csv

from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.csv.repair import LONGEST_LINE, name_index, repair_rows
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code

_ROWS_COMPARED = 50
# pyarrow accepts a quote that is still open at the end. After these line breaks, it costs a row.
_PADDING = b"\r\n\r\n"
# A spreadsheet may save all of a sheet's empty rows. Each costs memory for every column.
_MAX_EMPTY_LINES, _MAX_EMPTY_FIELDS = 2**20, 2**25


class Rows(NamedTuple):
    """An Arrow table of text columns, and the line on which each of its rows starts."""

    table: Any
    lines: pl.Series

    def column(self, index: int) -> pl.Series:
        return pl.Series("", self.table.column(index))

    def filter(self, mask: pl.Series) -> "Rows":
        return Rows(self.table.filter(mask.to_arrow()), self.lines.filter(mask))


def read_rows(source: Source, header: Header) -> Iterator[Rows]:
    """Yield the rows below the header, in at least one block."""
    pending, line, row_count = bytearray(), 1, 0
    last_values: list[str] = []
    for chunk, is_last in source.utf8_chunks():
        block = pending + chunk
        # A CR at the end of a chunk may be the first half of a CRLF.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, None if is_last else -1)) + 1
        lacks_final_break = is_last and end < len(block) and not source.gzip_ends_early
        pending = bytearray() if lacks_final_break else block[end:]
        del block[len(block) - len(pending) :]
        while line <= header.line and (line_break := re.search(rb"\r\n?|\n", block)):
            block, line = block[line_break.end() :], line + 1
        if is_last and line <= header.line:
            source.report_truncation(f"line {header.line}", "it ends within its header")
            block.clear()
        breaks = _count_breaks(block)
        _refuse_mostly_empty(source, header, line + breaks, row_count, block)
        table, unread = _parse(source, header, block, breaks, line, is_last)
        del block
        rows = Rows(table, pl.int_range(line, line + table.num_rows, eager=True))
        rows, line = _drop_blanks_and_headers(rows, header), line + table.num_rows
        row_count += rows.lines.len()
        _refuse_mostly_empty(source, header, line, row_count, bytearray())
        if len(pending) > LONGEST_LINE + 1:
            raise source.error(f"longer than the limit of {LONGEST_LINE >> 20} MiB", f"line {line}")
        pending[:0] = unread.encode()
        last_values += rows.table.column(len(header.names) - 1)[-_ROWS_COMPARED:].to_pylist()
        del last_values[:-_ROWS_COMPARED]
        if lacks_final_break and last_values and not unread:
            rows = _check_last_row(source, header, rows, last_values)
        if rows.lines.len() or is_last:
            yield rows


def _count_breaks(block: bytearray) -> int:
    lone_crs = block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0
    # This is three times as fast as `count`, which looks at one byte at a time.
    return len(block) - len(block.replace(b"\n", b"")) + lone_crs


def _refuse_mostly_empty(
    source: Source, header: Header, next_line: int, rows: int, unparsed: bytearray
) -> None:
    """Refuse a file with far more lines than rows. A small gzip can hold millions of them."""
    width = len(header.names)
    allowed = min(_MAX_EMPTY_LINES, _MAX_EMPTY_FIELDS // width)
    # Two more lines for each row allow for doubled line ends, and for names with line breaks.
    excess = next_line - header.line - 1 - 3 * rows - allowed
    if excess > 0 and excess > 3 * unparsed.count(header.delimiter.encode()) // max(1, width - 1):
        message = f"more than the limit of {allowed:,} lines are blank, or are not rows"
        raise source.error(message, f"before line {next_line}")


def _parse(
    source: Source, header: Header, block: bytearray, breaks: int, line: int, is_last: bool
) -> tuple[Any, str]:
    """Return a table with one row for each line of the block, and the text left unread."""
    is_open = block[-1:] not in b"\r\n"
    block += _PADDING
    with suppress(pa.ArrowException):
        # pyarrow's own blocks should fit the processor's cache, and still hold many rows.
        table = _read_csv(block, header, max(2**20, 4000 * len(header.names)))
        name = name_index(header)
        suspects = table.columns if name is None else [table.column(name)]
        # With a row for every line break, no stray quote can have joined two lines.
        if table.num_rows == breaks + 2 and not any(map(_contains_quote, suspects)):
            return table[: breaks + is_open], ""
    rows, unread = repair_rows(source, header, block.removesuffix(_PADDING).decode(), line, is_last)
    repaired = "\n".join(rows).encode() + _PADDING
    return _read_csv(repaired, header, len(repaired))[: len(rows)], unread


def _read_csv(data: bytes | bytearray, header: Header, block_size: int) -> Any:
    names = [str(index) for index in range(len(header.names))]
    return pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, block_size=block_size),
        pyarrow.csv.ParseOptions(delimiter=header.delimiter, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )


def _contains_quote(column: Any) -> bool:
    return any(b'"' in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)


def _drop_blanks_and_headers(rows: Rows, header: Header) -> Rows:
    if not rows.column(0).str.strip_chars().is_in(["", header.names[0]]).any():
        return rows
    fields = [pl.nth(index).str.strip_chars() for index in range(len(header.names))]
    is_blank = pl.all_horizontal(field == "" for field in fields)
    is_header = pl.all_horizontal(f == name for f, name in zip(fields, header.names, strict=True))
    return rows.filter(pl.DataFrame(rows.table).select(~is_blank & ~is_header).to_series())


def _check_last_row(source: Source, header: Header, rows: Rows, last_values: list[str]) -> Rows:
    """Check a file with no final line break: a row truncated in its last field looks complete."""
    if rows.lines.len() and _is_last_field_truncated(header, rows, last_values):
        last = rows.lines[-1]
        source.report_truncation(f"line {last}", f"its last {header.names[-1]} is cut short")
        return rows.filter(rows.lines < last)
    message = "ends without a line break, so its last value could be cut short"
    source.note(Code.NO_FINAL_NEWLINE, message)
    return rows


def _is_last_field_truncated(header: Header, rows: Rows, last_values: list[str]) -> bool:
    """Compare the last field with its row's start time, or else with the fields above it."""
    *above, field = (value.strip() for value in last_values)
    starts = header.indices.get("starttimestamp") or header.indices.get("beginns")
    if starts and header.keys[-1] in ("endtimestamp", "endns", "completens"):
        start = rows.column(starts[0])[-1].strip()
        return len(field.partition(".")[0]) < len(start.partition(".")[0])
    if not field:
        return bool(above and above[-1])
    # The profilers print a fixed number of decimals.
    if not (
        field.replace(".", "").isdecimal() and all(re.fullmatch(r"\d+\.\d+", a) for a in above)
    ):
        return False
    decimals = {len(value.partition(".")[2]) for value in above}
    return len(decimals) == 1 and len(field.partition(".")[2]) < decimals.pop()
