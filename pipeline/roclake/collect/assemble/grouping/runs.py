"""Groups captures into runs, and the captures of a run into passes."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from roclake.collect.assemble.grouping.duplicates import without_duplicates
from roclake.collect.assemble.grouping.process_groups import ProcessGroup, process_groups
from roclake.collect.assemble.grouping.processes import RecordedProcess, recorded_processes
from roclake.collect.assemble.grouping.ranks import assign_ranks
from roclake.collect.assemble.grouping.workload_traces import with_traces_joined
from roclake.collect.assemble.tables.instructions import with_thread_traces_joined
from roclake.collect.model import Capture
from roclake.collect.sources.source import Source
from roclake.text import name_as_text, natural_order


@dataclass
class Pass:
    name: str
    processes: list[Capture]

    @property
    def counters(self) -> frozenset[str]:
        return frozenset().union(*(capture.counters for capture in self.processes))

    @property
    def merged(self) -> bool:
        return any(capture.merged for capture in self.processes)


@dataclass
class Recording:
    """The captures that make up one run."""

    name: str
    root: Path
    passes: list[Pass]

    @property
    def captures(self) -> list[Capture]:
        return [capture for each in self.passes for capture in each.processes]

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(s for capture in self.captures for s in capture.sources))

    @cached_property
    def content_hash(self) -> str:
        """A hash of the files' contents and grouping, but not of their paths."""
        parts = sorted(
            f"{index} {capture.pid} {capture.rank} {capture.span} "
            f"{sorted(source.digest for source in capture.sources)}"
            for index, each in enumerate(self.passes)
            for capture in each.processes
        )
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def group_runs(captures: Sequence[Capture]) -> list[Recording]:
    folders: dict[tuple[Path, bool], dict[str, list[ProcessGroup]]] = {}
    processes = recorded_processes(with_traces_joined(with_thread_traces_joined(captures)))
    for group in process_groups(without_duplicates(processes)):
        assign_ranks(group)
        first = group[0]
        by_pass = folders.setdefault((first.root, bool(first.pass_folder)), {})
        by_pass.setdefault(first.pass_folder, []).append(group)
    return [run for (root, _), by_pass in folders.items() for run in _runs_in(root, by_pass)]


def _runs_in(root: Path, by_pass: dict[str, list[ProcessGroup]]) -> Iterator[Recording]:
    """Yield a folder's runs. If pass folders hold several, match them by name and start order."""
    is_single = all(len(groups) == 1 for groups in by_pass.values())
    runs: dict[tuple[str, int], list[RecordedProcess]] = {}
    for groups in by_pass.values():
        seen = Counter[str]()
        for group in sorted(groups, key=_start):
            label = "" if is_single else min(each.name for each in group).strip("-_.0123456789")
            seen[label] += 1
            runs.setdefault((label, seen[label]), []).extend(group)
    for processes in runs.values():
        yield _recording(root, processes, is_alone=len(runs) == 1)


def _start(group: ProcessGroup) -> int:
    return min((each.span[0] for each in group if each.span), default=0)


def _recording(root: Path, processes: list[RecordedProcess], is_alone: bool) -> Recording:
    passes: dict[str, Pass] = {}
    for process in sorted(processes, key=lambda each: natural_order(each.pass_folder)):
        for capture in process.captures:
            name = "/".join(filter(None, (process.pass_folder, capture.pass_name)))
            passes.setdefault(name, Pass(name or "pass_0", [])).processes.append(capture)
    first = processes[0]
    if len({each.root for each in processes}) > 1:
        root = root.parent
    top = first.top.name if first.top in root.parents else ""
    words = (top, root.name, "" if is_alone else first.name)
    name = name_as_text("-".join(dict.fromkeys(filter(None, words))))
    return Recording(name, root, list(passes.values()))


def as_one_run(runs: Sequence[Recording], name: str) -> Recording:
    """Merge runs. Those with the same counters become processes, and the others further passes."""
    if len(runs) == 1:
        return Recording(name, runs[0].root, runs[0].passes)
    passes: list[Pass] = []
    for run in runs:
        free = list(passes)
        for each in run.passes:
            has_kernels = any(capture.dispatches.height for capture in each.processes)
            same = next((p for p in free if p.counters == each.counters or not has_kernels), None)
            if same:
                same.processes.extend(each.processes)
                free.remove(same)
            else:
                label = f"{run.name}/{each.name}" if len(run.passes) > 1 else run.name
                passes.append(Pass(label, list(each.processes)))
    return Recording(name, runs[0].root, passes)
