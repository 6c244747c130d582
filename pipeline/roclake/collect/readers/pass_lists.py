"""The `pmc:` lines of a profiler's input files, which say what was measured together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from roclake.collect.readers.counter_names import usual_spelling
from roclake.collect.sources.source import Source
from roclake.text import natural_order, to_utf8

_PMC = re.compile(r"^[ \t]*pmc[ \t]*:([^#\r\n]*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class PassList:
    name: str
    counters: tuple[str, ...]
    source: Source


def pass_lists(source: Source) -> list[PassList]:
    """The passes of one file; none where it is not an input file."""
    if not source.name.endswith(".txt"):
        return []
    lines = _PMC.findall(to_utf8(source.head())[0].decode())
    lists = [tuple(usual_spelling(name) for name in re.findall(r"[^\s,]+", line)) for line in lines]
    return [PassList(f"pmc_{number}", names, source) for number, names in enumerate(lists, 1)]


def perfmon_lists(nearby: Sequence[Source]) -> list[PassList]:
    """A workload's passes, each named after its file in perfmon/."""
    found = [
        PassList(source.path.name.partition(".")[0], listed.counters, source)
        for source in nearby
        if source.path.parent.name.lower() == "perfmon"
        for listed in pass_lists(source)[:1]
    ]
    return sorted(found, key=lambda listed: natural_order(listed.name))
