"""The `pmc:` lines of a profiler's input files, each of which lists the counters of one pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from roclake.collect.readers.counter_names import usual_spelling
from roclake.collect.sources.source import Source
from roclake.text import decode_text, natural_order

_PMC = re.compile(r"^[ \t]*pmc[ \t]*:([^#\r\n]*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class PassList:
    name: str
    counters: tuple[str, ...]
    source: Source


def pass_lists(source: Source) -> list[PassList]:
    """Return the passes that a profiler's input file lists, or none for any other file."""
    if not source.name.endswith(".txt"):
        return []
    lines = _PMC.findall(decode_text(source.head()))
    lists = [tuple(usual_spelling(name) for name in re.findall(r"[^\s,]+", line)) for line in lines]
    return [PassList(f"pmc_{number}", names, source) for number, names in enumerate(lists, 1)]


def perfmon_lists(nearby: Sequence[Source]) -> list[PassList]:
    """Return a workload's passes, each named after its file in perfmon/."""
    passes = [
        PassList(source.path.name.partition(".")[0], listed.counters, source)
        for source in nearby
        if source.path.parent.name.lower() == "perfmon"
        for listed in pass_lists(source)[:1]
    ]
    return sorted(passes, key=lambda listed: natural_order(listed.name))
