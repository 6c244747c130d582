"""Warnings about definitions that run as written, but may not do what the user expects."""

from collections.abc import Sequence

from roclake.analyze.plan.agent_groups import AgentGroup
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.catalogue import hardware_counters
from roclake.metrics.definitions.definition import Layer
from roclake.metrics.hardware.faulty_events import wrong_events
from roclake.metrics.hardware.faulty_formulas import fault_of, possible_fault_of
from roclake.metrics.language import nodes
from roclake.text import listing


def note_faulty_definitions(
    groups: Sequence[AgentGroup], metadata: RunMetadata, notes: Diagnostics
) -> None:
    for group in groups:
        arch, count = metadata.agents[group.agents[0]].arch, len(group.agents)
        answers = [(plan.resolved, plan.answer.formula) for plan in group.plans if plan.answer]
        for node in nodes.walk(*(resolved for resolved, _ in answers)):
            if not isinstance(node, nodes.Named) or node.definition.layer is not Layer.FILE:
                continue
            if fault := fault_of(node.name, arch, node.definition.expression):
                message = f"{node.name} ({node.definition.source}) {fault}"
                notes.add(Code.FAULTY_DEFINITION, message, count)
        _note_wrong_events(group, metadata, notes)
        # Where the recording gives its formula, a faulty value was refused.
        unknown = {
            item.name: fault
            for item in metadata.stored[group.agents[0]]
            if not item.expression and (fault := possible_fault_of(item.name, arch))
        }
        for node in nodes.walk(*(formula for _, formula in answers)) if unknown else ():
            if isinstance(node, nodes.Counter) and node.recorded and node.name in unknown:
                message = (
                    f"{node.name} is the profiler's own value, and in many releases of ROCm its "
                    f"formula {unknown[node.name]}"
                )
                notes.add(Code.RECORDED_VALUE_DOUBTFUL, message, count)


def _note_wrong_events(group: AgentGroup, metadata: RunMetadata, notes: Diagnostics) -> None:
    agent = group.agents[0]
    arch, version = metadata.agents[agent].arch, metadata.run.row["rocm_version"]
    defined = {each.name for each in metadata.definitions if arch in each.architectures}
    defined.update(metadata.recorded_names(agent))
    read = nodes.walk(*(plan.resolved for plan in group.plans if plan.answer))
    counters = (node.name for node in read if isinstance(node, nodes.Counter))
    if message := wrong_events(counters, arch, version, defined):
        notes.add(Code.WRONG_EVENTS, message, len(group.agents))


def note_redefinitions(groups: Sequence[AgentGroup], notes: Diagnostics) -> None:
    """A formula given with -m replaces its name everywhere, also within built-in metrics."""
    for group in groups:
        for changed in (plan for plan in group.plans if plan.is_inline):
            users = [
                p.name
                for p in group.plans
                if p.answer and not p.is_inline and changed.resolved in nodes.walk(p.resolved)
                if not p.name.startswith(f"{changed.name}_per_")
            ]
            if users or changed.name in hardware_counters():
                what = (
                    "the hardware counter" if changed.name in hardware_counters() else "the metric"
                )
                also = f", and so changes {listing(users)}" if users else ""
                notes.add(Code.REDEFINED, f"-m replaces {what} {changed.name}{also}")
