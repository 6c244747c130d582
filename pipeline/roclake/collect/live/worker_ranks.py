"""Finds the rank of each recorded process, which may differ from that of its launcher."""

import multiprocessing
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roclake.collect.assemble.grouping.job import RANK_VARIABLES, Job
from roclake.collect.assemble.grouping.ranks import Worker, choose_rank_source
from roclake.collect.live.system.process_tree import running_pids

POLL_SECONDS = 0.1


def own_job() -> Job:
    """Return this process's job. A multiprocessing worker has only the rank that it set itself."""
    initial = _initial_environment(os.getpid()) if multiprocessing.parent_process() else {}
    inherited = {name for name in RANK_VARIABLES if initial.get(name) == os.environ.get(name)}
    return Job.of({name: value for name, value in os.environ.items() if name not in inherited})


class WorkerRanks:
    """Notes the ranks of a program's processes while they run, as rocprofv3's JSON has none.

    `marker` holds the variables that only the program's processes have.
    """

    def __init__(self, own: Job, marker: Mapping[str, str]) -> None:
        self._own, self._marker = own, marker
        self._preexisting = running_pids()
        self._jobs: dict[int | None, Job] = {}

    def poll(self) -> None:
        running = running_pids()
        self._preexisting &= running
        # Each poll reads every process again, because one may still exec a worker.
        for pid in running - self._preexisting:
            environment = _initial_environment(pid)
            if self._marker.items() <= environment.items():
                self._jobs[pid] = Job.of(environment)

    def job_of(self, pid: int | None, workers: Sequence[int | None]) -> Job:
        """Return a process's job. Its rank comes from a variable that tells `workers` apart."""
        jobs = {each: self._jobs.get(each, self._own) for each in (pid, *workers)}
        source = choose_rank_source([Worker(None, jobs[each].rank_variables) for each in workers])
        return replace(jobs[pid], rank=jobs[pid].rank_variables.get(source or ""))


def _initial_environment(pid: int) -> dict[str, str]:
    with suppress(OSError):
        entries = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
        return dict(entry.partition("=")[::2] for entry in entries)
    return {}
