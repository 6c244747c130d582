"""Reads spilled counter values back, about one row group of the lake at a time.

A partition holds all values of some small counters, or those of one large counter on a range of
dispatches. So the values of one counter on one dispatch are always in the same partition.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from roclake.collect.assemble.samples import CounterKey, FileValues, Samples, ValueKind
from roclake.collect.assemble.spill import SpilledBatch, read_batches

MOST_ROWS = 1_000_000
LEAST_ROWS = 32_768
"""Counters with fewer values than this share a partition."""
RECORDED_NAME = pl.coalesce(
    pl.format("{}[{}]", "counter", "channel"), pl.col("counter").cast(pl.String)
)
"""The name of a row's counter as it was recorded, such as TCC_HIT[3]."""
_ALL_DISPATCHES = range(2**32 - 1)


class _Input(NamedTuple):
    file: FileValues
    key: CounterKey
    batch: SpilledBatch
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
        """Return the samples in the order of counter, dispatch and position."""
        frames = [self.read_samples(file) for file in self.files]
        return _sorted(pl.concat(frames), self.keys) if len(frames) > 1 else frames[0]

    def read_samples(self, file: FileValues) -> pl.DataFrame:
        """Return one file's rows with a `position`, and without missing or repeated values."""
        rows, place = self.read_recorded(file), pl.lit(0, pl.Int32)
        if file.kind is ValueKind.TOTALS:
            rows = rows.filter(pl.col("value").is_not_null(), ~self.is_repeat(rows))
        if file.kind is not ValueKind.UNIQUE:
            # An instance keeps its place among the counter's values even if another is missing.
            row = pl.int_range(pl.len(), dtype=pl.Int32)
            place = row - (row * starts_group([*self.keys, "channel"])).cum_max()
        return rows.with_columns(position=pl.coalesce("channel", place)).drop_nulls("value")

    def read_recorded(self, file: FileValues) -> pl.DataFrame:
        """Return one file's rows, sorted by counter, dispatch and channel, and then as recorded."""
        inputs = [each for each in self.inputs if each.file is file]
        names = [each.key.name for each in inputs]
        rows = read_batches([each.batch for each in inputs]).with_columns(
            counter=_for_each_row(inputs, names, pl.Enum(self.counters)), channel=_channel(inputs)
        )
        channels = {each.key.channels for each in inputs}
        is_by_channel = channels == {()} or (
            file.kind is ValueKind.UNIQUE and all(list(own) == sorted(own) for own in channels)
        )
        rows = _with_dispatches(rows, file, self.dispatches)
        return _sorted(rows, self.keys if is_by_channel else [*self.keys, "channel"])

    def is_repeat(self, rows: pl.DataFrame) -> pl.Expr:
        """Return an expression that is true for each recorded row that equals an earlier one."""
        keys = [*self.keys, "channel"]
        if rows.select(starts_group(keys).all()).item():
            return pl.lit(False)
        return ~pl.struct(*keys, "value").is_first_distinct()


def starts_group(keys: Sequence[str]) -> pl.Expr:
    """Return an expression that is true where a key differs from that of the row above."""
    return pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)


def partitions(samples: Samples) -> Iterator[Partition]:
    """Yield partitions that hold all the samples, each counter's in the order of dispatches."""
    by_counter: dict[str, list[_Input]] = {}
    dispatches_of = cache(_dispatches_of)
    for file in samples.files:
        for key, batches in file.batches.items():
            for batch in batches:
                if span := dispatches_of(file, batch.records):
                    by_counter.setdefault(key.name, []).append(_Input(file, key, batch, span))
    small, small_rows = Partition([], []), 0
    for counter, inputs in sorted(by_counter.items()):
        rows = sum(each.batch.rows for each in inputs)
        if rows >= LEAST_ROWS:
            yield from _split_by_dispatch(counter, inputs, rows)
            continue
        small.counters.append(counter)
        small.inputs.extend(inputs)
        small_rows += rows
        if small_rows >= LEAST_ROWS:
            yield small
            small, small_rows = Partition([], []), 0
    if small_rows:
        yield small


def _dispatches_of(file: FileValues, records: range) -> range:
    """Return the smallest range that holds the dispatches of the records."""
    start, stop = (
        bisect_left(file.numbering["record"], at) for at in (records.start, records.stop)
    )
    dispatches = file.numbering["dispatch"][start:stop]
    low, high = dispatches.min(), dispatches.max()
    return range(low, high + 1) if isinstance(low, int) and isinstance(high, int) else range(0)


def _split_by_dispatch(counter: str, inputs: list[_Input], rows: int) -> Iterator[Partition]:
    """Yield equal ranges of dispatches, of which even the densest has at most MOST_ROWS."""
    start = min(each.dispatches.start for each in inputs)
    length = max(each.dispatches.stop for each in inputs) - start
    density = max(rows / length, *(each.batch.rows / len(each.batch.records) for each in inputs))
    step = math.ceil(length / math.ceil(length / max(1, int(MOST_ROWS / density))))
    by_start: dict[int, list[_Input]] = {}
    for each in inputs:
        first = each.dispatches.start - (each.dispatches.start - start) % step
        for at in range(first, each.dispatches.stop, step):
            by_start.setdefault(at, []).append(each)
    for at, own in sorted(by_start.items()):
        yield Partition([counter], own, range(at, at + step))


def _for_each_row(inputs: Sequence[_Input], values: Sequence[Any], dtype: pl.DataType) -> pl.Expr:
    """Return an expression that repeats each input's value for all of its rows."""
    if len(set(values)) == 1:
        return pl.lit(values[0], dtype)
    counts = pl.Series([each.batch.rows for each in inputs])
    return pl.lit(pl.Series(values, dtype=dtype)).repeat_by(pl.lit(counts)).explode()


def _channel(inputs: Sequence[_Input]) -> pl.Expr:
    """Return an expression for the i of X[i], which is null for a plain counter."""
    distinct = list(dict.fromkeys(each.key.channels for each in inputs))
    if distinct == [()]:
        return pl.lit(None, pl.Int32)
    if distinct == [tuple(range(len(distinct[0])))]:
        return pl.col("channel")
    lookups = [channels or (None,) for channels in distinct]
    starts = dict(zip(distinct, accumulate(map(len, lookups), initial=0), strict=False))
    start = _for_each_row(inputs, [starts[each.key.channels] for each in inputs], pl.Int32())
    lookup = pl.Series([channel for own in lookups for channel in own], dtype=pl.Int32)
    return pl.lit(lookup).gather(start + pl.col("channel"))


def _with_dispatches(rows: pl.DataFrame, file: FileValues, wanted: range) -> pl.DataFrame:
    """Replace `record` with `dispatch`, and keep the rows of the wanted dispatches."""
    dispatch = pl.col("dispatch")
    is_wanted = dispatch.is_between(wanted.start, wanted.stop, "left")
    if file.record_is_dispatch:
        return rows.rename({"record": "dispatch"}).filter(is_wanted, dispatch < len(file.numbering))
    numbered = rows.join(file.numbering.filter(is_wanted), on="record", maintain_order="left")
    return numbered.select("dispatch", "channel", "value", "counter")


def _sorted(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return rows if rows.is_sorted(*keys) else rows.sort(keys, maintain_order=True)
