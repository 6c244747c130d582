"""Finds the processes of a pass that were started together."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from roclake.collect.assemble.grouping.job_steps import job_steps
from roclake.collect.assemble.grouping.processes import RecordedProcess

ProcessGroup = list[RecordedProcess]
_JobKey = tuple[Path, str, str | None]


def process_groups(processes: Sequence[RecordedProcess]) -> list[ProcessGroup]:
    by_scope: dict[tuple[Path, str], list[ProcessGroup]] = {}
    # If a rank appears twice, the job was run again, and names cannot tell the two runs apart.
    ranks = Counter((_job_key(each), frozenset(each.rank_claims.items())) for each in processes)
    rerun = {job for (job, _), count in ranks.items() if count > 1}
    for each in processes:
        groups = by_scope.setdefault((_scope(each), each.pass_folder), [])
        linked = [group for group in groups if any(_ran_together(each, p, rerun) for p in group)]
        groups[:] = [group for group in groups if group not in linked]
        groups.append([*(member for group in linked for member in group), each])
    jobs = (job for groups in by_scope.values() for job in _merge_without_times(groups))
    return [step for job in jobs for step in job_steps(job)]


def _job_key(process: RecordedProcess) -> _JobKey:
    return process.root, process.pass_folder, process.job_name


def _scope(process: RecordedProcess) -> Path:
    """Return the folder in which to look for the rest of a group. Sibling folders may be hosts."""
    has_siblings = process.top in process.root.parents and not process.pass_folder
    return process.root.parent if has_siblings else process.root


def _ran_together(one: RecordedProcess, other: RecordedProcess, rerun: set[_JobKey]) -> bool:
    a, b = one.first, other.first
    if a.is_whole_run or b.is_whole_run:
        return False
    if a.job_id and b.job_id:
        return a.job_id == b.job_id
    if one.root != other.root:
        if not (a.host and b.host) and one.lists_other_gpus(other):
            return False  # Their clocks are not the same, so an overlap is a coincidence.
        return one.overlaps(other) and (one.main_thread, a.host) != (other.main_thread, b.host)
    if one.job_name is not None and _job_key(one) == _job_key(other) not in rerun:
        return True
    return (a.sources[0] is b.sources[0] and not (one.span and other.span)) or one.overlaps(other)


def _merge_without_times(groups: list[ProcessGroup]) -> list[ProcessGroup]:
    """Merge groups that timestamps cannot link: other hosts, and an idle parent with no times."""
    idle = [group for group in groups if all(map(_is_idle, group))]
    busy = [group for group in groups if group not in idle]
    if len(busy) > 1 and _are_hosts_of_one_job(busy):
        busy = [[each for group in busy for each in group]]
    for group in idle:
        candidates = [each for each in busy if each[0].root == group[0].root]
        if len(candidates) == 1:
            candidates[0].extend(group)
        else:
            busy.append(group)
    return busy


def _is_idle(process: RecordedProcess) -> bool:
    return process.span is None and not process.first.record_count and bool(process.first.pid)


def _are_hosts_of_one_job(groups: list[ProcessGroup]) -> bool:
    """Return whether one command ran once on each of several machines, with a kernel in common."""
    processes = [each for group in groups for each in group]
    if any(not each.first.host or each.first.is_whole_run for each in processes):
        return False
    if len({(each.root, each.first.job_id, each.first.command) for each in processes}) > 1:
        return False
    machines = [set(map(_machine, group)) for group in groups]
    kernels = [
        {name for each in group for name in each.first.dispatches["kernel_name"].unique()}
        for group in groups
    ]
    is_once_each = sum(map(len, machines)) == len(set().union(*machines))
    return is_once_each and bool(set.intersection(*kernels))


def _machine(process: RecordedProcess) -> object:
    """Identify the machine by its recorded name, or else by its GPUs: a folder's name may lie."""
    if process.host_is_recorded:
        return process.first.host
    return frozenset((a.gpu_id, a.recorded.get("hive_id")) for a in process.first.agents.values())
