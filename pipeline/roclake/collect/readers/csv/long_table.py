"""Reads a long table, which has a row for each counter of each dispatch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import polars as pl

from roclake.collect.checks.values import check_values
from roclake.collect.readers.counter_names import group_channels, usual_spelling
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.dispatch_columns import (
    DISPATCH_HEADINGS,
    concat_dispatches,
    read_dispatches,
)
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.dispatch_frames import compact, has_duplicate_ids
from roclake.collect.sources.source import Source
from roclake.collect.spill.samples import CounterKey, CounterSlice, SpilledSamples, ValueKind
from roclake.collect.spill.values import spill_rows
from roclake.lake.tables.raw import DISPATCHES

_RECORD_HEADINGS = {*DISPATCH_HEADINGS, "agentid", "guid", "replaypass"}
_IDENTITY = ["dispatch_id", "agent", "kernel_name", "grid_size", "workgroup_size"]


@dataclass(frozen=True)
class LongTable:
    """A record is a series of adjacent rows that differ only in the counter and its value."""

    records: pl.DataFrame
    """A row of dispatch columns for each record, numbered in `dispatch`."""
    values: SpilledSamples
    """These are on the numbers of the records, and have not been checked."""


def read_long_table(
    file: CsvFile,
    spellings: Mapping[str, str] | None = None,
    extra_columns: Callable[[CsvBatch], Mapping[str, pl.Series]] = lambda _: {},
) -> LongTable:
    """Read the records, with any `extra_columns`, and spill the values."""
    spelling = cache(partial(usual_spelling, known=spellings))

    def read(batch: CsvBatch) -> tuple[pl.DataFrame, int, list[CounterSlice]]:
        codes, written = batch.categories("countername")
        if (value_index := batch.index_of("countervalue")) is None:
            message = "the header has no Counter_Value column"
            raise batch.source.error(message, f"line {batch.header.line}")
        first_rows, record = batch.collapse_repeats(_RECORD_HEADINGS)
        records = compact(read_dispatches(first_rows).with_columns(**extra_columns(first_rows)))
        keys, counters = _counter_keys([spelling(name) for name in written])
        # Batches are read in parallel, so the number of records above this one is not known yet.
        rows = counters[codes].with_columns(
            record=record + batch.row_offset, value=batch.numbers([value_index])
        )
        spilled = spill_rows(batch.source.context.scratch, rows, keys, are_instances=False)
        return records, batch.row_offset, spilled

    results = file.map(read)
    frames, spilled_as, numbers, count, previous = [], [], [], 0, None
    for records, offset, _ in results:
        # A record may continue from one batch into the next.
        continues = int(records.height > 0 and records.row(0) == previous)
        index = pl.int_range(records.height, dtype=pl.UInt32, eager=True)
        spilled_as.append(index + offset)
        numbers.append(index + (count - continues))
        frames.append(records.slice(continues))
        count += frames[-1].height
        previous = records.row(-1) if records.height else previous
    slices, new = chain.from_iterable(own for _, _, own in results), pl.concat(numbers)
    values = SpilledSamples.of_file(ValueKind.TOTALS, slices, pl.concat(spilled_as))
    values = values.renumber(pl.int_range(new.len(), eager=True), new)
    return LongTable(concat_dispatches(file, frames), values)


def _counter_keys(names: Sequence[str]) -> tuple[list[CounterKey], pl.DataFrame]:
    """Return the keys, and for each name the index of its key and of its channel in that key."""
    groups = group_channels(names)
    indices = {
        name: (counter, channel)
        for counter, own in enumerate(groups.values())
        for channel, name in enumerate(own)
    }
    schema = {"counter": pl.UInt32, "channel": pl.Int32}
    return list(groups), pl.DataFrame([indices[name] for name in names], schema, orient="row")


def split_table(
    groups: Sequence[pl.DataFrame], values: Iterable[tuple[SpilledSamples, pl.Expr]], source: Source
) -> list[tuple[pl.DataFrame, SpilledSamples]]:
    """Return the dispatches and samples of each group of records, which is a process in a pass.

    Each item of `values` has some counters, and a predicate for the records that they belong to.
    """
    frames, numbered, count = [], [], 0
    for group in groups:
        rows = group.select(name for name in group.columns if name in DISPATCHES.schema)
        rows, numbers = _merge_records(rows)
        frames.append(DISPATCHES.conform(rows))
        numbered.append(group.with_columns(number=numbers + count))
        count += rows.height
    records = pl.concat(numbered, rechunk=False).lazy()
    samples = SpilledSamples.concat(
        own.renumber(*records.filter(predicate).select("dispatch", "number").collect())
        for own, predicate in values
    )
    checked = check_values(samples, [rows.height for rows in frames], source)
    return list(zip(frames, checked, strict=True))


def _merge_records(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """Return the first record of each dispatch, and the number of each record's dispatch."""
    numbers = pl.int_range(records.height, eager=True)
    if has_duplicate_ids(records):
        rows = records.select(_IDENTITY).with_row_index("row")
        first = rows.select(pl.col("row").min().over(_IDENTITY)).to_series()
        is_first = first == numbers
        records, numbers = records.filter(is_first), (is_first.cum_sum() - 1).gather(first)
    return records.with_columns(dispatch=pl.int_range(pl.len())), numbers.cast(pl.Int64)
