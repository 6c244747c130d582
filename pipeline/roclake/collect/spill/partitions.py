"""Reads spilled counter values back, about one file of the lake at a time.

A partition holds all values of some small counters, or those of one large counter on a range of
dispatches. So the values of one counter on one dispatch are always in the same partition.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import polars as pl

from roclake.collect.spill.row_numbers import ranges, repeat_indices, starts_group
from roclake.collect.spill.samples import CounterKey, FileValues, SpilledSamples, ValueKind
from roclake.collect.spill.values import SpillSlice, read_slices

MAX_VALUES = 1_000_000
MIN_VALUES = 250_000
"""Counters with fewer values than this share a partition."""
RECORDED_NAME = pl.coalesce(
    pl.format("{}[{}]", "counter", "channel"), pl.col("counter").cast(pl.String)
)
"""The name of a row's counter as it was recorded, such as TCC_HIT[3]."""
_ALL_DISPATCHES = range(2**32 - 1)


class _Input(NamedTuple):
    file: FileValues
    key: CounterKey
    slice: SpillSlice
    dispatches: range


@dataclass(frozen=True)
class Partition:
    counters: list[str]
    inputs: list[_Input]
    dispatches: range = _ALL_DISPATCHES

    @property
    def files(self) -> list[FileValues]:
        return list(dict.fromkeys(each.file for each in self.inputs))

    @property
    def keys(self) -> list[str]:
        """The columns that tell the partition's counters and dispatches apart."""
        return ["counter", "dispatch"] if len(self.counters) > 1 else ["dispatch"]

    def read(self) -> pl.DataFrame:
        """Return the runs of all files, in the order of counter, dispatch and position."""
        columns = "counter", "dispatch", "position", "values"
        frames = [self.read_runs(file).select(columns) for file in self.files]
        return _sorted(pl.concat(frames), self.keys) if len(frames) > 1 else frames[0]

    def read_runs(self, file: FileValues) -> pl.DataFrame:
        """Return one file's runs, without missing or repeated values.

        A run's `values` are at consecutive positions, starting from its `position`.
        """
        runs, place = self._read(file, split=file.kind is ValueKind.TOTALS), pl.lit(0, pl.Int32)
        if file.kind is ValueKind.TOTALS:
            runs = runs.filter(pl.col("value").is_not_null(), ~self.is_repeat(runs))
        if file.kind is not ValueKind.UNIQUE:
            # An instance keeps its place among the counter's values even if another is missing.
            length = pl.col("values").list.len().cast(pl.Int32)
            above = length.cum_sum() - length
            place = above - (above * starts_group([*self.keys, "channel"])).cum_max()
        runs = runs.with_columns(position=pl.coalesce("channel", place))
        return runs.drop_nulls("value").drop("value") if "value" in runs else runs

    def read_recorded(self, file: FileValues) -> pl.DataFrame:
        """Return counter, dispatch, channel and value for each value that one file recorded."""
        return self._read(file, split=True).select("counter", "dispatch", "channel", "value")

    def is_repeat(self, rows: pl.DataFrame) -> pl.Expr:
        """Return an expression that is true for each recorded value that equals an earlier one."""
        keys = [*self.keys, "channel"]
        if rows.select(starts_group(keys).all()).item():
            return pl.lit(False)
        return ~pl.struct(*keys, "value").is_first_distinct()

    def _read(self, file: FileValues, split: bool) -> pl.DataFrame:
        """Return one file's runs, sorted by counter, dispatch and channel, and then as recorded.

        If `split` is true or any run has gaps, each run is one value, which is also in `value`.
        """
        inputs = [each for each in self.inputs if each.file is file]
        records, channel, values = read_slices([each.slice for each in inputs])
        index = repeat_indices(pl.Series([each.slice.runs for each in inputs]))
        names = pl.Series([each.key.name for each in inputs], dtype=pl.Enum(self.counters))
        dispatch = _dispatch_of(records, file)
        runs = pl.DataFrame(
            {"counter": names.gather(index), "dispatch": dispatch, "values": values}
        )
        channels, first_channels = _channel_lookup(inputs)
        if has_channels := channels.count() > 0:
            runs = runs.with_columns(channel=channel + first_channels.gather(index))
        if dispatch.has_nulls() or self.dispatches is not _ALL_DISPATCHES:
            first, stop = self.dispatches.start, self.dispatches.stop
            runs = runs.filter(pl.col("dispatch").is_between(first, stop, "left"))
        if split or any(map(_has_gaps, inputs)):
            spans_channels = has_channels and file.kind is ValueKind.UNIQUE
            runs = flatten(runs, "channel" if spans_channels else None)
            runs = runs.with_columns(values=runs["value"].reshape((-1, 1)).cast(pl.List(float)))
        if not has_channels:
            return _sorted(runs, self.keys).with_columns(channel=pl.lit(None, pl.Int32))
        runs = runs.with_columns(channel=channels[runs["channel"]])
        return _sorted(runs, [*self.keys, "channel"])


