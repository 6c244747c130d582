"""Which captures are one run, and which of them are its passes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from roclake.collect.assemble.executions import Execution, executions_of
from roclake.collect.assemble.process_groups import Launch, launches_of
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


@dataclass
class Recording:
    """All that one run is made from."""

    name: str
    root: Path
    passes: list[Pass]

    @property
    def captures(self) -> list[Capture]:
        return [capture for each in self.passes for capture in each.processes]

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(s for capture in self.captures for s in capture.sources))


def group_runs(captures: Sequence[Capture]) -> list[Recording]:
    folders: dict[tuple[Path, bool], dict[str, list[Launch]]] = {}
    for launch in launches_of(executions_of(captures)):
        first = launch[0]
        by_pass = folders.setdefault((first.root, bool(first.pass_folder)), {})
        by_pass.setdefault(first.pass_folder, []).append(launch)
    return [run for (root, _), by_pass in folders.items() for run in _runs_in(root, by_pass)]


def _runs_in(root: Path, by_pass: dict[str, list[Launch]]) -> Iterator[Recording]:
    """Where pass folders hold several runs, they pair up by name and then by start order."""
    is_single = all(len(launches) == 1 for launches in by_pass.values())
    runs: dict[tuple[str, int], list[Execution]] = {}
    for launches in by_pass.values():
        seen = Counter[str]()
        for launch in sorted(launches, key=_start):
            label = "" if is_single else min(each.name for each in launch).strip("-_.0123456789")
            seen[label] += 1
            runs.setdefault((label, seen[label]), []).extend(launch)
    for executions in runs.values():
        yield _recording(root, executions, is_alone=len(runs) == 1)


def _start(launch: Launch) -> int:
    return min((each.span[0] for each in launch if each.span), default=0)


def _recording(root: Path, executions: list[Execution], is_alone: bool) -> Recording:
    passes: dict[str, Pass] = {}
    for execution in sorted(executions, key=lambda each: natural_order(each.pass_folder)):
        for capture in execution.captures:
            name = "/".join(filter(None, (execution.pass_folder, capture.own_pass)))
            passes.setdefault(name, Pass(name or "pass_0", [])).processes.append(capture)
    first = executions[0]
    if len({each.root for each in executions}) > 1:
        root = root.parent
    top = first.top.name if first.top in root.parents else ""
    words = (top, root.name, "" if is_alone else first.name)
    name = name_as_text("-".join(dict.fromkeys(filter(None, words))))
    return Recording(name, root, list(passes.values()))


def as_one_run(runs: Sequence[Recording], name: str) -> Recording:
    """Runs that measured the same counters become processes; others become further passes."""
    if len(runs) == 1:
        return Recording(name, runs[0].root, runs[0].passes)
    passes: list[Pass] = []
    for run in runs:
        free = list(passes)
        for each in run.passes:
            has_kernels = any(capture.dispatches.height for capture in each.processes)
            home = next((p for p in free if p.counters == each.counters or not has_kernels), None)
            if home:
                home.processes.extend(each.processes)
                free.remove(home)
            else:
                label = f"{run.name}/{each.name}" if len(run.passes) > 1 else run.name
                passes.append(Pass(label, list(each.processes)))
    return Recording(name, runs[0].root, passes)
