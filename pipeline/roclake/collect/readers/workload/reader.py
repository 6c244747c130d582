"""Reads the workload folders of rocprof-compute and Omniperf, made of rocprof v1 and v2 tables."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.model import Capture, distinct
from roclake.collect.readers import dispatch_frames, rocprof_csv
from roclake.collect.readers.csv.wide_table import is_dispatch_table
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.pass_lists import YAML_SUFFIXES, PassList, perfmon_lists
from roclake.collect.readers.workload import roofline
from roclake.collect.readers.workload.empty_tables import check_empty, is_empty_table
from roclake.collect.readers.workload.passes import MERGED, TIMING_PASS, Tables, stem
from roclake.collect.readers.workload.sysinfo import Machine, is_sysinfo, read_machine
from roclake.collect.sources.file_names import WORKLOAD_CONFIG
from roclake.collect.sources.source import Source
from roclake.errors import DefinitionError
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import MULTIPLEXED
from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.definitions.files import read_definitions
from roclake.text import counted, listing

_MULTIPLEXING = re.compile(r"(?m)^\s*iteration_multiplexing\s*:[ \t'\"]*(kernel)?")


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        if is_sysinfo(header):
            return RecognisedFile(probe.source, "sysinfo", header)
        # pmc_dispatch_info.csv has only three columns and no counters, so it is not read.
        if is_dispatch_table(header) and len(header.names) > 3:
            kind = "long" if header.has("countername") else "wide"
            return RecognisedFile(probe.source, kind, header)
        if is_empty_table(header):
            return RecognisedFile(probe.source, "empty", header)
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    lists = perfmon_lists(nearby)
    tables = [file for file in files if file.kind in ("long", "wide")]
    machines = [file for file in files if file.kind == "sysinfo"]
    empty = [file for file in files if file.kind == "empty"]
    for file in empty:
        check_empty(file)
    if not (machines or lists or any(map(_is_only_in_workloads, tables))):
        return [capture for file in tables for capture in rocprof_csv.read(file, nearby)] or [
            Capture(format="rocprof v1", sources=[file.source for file in empty])
        ]
    if not (tables or empty or lists):
        return []
    machine = machines[0].csv_file().read_all(read_machine) if machines else Machine()
    used = [file.source for file in (*empty, *machines[:1])]
    used += dict.fromkeys(listed.source for listed in lists)
    definitions = list(_definitions(nearby, used))
    is_multiplexed = _is_multiplexed(files[0].source, nearby)
    # Newer releases write no table at all if no kernel passed their filters.
    captures = Tables(tables, lists, is_multiplexed).captures() or [
        Capture(format="rocprof-compute", sources=[], is_whole_run=True, pass_name="pass_0")
    ]
    _drop_miscopied_times(captures)
    for capture in captures:
        capture.sources = [*capture.sources, *used]
        capture.host, capture.command = machine.host, machine.command
        capture.rocm_version, capture.recorded_at = machine.rocm_version, machine.time
        capture.pid = dispatch_frames.only_value(distinct(capture.dispatches, "pid"))
        capture.agents = rocprof_csv.gpus_of(capture, machine.gpu)
        capture.definitions = definitions
    _add_requested(captures, lists)
    roofline.add_ceilings(captures[0], nearby, any(map(_numbers_devices, tables)))
    return sorted(captures, key=lambda capture: _pass_order(capture.pass_name or ""))


def _is_only_in_workloads(table: RecognisedFile) -> bool:
    return table.kind == "long" or stem(table) == MERGED or stem(table).startswith("results_pmc_")


def _numbers_devices(table: RecognisedFile) -> bool:
    """Only tables made from rocprofv3's CSV number the GPUs. Others give a node or a driver id."""
    return table.kind == "wide" and table.csv_file().header.has("correlationid", "kernelid")


def _pass_order(name: str) -> tuple[bool, int, str]:
    number = re.fullmatch(r"(pmc_perf|pass)_(\d+)", name)
    return name == TIMING_PASS, int(number[2]) if number else 10**9, name


def _is_multiplexed(own: Source, nearby: Sequence[Source]) -> bool | None:
    """Return whether the configuration asks for iteration multiplexing, if it says."""
    for source in nearby:
        is_own = source.name == WORKLOAD_CONFIG and source.path.parent == own.path.parent
        if is_own and (match := _MULTIPLEXING.search(source.text().decode())):
            return match[1] is not None
    return None


def _drop_miscopied_times(captures: Sequence[Capture]) -> None:
    """Keep a copied time only if the timing pass has it for the same kernel and grid.

    The profiler copies by row, which is wrong if the passes' launches differ. Omniperf 1.0 leaves
    the level files with times that mean nothing. Rates then use the timing pass's own times.
    """
    timing_pass = next((each for each in captures if each.pass_name == TIMING_PASS), None)
    if timing_pass is None or not timing_pass.dispatches["start_ns"].count():
        return
    timed, name = timing_pass.dispatches, pl.col("kernel_name")
    # The profiler may have shortened the names in some tables only.
    launch = pl.struct("grid_size", "start_ns", "end_ns")
    is_renamed = ~name.is_in(timed["kernel_name"].unique().implode())
    same, named = (
        each.is_in(timed.select(each).to_series().implode())
        for each in (launch, pl.struct(name, "start_ns"))
    )
    is_right = same & (named | is_renamed)
    is_wrong = pl.col("start_ns").is_not_null() & ~is_right
    for capture in captures:
        if count := capture.dispatches.select(is_wrong.sum()).item():
            times = pl.when(is_right).then(pl.col("start_ns", "end_ns"))
            capture.dispatches = capture.dispatches.with_columns(times)
            message = f"left out the times of {counted(count, 'dispatch')}: timestamps.csv differs"
            capture.sources[0].note(Code.TIMES_NOT_MEASURED, message, count)


def _add_requested(captures: Sequence[Capture], lists: Sequence[PassList]) -> None:
    """Give each pass the counters that it asked for, and note the passes that are missing."""
    requested = {listed.name: list(listed.counters) for listed in lists}
    busy = [capture for capture in captures if capture.dispatches.height]
    names = {capture.pass_name for capture in busy}
    recorded = {name for capture in busy for name in capture.counters}
    others = [c for name, own in requested.items() if name not in names for c in own]
    # The table of a multiplexed execution is named after its first group, but has the others too.
    foreign = recorded.intersection(others).difference(*(requested.get(n or "", []) for n in names))
    if len(names) == 1 and (MULTIPLEXED in names or foreign) and not busy[0].merged:
        everything = list(dict.fromkeys(name for own in requested.values() for name in own))
        for capture in busy:
            capture.pass_name, capture.requested = MULTIPLEXED, everything
        return
    for capture in captures:
        capture.requested = requested.get(capture.pass_name or "", [])
    if busy and (absent := [name for name, own in requested.items() if own and name not in names]):
        message = f"no counter was recorded in these passes of perfmon/: {listing(absent)}"
        busy[0].sources[0].note(Code.COUNTER_ABSENT, message, len(others))


def _definitions(nearby: Sequence[Source], used: list[Source]) -> Iterator[Definition]:
    for source in nearby:
        is_yaml = source.name.endswith(YAML_SUFFIXES)
        if is_yaml and source.path.parent.name.lower() == "perfmon" and source not in used:
            used.append(source)
            try:
                yield from read_definitions(source.text(), source.label, Layer.RECORDING)
            except DefinitionError as error:
                source.notes.add(Code.DEFINITION_IGNORED, str(error))
