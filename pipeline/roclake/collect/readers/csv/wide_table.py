"""Reads a wide table, which has a row for each dispatch and a column for each counter."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from roclake.collect.checks.values import check_values
from roclake.collect.readers.counter_names import (
    ACCUMULATOR,
    base_name,
    group_channels,
    is_counter_like,
    listed_spellings,
    usual_spelling,
)
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.dispatch_columns import (
    DISPATCH_HEADINGS,
    DISPATCH_ID,
    concat_dispatches,
    read_dispatches,
)
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.csv.host_times import (
    HOST_TIMES,
    mark_early_starts,
    without_early_starts,
)
from roclake.collect.readers.dispatch_frames import compact, distinct_dispatches, has_duplicate_ids
from roclake.collect.readers.pass_lists import PassList
from roclake.collect.spill.samples import CounterSlice, SpilledSamples, ValueKind
from roclake.collect.spill.values import spill_runs
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES
from roclake.metrics.definitions.files import NAME
from roclake.text import listing

# A join of passes repeats these columns for each pass, with a number appended.
_REPEATED = ("wavesize", "obj", "kernelid", "correlationid", "xccindex")
_UNUSED = (
    "queueindex",
    "sig",
    "fbar",
    *HOST_TIMES,
    "durationns",
    "guid",
    "unnamed",
    "",
)


def is_dispatch_table(header: Header) -> bool:
    return header.has("kernelname", "gpuid") and any(map(header.has, DISPATCH_ID))


@dataclass(frozen=True)
class CounterColumn:
    index: int
    name: str
    segment: int
    """The section of the header that holds the column. Each joined pass starts a new one."""


class WideTable:
    def __init__(self, file: CsvFile, lists: Sequence[PassList]) -> None:
        self.file = file
        self.columns = _counter_columns(file, lists)

    def read(
        self, passes: Sequence[Sequence[CounterColumn]], timing: str
    ) -> tuple[pl.DataFrame, list[SpilledSamples]]:
        """Return the dispatches with that `timing`, and the samples in each pass's columns."""
        source, readers = self.file.source, [_PassReader(columns) for columns in passes]
        # Copied or averaged times are not on the timeline of the host's times beside them.
        is_checked = timing == "measured" and self.file.header.has(*HOST_TIMES)

        def read(batch: CsvBatch) -> tuple[pl.DataFrame, list[list[CounterSlice]]]:
            dispatches = compact(read_dispatches(batch))
            if is_checked:
                dispatches = mark_early_starts(dispatches, batch)
            row_major = cache(partial(_row_major, batch.height))
            return dispatches, [reader.spill(batch, row_major) for reader in readers]

        results = self.file.map(read)
        rows = concat_dispatches(self.file, [frame for frame, _ in results])
        rows = DISPATCHES.conform(without_early_starts(rows, source) if is_checked else rows)
        numbers = rows["dispatch"]
        if has_duplicate_ids(rows):
            hashes = pl.concat(self.file.map(CsvBatch.row_hashes))
            rows = distinct_dispatches(rows.with_columns(hash=hashes), source).drop("hash")
        samples = []
        for files in zip(*(spilled for _, spilled in results), strict=True):
            own = SpilledSamples.of_file(ValueKind.UNIQUE, chain.from_iterable(files), numbers)
            samples += check_values(own, [numbers.len()], source)
        return rows.with_columns(timing=pl.lit(timing)), samples


def _counter_columns(file: CsvFile, lists: Sequence[PassList]) -> list[CounterColumn]:
    """Return the columns that hold counters, and note those that are ignored."""
    header = file.header
    listed = listed_spellings(each.counters for each in lists)
    names: dict[int, str] = {}
    pass_starts = set()
    for index, (heading, key) in enumerate(zip(header.names, header.keys, strict=True)):
        stem = key.rstrip("0123456789")
        if stem in (*_REPEATED, *_UNUSED) or stem in DISPATCH_HEADINGS:
            if stem in _REPEATED and stem != key:
                pass_starts.add(index)
            continue
        name = usual_spelling(heading, listed)
        # The join appends a number to a counter that an earlier pass has too.
        repeat = re.fullmatch(r"(.+)_\d+", name)
        if repeat and name.lower() not in listed:
            times_listed = sum(repeat[1] in each.counters for each in lists)
            name = repeat[1] if repeat[1] == ACCUMULATOR or times_listed > 1 else name
        names[index] = name
    counters = {
        index
        for index, name in names.items()
        if base_name(name).lower() in listed or is_counter_like(name)
    }
    if not lists:
        unknown = names.keys() - counters
        counters |= file.numeric_columns(index for index in unknown if NAME.fullmatch(names[index]))
    columns, segment, follows_counter = [], 0, False
    for index in sorted(counters | pass_starts):
        if index in counters:
            columns.append(CounterColumn(index, names[index], segment))
        segment += follows_counter and index in pass_starts
        follows_counter = index in counters
    if ignored := [header.names[index] for index in names if index not in counters]:
        message = f"these columns are not counters: {listing(ignored)}"
        file.source.note(Code.IGNORED_TEXT, message, len(ignored))
    return columns


class _PassReader:
    """Spills the columns of one pass, with a run of a counter's channels for each row."""

    def __init__(self, columns: Sequence[CounterColumn]) -> None:
        self._first = {column.name: column.index for column in reversed(columns)}
        self._duplicates = [each for each in columns if each.index != self._first[each.name]]
        self._groups = group_channels(dict.fromkeys(column.name for column in columns))
        self._indices = [self._first[name] for names in self._groups.values() for name in names]
        self._widths = pl.Series([len(names) for names in self._groups.values()], dtype=pl.Int64)

    def spill(self, batch: CsvBatch, row_major: Callable[[int], Any]) -> list[CounterSlice]:
        if not (self._indices and (height := batch.height)):
            return []
        for column in self._duplicates:
            if not batch.column(column.index).equals(batch.column(self._first[column.name])):
                message = f"two different columns are headed {column.name}"
                raise batch.source.error(message, f"line {batch.header.line}")
        columns, parts, start = batch.numbers(self._indices).to_arrow(), [], 0
        for width in self._widths:
            own = columns.slice(start, width * height)
            parts.append(pc.take(own, row_major(width), boundscheck=False) if width > 1 else own)
            start += len(own)
        run = pl.int_range(len(self._groups) * height, dtype=pl.UInt32, eager=True)
        lengths = pc.take(self._widths.to_arrow(), (run // height).to_arrow())
        runs = {
            "record": run % height + batch.row_offset,
            "channel": run.cast(pl.Int32) * 0,
            "end": pl.Series(pc.cumulative_sum(lengths)),
        }
        values = pl.Series(pa.concat_arrays(parts) if len(parts) < len(self._indices) else columns)
        counts = [(key, height) for key in self._groups]
        return spill_runs(batch.source.context.scratch, pl.DataFrame(runs), values, counts)


def _row_major(height: int, width: int) -> Any:
    """Return the indices that reorder the values of columns, laid end to end, row by row."""
    field = pl.int_range(height * width, dtype=pl.UInt32, eager=True)
    return (field % width * height + field // width).to_arrow()
