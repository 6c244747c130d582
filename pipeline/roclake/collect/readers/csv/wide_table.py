"""A table with a row for each dispatch and a column for each counter."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import polars as pl
import pyarrow.compute as pc

from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.counter_names import base_name, is_counter_like, usual_spelling
from roclake.collect.readers.csv import dispatch_columns as columns
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.pass_lists import PassList
from roclake.collect.samples.normalise import note_missing
from roclake.collect.samples.spill import Columns, Samples, spill
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES
from roclake.metrics.definition_files import CHANNEL_NAME, NAME
from roclake.text import listing

_ByRow = Callable[[tuple[int, ...]], tuple[Any, Any, Any]]
ACCUMULATOR = "SQ_ACCUM_PREV_HIRES"
# Columns that are no counter and that a join of passes repeats, with a number appended.
_REPEATED = ("wavesize", "obj", "kernelid", "correlationid", "xccindex")
_UNUSED = (
    "queueindex",
    "sig",
    "fbar",
    "dispatchns",
    "completens",
    "durationns",
    "guid",
    "unnamed",
    "",
)


def is_dispatch_table(header: Header) -> bool:
    return header.has("kernelname", "gpuid") and any(map(header.has, columns.DISPATCH_ID))


@dataclass(frozen=True)
class WideColumn:
    place: int
    name: str
    segment: int
    """The stretch of the header that it stands in: each joined pass starts a new one."""


class Wide:
    def __init__(self, file: CsvFile, lists: Sequence[PassList]) -> None:
        self.file, header = file, file.header
        self.columns: list[WideColumn] = []
        listed = {
            base_name(name).lower(): base_name(name) for each in lists for name in each.counters
        }
        names: dict[int, str] = {}
        repeats = set()
        for place, (heading, key) in enumerate(zip(header.names, header.keys, strict=True)):
            stem = key.rstrip("0123456789")
            if stem in (*_REPEATED, *_UNUSED) or stem in columns.DISPATCH_HEADINGS:
                if stem in _REPEATED and stem != key:
                    repeats.add(place)
                continue
            name = usual_spelling(heading, listed)
            # The join appends a number to a counter that an earlier pass has too.
            repeat = re.fullmatch(r"(.+)_\d+", name)
            if repeat and name.lower() not in listed:
                times_listed = sum(repeat[1] in each.counters for each in lists)
                name = repeat[1] if repeat[1] == ACCUMULATOR or times_listed > 1 else name
            names[place] = name
        known = {
            p for p, n in names.items() if base_name(n).lower() in listed or is_counter_like(n)
        }
        if not lists:
            known |= file.numeric_columns(
                p for p in names.keys() - known if NAME.fullmatch(names[p])
            )
        segment, after_counter = 0, False
        for place in sorted(known | repeats):
            if place in known:
                self.columns.append(WideColumn(place, names[place], segment))
            segment += after_counter and place in repeats
            after_counter = place in known
        if ignored := [header.names[place] for place in names if place not in known]:
            message = f"these columns are no counters: {listing(ignored)}"
            file.source.note(Code.IGNORED_TEXT, message, len(ignored))

    def read(self, passes: Sequence[Sequence[WideColumn]]) -> tuple[pl.DataFrame, list[Samples]]:
        """The dispatches, and the samples of each pass's columns."""
        layouts = [_Columns(own) for own in passes]

        def read(sheet: CsvBatch) -> tuple[pl.DataFrame, list[tuple[Samples, Counter[str]]]]:
            cells = dispatch_frames.compact(columns.read_dispatches(sheet))
            rows = range(sheet.row_offset, sheet.row_offset + sheet.height)
            by_row = cache(partial(_by_row, rows))
            return cells, [own.spill(sheet, by_row) for own in layouts]

        parts = self.file.map(read)
        rows = DISPATCHES.conform(
            columns.concat_dispatches(self.file, [cells for cells, _ in parts])
        )
        if dispatch_frames.has_duplicate_ids(rows):
            hashes = pl.concat(self.file.map(lambda sheet: sheet.row_hashes()))
            rows = dispatch_frames.distinct_dispatches(
                rows.with_columns(cells=hashes), self.file.source
            )
            rows = rows.drop("cells")
        samples = []
        for own in zip(*(spilt for _, spilt in parts), strict=True):
            note_missing(sum((missing for _, missing in own), Counter()), self.file.source)
            samples.append(Samples.concat(each for each, _ in own))
        return rows, samples


class _Columns:
    """One pass's columns, with the channels of a counter side by side."""

    def __init__(self, wanted: Sequence[WideColumn]) -> None:
        first: dict[str, int] = {}
        self._twins = [
            (column, twin)
            for column in wanted
            if (twin := first.setdefault(column.name, column.place)) != column.place
        ]
        families: dict[tuple[str, bool], dict[int, int]] = {}
        for name, place in first.items():
            channel = CHANNEL_NAME.fullmatch(name)
            key = (channel[1], True) if channel else (name, False)
            families.setdefault(key, {})[int(channel[2]) if channel else 0] = place
        self._families = [(*key, tuple(sorted(own))) for key, own in families.items()]
        self._places = [own[position] for own in families.values() for position in sorted(own)]

    def spill(self, sheet: CsvBatch, by_row: _ByRow) -> tuple[Samples, Counter[str]]:
        """Also counts each counter's missing values."""
        missing = Counter[str]()
        if not (self._places and sheet.height):
            return Samples(), missing
        for column, twin in self._twins:
            if not sheet.column(twin).equals(sheet.column(column.place)):
                message = f"two different columns are headed {column.name}"
                raise sheet.source.error(message, f"line {sheet.header.line}")
        values = sheet.numbers(self._places).to_arrow()
        batches = self._batches(values, sheet.height, by_row, missing)
        return spill(sheet.source.context.scratch, batches), missing

    def _batches(
        self, values: Any, height: int, by_row: _ByRow, missing: Counter[str]
    ) -> Iterator[tuple[str, tuple[int, ...], Columns]]:
        for counter, is_channels, positions in self._families:
            own, values = values[: height * len(positions)], values[height * len(positions) :]
            dispatch, position, order = by_row(positions)
            value = pc.take(own, order, boundscheck=False) if len(positions) > 1 else own
            if own.null_count:
                gaps = {
                    p: own.slice(i * height, height).null_count for i, p in enumerate(positions)
                }
                names = {p: f"{counter}[{p}]" if is_channels else counter for p in positions}
                missing.update({names[p]: count for p, count in gaps.items() if count})
                positions, is_there = tuple(p for p in gaps if gaps[p] < height), value.is_valid()
                dispatch, position, value = (
                    c.filter(is_there) for c in (dispatch, position, value)
                )
            yield counter, positions if is_channels else (), (dispatch, position, value)


def _by_row(rows: range, positions: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """For cells taken row by row: the row, the position, and the place among columns end to end."""
    cell = pl.int_range(len(rows) * len(positions), dtype=pl.UInt32, eager=True)
    row, column = cell // len(positions), cell % len(positions)
    position = pl.Series(positions, dtype=pl.Int32).gather(column)
    return (row + rows.start).to_arrow(), position.to_arrow(), (column * len(rows) + row).to_arrow()
