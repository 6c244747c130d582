"""A CSV file as a sequence of batches."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

import polars as pl
import pyarrow as pa

from roclake.collect.readers.csv.batch import CsvBatch, Rounding
from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.csv.numbers import DecimalSeparator
from roclake.collect.readers.csv.rows import Rows, read_rows
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted

_Result = TypeVar("_Result")


class CsvFile:
    def __init__(self, source: Source, header: Header) -> None:
        self.source, self.header = source, header
        self._blocks = partial(read_rows, source, header)
        self._decimal = DecimalSeparator(self._blocks)

    def map(self, read: Callable[[CsvBatch], _Result]) -> list[_Result]:
        """Return `read`'s result for each batch. It runs on several threads, and may run twice."""
        while True:
            comma_columns = set(self._decimal.comma_columns)
            with self.source.checking_gzip_on_error():
                pairs = list(overlapped(lambda b: (read(b), b.roundings), self._batches()))
            # A decimal comma in a late batch turns the points before it into thousands separators.
            may_differ = len(pairs) > 1 and comma_columns != self._decimal.comma_columns
            if not (
                may_differ and self.header.delimiter == "," and self._decimal.majority() != "."
            ):
                self._note_roundings(roundings for _, roundings in pairs)
                return [result for result, _ in pairs]

    def read_all(self, read: Callable[[CsvBatch], _Result]) -> _Result:
        """Return `read`'s result for all the rows as one batch. This is for small files."""
        with self.source.checking_gzip_on_error():
            tables, lines = zip(*self._blocks(), strict=True)
            rows = Rows(pa.concat_tables(tables), pl.concat(lines))
            batch = CsvBatch(self.source, self.header, rows, self._decimal)
            result = read(batch)
        self._note_roundings([batch.roundings])
        return result

    def numeric_columns(self, indices: Iterable[int]) -> set[int]:
        """Return those of the columns that hold a number in any row."""
        wanted, numeric = set(indices), set[int]()
        with self.source.checking_gzip_on_error():
            for batch in self._batches() if wanted else ():
                numeric.update(filter(batch.is_numeric, wanted - numeric))
                if numeric == wanted:
                    break
        return numeric

    def _batches(self) -> Iterator[CsvBatch]:
        offset = 0
        for rows in self._blocks():
            yield CsvBatch(self.source, self.header, rows, self._decimal, offset)
            offset += rows.lines.len()

    def _note_roundings(self, batches: Iterable[list[Rounding]]) -> None:
        by_columns: dict[tuple[int, ...], list[Rounding]] = {}
        for roundings in batches:
            for rounding in dict.fromkeys(roundings):  # A batch may read one column twice.
                by_columns.setdefault(rounding.indices, []).append(rounding)
        for indices, roundings in by_columns.items():
            count = sum(rounding.count for rounding in roundings)
            if example := min(rounding.example_timestamp for rounding in roundings):
                name = self.header.names[indices[0]]
                message = f"{name} is rounded, as in {example}, so durations are unknown"
                self.source.note(Code.BAD_TIMES, message, count)
            else:
                message = f"{counted(count, 'value')} rounded to six digits or fewer"
                self.source.note(Code.ROUNDED_VALUES, message, count)
