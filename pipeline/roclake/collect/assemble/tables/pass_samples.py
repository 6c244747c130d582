"""Gathers the samples of a pass from its processes, and works out each counter's layout."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from roclake.collect.assemble.grouping.runs import Pass
from roclake.collect.assemble.tables.counter_layout import CounterLayout
from roclake.collect.assemble.tables.counter_statistics import counter_statistics
from roclake.collect.assemble.tables.run_agents import RunAgents
from roclake.collect.model import Capture, CounterInfo
from roclake.collect.spill.samples import SpilledSamples
from roclake.metrics.hardware.physics import RECORD_LIMITS


@dataclass
class PassSamples:
    index: int
    name: str
    captures: Sequence[Capture]
    dispatches: pl.DataFrame
    """The pass's rows of the dispatches table, in order."""
    samples: SpilledSamples
    """These number their dispatches as the rows of `dispatches`."""
    layouts: list[CounterLayout]


def gather_pass(
    index: int, each: Pass, matched: Mapping[Capture, pl.DataFrame], agents: RunAgents
) -> PassSamples:
    """Combine the captures of a pass. `matched` has each one's dispatches, sorted by key."""
    parts, first = [], 0
    for capture, rows in matched.items():
        numbers = pl.int_range(first, first + rows.height, eager=True)
        parts.append(capture.samples.renumber(rows["row"], numbers))
        first += rows.height
    samples, dispatches = SpilledSamples.concat(parts), pl.concat(matched.values()).drop("row")
    layouts = list(_layouts(index, each.processes, samples, dispatches, agents))
    return PassSamples(index, each.name, each.processes, dispatches, samples, layouts)


def _layouts(
    index: int,
    captures: Sequence[Capture],
    samples: SpilledSamples,
    dispatches: pl.DataFrame,
    agents: RunAgents,
) -> Iterator[CounterLayout]:
    channels: dict[str, set[int]] = {}
    infos: dict[tuple[str | None, str], CounterInfo] = {}
    for capture in captures:
        keys = agents.keys_of(capture)
        infos |= {(keys.get(own), name): info for (own, name), info in capture.counter_info.items()}
        for counter, positions in capture.channels.items():
            channels.setdefault(counter, set()).update(positions)
    per_instance = any(capture.per_instance for capture in captures if capture.samples)
    statistics, instances = counter_statistics(samples, dispatches, channels, per_instance)
    is_capped = instances.is_in(RECORD_LIMITS).any()
    zeros = statistics.drop_in_place("zero_dispatches")
    for row, own_zeros in zip(statistics.iter_rows(named=True), zeros, strict=True):
        layout = CounterLayout(**row, pass_index=index, zero_dispatches=own_zeros)
        layout.channels = sorted(channels.get(layout.counter, ()))
        info = infos.get((layout.agent, layout.counter), CounterInfo())
        layout.infer(agents.by_key[layout.agent], info, per_instance, is_capped)
        yield layout
