"""rocprof-compute's workload folders, and the rocprof v1 and v2 tables that they are made of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from roclake.collect.model import Capture, distinct
from roclake.collect.readers import dispatch_frames, rocprof_legacy
from roclake.collect.readers.counter_names import base_name
from roclake.collect.readers.csv.long_table import read_long_rows
from roclake.collect.readers.csv.wide_table import Wide, WideColumn, is_dispatch_table
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.pass_lists import PassList, perfmon_lists
from roclake.collect.readers.workload import joined_passes, roofline
from roclake.collect.readers.workload.stacked_passes import split_rows
from roclake.collect.readers.workload.sysinfo import Machine, read_machine
from roclake.collect.sources.source import Source
from roclake.errors import DefinitionError
from roclake.lake.diagnostics import Code
from roclake.metrics.definition_files import read_definitions
from roclake.metrics.definitions import Definition, Layer

_TIMING_PASS, _JOINED = "timestamps", "pmc_perf"
FILE_NAME = re.compile(r"(pmc_perf(_\d+)?|sysinfo|timestamps|sqc?_\w*level\w*)\.csv")


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        if header.has("gpuarch", "cupergpu"):
            return RecognisedFile(probe.source, "sysinfo", header)
        # pmc_dispatch_info.csv has only the names, and is rewritten by each analysis.
        if is_dispatch_table(header) and len(header.names) > 3:
            return RecognisedFile(
                probe.source, "long" if header.has("countername") else "wide", header
            )
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    lists = perfmon_lists(nearby)
    tables = [found for found in files if found.kind != "sysinfo"]
    machines = [found for found in files if found.kind == "sysinfo"]
    if not (machines or lists or any(t.kind == "long" or _stem(t) == _JOINED for t in tables)):
        return [capture for found in tables for capture in rocprof_legacy.read(found, nearby)]
    if not tables:
        return []
    machine = machines[0].csv_file().read_all(read_machine) if machines else Machine()
    captures = list(_passes(tables, lists))
    used = [found.source for found in machines[:1]] + [listed.source for listed in lists]
    definitions = list(_definitions(nearby, used))
    requested = {listed.name: list(listed.counters) for listed in lists}
    for capture in captures:
        capture.sources = [*capture.sources, *used]
        capture.host, capture.command = machine.host, machine.command
        capture.rocm_version = machine.rocm_version
        capture.pid = dispatch_frames.only_value(distinct(capture.dispatches, "pid"))
        capture.agents = rocprof_legacy.gpus_of(capture, machine.gpu)
        capture.requested = requested.get(capture.own_pass or "", [])
        capture.definitions = definitions
    if captures:
        roofline.add_ceilings(captures[0], nearby)
    recorded = {capture.own_pass for capture in captures}
    for name, counters in requested.items():
        if counters and name not in recorded:
            message = f"the pass {name} is in perfmon/, but none of its counters is here"
            captures[0].sources[0].note(Code.COUNTER_ABSENT, message, len(counters))
    return sorted(captures, key=lambda capture: _pass_order(capture.own_pass or ""))


def _stem(found: RecognisedFile) -> str:
    return found.source.name.partition(".")[0]


def _pass_order(name: str) -> tuple[bool, int, str]:
    number = re.fullmatch(r"(pmc_perf|pass)_(\d+)", name)
    return name == _TIMING_PASS, int(number[2]) if number else 10**9, name


def _passes(tables: Sequence[RecognisedFile], lists: Sequence[PassList]) -> Iterator[Capture]:
    """A pass's own file is preferred to its columns in the joined table, which lost its times."""
    listed = {each.name.lower(): each.name for each in lists}
    are_copies = _TIMING_PASS in {*listed, *map(_stem, tables)}
    own_files: dict[str, Wide] = {}
    others = []
    for found in tables:
        stem = _stem(found)
        is_named = stem in listed or FILE_NAME.fullmatch(found.source.name)
        if found.kind == "wide" and stem != _JOINED and is_named:
            name = listed.get(stem, found.source.path.name.partition(".")[0])
            own_files[name] = Wide(found.csv_file(), lists)
        else:
            others.append(found)
    for name, wide in own_files.items():
        timing = "copied" if are_copies and name.lower() != _TIMING_PASS else "measured"
        yield from _wide_passes(
            wide, {name: joined_passes.named_accumulators(wide.columns)}, timing
        )
    joined = min(others, key=lambda found: _stem(found) != _JOINED, default=None)
    if joined and joined.kind == "long":
        yield from _stacked_passes(joined, lists)
    elif joined:
        yield from _joined_passes(Wide(joined.csv_file(), lists), lists, own_files, are_copies)


def _blank(source: Source, name: str) -> Capture:
    merged = name == joined_passes.UNLISTED
    return Capture(
        format="rocprof-compute", sources=[source], is_whole_run=True, own_pass=name, merged=merged
    )


def _wide_passes(wide: Wide, passes: dict[str, list[WideColumn]], timing: str) -> Iterator[Capture]:
    dispatches, samples = wide.read(list(passes.values()))
    dispatches = dispatches.with_columns(timing=pl.lit(timing))
    for name, own in zip(passes, samples, strict=True):
        yield replace(_blank(wide.file.source, name), dispatches=dispatches, samples=own)


def _stacked_passes(found: RecognisedFile, lists: Sequence[PassList]) -> Iterator[Capture]:
    spellings = {base_name(n).lower(): base_name(n) for each in lists for n in each.counters}
    rows = read_long_rows(found.csv_file(), spellings)
    for name, (dispatches, samples) in split_rows(rows, lists, found.source).items():
        yield replace(_blank(found.source, name), dispatches=dispatches, samples=samples)


def _joined_passes(
    wide: Wide, lists: Sequence[PassList], own_files: dict[str, Wide], are_copies: bool
) -> Iterator[Capture]:
    passes = joined_passes.split_columns(wide.columns, lists, list(own_files)) or {"pass_0": []}
    timing = "copied" if are_copies else "mean" if len(passes) > 1 else "measured"
    held = [
        {column.name for column in joined_passes.named_accumulators(other.columns)}
        for other in own_files.values()
    ]
    for name, own in list(passes.items()):
        # Without pass lists, a stretch is known to have its own file only by its counters.
        is_held = not lists and any(names >= {column.name for column in own} for names in held)
        if name in own_files or is_held:
            del passes[name]
    yield from _wide_passes(wide, passes, timing)


def _definitions(nearby: Sequence[Source], used: list[Source]) -> Iterator[Definition]:
    for source in nearby:
        if source.path.parent.name.lower() == "perfmon" and source.name.endswith((".yaml", ".yml")):
            used.append(source)
            try:
                yield from read_definitions(source.text(), source.label, Layer.RECORDING)
            except DefinitionError as error:
                source.notes.add(Code.DEFINITION_IGNORED, str(error))
