"""Arranges what is to be collected into executions of the program."""

from dataclasses import dataclass

from roclake.collect.live.rocprofv3.pass_plan import CounterPlan
from roclake.lake.tables.raw import MULTIPLEXED


@dataclass(frozen=True)
class Pass:
    name: str
    groups: tuple[tuple[str, ...], ...] = ()
    """The counters, in groups that the hardware can read together. Several groups take turns."""
    pc_sampling: str | None = None
    """The method of PC sampling, if this pass samples."""

    @property
    def counters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for group in self.groups for name in group))

    @property
    def is_multiplexed(self) -> bool:
        return len(self.groups) > 1


def arrange_passes(
    plan: CounterPlan | None, multiplex: bool, pc_sampling: str | None
) -> list[Pass]:
    groups = plan.passes if plan else ()
    if multiplex and len(groups) > 1:
        passes = [Pass(MULTIPLEXED, groups)]
    else:
        passes = [Pass(f"pmc_{number}", (group,)) for number, group in enumerate(groups, 1)]
    # The SDK warns that sampling while counters are read can hang the GPU.
    if pc_sampling:
        passes.append(Pass("pc_sampling", pc_sampling=pc_sampling))
    return passes or [Pass("pass_0")]
