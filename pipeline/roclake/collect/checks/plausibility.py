"""Counts that the hardware cannot have given."""

import re
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from roclake.agents import Agent
from roclake.collect.assemble.counter_layout import Layout
from roclake.collect.samples.statistics import Tallies

LONG_KERNEL_NS = 20_000
_ALWAYS_COUNT = {
    "GRBM_COUNT",
    "GRBM_GUI_ACTIVE",
    "SQ_BUSY_CYCLES",
    "SQ_WAVE_CYCLES",
    "SQ_WAVES",
    "Wavefronts",
}
_INSTRUCTIONS = {"SQ_INSTS", "SQ_INSTS_VALU", "VALUInsts"}
# One kernel may do without memory, but in each of these groups a whole pass counts something.
_TRAFFIC = (
    {"GL2C_HIT", "GL2C_MISS"},
    {"GL2C_EA_RDREQ_32B", "GL2C_EA_RDREQ_64B", "GL2C_EA_RDREQ_128B"},
    *(
        {name}
        for name in (
            "GL2C_EA_RDREQ",
            "GL2C_MC_RDREQ",
            "GL2C_EA_WRREQ",
            "GL2C_MC_WRREQ",
            "FETCH_SIZE",
        )
    ),
)
WATCHED = {
    name + ending
    for name in _ALWAYS_COUNT.union(_INSTRUCTIONS, *_TRAFFIC)
    for ending in ("", "_sum")
}
"""The counters of which a 0 may be impossible."""
# Requests of one size, which are some of all the requests.
_PART = re.compile(r"((?:TCC_EA\d?|GL2C_EA)_(?:RDREQ|WRREQ))_\d+B")


def dead_counters(
    layouts: Sequence[Layout], tallies: Tallies, agents: Mapping[str, Agent]
) -> tuple[list[str], int]:
    """Counters that are 0 where they cannot be, and on how many dispatches.

    One that is 0 on every long dispatch is marked dead, and no metric is computed from it.
    """
    names, dispatches = set(), [pl.Series(dtype=pl.UInt32)]
    for agent in {agent for _, agent in tallies.counters}:
        own = {name: found for (name, key), found in tallies.counters.items() if key == agent}
        silent = {name.removesuffix("_sum") for name, found in own.items() if found.has_long}
        silent -= {name.removesuffix("_sum") for name, found in own.items() if found.counts_on_long}
        vital = _ALWAYS_COUNT
        if (agents[agent].arch or "").startswith("gfx1"):
            vital = vital.union(_INSTRUCTIONS, *(group for group in _TRAFFIC if group <= silent))
        for layout in layouts:
            layout.dead |= (
                layout.agent == agent and layout.counter.removesuffix("_sum") in vital & silent
            )
        for name, found in own.items():
            if found.idle_long and name.removesuffix("_sum") in vital:
                names.add(name)
                dispatches += found.idle_long
    return sorted(names), pl.concat(dispatches).n_unique()


def impossible_counts(layouts: Sequence[Layout], tallies: Tallies) -> Iterator[str]:
    totals = {(x.agent, x.counter.removesuffix("_sum")): x for x in layouts if not x.channels}
    for (agent, name), part in totals.items():
        match = _PART.fullmatch(name)
        whole = totals.get((agent, match[1])) if match else None
        if whole is None or whole.dispatches != part.dispatches:
            continue
        # The two may come from passes that were joined, and so differ a little.
        if part.total > 1.05 * whole.total + 16 * part.dispatches:
            yield f"{part.counter} exceeds {whole.counter}, of which it is a part"
    counts = {layout.counter for layout in layouts if layout.kind != "derived"}
    negative = {name for (name, _), found in tallies.counters.items() if found.has_negative}
    for name in sorted(counts & negative):
        yield f"{name} is negative"
