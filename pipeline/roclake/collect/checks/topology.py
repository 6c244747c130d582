"""Checks that the counts agree with the number of dies and channels that a recording declares."""

import math
from collections.abc import Sequence

import polars as pl

from roclake.agents import channels_per_die
from roclake.collect.assemble.tables.counter_layout import CounterLayout
from roclake.collect.assemble.tables.pass_samples import PassSamples
from roclake.collect.assemble.tables.run_agents import RunAgents
from roclake.collect.spill.partitions import flatten, partitions
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.definitions.files import CHANNEL_NAME
from roclake.metrics.hardware.naming import block_of
from roclake.metrics.language.dimensions import Dim
from roclake.text import counted

# A channel that counts less than this is too noisy to estimate the number of channels from.
_MIN_CHANNEL_COUNT = 1000


def check_topology(passes: Sequence[PassSamples], agents: RunAgents, notes: Diagnostics) -> None:
    """Store conflicting values on the agent. Analysis warns until the user sets the property."""
    by_agent: dict[str, list[CounterLayout]] = {}
    for layout in (layout for each in passes for layout in each.layouts):
        by_agent.setdefault(layout.agent, []).append(layout)
    for key, layouts in by_agent.items():
        agent = agents.by_key[key]
        dies = {
            dict(each.extents or ()).get(Dim.XCC)
            for each in layouts
            if each.fits_extents and not each.channels
        }
        seen = max(filter(None, dies), default=None)
        if seen and seen != agent.recorded.get("num_xcc", seen):
            agents.set_implied(key, num_xcc=seen)
        with_channels = [
            each for each in layouts if each.channels and block_of(each.counter) == "TCC"
        ]
        per_die = channels_per_die(agent.arch)
        declared_dies = agent.recorded.get("num_xcc", 0)
        declared = agent.recorded.get("l2_channels") or (per_die or 0) * declared_dies
        if not (with_channels and per_die and declared):
            continue
        highest = max(max(each.channels) for each in with_channels)
        implied = per_die * math.ceil((highest + 1) / per_die)
        # One die's worth of columns says nothing, since they may be sums over the dies.
        if implied > declared or (
            per_die < implied < declared
            and _has_no_more_channels(implied, with_channels, layouts, passes)
        ):
            found = {"l2_channels": implied, "num_xcc": implied // per_die}
            agents.set_implied(
                key, **{n: v for n, v in found.items() if agent.recorded.get(n, v) != v}
            )
            _drop_channel_coordinates(with_channels, implied, declared, notes)


def _has_no_more_channels(
    implied: int,
    with_channels: Sequence[CounterLayout],
    layouts: Sequence[CounterLayout],
    passes: Sequence[PassSamples],
) -> bool:
    """Return whether the GPU has only `implied` channels, and not just that many were requested.

    That is so if further channels were requested but not recorded, or if the recorded channels
    already add up to the counters' totals.
    """
    requested = (name for each in passes for capture in each.captures for name in capture.requested)
    if any(
        (match := CHANNEL_NAME.fullmatch(name)) and int(match[2]) >= implied for name in requested
    ):
        return True
    means = {each.counter: each.total / each.dispatches for each in layouts if each.dispatches}
    ratios = []
    for each in with_channels:
        typical = _typical_channel(passes[each.pass_index], each)
        if typical >= _MIN_CHANNEL_COUNT and f"{each.counter}_sum" in means:
            ratios.append(means[f"{each.counter}_sum"] / typical)
    return sum(abs(ratio / implied - 1) < 0.05 for ratio in ratios) > len(ratios) / 2


def _typical_channel(each: PassSamples, layout: CounterLayout) -> float:
    """Return the median of the channels' means."""
    own = each.samples.filter(lambda key: key.name == layout.counter)
    is_own = each.dispatches["agent"] == layout.agent
    sums = pl.concat(
        flatten(partition.read(), "position")
        .filter(pl.lit(is_own).gather("dispatch"))
        .group_by("position")
        .agg(pl.sum("value"), pl.len())
        for partition in partitions(own)
    )
    means = sums.group_by("position").agg(pl.sum("value") / pl.sum("len"))
    return float(means.select(pl.median("value")).item())


def _drop_channel_coordinates(
    with_channels: Sequence[CounterLayout], implied: int, declared: int, notes: Diagnostics
) -> None:
    """Remove the extents. If channels are missing too, the profiler has mislabelled the rest."""
    has_gaps = any(len(each.channels) < implied for each in with_channels)
    for each in with_channels:
        each.extents = None
        if has_gaps:
            each.problem = (
                f"the channel columns of {each.counter} are mislabelled: the recording declares "
                f"{declared} L2 channels, its counts imply {implied}, and some are missing"
            )
    if has_gaps:
        message = (
            f"{with_channels[0].agent}: the channel columns of "
            f"{counted(len(with_channels), 'counter')} are mislabelled (they stop at {implied} of "
            f"{declared}, with gaps), so no metric uses them"
        )
        notes.add(Code.CHANNELS_MISLABELLED, message, len(with_channels))
