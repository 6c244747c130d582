"""Which processes of a pass were started together."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from roclake.collect.assemble.executions import Execution

Launch = list[Execution]
_Family = tuple[Path, str, str | None]


def launches_of(executions: Sequence[Execution]) -> list[Launch]:
    scopes: dict[tuple[Path, str], list[Launch]] = {}
    # Where a rank appears twice, the job was run again, and names cannot tell which is which.
    ranks = Counter((_family(each), each.first.rank) for each in executions)
    rerun = {family for (family, _), count in ranks.items() if count > 1}
    for each in executions:
        launches = scopes.setdefault((_scope(each), each.pass_folder), [])
        near = [launch for launch in launches if any(_ran_together(each, e, rerun) for e in launch)]
        launches[:] = [launch for launch in launches if launch not in near]
        launches.append([*(member for launch in near for member in launch), each])
    return [launch for launches in scopes.values() for launch in _joined_without_times(launches)]


def _family(execution: Execution) -> _Family:
    return execution.root, execution.pass_folder, execution.rank_family


def _scope(execution: Execution) -> Path:
    """Folders side by side may be hosts, whatever their files are called."""
    has_neighbours = execution.top in execution.root.parents and not execution.pass_folder
    return execution.root.parent if has_neighbours else execution.root


def _ran_together(one: Execution, other: Execution, rerun: set[_Family]) -> bool:
    a, b = one.first, other.first
    if a.is_whole_run or b.is_whole_run:
        return False
    if a.job_id and b.job_id:
        return a.job_id == b.job_id
    if one.root != other.root:
        return one.overlaps(other) and (one.main_thread, a.host) != (other.main_thread, b.host)
    if one.rank_family is not None and _family(one) == _family(other) not in rerun:
        return True
    return (a.sources[0] is b.sources[0] and not (one.span and other.span)) or one.overlaps(other)


def _joined_without_times(launches: list[Launch]) -> list[Launch]:
    """Join what time cannot: hosts have clocks of their own, and an idle parent has no times."""
    idle = [launch for launch in launches if all(map(_is_idle, launch))]
    busy = [launch for launch in launches if launch not in idle]
    if len(busy) > 1 and _are_hosts_of_one_job(busy):
        busy = [[each for launch in busy for each in launch]]
    for launch in idle:
        homes = [each for each in busy if each[0].root == launch[0].root]
        if len(homes) == 1:
            homes[0].extend(launch)
        else:
            busy.append(launch)
    return busy


def _is_idle(execution: Execution) -> bool:
    return execution.span is None and not execution.first.record_count and bool(execution.first.pid)


def _are_hosts_of_one_job(launches: list[Launch]) -> bool:
    """One command, run once on each of several machines, with a kernel in common."""
    everyone = [each for launch in launches for each in launch]
    if any(not each.first.host or each.first.is_whole_run for each in everyone):
        return False
    if len({(each.root, each.first.job_id, each.first.command) for each in everyone}) > 1:
        return False
    machines = [set(map(_machine, launch)) for launch in launches]
    kernels = [
        {name for each in launch for name in each.first.dispatches["kernel_name"].unique()}
        for launch in launches
    ]
    is_once_each = sum(map(len, machines)) == len(set().union(*machines))
    return is_once_each and bool(set.intersection(*kernels))


def _machine(execution: Execution) -> object:
    """A folder that only looks like a host is told by its GPUs being the same ones."""
    if execution.host_is_recorded:
        return execution.first.host
    return frozenset((a.gpu_id, a.recorded.get("hive_id")) for a in execution.first.agents.values())
