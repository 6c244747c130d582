"""A batch of CSV rows, whose columns are converted to numbers or text on demand."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import starmap

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from roclake.collect.readers.csv import numbers
from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.csv.rows import Rows
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.text import clipped

# From here on, a spreadsheet shows a number in exponent notation, and saves only six digits.
_MIN_ROUNDED = 1e11


@dataclass(frozen=True)
class Rounding:
    """Counts the values in some columns that a spreadsheet has rounded."""

    indices: tuple[int, ...]
    count: int
    example_timestamp: str = ""


@dataclass
class CsvBatch:
    """Methods that take `keys` read the first of them that the header has (see `column_key`).

    If it has none, the values are null, or with `required` an error is raised.
    """

    source: Source
    header: Header
    rows: Rows
    decimal: numbers.DecimalSeparator
    row_offset: int = 0
    roundings: list[Rounding] = field(default_factory=list)
    _groups: pl.Series | None = None

    @property
    def height(self) -> int:
        return self.rows.lines.len()

    def filter(self, mask: pl.Series) -> "CsvBatch":
        return replace(self, rows=self.rows.filter(mask), _groups=None)

    def collapse_repeats(self, keys: Collection[str]) -> tuple["CsvBatch", pl.Series]:
        """Group consecutive rows that agree in these columns.

        Return the first row of each group, and the group number of every row.
        """
        table = self.rows.table
        columns = [table.column(i) for i, key in enumerate(self.header.keys) if key in keys]
        pairs = [(column[1:], column[:-1]) for column in columns]
        # Many columns are constant, and `equals` finds that out fastest.
        varying = [pair for pair in pairs if not pair[0].equals(pair[1])] or pairs[:1]
        differs = reduce(pc.or_, starmap(pc.not_equal, varying))
        is_first = pl.concat([pl.Series([True]), pl.Series(differs)]).head(self.height)
        groups = is_first.cum_sum() - 1
        return replace(self.filter(is_first), _groups=groups), groups

    def index_of(self, *keys: str, required: bool = False) -> int | None:
        """Return a column's index. Columns that share a name must have the same values."""
        location = f"line {self.header.line}"
        for first, *others in filter(None, map(self.header.indices.get, keys)):
            if any(not self.column(other).equals(self.column(first)) for other in others):
                name = self.header.names[first]
                raise self.source.error(f"two columns are headed {name}", location)
            return first
        if required:
            raise self.source.unknown_format(f"the header has no {keys[0]} column", location)
        return None

    def column(self, index: int) -> pl.Series:
        """Return a column's fields as they are written."""
        return self.rows.column(index)

    def row_hashes(self) -> pl.Series:
        return pl.DataFrame(self.rows.table).hash_rows()

    def text(self, *keys: str, required: bool = False) -> pl.Series:
        return self._read(keys, required, pl.String(), self._text)

    def categories(self, *keys: str) -> tuple[pl.Series, list[str]]:
        """Return a required text column as codes, and the distinct values that they index."""
        index = self.index_of(*keys, required=True)
        assert index is not None
        codes, values = self._dictionary_encode(index)
        if None in values:
            self.text(*keys, required=True)  # This raises the error, with its line.
        return codes, [value for value in values if value]

    def integers(self, *keys: str, required: bool = False) -> pl.Series:
        return self._read(keys, required, pl.Int64(), lambda index: self._integers(index, False))

    def timestamps(self, *keys: str) -> pl.Series:
        """Return exact integers. A fraction is dropped, and a rounded timestamp becomes null."""
        return self._read(keys, False, pl.Int64(), lambda index: self._integers(index, True))

    def numbers(self, indices: Sequence[int], *, are_whole: bool = False) -> pl.Series:
        """Return the columns' values end to end, with null where a field is empty or N/A.

        `are_whole` says that their writer prints no three decimals, so that 2,100 is 2100.
        """
        chunks = [chunk for column in self.rows.table.select(indices) for chunk in column.chunks]
        written, values = pa.chunked_array(chunks, pa.string()), None
        if self._assumes_point(indices):
            with suppress(pa.ArrowInvalid):
                values = pl.Series("", written.cast(pa.float64()).combine_chunks())
        if values is None or not values.is_finite().all():
            fields = self._standard_numbers(pl.Series("", written), indices, are_whole)
            values = fields.cast(pl.Float64, strict=False)
            is_invalid = fields.is_not_null() & ~values.is_finite().fill_null(False)
            self._refuse(is_invalid, indices, "is not a number")
        elif (values >= _MIN_ROUNDED).any():
            fields = pl.Series("", written)
        else:
            return values
        large = fields.filter(values >= _MIN_ROUNDED)
        if count := int(large.str.contains(r"^\d(\.\d{1,5})?E\+\d+$").sum()):
            self.roundings.append(Rounding(tuple(indices), count))
        return values

    def is_numeric(self, index: int) -> bool:
        """Return whether any of a column's fields is a number."""
        fields = self.column(index).str.strip_chars()
        return bool(fields.str.contains(rf"^[-+]?[\d.,]*\d[\d.,\s]*{numbers.EXPONENT}$").any())

    def error(self, row: int, message: str) -> RecordingError:
        return self.source.error(message, f"line {self.rows.lines[row]}")

    def _read(
        self,
        keys: Sequence[str],
        required: bool,
        dtype: pl.DataType,
        convert: Callable[[int], pl.Series],
    ) -> pl.Series:
        index = self.index_of(*keys, required=required)
        if index is None or not self.height:
            return pl.Series(dtype=dtype).clear(self.height)
        values = convert(index)
        if required and values.has_nulls():
            self._refuse(values.is_null(), [index], "is missing")
        return values

    def _dictionary_encode(self, index: int) -> tuple[pl.Series, list[str | None]]:
        encoded = self.rows.table.column(index).dictionary_encode().combine_chunks()
        values = [value.strip() or None for value in encoded.dictionary.to_pylist()]
        return pl.Series(encoded.indices), values

    def _text(self, index: int) -> pl.Series:
        # Gathering lets all the rows with one long kernel name share its memory.
        codes, values = self._dictionary_encode(index)
        return pl.Series(values, dtype=pl.String).gather(codes)

    def _integers(self, index: int, is_timestamp: bool) -> pl.Series:
        with suppress(pa.ArrowInvalid):
            values = pl.Series(self.rows.table.column(index).cast(pa.int64()).combine_chunks())
            if not (values < 0).any():
                return values
        fields = self.column(index)
        values = fields.cast(pl.Int64, strict=False)
        if values.has_nulls():
            fields = self._standard_numbers(fields, [index])
            fraction = r"\.\d*$" if is_timestamp else r"\.0*$"
            values = fields.str.replace(fraction, "").cast(pl.Int64, strict=False)
            unread = fields.filter(values.is_null()).drop_nulls().unique()
            parsed = {text: numbers.parse_integer(text, is_timestamp) for text in unread}
            others = fields.replace_strict(parsed, default=None, return_dtype=pl.Int64)
            self._refuse(others == -1, [index], "is not a whole number")
            if rounded := [text for text, value in parsed.items() if value is None]:
                uncollapsed = fields if self._groups is None else fields.gather(self._groups)
                count = int(uncollapsed.is_in(rounded).sum())
                self.roundings.append(Rounding((index,), count, min(rounded)))
            values = values.fill_null(others)
        self._refuse(values < 0, [index], "is negative")
        return values

    def _assumes_point(self, indices: Sequence[int]) -> bool:
        """A comma-separated file has decimal points, until a number shows a comma."""
        return self.header.delimiter == "," and self.decimal.comma_columns.isdisjoint(indices)

    def _standard_numbers(
        self, fields: pl.Series, indices: Sequence[int], are_whole: bool = False
    ) -> pl.Series:
        """Rewrite the numbers among the fields with a decimal point and without grouping."""
        fields = numbers.clean_fields(fields)
        if fields.str.contains(",", literal=True).any():
            self.decimal.comma_columns.update(indices)
        point, comma = numbers.is_number(fields, "."), numbers.is_number(fields, ",")
        separator = "." if self._assumes_point(indices) else self.decimal.majority()
        if separator is None and are_whole:
            separator = "," if fields.str.contains(".", literal=True).any() else "."
        if separator is None:
            problem = (
                "is ambiguous: its separator may mark decimals or thousands; save the file with "
                "plain numbers"
            )
            self._refuse(point & comma & fields.str.contains("[.,]"), indices, problem)
        separator, fits = (",", comma) if separator == "," else (".", point)
        problem = f"does not fit the file's decimal separator, {separator!r}"
        self._refuse((point | comma) & ~fits, indices, problem)
        return numbers.with_decimal_point(fields, separator).zip_with(fits, fields)

    def _refuse(self, is_invalid: pl.Series, indices: Sequence[int], problem: str) -> None:
        """Raise an error for the first invalid field of these columns, which lie end to end."""
        if is_invalid.any():
            column, row = divmod(int(is_invalid.arg_true()[0]), self.height)
            value = clipped(self.column(indices[column])[row].strip(), 40)
            shown = f" {value!r}" if value else ""
            raise self.error(row, f"{self.header.names[indices[column]]}{shown} {problem}")
