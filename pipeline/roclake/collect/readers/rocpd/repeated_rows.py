"""Separates the counter rows of kernel replay, which ROCm 10.0.1 stores under one dispatch.

The rows have no pass number. So a counter that is in N groups has N times its instances, and
nothing says which counters were measured together. A series is a sequence of adjacent rows with the
same dispatch and counter.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from roclake.agents import Agent
from roclake.collect.assemble.tables.counter_layout import measured_block
from roclake.collect.model import Capture, CounterInfo
from roclake.collect.spill.partitions import partitions
from roclake.collect.spill.samples import CounterKey, CounterSlice, SpilledSamples, ValueKind
from roclake.collect.spill.values import spill_rows
from roclake.lake.diagnostics import Code
from roclake.metrics.hardware.topology import block_extents, order_is_known
from roclake.metrics.language.dimensions import value_count
from roclake.text import listing

_MAX_DIES = 8
_REDUCTIONS = ("_sum", "_avr", "_min", "_max")
_KEYS = ("record", "counter")


class RowCounts:
    """Counts the rows of each counter in a chunk of rocpd_pmc_event, in little memory."""

    def __init__(self, rows: pl.DataFrame, agents: pl.Series) -> None:
        """`rows` has record and counter, and `agents` has each record's agent."""
        series = rows.select(pl.struct(_KEYS).rle().struct.unnest()).unnest("value")
        # The dispatches at either end may have further rows in another chunk.
        record = pl.col("record")
        is_at_end = (record == record.first()) | (record == record.last())
        self.at_ends = series.filter(is_at_end)
        self.inner = _summarise(series.filter(~is_at_end), agents)


def combine_counts(chunks: Iterable[RowCounts], agents: pl.Series) -> pl.DataFrame:
    """Return, by agent and counter, the most rows on a dispatch and the shortest series."""
    chunks = list(chunks)
    ends = pl.concat(chunk.at_ends for chunk in chunks)
    joined = ends.group_by(*_KEYS, series=pl.struct(_KEYS).rle_id()).agg(pl.sum("len"))
    parts = pl.concat([*(chunk.inner for chunk in chunks), _summarise(joined, agents)])
    return _by_counter(parts)


def _summarise(series: pl.DataFrame, agents: pl.Series) -> pl.DataFrame:
    totals = series.group_by(_KEYS).agg(rows=pl.sum("len"), shortest=pl.min("len"))
    return _by_counter(totals.with_columns(agent=agents.gather(totals["record"])))


def _by_counter(totals: pl.DataFrame) -> pl.DataFrame:
    rows = pl.col("rows")
    return totals.group_by("agent", "counter").agg(
        rows.max(), pl.min("shortest"), record=pl.col("record").filter(rows == rows.max()).min()
    )


@dataclass(frozen=True)
class _CounterRows:
    """The rows of one counter on one agent: the most on a dispatch, and the shortest series."""

    agent: str
    name: str
    rows: int
    shortest: int
    record: int
    """The first dispatch that has the most rows."""
    block: str | None
    instances: int | None
    """The number of values in one pass, if it follows from the GPU or the counter's name."""
    is_certain: bool
    """This is False if extra rows could also mean that the GPU's properties are wrong."""

    @property
    def shows_replay(self) -> bool:
        if self.instances and self.rows % self.instances == 0:
            is_interrupted = self.shortest < self.rows and self.shortest % self.instances == 0
            return self.rows > self.instances and (self.is_certain or is_interrupted)
        # The profiler writes the instances of one pass in one unbroken series.
        return 1 < self.rows / self.shortest == self.rows // self.shortest


