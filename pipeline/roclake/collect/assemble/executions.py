"""One process's captures, and what the names of its folders and files say about it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from roclake.collect.model import Capture
from roclake.collect.samples.batches import Numbered, batches, numbering
from roclake.lake.diagnostics import Code

PASS_FOLDER = re.compile(r"(?i)(pmc|pass)_\d+")
_NAMED_RANK = re.compile(r"(?i)(?<![a-z])rank[-_.]?(\d{1,7})")
_NUMBERED = re.compile(r"(.+)[-_.](\d{1,7})")
_POOREST_FIRST = ("rocprofv3 CSV", "rocpd", "rocprofv3 JSON")


@dataclass(eq=False)
class Execution:
    captures: list[Capture]
    """Several only where its own files hold several passes."""
    root: Path = field(init=False)
    """The folder above its pass, host and rank folders."""
    pass_folder: str = ""
    rank_family: str | None = None
    """The name that it shares with the other ranks of its job."""
    host_is_recorded: bool = False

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
        return self.first.sources[0].top

    @property
    def name(self) -> str:
        return self.first.prefix if self.rank_family is None else self.rank_family

    @cached_property
    def span(self) -> tuple[int, int] | None:
        return self.first.span

    @cached_property
    def main_thread(self) -> int | None:
        return self.first.pid or next(iter(self.first.dispatches.head(1)["thread_id"]), None)

    def fill_in(self, **facts: object) -> None:
        """What the recording itself says stands."""
        for capture in self.captures:
            vars(capture).update({n: v for n, v in facts.items() if getattr(capture, n) is None})

    def overlaps(self, other: "Execution") -> bool:
        mine, theirs = self.span, other.span
        return bool(mine and theirs and mine[0] <= theirs[1] and theirs[0] <= mine[1])

    def _take_host(self, parts: list[str]) -> None:
        """rocprofv3 writes HOST/PID_..., within the pass's folder where there is one."""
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
            self.rank_family = _NAMED_RANK.sub("", re.sub(rf"\b{pid}\b|_{pid}", "", prefix))
        elif rank := _NAMED_RANK.search(parts[-1]):
            self.rank_family = _NAMED_RANK.sub("", parts.pop())
        if rank:
            self.fill_in(rank=int(rank[1]))


def executions_of(captures: Sequence[Capture]) -> list[Execution]:
    """Each process once, however many times it was saved."""
    by_process: dict[object, list[Capture]] = {}
    for capture in captures:
        by_process.setdefault(_process_key(capture), []).append(capture)
    executions = [Execution(own) for own in by_process.values()]
    _find_numbered_ranks(executions)
    return _richest(executions)


def _process_key(capture: Capture) -> object:
    if capture.is_whole_run:
        return capture.sources[0].path.parent
    return (capture.sources[0], capture.pid, capture.guid) if capture.own_pass else capture


def _find_numbered_ranks(executions: Iterable[Execution]) -> None:
    """out-0 and out-1 are ranks. Without a rank 0, such as run_1 and run_2, they are not."""
    families: dict[tuple[Path, str, str], dict[Execution, int]] = {}
    for each in executions:
        match = _NUMBERED.fullmatch(each.first.prefix)
        if match and each.rank_family is None and int(match[2]) != each.first.pid:
            families.setdefault((each.root, each.pass_folder, match[1]), {})[each] = int(match[2])
    for (_, _, stem), ranks in families.items():
        if min(ranks.values()) == 0 < max(ranks.values()):
            for each, rank in ranks.items():
                each.rank_family = stem
                each.fill_in(rank=rank)


def _richest(executions: list[Execution]) -> list[Execution]:
    kept: dict[Execution, None] = {}
    for each in sorted(executions, key=_richness, reverse=True):
        richer = next((rival for rival in kept if _is_same_process(each, rival)), None)
        if richer is None:
            kept[each] = None
        else:
            # Only rocpd has the environment, and JSON is preferred to it.
            facts = ("rank", "job_id", "visible_devices")
            richer.fill_in(**{name: getattr(each.first, name) for name in facts})
    return [each for each in executions if each in kept]


