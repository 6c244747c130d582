"""Finds counts that the hardware cannot have produced."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from roclake.agents import Agent, rdna_generation
from roclake.collect.assemble.tables.counter_layout import CounterLayout
from roclake.metrics.hardware.physics import ALWAYS_COUNT

_INSTRUCTIONS = {"SQ_INSTS", "SQ_INSTS_VALU", "VALUInsts"}
_SMALLER_READS = {"GL2C_EA_RDREQ_32B", "GL2C_EA_RDREQ_64B", "GL2C_EA_RDREQ_128B"}
_READS_OF_ANY_SIZE = {"GL2C_EA_RDREQ", "GL2C_EA_RDREQ_256B"}
# A single kernel may use no memory, but over a whole pass each of these groups counts something.
_TRAFFIC = (
    {"GL2C_HIT", "GL2C_MISS"},
    _SMALLER_READS,
    {"GL2C_EA_RDREQ"},
    {"GL2C_MC_RDREQ"},
    {"GL2C_EA_WRREQ"},
    {"GL2C_MC_WRREQ"},
    {"FETCH_SIZE"},
    {"SPI_CSN_WAVE"},
)
# Where the L0 cache counts no request at all, its other zeros mean nothing either.
_L0_TRAFFIC = {
    *("TCP_REQ", "TCP_REQ_READ", "TCP_REQ_WRITE", "TCP_REQ_MISS"),
    *("TCP_GL1_REQ_READ", "TCP_GL1_REQ_READ_128B", "TCP_GL1_REQ_WRITE"),
    *("TCP_TCP_TA_REQ_STALL", "TCP_GL1_TCP_BACK_PRESSURE", "TCP_DATA_FIFO_STALL"),
}
MUST_COUNT = {
    name + ending
    for name in ALWAYS_COUNT.union(_INSTRUCTIONS, _L0_TRAFFIC, *_TRAFFIC)
    for ending in ("", "_sum")
}
"""The counters for which 0 is impossible on some GPUs."""
_REQUESTS_OF_ONE_SIZE = re.compile(r"((?:TCC_EA\d?|GL2C_EA)_(?:RDREQ|WRREQ))_\d+B")


def mark_dead_counters(
    layouts: Sequence[CounterLayout], agents: Mapping[str, Agent]
) -> tuple[list[str], int]:
    """Return the counters that are 0 where that is impossible, and on how many dispatches.

    A counter that is 0 on every long dispatch is marked dead, and no metric is computed from it.
    """
    names, dispatches = set(), [pl.Series(dtype=pl.UInt32)]
    for agent in {layout.agent for layout in layouts}:
        own = [(_without_sum(layout), layout) for layout in layouts if layout.agent == agent]
        always_zero = {name for name, layout in own if layout.has_long_dispatch}
        always_zero -= {name for name, layout in own if layout.counts_on_long_dispatch}
        must_count = ALWAYS_COUNT
        if generation := rdna_generation(agents[agent].arch):
            idle_traffic = [group for group in _TRAFFIC if group <= always_zero]
            counting = {name for name, _ in own} - always_zero
            if generation == 12 and counting & _READS_OF_ANY_SIZE:
                # A stream is read in requests of 256 bytes alone.
                idle_traffic = [group for group in idle_traffic if group != _SMALLER_READS]
            if "TCP_REQ" in always_zero:
                always_zero |= _L0_TRAFFIC - {name for name, layout in own if layout.total}
                idle_traffic.append(_L0_TRAFFIC & always_zero)
            must_count = must_count.union(_INSTRUCTIONS, *idle_traffic)
        for name, layout in own:
            layout.dead = name in must_count and name in always_zero
            if name in must_count and layout.zero_dispatches.len():
                names.add(layout.counter)
                dispatches.append(layout.zero_dispatches)
    return sorted(names), pl.concat(dispatches).n_unique()


def impossible_counts(layouts: Sequence[CounterLayout]) -> Iterator[str]:
    """Yield a message for each count that is negative, or exceeds a count that includes it."""
    by_name = {(each.agent, _without_sum(each)): each for each in layouts if not each.channels}
    for (agent, name), part in by_name.items():
        match = _REQUESTS_OF_ONE_SIZE.fullmatch(name)
        whole = by_name.get((agent, match[1])) if match else None
        if whole is None or whole.dispatches != part.dispatches:
            continue
        # The two may come from different passes that were joined, so they may differ a little.
        if part.total > 1.05 * whole.total + 16 * part.dispatches:
            yield f"{part.counter} exceeds {whole.counter}, of which it is a part"
    counts = {layout.counter for layout in layouts if layout.kind != "derived"}
    negative = {layout.counter for layout in layouts if layout.has_negative}
    for name in sorted(counts & negative):
        yield f"{name} is negative"


def _without_sum(layout: CounterLayout) -> str:
    return layout.counter.removesuffix("_sum")
