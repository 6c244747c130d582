"""Format a DataFrame as an aligned table, or prepare it for CSV."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

import polars as pl
from rich.cells import cell_len

from roclake.kernel_labels import kernel_labels
from roclake.lake.tables.events import API_CALLS
from roclake.text import clipped, printable
from roclake.units import format_number

_MIN_KERNEL_WIDTH = 24
# A spreadsheet treats a cell that starts with one of these characters as a formula.
_FORMULA = r"^[\t\r]|^\s*[=+\-@]"


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    """Lay out columns two spaces apart. No cell is truncated, so no number can be misread."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(row[column]) for row in lines) for column in range(len(header))]

    def padded(cell: str, width: int, to_right: bool) -> str:
        padding = " " * (width - cell_len(cell))
        return padding + cell if to_right else cell + padding

    return "\n".join("  ".join(map(padded, row, widths, right)).rstrip() for row in lines)


def column_widths(rows: Iterable[Sequence[str]]) -> list[int]:
    """Return the width of each column, including the gap that follows it."""
    return [max(map(len, column)) + 2 for column in zip(*rows, strict=False)]


def as_table(frame: pl.DataFrame, width: int, text_width: int | None = None) -> str:
    """Return an aligned table. Kernel names are shortened to help it fit in `width`."""
    rows = [[_cell(value, text_width) for value in row] for row in frame.iter_rows()]
    if frame.schema.get("kernel_name") == pl.String:
        index = frame.columns.index("kernel_name")
        widths = column_widths([frame.columns, *rows])
        room = max(_MIN_KERNEL_WIDTH, width - sum(widths) + widths[index])
        labels = kernel_labels((row[index] for row in rows), room)
        for row in rows:
            row[index] = labels[row[index]]
    return aligned(frame.columns, rows, [type.is_numeric() for type in frame.dtypes])


def _cell(value: object, width: int | None) -> str:
    if isinstance(value, float):
        return format_number(value, 7)
    if isinstance(value, bool | list | dict):
        value = _json(value)
    text = "" if value is None else str(value)
    return clipped(text, width) if width and isinstance(value, str) else text


def _json(value: object) -> str:
    return json.dumps(
        value, ensure_ascii=False, default=lambda v: int(v) if isinstance(v, Decimal) else str(v)
    )


def csv_chunks(batches: Iterable[pl.DataFrame]) -> Iterator[str]:
    for number, rows in enumerate(batches):
        yield _for_csv(rows).write_csv(include_header=not number)


def json_chunks(batches: Iterable[pl.DataFrame]) -> Iterator[str]:
    """Yield the text of one list of all the batches' rows."""
    yield "["
    for number, rows in enumerate(filter(len, batches)):
        yield "," * bool(number) + rows.write_json()[1:-1]
    yield "]"


def _for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn lists into JSON, and put an apostrophe before text that a spreadsheet would execute."""
    for column in frame:
        if column.dtype == API_CALLS.schema["args"]:  # There may be millions of these.
            objects = column.list.eval(pl.element().struct.json_encode())
            frame = frame.with_columns(("[" + objects.list.join(",") + "]").alias(column.name))
        elif column.dtype.is_nested():
            texts = [None if value is None else _json(value) for value in column.to_list()]
            frame = frame.with_columns(pl.Series(column.name, texts, pl.String))
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    frame = frame.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
    return frame.rename({name: f"'{name}" for name in frame.columns if re.match(_FORMULA, name)})
