"""Finds a process's pass, host and rank in the names of its folders and files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path

from roclake.collect.model import Capture

PASS_FOLDER = re.compile(r"(?i)(pmc|pass)_\d+")
_NAMED_RANK = re.compile(r"(?i)(?<![a-z])rank[-_.]?(\d{1,7})")
_NUMBERED = re.compile(r"(.+)[-_.](\d{1,7})")


@dataclass(eq=False)
class RecordedProcess:
    captures: list[Capture]
    """There are several only if the process's own files hold several passes."""
    root: Path = field(init=False)
    """The folder above the pass, host and rank folders."""
    pass_folder: str = ""
    job_name: str | None = None
    """The file or folder name without the rank, which all ranks of a job share."""
    named_rank: int | None = None
    """The rank in the name of its file or folder."""
    host_is_recorded: bool = False
    """False if the host is unknown, or is only guessed from the name of a folder."""

    def __post_init__(self) -> None:
        self.root, self.host_is_recorded = self.folder, self.first.host is not None
        if not self.first.is_whole_run:
            parts = list(self.folder.parts)
            self._take_host(parts)
            self._take_pass(parts)
            self._take_rank(parts)
            self.root = Path(*parts)

    @property
    def first(self) -> Capture:
        return self.captures[0]

    @property
    def folder(self) -> Path:
        return self.first.sources[0].path.parent

    @property
    def top(self) -> Path:
        """The folder that the user named."""
        return self.first.sources[0].top

    @property
    def name(self) -> str:
        return self.first.prefix if self.job_name is None else self.job_name

    @cached_property
    def span(self) -> tuple[int, int] | None:
        return self.first.span

    @cached_property
    def main_thread(self) -> int | None:
        return self.first.pid or next(iter(self.first.dispatches.head(1)["thread_id"]), None)

    @property
    def rank_claims(self) -> dict[str, int]:
        """What its environment and then its file's name say that its rank is."""
        named = {} if self.named_rank is None else {"file name": self.named_rank}
        return {**(self.first.rank_variables or {}), **named}

    @cached_property
    def gpu_ids(self) -> dict[int | None, object]:
        """The driver's id and hive of each GPU node, which usually differ between machines."""
        agents = (a for a in self.first.agents.values() if a.gpu_id and a.node_id is not None)
        return {a.node_id: (a.gpu_id, a.recorded.get("hive_id")) for a in agents}

    def lists_other_gpus(self, other: "RecordedProcess") -> bool:
        """Return whether the two agent lists prove that the processes ran on different machines."""
        return any(other.gpu_ids.get(node, ids) != ids for node, ids in self.gpu_ids.items())

    def fill_in(self, **facts: object) -> None:
        """Set the attributes of the captures that the recording left unknown."""
        for capture in self.captures:
            vars(capture).update({n: v for n, v in facts.items() if getattr(capture, n) is None})

    def overlaps(self, other: "RecordedProcess") -> bool:
        mine, theirs = self.span, other.span
        return bool(mine and theirs and mine[0] <= theirs[1] and theirs[0] <= mine[1])

    def _take_host(self, parts: list[str]) -> None:
        # rocprofv3 writes HOST/PID_..., inside the pass's folder if there is one.
        capture, name = self.first, parts[-1]
        if PASS_FOLDER.fullmatch(name) or _NAMED_RANK.search(name):
            return
        is_pid_named = capture.prefix.isdecimal() and capture.pid in (None, int(capture.prefix))
        is_in_pass = any(map(PASS_FOLDER.fullmatch, parts[-3:-1]))
        if name == capture.host or is_in_pass or (is_pid_named and self.top in self.folder.parents):
            self.fill_in(host=parts.pop())

    def _take_pass(self, parts: list[str]) -> None:
        for at in reversed(range(len(parts))):
            if at >= len(self.folder.parts) - 3 and PASS_FOLDER.fullmatch(parts[at]):
                self.pass_folder = parts.pop(at)
                return

    def _take_rank(self, parts: list[str]) -> None:
        prefix, pid = self.first.prefix, self.first.pid
        if rank := _NAMED_RANK.search(prefix):
            self.job_name = _NAMED_RANK.sub("", re.sub(rf"\b{pid}\b|_{pid}", "", prefix))
        elif rank := _NAMED_RANK.search(parts[-1]):
            self.job_name = _NAMED_RANK.sub("", parts.pop())
        if rank:
            self.named_rank = int(rank[1])
        if self.first.is_one_of_several_ranks:
            # Each rank's file is often named for its own host, pid or time.
            self.job_name = re.sub(r"[\d_.-]", "", self.job_name or "")


def recorded_processes(captures: Sequence[Capture]) -> list[RecordedProcess]:
    """Group the captures by process. A process that was saved twice appears twice."""
    by_process: dict[object, list[Capture]] = {}
    for capture in captures:
        by_process.setdefault(_process_key(capture), []).append(capture)
    processes = [RecordedProcess(own) for own in by_process.values()]
    _find_numbered_ranks(processes)
    _forget_wrong_hosts(processes)
    return processes


def _process_key(capture: Capture) -> object:
    if capture.is_whole_run:
        return capture.sources[0].path.parent
    return (capture.sources[0], capture.pid, capture.guid) if capture.pass_name else capture


def _find_numbered_ranks(processes: Iterable[RecordedProcess]) -> None:
    """Take out-0 and out-1 for ranks, but not run_1 and run_2, because they have no rank 0."""
    jobs: dict[tuple[Path, str, str], dict[RecordedProcess, int]] = {}
    for each in processes:
        match = _NUMBERED.fullmatch(each.first.prefix)
        if match and each.job_name is None and int(match[2]) != each.first.pid:
            jobs.setdefault((each.root, each.pass_folder, match[1]), {})[each] = int(match[2])
    for (_, _, stem), ranks in jobs.items():
        if min(ranks.values()) == 0 < max(ranks.values()) and not _are_steps(list(ranks)):
            for each, rank in ranks.items():
                each.job_name, each.named_rank = stem, rank


def _are_steps(processes: Sequence[RecordedProcess]) -> bool:
    """Return whether one host ran these processes one after another, with different commands."""
    return (
        len({each.first.command for each in processes} - {None}) > 1
        and len({each.first.host for each in processes}) == 1
        and not any(one.overlaps(other) for one, other in combinations(processes, 2))
    )


def _forget_wrong_hosts(processes: Iterable[RecordedProcess]) -> None:
    """Drop a host that was guessed from a folder to which several machines wrote."""
    by_folder: dict[Path, list[RecordedProcess]] = {}
    for each in processes:
        if each.first.host and not each.host_is_recorded:
            by_folder.setdefault(each.folder, []).append(each)
    for own in by_folder.values():
        fullest = max(own, key=lambda each: len(each.gpu_ids))
        if any(map(fullest.lists_other_gpus, own)):
            for capture in (capture for each in own for capture in each.captures):
                capture.host = None
