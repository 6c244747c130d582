"""Warnings about definitions that run as written, but may not do what the user expects."""

from collections.abc import Mapping, Sequence

from roclake.agents import Agent
from roclake.analyze.plan.agent_groups import AgentGroup
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics import nodes
from roclake.metrics.catalogue import hardware_counters
from roclake.metrics.definitions import Layer
from roclake.text import listing

# These formulas in AMD's files are known to be wrong. Each entry has the prefix of the
# architectures, a part of the formula that identifies it, and what is wrong.
_FAULTS = {
    "FETCH_SIZE": ("gfx950", "TCC_BUBBLE_sum*128", "counts a 128-byte read as 64 bytes on gfx950"),
    "BANDWIDTH_EA": (
        "gfx9",
        "(TCC_BUBBLE_sum-TCC_EA0_RDREQ_sum)",
        "subtracts the 64-byte reads where it should add them",
    ),
}


def note_faulty_definitions(
    groups: Sequence[AgentGroup], agents: Mapping[str, Agent], notes: Diagnostics
) -> None:
    for group in groups:
        arch = agents[group.agents[0]].arch or ""
        for node in nodes.walk(*(plan.resolved for plan in group.plans if plan.answer)):
            if isinstance(node, nodes.Named) and node.name in _FAULTS:
                family, telltale, fault = _FAULTS[node.name]
                formula = "".join((node.definition.expression or "").split())
                is_given = node.definition.layer is Layer.FILE
                if is_given and arch.startswith(family) and telltale in formula:
                    message = f"{node.name} ({node.definition.source}) {fault}"
                    notes.add(Code.FAULTY_DEFINITION, message, len(group.agents))


def note_redefinitions(groups: Sequence[AgentGroup], notes: Diagnostics) -> None:
    """A formula given with -m replaces its name everywhere, also within built-in metrics."""
    for group in groups:
        for changed in (plan for plan in group.plans if plan.is_inline):
            users = [
                p.name
                for p in group.plans
                if p.answer and not p.is_inline and changed.resolved in nodes.walk(p.resolved)
            ]
            if users or changed.name in hardware_counters():
                what = (
                    "the hardware counter" if changed.name in hardware_counters() else "the metric"
                )
                also = f", and so changes {listing(users)}" if users else ""
                notes.add(Code.REDEFINED, f"-m replaces {what} {changed.name}{also}")
