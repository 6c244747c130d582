"""Collects a run's diagnostics about its files, and about nearby files that were not read."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePath

from roclake.collect.assemble.grouping.runs import Recording
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import counted, listing

# A spreadsheet or editor causes these in every file of a run, so each is reported only once.
_MERGED_CODES = (Code.BAD_TIMES, Code.ROUNDED_VALUES, Code.NO_FINAL_NEWLINE)
_MAX_LISTED = 1000


def assign_to_nearest_runs(
    unused: Iterable[Source], runs: Sequence[Recording]
) -> list[list[Source]]:
    """Return, for each run, the unused files that are nearest to it by folder and then by name."""
    locations = [_locations(run) for run in runs]
    assigned: list[list[Source]] = [[] for _ in runs]
    for source in unused:
        label = PurePath(source.label)
        nearness = [max(_nearness(label, *each) for each in of_run) for of_run in locations]
        nearest = max(nearness)
        for files, near in zip(assigned, nearness, strict=True):
            if near == nearest:
                files.append(source)
    return assigned


def _locations(run: Recording) -> set[tuple[tuple[str, ...], str]]:
    return {(PurePath(c.sources[0].label).parent.parts, c.prefix) for c in run.captures}


def _nearness(label: PurePath, folder: tuple[str, ...], prefix: str) -> tuple[int, int]:
    """Return how many leading folders are shared, and how much of the file name."""
    has_prefix = label.name.startswith((f"{prefix}_", f"{prefix}."))
    common = takewhile(lambda pair: pair[0] == pair[1], zip(label.parts, folder, strict=False))
    return len(list(common)), has_prefix * len(prefix)


def with_archives(sources: Iterable[Source]) -> list[Source]:
    """Return the files and the archives that they were unpacked from."""
    collected: dict[Source, None] = {}
    for source in sources:
        each: Source | None = source
        while each:
            collected[each], each = None, each.archive
    return list(collected)


def file_notes(used: Sequence[Source], unused: Sequence[Source]) -> Diagnostics:
    """Return the diagnostics of a run's files, and those that list the unused files."""
    notes = Diagnostics()
    reported = with_archives([*used, *(source for source in unused if source.is_truncated)])
    notes.absorb(source.notes for source in reported)
    for code in _MERGED_CODES:
        messages = [key for key in notes.counts if key[0] is code]
        if len(messages) > 1:
            files = sum(any(key in source.notes.counts for key in messages) for source in reported)
            others = f"; likewise in {counted(files - 1, 'other file')}" if files > 1 else ""
            notes.add(code, messages[0][1] + others, sum(map(notes.counts.pop, messages)))
    by_cause: dict[str | None, list[str]] = {}
    for source in unused:
        by_cause.setdefault(source.unread, []).append(PurePath(source.label).name)
    for cause, names in by_cause.items():
        message = f"skipped {counted(len(names), 'file')}{f' {cause}' if cause else ''}"
        code = Code.RECORDS_PASSED_OVER if cause else Code.FILE_PASSED_OVER
        notes.add(code, f"{message}: {listing(names, _MAX_LISTED)}", len(names))
    return notes
