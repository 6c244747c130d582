"""What a run says about its files, and about those near them that were not read."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePath

from roclake.collect.assemble.grouping import Recording
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import counted, listing

# One trip through a spreadsheet or an editor does these to every file of a run.
_ONE_CAUSE = (Code.BAD_TIMES, Code.ROUNDED_VALUES, Code.NO_FINAL_NEWLINE)
_MOST_LISTED = 1000


def assign_to_nearest_runs(
    unused: Iterable[Source], runs: Sequence[Recording]
) -> list[list[Source]]:
    """For each run, the unused files that are nearest to it, by folder and then by name."""
    places = [_places(run) for run in runs]
    shares: list[list[Source]] = [[] for _ in runs]
    for source in unused:
        label = PurePath(source.label)
        nearness = [max(_nearness(label, *place) for place in own) for own in places]
        nearest = max(nearness)
        for share, near in zip(shares, nearness, strict=True):
            if near == nearest:
                share.append(source)
    return shares


def _places(run: Recording) -> set[tuple[tuple[str, ...], str]]:
    return {(PurePath(c.sources[0].label).parent.parts, c.prefix) for c in run.captures}


def _nearness(label: PurePath, folder: tuple[str, ...], prefix: str) -> tuple[int, int]:
    is_named_alike = label.name.startswith((f"{prefix}_", f"{prefix}."))
    common = takewhile(lambda pair: pair[0] == pair[1], zip(label.parts, folder, strict=False))
    return len(list(common)), is_named_alike * len(prefix)


def with_archives(sources: Iterable[Source]) -> list[Source]:
    """The files, and the archives that they came out of."""
    found: dict[Source, None] = {}
    for source in sources:
        each: Source | None = source
        while each:
            found[each], each = None, each.archive
    return list(found)


def file_notes(used: Sequence[Source], unused: Sequence[Source]) -> Diagnostics:
    notes = Diagnostics()
    told = with_archives([*used, *(source for source in unused if source.is_truncated)])
    notes.absorb(source.notes for source in told)
    for code in _ONE_CAUSE:
        messages = [key for key in notes.counts if key[0] is code]
        if len(messages) > 1:
            files = sum(any(key in source.notes.counts for key in messages) for source in told)
            others = f"; so too in {counted(files - 1, 'other file')}" if files > 1 else ""
            notes.add(code, messages[0][1] + others, sum(map(notes.counts.pop, messages)))
    if unused:
        names = listing((PurePath(source.label).name for source in unused), _MOST_LISTED)
        message = f"passed over {counted(len(unused), 'file')}: {names}"
        notes.add(Code.FILE_PASSED_OVER, message, len(unused))
    return notes


share_out = assign_to_nearest_runs
