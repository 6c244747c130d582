"""Typed columns of some rows of a file, with numbers as people and spreadsheets write them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import reduce
from itertools import starmap
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from roclake.collect.readers.csv.splitting import Cells, Header
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.text import clipped

_MISSING = ["", "n/a", "na", "#n/a", "nan", "-nan", "null", "none", "-", "\u2013", "\u2014", "<na>"]
_SPACERS = r"[ '\u00a0\u202f\u2009\u2019]"
_LEAST_ROUNDED = 1e11
_EXPONENT = r"([eE][-+]?\d+)?"


def _written_with(mark: str) -> str:
    """A pattern for a number with this decimal mark, whose thousands may be grouped."""
    other = r"\." if mark == "," else ","
    whole = rf"(\d*|[1-9]\d{{0,2}}(({other}|{_SPACERS})\d{{3}})+)"
    return rf"^[-+]?{whole}({re.escape(mark)}\d*)?{_EXPONENT}$"


@dataclass
class Marks:
    """What a whole file shows of its way to write numbers."""

    decimal: Callable[[], str | None]
    with_commas: set[int] = field(default_factory=set)
    """The columns in which a number was seen with a comma."""


@dataclass(frozen=True)
class Rounding:
    """Cells of some columns that a spreadsheet has rounded."""

    places: tuple[int, ...]
    count: int
    least_time: str | None = None


class CsvBatch:
    """Columns are asked for by folded headings, of which the first that is present is taken."""

    def __init__(
        self, source: Source, header: Header, cells: Cells, marks: Marks, above: int = 0
    ) -> None:
        self.row_offset = self.rows_above = above
        self.source, self.header, self.cells, self._marks = source, header, cells, marks
        self.roundings: list[Rounding] = []
        self._stretches: pl.Series | None = None

    @property
    def height(self) -> int:
        return self.cells.lines.len()

    def filter(self, wanted: pl.Series) -> "CsvBatch":
        sheet = CsvBatch(self.source, self.header, self.cells.filter(wanted), self._marks)
        sheet.roundings = self.roundings
        return sheet

    def collapse_repeats(self, keys: Collection[str]) -> tuple["CsvBatch", pl.Series]:
        """A row for each stretch of rows that agree under the headings, and each row's stretch."""
        table = self.cells.table
        columns = [table.column(p) for p, key in enumerate(self.header.keys) if key in keys]
        pairs = [(column[1:], column[:-1]) for column in columns]
        # Many columns are constant, which one comparison of their memory shows.
        varying = [pair for pair in pairs if not pair[0].equals(pair[1])] or pairs[:1]
        differs = reduce(pc.or_, starmap(pc.not_equal, varying))
        starts = pl.concat([pl.Series([True]), pl.Series(differs)]).head(self.height)
        stretches = starts.cum_sum() - 1
        sheet = self.filter(starts)
        sheet._stretches = stretches
        return sheet, stretches

    def has_any(self, keys: Sequence[str]) -> bool:
        return any(key in self.header.places for key in keys)

    def index_of(self, *keys: str) -> int | None:
        for key in keys:
            places = self.header.places.get(key, [])
            if any(not self.column(p).equals(self.column(places[0])) for p in places[1:]):
                name = self.header.names[places[0]]
                raise self.source.error(
                    f"two columns are headed {name}", f"line {self.header.line}"
                )
            if places:
                return places[0]
        return None

    def column(self, place: int) -> pl.Series:
        return self.cells.column(place)

    def text(self, *keys: str, required: bool = False) -> pl.Series:
        return self._typed(keys, required, pl.String(), self._texts)

    def categories(self, *keys: str) -> tuple[pl.Series, list[str]]:
        """A required text column of few values: each row's place in a list of those, and that."""
        codes, words = self._coded(self._required_place(keys))
        if None in words:
            self.text(*keys, required=True)
        return codes, [word for word in words if word]

    def integers(self, *keys: str, required: bool = False) -> pl.Series:
        return self._typed(keys, required, pl.Int64(), lambda place: self._integers(place, False))

    def timestamps(self, *keys: str) -> pl.Series:
        """Never through a float. A mean loses its fraction; a rounded one becomes unknown."""
        return self._typed(keys, False, pl.Int64(), lambda place: self._integers(place, True))

    def numbers(self, places: Sequence[int]) -> pl.Series:
        """The columns one after another, null where a cell is empty or N/A."""
        chunks = [chunk for column in self.cells.table.select(places) for chunk in column.chunks]
        written = pa.chunked_array(chunks, pa.string())
        values = self._ordinary(written, places)
        if values is not None and not (values >= _LEAST_ROUNDED).any():
            return values
        cells = pl.Series("", written)
        if values is None:
            cells = self._plain(cells, places)
            values = cells.cast(pl.Float64, strict=False)
            self._refuse(
                cells.is_not_null() & ~values.is_finite().fill_null(False),
                places,
                "is not a number",
            )
        large = cells.filter(values >= _LEAST_ROUNDED)
        if rounded := int(large.str.contains(r"^\d(\.\d{1,5})?E\+\d+$").sum()):
            self.roundings.append(Rounding(tuple(places), rounded))
        return values

    def is_numeric(self, place: int) -> bool:
        cells = self.column(place).str.strip_chars()
        return bool(cells.str.contains(rf"^[-+]?[\d.,]*\d[\d.,\s]*{_EXPONENT}$").any())

    def error(self, index: int, message: str) -> RecordingError:
        return self.source.error(message, f"line {self.cells.lines[index]}")

    def row_hashes(self) -> pl.Series:
        return self.cells.row_hashes()

    whole, time, place, rows = integers, timestamps, index_of, filter
    labels, collapsed = categories, collapse_repeats

    def _ordinary(self, written: Any, places: Sequence[int]) -> pl.Series | None:
        """The values, where all are written as a program would."""
        if not self._takes_points(places):
            return None
        try:
            values = pl.Series("", written.cast(pa.float64()).combine_chunks())
        except pa.ArrowInvalid:
            return None
        return values if values.is_finite().all() else None

    def _takes_points(self, places: Sequence[int]) -> bool:
        return self.header.delimiter == "," and self._marks.with_commas.isdisjoint(places)

    def _typed(
        self,
        keys: Sequence[str],
        required: bool,
        type: pl.DataType,
        read: Callable[[int], pl.Series],
    ) -> pl.Series:
        place = self._required_place(keys) if required else self.index_of(*keys)
        if place is None:
            return pl.Series(dtype=type).clear(self.height)
        values = read(place)
        if required and values.has_nulls():
            self._refuse(values.is_null(), [place], "is missing")
        return values

    def _required_place(self, keys: Sequence[str]) -> int:
        if (place := self.index_of(*keys)) is None:
            message = f"the header has no {keys[0]} column"
            raise self.source.error(message, f"line {self.header.line}")
        return place

    def _coded(self, place: int) -> tuple[pl.Series, list[str | None]]:
        encoded = self.cells.table.column(place).dictionary_encode().combine_chunks()
        words = [word.strip() or None for word in encoded.dictionary.to_pylist()]
        return pl.Series(encoded.indices), words

    def _texts(self, place: int) -> pl.Series:
        """Rows with the same text share its memory."""
        codes, words = self._coded(place)
        return pl.Series(words, dtype=pl.String).gather(codes)

    def _integers(self, place: int, is_time: bool) -> pl.Series:
        with suppress(pa.ArrowInvalid):
            values = pl.Series(self.cells.table.column(place).cast(pa.int64()).combine_chunks())
            if not isinstance(least := values.min(), int) or least >= 0:
                return values
        cells = self.column(place)
        values = cells.cast(pl.Int64, strict=False)
        if values.has_nulls():
            cells = self._plain(cells, [place])
            tail = r"\.\d*$" if is_time else r"\.0*$"
            values = cells.str.replace(tail, "").cast(pl.Int64, strict=False)
            unread = cells.is_not_null() & values.is_null()
            others = {text: _spelt_integer(text, is_time) for text in cells.filter(unread).unique()}
            rounded = [text for text, value in others.items() if value is None]
            bad = [text for text, value in others.items() if value == -1]
            self._refuse(cells.is_in(bad).fill_null(False), [place], "is not a whole number")
            if rounded:
                rows = cells if self._stretches is None else cells.gather(self._stretches)
                count = int(rows.is_in(rounded).sum())
                self.roundings.append(Rounding((place,), count, min(rounded)))
            values = values.fill_null(
                cells.replace_strict(others, default=None, return_dtype=pl.Int64)
            )
        self._refuse((values < 0).fill_null(False), [place], "is negative")
        return values

    def _plain(self, cells: pl.Series, places: Sequence[int]) -> pl.Series:
        """Numbers with a decimal point and no grouping; null for the ways to say "no value"."""
        cells = cells.str.strip_chars().str.strip_prefix("'").str.replace("\u2212", "-")
        cells = cells.set(cells.str.to_lowercase().is_in(_MISSING), None)
        point, comma = (cells.str.contains(_written_with(mark)).fill_null(False) for mark in ".,")
        either = point & comma & cells.str.contains("[.,]").fill_null(False)
        if cells.str.contains(",", literal=True).any():
            self._marks.with_commas.update(places)
        mark = "." if self._takes_points(places) else self._marks.decimal()
        if mark is None:
            self._refuse(
                either,
                places,
                "is ambiguous: its mark may be a decimal or a thousands mark; save the file with "
                "plain numbers",
            )
        fits = comma if mark == "," else point
        grouping = rf"{_SPACERS}|" + (r"\." if mark == "," else ",")
        plain = cells.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
        self._refuse(
            (point | comma) & ~fits,
            places,
            f"does not fit the file's decimal mark, {mark or '.'!r}",
        )
        return plain.zip_with(fits, cells)

    def _refuse(self, bad: pl.Series, places: Sequence[int], complaint: str) -> None:
        if bad.any():
            column, index = divmod(int(bad.arg_true()[0]), self.height)
            cell = clipped(self.column(places[column])[index].strip(), 40)
            shown = f" {cell!r}" if cell else ""
            raise self.error(index, f"{self.header.names[places[column]]}{shown} {complaint}")


def mark_votes(cells: Cells) -> Counter[str]:
    """How many numbers can only be read with each decimal mark."""
    texts = pl.concat(cells.column(place) for place in range(cells.table.num_columns))
    texts = texts.str.strip_chars()
    texts = texts.filter(texts.str.contains(r"^[^A-DF-Za-df-z]*\d[.,]\d[^A-DF-Za-df-z]*$"))
    point, comma = (texts.str.contains(_written_with(mark)) for mark in ".,")
    return Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})


def _spelt_integer(text: str, is_time: bool) -> int | None:
    """The value of hexadecimal or exponent notation; None for a rounded time; -1 for no integer."""
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text):
        return int(text, 16) if int(text, 16) < 2**63 else -1
    if not re.fullmatch(r"\d{1,30}(\.\d{0,30})?[eE][-+]?\d{1,2}", text):
        return -1
    number = Decimal(text)
    if is_time and number and int(number.as_tuple().exponent) > 0:
        return None
    return int(number) if number < 2**63 and (is_time or number == int(number)) else -1
