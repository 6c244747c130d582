"""A delimited file as a series of sheets, and what only the whole file can tell."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from roclake.collect.readers.csv.batch import CsvBatch, Marks, Rounding, mark_votes
from roclake.collect.readers.csv.splitting import Cells, Header, Splitter
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted

_Result = TypeVar("_Result")
_ROWS_COMPARED = 50


class CsvFile:
    def __init__(self, source: Source, header: Header) -> None:
        self.source, self.header = source, header
        self._marks = Marks(self._decimal_mark)
        self._votes: Counter[str] | None = None
        self._voting = threading.Lock()

    def map(self, read: Callable[[CsvBatch], _Result]) -> list[_Result]:
        """What each stretch of rows gives. `read` runs on several threads, and maybe twice."""
        while True:
            with_commas = set(self._marks.with_commas)
            results = self._read(read, self._pieces())
            # A comma far down can change the meaning of the points above it.
            if (
                len(results) == 1
                or self.header.delimiter != ","
                or with_commas == self._marks.with_commas
                or self._decimal_mark() == "."
            ):
                return self._noted(results)

    def read_all(self, read: Callable[[CsvBatch], _Result]) -> _Result:
        """For files that describe, and do not grow with the run."""
        with self.source.blaming_gzip():
            cells = Cells.concat(list(self._pieces()))
        return self._noted(self._read(read, [cells]))[0]

    def numeric_columns(self, places: Iterable[int]) -> set[int]:
        """Those of the columns that hold a number anywhere."""
        wanted, found = set(places), set[int]()
        with self.source.blaming_gzip():
            for cells in self._pieces() if wanted else ():
                found.update(filter(self._sheet(cells).is_numeric, wanted - found))
                if found == wanted:
                    break
        return found

    whole, numeric = read_all, numeric_columns

    def _sheet(self, cells: Cells) -> CsvBatch:
        return CsvBatch(self.source, self.header, cells, self._marks)

    def _sheets(self, pieces: Iterable[Cells]) -> Iterator[CsvBatch]:
        above = 0
        for cells in pieces:
            yield CsvBatch(self.source, self.header, cells, self._marks, above)
            above += cells.lines.len()

    def _read(
        self, read: Callable[[CsvBatch], _Result], pieces: Iterable[Cells]
    ) -> list[tuple[_Result, list[Rounding]]]:
        with self.source.blaming_gzip():
            return list(
                overlapped(lambda sheet: (read(sheet), sheet.roundings), self._sheets(pieces))
            )

    def _noted(self, results: list[tuple[_Result, list[Rounding]]]) -> list[_Result]:
        by_columns: dict[tuple[int, ...], list[Rounding]] = {}
        for _, roundings in results:
            for each in dict.fromkeys(roundings):
                by_columns.setdefault(each.places, []).append(each)
        for places, own in by_columns.items():
            count = sum(each.count for each in own)
            if time := min(each.least_time or "" for each in own):
                name = self.header.names[places[0]]
                message = f"{name} is rounded, as in {time}, so durations are unknown"
                self.source.note(Code.BAD_TIMES, message, count)
            else:
                message = f"{counted(count, 'value')} rounded to six digits or fewer"
                self.source.note(Code.ROUNDED_VALUES, message, count)
        return [result for result, _ in results]

    def _decimal_mark(self) -> str | None:
        """The mark that most of the file's unambiguous numbers use."""
        with self._voting:
            if self._votes is None:
                self._votes = sum(map(mark_votes, self._pieces()), Counter())
        return max(".,", key=self._votes.__getitem__) if self._votes else None

    def _pieces(self) -> Iterator[Cells]:
        # A copy forgets that an earlier reading met the cut, so each one reads the same rows.
        source = replace(self.source, is_truncated=False)
        splitter, above = Splitter(source, self.header), list[str]()
        for cells in splitter:
            last = cells.table.column(len(self.header.names) - 1)
            above = [*above, *last[-_ROWS_COMPARED:].to_pylist()][-_ROWS_COMPARED:]
            if splitter.ends_openly and above and not source.is_truncated:
                cells = self._without_cut_row(source, cells, [cell.strip() for cell in above[:-1]])
            yield cells
        self.source.learn_from(source)

    def _without_cut_row(self, source: Source, cells: Cells, above: list[str]) -> Cells:
        """A cut inside the last cell leaves a row that looks whole."""
        sheet = self._sheet(cells)
        if sheet.height and _is_cut_short(sheet, above):
            source.cut(f"line {cells.lines[-1]}", f"its last {self.header.names[-1]} is cut short")
            return cells.filter(cells.lines < cells.lines[-1])
        message = "ends without a line break, so its last value could be cut short"
        source.note(Code.NO_FINAL_NEWLINE, message)
        return cells


def _is_cut_short(sheet: CsvBatch, above: list[str]) -> bool:
    """Whether the last cell lacks what the cells above it, or its row's start time, have."""
    cell = sheet.column(len(sheet.header.names) - 1)[-1].strip()
    start = sheet.index_of("starttimestamp", "beginns")
    if start is not None and sheet.header.keys[-1] in ("endtimestamp", "endns", "completens"):
        begun = sheet.column(start)[-1].strip()
        return len(cell.partition(".")[0]) < len(begun.partition(".")[0])
    if not cell:
        return bool(above and above[-1])
    # The profilers print a fixed number of decimals.
    fixed = all(re.fullmatch(r"\d+\.\d+", each) for each in above)
    *usual, own = (len(each.partition(".")[2]) for each in (*above, cell))
    is_plain = cell.replace(".", "").isdecimal()
    return fixed and is_plain and len(set(usual)) == 1 and own < usual[0]
