"""Reads the `pmc` entries of a profiler's input files. Each lists the counters of one pass."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from roclake.collect.readers.counter_names import usual_spelling
from roclake.collect.sources.source import Source
from roclake.errors import DefinitionError
from roclake.metrics.definitions.yaml_tree import Item, read_documents
from roclake.text import decode_text, natural_order

YAML_SUFFIXES = (".yaml", ".yml")
_JOBS = re.compile(r"\bjobs\W?\s*:")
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
    passes: dict[str, PassList] = {}
    for source in nearby:
        if source.path.parent.name.lower() == "perfmon":
            stem = source.path.name.partition(".")[0]
            lists = [each.counters for each in pass_lists(source)] or _yaml_jobs(source)
            for number, counters in enumerate(lists):
                # Omniperf 1.0 has many passes in one file. Later releases split it into such names.
                name = f"{stem}_{number}" if len(lists) > 1 else stem
                passes[name] = PassList(name, counters, source)
    return sorted(passes.values(), key=lambda listed: natural_order(listed.name))


def _yaml_jobs(source: Source) -> list[tuple[str, ...]]:
    """Return the counters of each job in `jobs: [{pmc: [...]}]`, or none for any other file."""
    if not (source.name.endswith(YAML_SUFFIXES) and _JOBS.search(decode_text(source.head()))):
        return []
    try:
        documents = read_documents(source.text(), source.label)
    except DefinitionError:
        return []  # It is then tried as a file of definitions, which reports the fault.
    jobs = (job for each in _values(documents, "jobs") for job in each.children)
    return [
        tuple(usual_spelling(name.text) for name in names.children)
        for names in _values(jobs, "pmc")
    ]


def _values(items: Iterable[Item], key: str) -> list[Item]:
    mappings = (item for item in items if item.kind == "mapping")
    return [value for each in mappings for name, value in each.pairs() if name.text == key]
