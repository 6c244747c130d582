"""Splits the processes of one job into its steps: the commands that it ran one after another."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from roclake.collect.assemble.grouping.processes import RecordedProcess


@dataclass
class _Step:
    processes: list[RecordedProcess] = field(default_factory=list)
    commands: set[str | None] = field(default_factory=set)
    hosts: set[str | None] = field(default_factory=set)
    ranks: set[frozenset[tuple[str, int]]] = field(default_factory=set)
    """The rank claims of each process that has any."""

    def add(self, processes: Sequence[RecordedProcess]) -> None:
        self.processes += processes
        self.commands |= {each.first.command for each in processes}
        self.hosts |= {each.first.host for each in processes}
        self.ranks |= {frozenset(p.rank_claims.items()) for p in processes if p.rank_claims}

    def has_command_of(self, other: "_Step") -> bool:
        return bool(self.commands & other.commands) or None in self.commands | other.commands

    def has_other_ranks_than(self, other: "_Step") -> bool:
        """The ranks of one step may differ in their arguments, or even in their programs."""
        mine, theirs = ({name for rank in s.ranks for name, _ in rank} for s in (self, other))
        return bool(mine) and mine == theirs


def job_steps(job: list[RecordedProcess]) -> list[list[RecordedProcess]]:
    """Return the processes of each step. Times are compared only within a host."""
    # A script that only starts the commands outlives them all, and must not join them.
    busy = [each for each in job if each.first.record_count and each.span]
    workers = [each for each in busy if each.first.dispatches.height] or busy
    if not any(each.first.command for each in workers):
        return [job]
    steps: list[_Step] = []
    for part in _overlapping(workers):
        free = [step for step in steps if step.ranks.isdisjoint(part.ranks)]
        fitting = [step for step in free if step.has_command_of(part)] or [
            step for step in free if step.has_other_ranks_than(part)
        ]
        if fitting:
            fitting[0].add(part.processes)
        else:
            steps.append(part)
    step_of = {each: step for step in steps for each in step.processes}
    members: dict[int, list[RecordedProcess]] = {id(step): [] for step in steps}
    for each in job:
        members[id(step_of.get(each) or _step_of_idle(each, steps))].append(each)
    return list(members.values())


def _overlapping(workers: Sequence[RecordedProcess]) -> list[_Step]:
    """Return each host's sets of processes that overlap in time, in the order that they started."""
    parts: list[_Step] = []
    latest_end = 0
    for each in sorted(workers, key=lambda each: (each.first.host or "", each.span)):
        assert each.span
        if not parts or each.first.host not in parts[-1].hosts or each.span[0] > latest_end:
            parts.append(_Step())
            latest_end = 0
        parts[-1].add([each])
        latest_end = max(latest_end, each.span[1])
    return parts


def _step_of_idle(process: RecordedProcess, steps: Sequence[_Step]) -> _Step:
    """Return the first step that ran on the process's host during its life, or else the first."""
    host = process.first.host
    during = (
        step
        for step in steps
        if any(each.first.host == host and each.overlaps(process) for each in step.processes)
    )
    return next(during, steps[0])
