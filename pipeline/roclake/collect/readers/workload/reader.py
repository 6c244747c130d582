"""Reads rocprof-compute's workload folders, which are made of rocprof v1 and v2 tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from roclake.collect.model import Capture, distinct
from roclake.collect.readers import dispatch_frames, rocprof_legacy
from roclake.collect.readers.counter_names import base_name
from roclake.collect.readers.csv import joined_passes
from roclake.collect.readers.csv.long_table import read_long_table
from roclake.collect.readers.csv.wide_table import CounterColumn, WideTable, is_dispatch_table
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.pass_lists import PassList, perfmon_lists
from roclake.collect.readers.workload import roofline
from roclake.collect.readers.workload.stacked_passes import split_rows
from roclake.collect.readers.workload.sysinfo import Machine, read_machine
from roclake.collect.sources.file_names import WORKLOAD_FILE_NAME
from roclake.collect.sources.source import Source
from roclake.errors import DefinitionError
from roclake.lake.diagnostics import Code
from roclake.metrics.definition_files import read_definitions
from roclake.metrics.definitions import Definition, Layer

_TIMING_PASS, _JOINED = "timestamps", "pmc_perf"


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        if header.has("gpuarch", "cupergpu"):
            return RecognisedFile(probe.source, "sysinfo", header)
        # pmc_dispatch_info.csv has only three columns and no counters, so it is not read.
        if is_dispatch_table(header) and len(header.names) > 3:
            return RecognisedFile(
                probe.source, "long" if header.has("countername") else "wide", header
            )
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    lists = perfmon_lists(nearby)
    tables = [file for file in files if file.kind != "sysinfo"]
    machines = [file for file in files if file.kind == "sysinfo"]
    if not (machines or lists or any(t.kind == "long" or _stem(t) == _JOINED for t in tables)):
        return [capture for file in tables for capture in rocprof_legacy.read(file, nearby)]
    if not tables:
        return []
    machine = machines[0].csv_file().read_all(read_machine) if machines else Machine()
    captures = list(_passes(tables, lists))
    used = [file.source for file in machines[:1]] + [listed.source for listed in lists]
    definitions = list(_definitions(nearby, used))
    requested = {listed.name: list(listed.counters) for listed in lists}
    for capture in captures:
        capture.sources = [*capture.sources, *used]
        capture.host, capture.command = machine.host, machine.command
        capture.rocm_version = machine.rocm_version
        capture.pid = dispatch_frames.only_value(distinct(capture.dispatches, "pid"))
        capture.agents = rocprof_legacy.gpus_of(capture, machine.gpu)
        capture.requested = requested.get(capture.pass_name or "", [])
        capture.definitions = definitions
    if captures:
        roofline.add_ceilings(captures[0], nearby)
    recorded = {capture.pass_name for capture in captures}
    for name, counters in requested.items():
        if counters and name not in recorded:
            message = f"the pass {name} is in perfmon/, but none of its counters was recorded"
            captures[0].sources[0].note(Code.COUNTER_ABSENT, message, len(counters))
    return sorted(captures, key=lambda capture: _pass_order(capture.pass_name or ""))


def _stem(file: RecognisedFile) -> str:
    return file.source.name.partition(".")[0]


def _pass_order(name: str) -> tuple[bool, int, str]:
    number = re.fullmatch(r"(pmc_perf|pass)_(\d+)", name)
    return name == _TIMING_PASS, int(number[2]) if number else 10**9, name


def _passes(tables: Sequence[RecognisedFile], lists: Sequence[PassList]) -> Iterator[Capture]:
    """Yield the passes. A pass's own file is preferred, because the joined table lost its times."""
    listed = {each.name.lower(): each.name for each in lists}
    times_are_copied = _TIMING_PASS in {*listed, *map(_stem, tables)}
    own_files: dict[str, WideTable] = {}
    others = []
    for file in tables:
        stem = _stem(file)
        is_named = stem in listed or WORKLOAD_FILE_NAME.fullmatch(file.source.name)
        if file.kind == "wide" and stem != _JOINED and is_named:
            name = listed.get(stem, file.source.path.name.partition(".")[0])
            own_files[name] = WideTable(file.csv_file(), lists)
        else:
            others.append(file)
    for name, wide in own_files.items():
        timing = "copied" if times_are_copied and name.lower() != _TIMING_PASS else "measured"
        yield from _wide_passes(
            wide, {name: joined_passes.rename_accumulators(wide.columns)}, timing
        )
    joined = min(others, key=lambda file: _stem(file) != _JOINED, default=None)
    if joined and joined.kind == "long":
        yield from _stacked_passes(joined, lists)
    elif joined:
        yield from _joined_passes(
            WideTable(joined.csv_file(), lists), lists, own_files, times_are_copied
        )


def _empty_capture(source: Source, name: str) -> Capture:
    merged = name == joined_passes.UNLISTED
    return Capture(
        format="rocprof-compute", sources=[source], is_whole_run=True, pass_name=name, merged=merged
    )


def _wide_passes(
    wide: WideTable, passes: dict[str, list[CounterColumn]], timing: str
) -> Iterator[Capture]:
    dispatches, samples = wide.read(list(passes.values()))
    dispatches = dispatches.with_columns(timing=pl.lit(timing))
    for name, own in zip(passes, samples, strict=True):
        yield replace(_empty_capture(wide.file.source, name), dispatches=dispatches, samples=own)


def _stacked_passes(file: RecognisedFile, lists: Sequence[PassList]) -> Iterator[Capture]:
    spellings = {base_name(n).lower(): base_name(n) for each in lists for n in each.counters}
    table = read_long_table(file.csv_file(), spellings)
    for name, (dispatches, samples) in split_rows(table, lists, file.source).items():
        yield replace(_empty_capture(file.source, name), dispatches=dispatches, samples=samples)


def _joined_passes(
    wide: WideTable,
    lists: Sequence[PassList],
    own_files: dict[str, WideTable],
    times_are_copied: bool,
) -> Iterator[Capture]:
    passes = joined_passes.split_columns(wide.columns, lists, list(own_files)) or {"pass_0": []}
    timing = "copied" if times_are_copied else "mean" if len(passes) > 1 else "measured"
    in_own_files = [
        {column.name for column in joined_passes.rename_accumulators(other.columns)}
        for other in own_files.values()
    ]
    for name, own in list(passes.items()):
        # Without pass lists, only its counters show that a segment has a file of its own.
        has_own_file = not lists and any(
            names >= {column.name for column in own} for names in in_own_files
        )
        if name in own_files or has_own_file:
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
