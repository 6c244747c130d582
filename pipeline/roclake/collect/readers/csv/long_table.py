"""A table with a row for each counter of each dispatch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import polars as pl

from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.counter_names import usual_spelling
from roclake.collect.readers.csv import dispatch_columns as columns
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.samples.batches import Numbered, numbering
from roclake.collect.samples.normalise import normalise
from roclake.collect.samples.spill import CHANNELS, Samples, spill_rows
from roclake.collect.sources.source import Source
from roclake.lake.tables.raw import DISPATCHES
from roclake.metrics.definition_files import CHANNEL_NAME

_OF_A_DISPATCH = {*columns.DISPATCH_HEADINGS, "agentid", "guid", "replaypass"}
_IDENTITY = ["dispatch_id", "agent", "kernel_name", "grid_size", "workgroup_size"]


@dataclass(frozen=True)
class LongRows:
    stretches: pl.DataFrame
    """A row for each stretch of rows that describe one dispatch alike, numbered in `dispatch`."""
    values: Samples
    """By those numbers, and with the missing ones."""


def read_long_rows(
    file: CsvFile,
    spellings: dict[str, str] | None = None,
    more: Callable[[CsvBatch], Mapping[str, pl.Series]] = lambda _: {},
) -> LongRows:
    """`more` gives further columns of a dispatch."""

    @cache
    def placed(written: str) -> tuple[str, int]:
        channel = CHANNEL_NAME.fullmatch(name := usual_spelling(written, spellings))
        return (channel[1] + CHANNELS, int(channel[2])) if channel else (name, 0)

    def read(sheet: CsvBatch) -> LongRows:
        codes, names = sheet.categories("countername")
        place = sheet.index_of("countervalue")
        if place is None:
            raise sheet.source.error(
                "the header has no Counter_Value column", f"line {sheet.header.line}"
            )
        distinct, stretch = sheet.collapse_repeats(_OF_A_DISPATCH)
        stretches = dispatch_frames.compact(
            columns.read_dispatches(distinct).with_columns(**more(distinct))
        )
        places = [placed(name) for name in names]
        labels = {label: code for code, label in enumerate(dict(places))}
        counters = pl.DataFrame(
            [(labels[label], position) for label, position in places],
            {"counter": pl.UInt32, "position": pl.Int32},
            orient="row",
        )
        rows = counters[codes].with_columns(dispatch=stretch, value=sheet.numbers([place]))
        return LongRows(stretches, spill_rows(sheet.source.context.scratch, rows, list(labels)))

    frames: list[pl.DataFrame] = []
    values, count, last = [], 0, None
    for part in file.map(read):
        # A stretch may go on in the next sheet.
        goes_on = part.stretches.height > 0 and part.stretches.row(0) == last
        values.append(part.values.shifted(count - goes_on))
        frames.append(part.stretches.slice(int(goes_on)))
        count += frames[-1].height
        last = part.stretches.row(-1) if part.stretches.height else last
    return LongRows(columns.concat_dispatches(file, frames), Samples.concat(values))


def totals_of(
    groups: Sequence[pl.DataFrame], values: Iterable[tuple[Samples, pl.Expr]], source: Source
) -> list[tuple[pl.DataFrame, Samples]]:
    """The dispatches and samples of each group of stretches, which is one process in one pass.

    Each of `values` counts in the stretches that its expression picks.
    """
    frames, numbered, count = [], [], 0
    for group in groups:
        rows = group.select(name for name in group.columns if name in DISPATCHES.schema)
        rows, numbers = _dispatches(rows)
        frames.append(DISPATCHES.conform(rows))
        numbered.append(group.with_columns(number=numbers + count))
        count += rows.height
    stretches, parts = pl.concat(numbered, rechunk=False).lazy(), []
    for samples, is_picked in values:
        own = stretches.filter(is_picked).select("dispatch", "number").collect()
        parts.append(Numbered(samples, numbering(own["dispatch"], own["number"])))
    settled = normalise(parts, [rows.height for rows in frames], source, are_totals=True)
    return list(zip(frames, settled, strict=True))


def _dispatches(stretches: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The first stretch of each dispatch, numbered from 0, and each stretch's number."""
    numbers = pl.int_range(stretches.height, eager=True)
    if dispatch_frames.has_duplicate_ids(stretches):
        rows = stretches.select(_IDENTITY).with_row_index("row")
        first = rows.select(pl.col("row").min().over(_IDENTITY)).to_series()
        is_first = first == numbers
        stretches, numbers = stretches.filter(is_first), (is_first.cum_sum() - 1).gather(first)
    return stretches.with_columns(dispatch=pl.int_range(pl.len())), numbers.cast(pl.Int64)
