"""Reads rocprof-compute's workload folders, which are made of rocprof v1 and v2 tables."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.assemble.samples import SpilledSamples
from roclake.collect.model import Capture, distinct
from roclake.collect.readers import dispatch_frames, rocprof_legacy
from roclake.collect.readers.counter_names import listed_spellings
from roclake.collect.readers.csv.joined_passes import UNLISTED, rename_accumulators, split_columns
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
            kind = "long" if header.has("countername") else "wide"
            return RecognisedFile(probe.source, kind, header)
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
        yield from _wide_passes(wide, {name: rename_accumulators(wide.columns)}, timing)
    joined = min(others, key=lambda file: _stem(file) != _JOINED, default=None)
    if joined and joined.kind == "long":
        table = read_long_table(
            joined.csv_file(), listed_spellings(each.counters for each in lists)
        )
        for name, (dispatches, samples) in split_rows(table, lists, joined.source).items():
            yield _capture(joined.source, name, dispatches, samples)
    elif joined:
        wide = WideTable(joined.csv_file(), lists)
        passes = split_columns(wide.columns, lists, list(own_files)) or {"pass_0": []}
        timing = "copied" if times_are_copied else "mean" if len(passes) > 1 else "measured"
        # Without pass lists, only its counters show that a segment has a file of its own.
        elsewhere = [
            _names(rename_accumulators(t.columns)) for t in own_files.values() if not lists
        ]
        only_here = {
            name: columns
            for name, columns in passes.items()
            if name not in own_files and not any(_names(columns) <= names for names in elsewhere)
        }
        yield from _wide_passes(wide, only_here, timing)


def _names(columns: Sequence[CounterColumn]) -> set[str]:
    return {column.name for column in columns}


def _wide_passes(
    wide: WideTable, passes: dict[str, list[CounterColumn]], timing: str
) -> Iterator[Capture]:
    dispatches, samples = wide.read(list(passes.values()), timing)
    for name, own in zip(passes, samples, strict=True):
        yield _capture(wide.file.source, name, dispatches, own)


def _capture(
    source: Source, name: str, dispatches: pl.DataFrame, samples: SpilledSamples
) -> Capture:
    return Capture(
        format="rocprof-compute",
        sources=[source],
        is_whole_run=True,
        pass_name=name,
        merged=name == UNLISTED,
        dispatches=dispatches,
        samples=samples,
    )


def _definitions(nearby: Sequence[Source], used: list[Source]) -> Iterator[Definition]:
    for source in nearby:
        if source.path.parent.name.lower() == "perfmon" and source.name.endswith((".yaml", ".yml")):
            used.append(source)
            try:
                yield from read_definitions(source.text(), source.label, Layer.RECORDING)
            except DefinitionError as error:
                source.notes.add(Code.DEFINITION_IGNORED, str(error))