def flatten(runs: pl.DataFrame, counting: str | None) -> pl.DataFrame:
    """Return a row for each `value` of the runs. The column `counting` goes up along each run."""
    lengths, values = runs["values"].list.len(), runs["values"].explode().rename("value")
    rows = runs.drop("values")
    if values.len() > runs.height:
        indices = repeat_indices(lengths)
        rows = rows[indices]
        if counting:
            rows = rows.with_columns(ranges(runs[counting], lengths, indices))
    return rows.with_columns(values)


def partitions(samples: SpilledSamples) -> Iterator[Partition]:
    """Yield partitions that hold all the samples, each counter's in the order of dispatches."""
    by_counter: dict[str, list[_Input]] = {}
    dispatches_of = cache(_dispatches_of)
    for file in samples.files:
        for key, each in file.slices:
            if span := dispatches_of(file, each.records):
                by_counter.setdefault(key.name, []).append(_Input(file, key, each, span))
    small, small_values = Partition([], []), 0
    for counter, inputs in sorted(by_counter.items()):
        values = sum(each.slice.values for each in inputs)
        if values >= MIN_VALUES:
            yield from _split_by_dispatch(counter, inputs, values)
            continue
        small.counters.append(counter)
        small.inputs.extend(inputs)
        small_values += values
        if small_values >= MIN_VALUES:
            yield small
            small, small_values = Partition([], []), 0
    if small_values:
        yield small


def _dispatches_of(file: FileValues, records: range) -> range:
    """Return the smallest range that holds the dispatches of the records."""
    dispatches, known = file.numbering
    dispatches = dispatches[bisect_left(known, records.start) : bisect_left(known, records.stop)]
    low, high = dispatches.min(), dispatches.max()
    return range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else range(0)


def _split_by_dispatch(counter: str, inputs: list[_Input], values: int) -> Iterator[Partition]:
    """Yield equal ranges of dispatches, of which even the densest has at most MAX_VALUES."""
    start = min(each.dispatches.start for each in inputs)
    length = max(each.dispatches.stop for each in inputs) - start
    density = max(values / length, *(i.slice.values / len(i.slice.records) for i in inputs))
    step = math.ceil(length / math.ceil(length / max(1, int(MAX_VALUES / density))))
    by_start: dict[int, list[_Input]] = {}
    for each in inputs:
        first = each.dispatches.start - (each.dispatches.start - start) % step
        for at in range(first, each.dispatches.stop, step):
            by_start.setdefault(at, []).append(each)
    for at, own in sorted(by_start.items()):
        yield Partition([counter], own, range(at, at + step))


def _channel_lookup(inputs: Sequence[_Input]) -> tuple[pl.Series, pl.Series]:
    """Return the inputs' channels end to end, and where each input's start. Null is no channel."""
    channels: list[int | None] = []
    starts: dict[tuple[int, ...], int] = {}
    for own in dict.fromkeys(each.key.channels for each in inputs):
        starts[own] = len(channels)
        channels += own or [None]
    first_channels = [starts[each.key.channels] for each in inputs]
    return pl.Series(channels, dtype=pl.Int32), pl.Series(first_channels, dtype=pl.Int32)


def _has_gaps(each: _Input) -> bool:
    """Return whether a run may lack a value, or have values at positions that are not adjacent."""
    if each.slice.missing or not (channels := each.key.channels):
        return each.slice.missing > 0
    is_range = channels == tuple(range(channels[0], channels[-1] + 1))
    return each.file.kind is not ValueKind.UNIQUE or not is_range


def _dispatch_of(records: pl.Series, file: FileValues) -> pl.Series:
    """Return the dispatch of each record, or null if the numbering leaves the record out."""
    dispatches, known = file.numbering
    if known[-1] == known.len() - 1:
        return dispatches.gather(records, null_on_oob=True)
    # The numbering is sorted, and a binary search is ten times as fast as a hash join.
    index = known.search_sorted(records).clip(upper_bound=known.len() - 1)
    return dispatches.gather(index).set(known.gather(index) != records, None)


def _sorted(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return rows if rows.is_sorted(*keys) else rows.sort(keys, maintain_order=True)
