"""Gathers the samples of a pass from its processes, and works out each counter's layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from roclake.collect.assemble.counter_layout import OLD_RECORD_LIMIT, CounterLayout, infer_layout
from roclake.collect.assemble.counter_statistics import counter_statistics
from roclake.collect.assemble.run_agents import RunAgents
from roclake.collect.assemble.samples import Samples
from roclake.collect.checks.plausibility import MUST_COUNT
from roclake.collect.model import Capture, CounterInfo


@dataclass
class PassSamples:
    index: int
    name: str
    captures: Sequence[Capture]
    dispatches: pl.DataFrame
    """The pass's rows of the dispatches table, in order."""
    samples: Samples
    """These number their dispatches as the rows of `dispatches`."""
    layouts: list[CounterLayout]


def gather_pass(
    index: int,
    name: str,
    captures: Sequence[Capture],
    matched: Mapping[Capture, pl.DataFrame],
    agents: RunAgents,
) -> PassSamples:
    """Combine the captures of a pass. `matched` has each one's dispatches, sorted by key."""
    parts, first = [], 0
    for capture, rows in matched.items():
        numbers = pl.int_range(first, first + rows.height, eager=True)
        parts.append(capture.samples.renumber(rows["row"], numbers))
        first += rows.height
    samples, dispatches = Samples.concat(parts), pl.concat(matched.values()).drop("row")
    per_instance = any(capture.per_instance for capture in captures if capture.samples)
    statistics, value_counts = counter_statistics(samples, dispatches, MUST_COUNT, per_instance)
    infos, is_capped = _counter_info(captures, agents), OLD_RECORD_LIMIT in value_counts
    channels: dict[str, set[int]] = {}
    for capture in captures:
        for counter, positions in capture.channels.items():
            channels.setdefault(counter, set()).update(positions)
    layouts = [
        infer_layout(
            each,
            index,
            agents.by_key[each.agent],
            infos.get((each.agent, each.counter), CounterInfo()),
            sorted(channels.get(each.counter, ())),
            per_instance=per_instance,
            is_capped=is_capped,
        )
        for each in statistics
    ]
    return PassSamples(index, name, captures, dispatches, samples, layouts)


def _counter_info(
    captures: Sequence[Capture], agents: RunAgents
) -> dict[tuple[str, str], CounterInfo]:
    """Return what the captures say about their counters, by the run's agent key and the counter."""
    return {
        (keys[agent], counter): info
        for capture, keys in ((each, agents.keys_of(each)) for each in captures)
        for (agent, counter), info in capture.counter_info.items()
        if agent in keys
    }
