"""Runs the checks, before a request is planned and after."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import polars as pl

from roclake.analyze.checks.physics.ceilings import check_ceilings
from roclake.analyze.checks.physics.channels import label_channels
from roclake.analyze.checks.physics.counts import EVERY_COUNTER, check_counts
from roclake.analyze.checks.physics.dies import correct_dies
from roclake.analyze.checks.physics.faults import Fault
from roclake.analyze.checks.physics.layouts import check_layouts
from roclake.analyze.checks.physics.rates import check_rates
from roclake.analyze.checks.physics.times import check_times
from roclake.analyze.plan.agent_groups import AgentGroup
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Diagnostics
from roclake.metrics.compiler.inventory import RecordedCounter, measurement_of
from roclake.metrics.language import nodes
from roclake.metrics.lower.dispatch_sets import dispatch_set
from roclake.metrics.lower.inputs import is_aggregate


def check_description(metadata: RunMetadata, notes: Diagnostics) -> None:
    """Check what every plan depends on: the times, the dies, and what each counter holds."""
    check_times(metadata, notes)
    correct_dies(metadata, notes)
    check_layouts(metadata, notes)
    label_channels(metadata)


def check_values(metadata: RunMetadata, groups: Sequence[AgentGroup], notes: Diagnostics) -> bool:
    """Check the counters that the plans may read. If any is marked, they must be planned again."""
    read = {each for group in groups for plan in group.plans for each in plan.reads}
    usable = [
        (key, _hardware_name(item, metadata.agents[key].arch), item)
        for key, stored in metadata.stored.items()
        for item in stored
        if not item.problem and not item.dead
    ]
    wanted = {(name, i.pass_index) for _, name, i in usable if (i.name, i.pass_index) in read}
    # A value that the profiler derived may rest on any counter of its pass.
    counters = [
        (key, name, item)
        for key, name, item in usable
        if name and {(name, item.pass_index), (None, item.pass_index)} & wanted
    ]
    if not wanted:
        return False
    names, passes = {name for _, name, _ in counters}, {index for _, index in wanted}
    found = check_counts(metadata, names, passes, _aggregates(groups), notes)
    found += check_ceilings(metadata, counters)
    found += list(check_rates(metadata, counters, found))
    faults = [fault for fault in found if fault.rows.height]
    for fault in faults:
        # The waves are checked whether or not they are read, since they can spoil their pass.
        if fault.counters == (EVERY_COUNTER,) or names.intersection(fault.counters):
            fault.note(metadata, notes)
    for fault in faults:
        if fault.spoils_times:
            metadata.discard_times(fault.rows)
    if faults:
        _mark(metadata, faults)
    return bool(faults)


def _aggregates(groups: Sequence[AgentGroup]) -> Iterator[nodes.Node]:
    answers = (plan.per_dispatch for group in groups for plan in group.plans)
    choices = (choice for answer in answers if answer for choice in answer.choices)
    sources = (source.node for choice in choices for source in choice.sources.values())
    return filter(is_aggregate, nodes.walk(*sources, stop=is_aggregate))


@lru_cache(1 << 14)
def _hardware_name(item: RecordedCounter, arch: str | None) -> str | None:
    """Return the counter that a recorded name measures, or None if the profiler derived it."""
    measured = measurement_of(item, arch)
    return measured[0].name if measured else None


def _mark(metadata: RunMetadata, faults: Sequence[Fault]) -> None:
    """Give each recorded counter the dispatches on which it is impossible."""
    agents = metadata.dispatch_index.select("dispatch", "agent")
    marked = defaultdict[tuple[str, int, str | None], list[pl.Series]](list)
    for fault in faults:
        rows = fault.rows.select("dispatch", "pass_index").join(agents, on="dispatch")
        for (key, index), own in rows.group_by("agent", "pass_index"):
            for name in (*fault.counters, None):
                marked[key, index, name].append(own["dispatch"])
    for key, stored in metadata.stored.items():
        revised = []
        for item in stored:
            names = (_hardware_name(item, metadata.agents[key].arch), EVERY_COUNTER)
            own_keys = [keys for name in names for keys in marked[key, item.pass_index, name]]
            impossible = dispatch_set(pl.concat(own_keys)) if own_keys else None
            revised.append(replace(item, impossible=impossible) if impossible else item)
        metadata.stored[key] = tuple(revised)