def _richness(execution: Execution) -> tuple[bool, int, int, int, bool]:
    capture = execution.first
    kinds = sum(frame.height > 0 for frame in (capture.dispatches, *capture.events.values()))
    place = _POOREST_FIRST.index(capture.format) if capture.format in _POOREST_FIRST else -1
    is_described = any(agent.arch for agent in capture.agents.values())
    return bool(capture.samples), kinds, place, capture.record_count, is_described


def _is_same_process(poorer: Execution, richer: Execution) -> bool:
    one, other = poorer.first, richer.first
    if poorer.pass_folder != richer.pass_folder:
        return False
    if _differ(one.pid, other.pid) or _differ(one.rank, other.rank):
        return False
    hosts_differ = _differ(one.host, other.host)
    if hosts_differ and poorer.host_is_recorded and richer.host_is_recorded:
        return False
    is_beside = poorer.folder == richer.folder or (poorer.root == richer.root and not hosts_differ)
    if one.format == other.format:
        if one.sources[0] is other.sources[0] or not _is_copy(poorer, richer):
            return False
        if hosts_differ and not is_beside:
            message = f"has the records of {other.sources[0].label}, and is read as another host"
            one.sources[0].note(Code.DUPLICATE_RECORDS, message, one.record_count)
        return is_beside
    if not one.record_count:
        return poorer.folder == richer.folder and one.prefix == other.prefix
    # A nanosecond in common is proof wherever the files lie: conversions go to other folders.
    return poorer.overlaps(richer) and (
        (is_beside and one.prefix == other.prefix) or _share_a_record(one, other)
    )


def _is_copy(poorer: Execution, richer: Execution) -> bool:
    """Whether one file adds nothing to another, even if it was sorted, shortened or saved anew."""
    one, other = poorer.first, richer.first
    if not one.record_count or not poorer.overlaps(richer) or not one.counters <= other.counters:
        return (
            one.record_count > 0
            and one.sources[0].digest == other.sources[0].digest
            and one.counters == other.counters
        )
    launch = ["dispatch_id", "agent", "thread_id", "start_ns", "end_ns"]
    pairs = [
        (one.dispatches, other.dispatches, launch),
        *(
            (
                rows,
                other.events.get(table, rows.clear()),
                ["correlation_id", "thread_id", "start_ns"],
            )
            for table, rows in one.events.items()
            if "start_ns" in rows
        ),
    ]
    return all(
        mine.join(theirs, on=keys, how="anti", nulls_equal=True).is_empty()
        for mine, theirs, keys in pairs
    ) and _has_no_other_values(one, other)


def _has_no_other_values(one: Capture, other: Capture) -> bool:
    ids = other.dispatches["dispatch_id"].unique().sort()
    mine, theirs = (
        Numbered(
            each.samples,
            numbering(
                each.dispatches["dispatch"], ids.search_sorted(each.dispatches["dispatch_id"])
            ),
        )
        for each in (one, other)
    )
    return all(
        (rows := batch.rows_of(mine))
        .join(batch.rows_of(theirs), on=rows.columns, how="anti")
        .is_empty()
        for batch in batches([mine, theirs])
    )


def _differ(one: object, other: object) -> bool:
    return None not in (one, other) and one != other


def _share_a_record(one: Capture, other: Capture) -> bool:
    pairs = [(one.dispatches, other.dispatches, "dispatch_id")] + [
        (frame, other.events[table], "correlation_id")
        for table, frame in one.events.items()
        if table in other.events and "correlation_id" in frame.columns
    ]
    return any(
        mine.join(theirs, on=[key, "start_ns", "end_ns"], how="semi").height
        for mine, theirs, key in pairs
    )
