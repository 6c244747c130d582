"""Reports the counters of a pass that are absent, incomplete or wrong."""

import re
from collections.abc import Iterable, Mapping

from roclake.agents import Agent
from roclake.collect.assemble.tables.counter_layout import CounterLayout, measured_block
from roclake.collect.assemble.tables.pass_samples import PassSamples
from roclake.collect.checks.plausibility import impossible_counts, mark_dead_counters
from roclake.collect.readers.counter_names import ACCUMULATOR, base_name
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.hardware.topology import block_extents
from roclake.metrics.language.dimensions import value_count
from roclake.text import counted, listing

_UNUSED = "values of {}, so no metric uses those values"


def check_counters(each: PassSamples, agents: Mapping[str, Agent], notes: Diagnostics) -> None:
    def report(code: Code, message: str, names: Iterable[str], count: int = 0) -> None:
        if distinct := list(dict.fromkeys(names)):
            text = f"{each.name}: {message.format(listing(distinct))}"
            notes.add(code, text, count or len(distinct))

    layouts = each.layouts
    report(Code.COUNTER_ABSENT, "asked for and not recorded: {}", _absent(each))
    report(Code.RECORD_COUNT, "{}", (x.problem for x in layouts if x.problem and not x.channels))
    report(
        Code.LEVEL_SPOILT, "an accumulator overwrote the values of {}", _mark_overwritten(layouts)
    )
    wrong_size = (x.counter for x in layouts if _does_not_fit(x, agents[x.agent]))
    report(
        Code.EXTENTS_DO_NOT_FIT, "the number of values does not fit the extents of {}", wrong_size
    )
    uneven = [x for x in layouts if x.samples != x.count * x.dispatches]
    repeated = [x.counter for x in uneven if x.kind != "instances" and x.count == 1]
    ragged = [x.counter for x in uneven if x.counter not in repeated]
    report(Code.CONFLICTING_RECORDS, f"some dispatches have several {_UNUSED}", repeated)
    report(Code.RECORD_COUNT, f"some dispatches have too few or too many {_UNUSED}", ragged)
    dead, dispatches = mark_dead_counters(layouts, agents)
    zeros = f"{{}} read 0 on {counted(dispatches, 'dispatch')} where 0 is impossible"
    report(Code.DEAD_COUNTERS, f"{zeros}: they were not counting", dead, dispatches)
    report(Code.IMPLAUSIBLE_COUNTS, "{}", impossible_counts(layouts))


def _absent(each: PassSamples) -> list[str]:
    """Return the counters that were requested but not recorded."""
    present = {layout.counter for layout in each.layouts}
    present |= {f"{layout.counter}[{i}]" for layout in each.layouts for i in layout.channels}
    present |= {ACCUMULATOR} if any(name.endswith("_ACCUM") for name in present) else set()
    requested = (
        name for capture in each.captures if capture.dispatches.height for name in capture.requested
    )
    absent = [name for name in requested if name not in present]
    return [name if "[" not in name else f"channels of {base_name(name)}" for name in absent]


def _does_not_fit(layout: CounterLayout, agent: Agent) -> bool:
    if layout.kind != "instances" or layout.channels or layout.problem:
        return False
    extents = layout.extents or block_extents(
        measured_block(layout.counter, layout.expression) or "", agent
    )
    return extents is not None and value_count(extents) != layout.count


def _mark_overwritten(layouts: list[CounterLayout]) -> list[str]:
    """Mark and return the gauges that hold their accumulator's values, as in ROCm 7.0 and 7.1."""
    by_name = {(layout.agent, layout.counter): layout for layout in layouts}
    overwritten = []
    for layout in layouts:
        match = re.fullmatch(r"\s*accumulate\s*\(\s*(\w+)\s*,.*", layout.expression or "")
        gauge = by_name.get(
            (layout.agent, match[1] if match else layout.counter.removesuffix("_ACCUM"))
        )
        if gauge and gauge is not layout and gauge.total == layout.total != 0:
            gauge.problem = (
                f"{gauge.counter} holds the values of its accumulator, {layout.counter}: "
                "collect it in a pass without that"
            )
            overwritten.append(gauge.counter)
    return overwritten