def separate_passes(capture: Capture, counts: pl.DataFrame, is_declared: bool) -> Capture:
    """Return the capture with a replay for each repeat of a counter, if its kernels were replayed.

    `counts` comes from `combine_counts`. `is_declared` says that the environment asked for replay.
    """
    counters = [_describe(capture, **row) for row in counts.iter_rows(named=True)]
    if not counters or not (is_declared or any(each.shows_replay for each in counters)):
        return capture
    # Only the first pass's times were kept, and any counter may be from another pass.
    dispatches = capture.dispatches.with_columns(timing=pl.lit("copied"))
    capture = replace(capture, dispatches=dispatches, merged=True)
    sizes = {each: _pass_size(each, counters) for each in counters}
    if not (repeated := [each for each, size in sizes.items() if each.rows > size]):
        return capture
    first = dispatches.row(min(each.record for each in repeated), named=True)
    message = (
        f"kernel replay repeated the rows of {listing(sorted({each.name for each in repeated}))}, "
        f"first on dispatch_id {first['dispatch_id']}; each repeat is stored as a pass of its own"
    )
    capture.sources[0].note(Code.REPLAY_ROWS, message, len(repeated))
    replays = {n: replace(capture, samples=own) for n, own in _split(capture, sizes).items()}
    return replace(replays[0], replays=replays)


def _describe(
    capture: Capture, agent: str, counter: str, rows: int, shortest: int, record: int
) -> _CounterRows:
    info, gpu = capture.counter_info.get((agent, counter), CounterInfo()), capture.agents[agent]
    block = measured_block(counter, info.expression)
    instances, is_certain = (1, True) if counter.endswith(_REDUCTIONS) else (None, False)
    if extents := block and block_extents(block, gpu):
        instances = value_count(extents)
        is_certain = order_is_known(extents) and not _may_have_more_dies(gpu, rows // instances)
    return _CounterRows(agent, counter, rows, shortest, record, block, instances, is_certain)


def _may_have_more_dies(gpu: Agent, factor: int) -> bool:
    has_dies = (gpu.arch or "gfx94").startswith(("gfx94", "gfx95"))
    return has_dies and gpu.properties.get("num_xcc", 1) * factor <= _MAX_DIES


def _pass_size(counter: _CounterRows, counters: Iterable[_CounterRows]) -> int:
    """Return the number of rows that one pass writes for the counter."""
    if counter.instances and counter.shortest % counter.instances == 0:
        return counter.instances
    # Two passes' rows may be adjacent, but all the counters of a block have the same instances.
    alike = (
        c for c in counters if c.block and (c.agent, c.block) == (counter.agent, counter.block)
    )
    least = min((each.shortest for each in alike), default=counter.shortest)
    return least if math.gcd(counter.rows, counter.shortest) % least == 0 else counter.rows


def _split(capture: Capture, sizes: Mapping[_CounterRows, int]) -> dict[int, SpilledSamples]:
    scratch, agents = capture.sources[0].context.scratch, capture.dispatches["agent"]
    lookup = pl.DataFrame(
        [{"agent": each.agent, "name": each.name, "size": size} for each, size in sizes.items()]
    )
    slices: dict[int, list[CounterSlice]] = {}
    for partition in partitions(capture.samples):
        rows = partition.read_recorded(*partition.files)
        rows = rows.with_columns(
            agent=agents.gather(rows["dispatch"]), name=pl.col("counter").cast(pl.String)
        ).join(lookup, on=["agent", "name"], maintain_order="left")
        rows = rows.select(
            pl.col("counter").to_physical(),
            "value",
            record="dispatch",
            replay=pl.int_range(pl.len()).over("counter", "dispatch") // pl.col("size"),
        )
        keys = [CounterKey(name) for name in partition.counters]
        for (replay,), own in rows.partition_by("replay", as_dict=True, include_key=False).items():
            slices.setdefault(replay, []).extend(spill_rows(scratch, own, keys, are_instances=True))
    records = capture.dispatches["dispatch"]
    return {
        replay: SpilledSamples.of_file(ValueKind.INSTANCES, own, records)
        for replay, own in sorted(slices.items())
    }
