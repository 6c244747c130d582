"""One pass's samples in the run's numbering, and the layout of each of its counters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from roclake.collect.assemble.counter_layout import OLD_RECORD_LIMIT, Layout, describe
from roclake.collect.assemble.run_agents import RunAgents
from roclake.collect.checks.plausibility import LONG_KERNEL_NS, WATCHED
from roclake.collect.model import Capture
from roclake.collect.samples.batches import Numbered, numbering
from roclake.collect.samples.statistics import Tallies, tally


@dataclass
class PassSamples:
    index: int
    name: str
    captures: Sequence[Capture]
    dispatches: pl.DataFrame
    """The pass's rows of that table, in order."""
    samples: list[Numbered]
    """Their dispatches are numbered as those rows."""
    tallies: Tallies
    layouts: list[Layout]


def gather_pass(
    index: int,
    name: str,
    captures: Sequence[Capture],
    matched: Mapping[Capture, pl.DataFrame],
    agents: RunAgents,
) -> PassSamples:
    """`matched` has each capture's dispatches, in the order of their keys."""
    samples, first = [], 0
    for capture, rows in matched.items():
        places = pl.int_range(first, first + rows.height, eager=True)
        samples.append(Numbered(capture.samples, numbering(rows["row"], places)))
        first += rows.height
    dispatches = pl.concat(matched.values()).drop("row")
    per_instance = any(capture.per_instance for capture in captures if capture.samples)
    facts = dispatches.select("agent", is_long=pl.col("duration_ns") >= LONG_KERNEL_NS)
    tallies = tally(samples, facts, WATCHED, per_instance)
    layouts = _layouts(index, captures, tallies, agents, per_instance)
    return PassSamples(index, name, captures, dispatches, samples, tallies, layouts)


def _layouts(
    index: int, captures: Sequence[Capture], tallies: Tallies, agents: RunAgents, per_instance: bool
) -> list[Layout]:
    described = {
        (keys[local], counter): said
        for capture, keys in ((c, agents.keys_of(c)) for c in captures)
        for (local, counter), said in capture.described.items()
        if local in keys
    }
    channels: dict[str, set[int]] = {}
    for capture in captures:
        for counter, positions in capture.channels.items():
            channels.setdefault(counter, set()).update(positions)
    is_capped = OLD_RECORD_LIMIT in tallies.values_per_dispatch
    layouts = []
    for (counter, agent), found in sorted(tallies.counters.items()):
        # Where dispatches disagree on the count, the commonest stands. The others go unused.
        by_count = found.dispatches_by_count
        own = sorted(channels.get(counter, ())) or None
        usual = max(by_count, key=lambda count: (by_count[count], count))
        count = len(own) if own else usual if per_instance else 1
        if per_instance and not own and found.last_position + 1 > max(by_count):
            count = found.last_position + 1  # every dispatch has a hole
        samples = sum(count * dispatches for count, dispatches in by_count.items())
        layout = Layout(
            counter,
            agent,
            index,
            "",
            count,
            by_count.get(count, 0),
            samples,
            found.total,
            channels=own,
        )
        describe(
            layout,
            agents.by_key[agent],
            described.get((agent, counter)),
            per_instance=per_instance,
            is_capped=is_capped,
        )
        layouts.append(layout)
    return layouts
