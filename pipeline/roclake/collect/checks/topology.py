"""Whether the counts agree with the topology that the recording declares."""

import math
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from roclake.agents import channels_per_die
from roclake.collect.assemble.counter_layout import Layout
from roclake.collect.assemble.pass_samples import PassSamples
from roclake.collect.assemble.run_agents import RunAgents
from roclake.collect.samples.batches import batches
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.definition_files import CHANNEL_NAME
from roclake.metrics.dimensions import Dim
from roclake.metrics.naming import block_of
from roclake.text import counted

_ENOUGH_TO_TELL = 1000


def check_topology(passes: Sequence[PassSamples], agents: RunAgents, notes: Diagnostics) -> None:
    """Record what the data implies on the agent. Analysis reports it until the user settles it."""
    by_agent: dict[str, list[Layout]] = {}
    for layout in (layout for each in passes for layout in each.layouts):
        by_agent.setdefault(layout.agent, []).append(layout)
    for key, layouts in by_agent.items():
        agent = agents.by_key[key]
        dies = {
            dict(each.extents or ()).get(Dim.XCC)
            for each in layouts
            if each.fits and not each.channels
        }
        seen = max(filter(None, dies), default=None)
        if seen and seen != agent.recorded.get("num_xcc", seen):
            agents.dispute(key, num_xcc=seen)
        channelled = [each for each in layouts if each.channels and block_of(each.counter) == "TCC"]
        per_die = channels_per_die(agent.arch)
        declared = agent.recorded.get("l2_channels") or (per_die or 0) * agent.recorded.get(
            "num_xcc", 0
        )
        if not (channelled and per_die and declared):
            continue
        implied = per_die * math.ceil(
            (max(max(each.channels or [0]) for each in channelled) + 1) / per_die
        )
        if implied > declared or (
            implied < declared and _no_more_exist(implied, channelled, layouts, passes)
        ):
            found = {"l2_channels": implied, "num_xcc": implied // per_die}
            agents.dispute(key, **{n: v for n, v in found.items() if agent.recorded.get(n, v) != v})
            _distrust_channels(channelled, implied, declared, notes)


def _no_more_exist(
    implied: int,
    channelled: Sequence[Layout],
    layouts: Sequence[Layout],
    passes: Sequence[PassSamples],
) -> bool:
    """Further channels were asked for and never came, or evenly loaded ones add up without them."""
    requested = (name for each in passes for capture in each.captures for name in capture.requested)
    if any(
        (match := CHANNEL_NAME.fullmatch(name)) and int(match[2]) >= implied for name in requested
    ):
        return True
    means = {each.counter: each.total / each.dispatches for each in layouts if each.dispatches}
    ratios = []
    for each in channelled:
        typical = _typical_channel(passes[each.pass_index], each)
        if typical >= _ENOUGH_TO_TELL and f"{each.counter}_sum" in means:
            ratios.append(means[f"{each.counter}_sum"] / typical)
    return sum(abs(ratio / implied - 1) < 0.05 for ratio in ratios) > len(ratios) / 2


def _typical_channel(each: PassSamples, layout: Layout) -> float:
    """The median of the channels' means."""
    own = [replace(part, samples=part.samples.only({layout.counter})) for part in each.samples]
    is_own = each.dispatches["agent"] == layout.agent
    sums = pl.concat(
        batch.load()
        .filter(pl.lit(is_own).gather("dispatch"))
        .group_by("position")
        .agg(pl.sum("value"), pl.len())
        for batch in batches(own)
    )
    means = sums.group_by("position").agg(pl.sum("value") / pl.sum("len"))
    return float(means.select(pl.median("value")).item())


def _distrust_channels(
    channelled: Sequence[Layout], implied: int, declared: int, notes: Diagnostics
) -> None:
    """Holes among the channels mean that the profiler put values under other channels' names."""
    has_holes = any(len(each.channels or ()) < implied for each in channelled)
    for each in channelled:
        each.extents = None
        if has_holes:
            each.problem = (
                f"the channel columns of {each.counter} are mislabelled: the recording declares "
                f"{declared} L2 channels, its counts imply {implied}, and some are missing"
            )
    if has_holes:
        message = (
            f"{channelled[0].agent}: the channel columns of {counted(len(channelled), 'counter')} "
            "are "
            f"mislabelled (they stop at {implied} of {declared}, with holes), so they are not "
            "computed with"
        )
        notes.add(Code.CHANNELS_MISLABELLED, message, len(channelled))
