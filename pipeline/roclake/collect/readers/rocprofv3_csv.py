"""Reads rocprofv3's CSV files, and those converted from rocpd. Each has one kind of record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from roclake.collect.model import AGENT_COLUMNS, Capture, distinct, time_between
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.dispatch_columns import (
    PID,
    concat_dispatches,
    fill_missing_pids,
    read_agent_keys,
    read_dispatches,
)
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.csv.long_table import read_long_table, split_table
from roclake.collect.readers.dispatch_frames import compact, distinct_dispatches, merge_trace
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.sdk import agents as sdk_agents
from roclake.collect.readers.sdk import events as sdk_events
from roclake.collect.readers.sdk.pc_samples import sample_rows, spill_samples
from roclake.collect.readers.sdk.replay import replay_numbers, split_replays, with_replays
from roclake.collect.sources.file_names import ROCPROFV3_CSV_NAME
from roclake.collect.sources.source import Source
from roclake.collect.spill.pc_samples import PcSamples
from roclake.lake.tables.events import MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import counted

_HEADINGS = {
    "counters": ("agentid", "kernelname", "countername"),
    "kernels": ("agentid", "kernelname", "starttimestamp"),
    "agents": ("nodeid", "agenttype"),
    "calls": ("domain", "function", "starttimestamp"),
    "copies": ("direction", "sourceagentid", "starttimestamp"),
    "allocations": ("operation", "agentid", "starttimestamp"),
    "pc_samples": ("sampletimestamp", "dispatchid", "instruction"),
}
_WITH_DISPATCHES = ("counters", "kernels")
_HOUR_NS = 3600 * 10**9
_RENAMED_SAMPLES = re.compile(r"(\d+)_pc_sampling")


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        for kind, headings in _HEADINGS.items():
            if header.has(*headings):
                is_counters = kind == "kernels" and header.has("countervalue")
                return RecognisedFile(probe.source, "counters" if is_counters else kind, header)
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    """Return a capture for each process and replay, merged from all the files that describe it."""
    joined: list[tuple[Capture, set[str]]] = []
    for file in sorted(files, key=lambda each: list(_HEADINGS).index(each.kind)):
        for part in _parts(file) if file.kind != "agents" else ():
            candidates = [each for each in joined if _is_same_process(part, file.kind, *each)]
            if file.kind == "pc_samples" and len(candidates) > 1:
                candidates = []  # Every process numbers its dispatches from 1.
            # A scratch-memory trace has thread ids but no pid.
            owner = next(iter(candidates), None)
            if len(candidates) > 1:
                threads = part.values("thread_id")
                owner = max(candidates, key=lambda c: bool(threads & c[0].values("thread_id")))
            if owner is None:
                joined.append((part, {file.kind}))
            else:
                _merge_into(owner[0], part)
                owner[1].add(file.kind)
    captures = [capture for capture, _ in joined]
    agent_files = {_prefix(file.source): file for file in files if file.kind == "agents"}
    unmatched = [
        file for prefix, file in agent_files.items() if all(c.prefix != prefix for c in captures)
    ]
    without_agents = [capture for capture in captures if capture.prefix not in agent_files]
    if len(unmatched) == 1 and without_agents and not _prefix(unmatched[0].source).isdigit():
        agent_files |= {capture.prefix: unmatched[0] for capture in without_agents}
    else:
        captures += [_empty_capture(file.source) for file in unmatched]
    for capture in captures:
        _add_agents(capture, agent_files.get(capture.prefix))
    return [replay for capture in captures for replay in split_replays(capture)]


def _prefix(source: Source) -> str:
    match = ROCPROFV3_CSV_NAME.fullmatch(source.path.name) or _RENAMED_SAMPLES.match(source.name)
    return match[1] if match else source.stem


def _empty_capture(source: Source, guid: str | None = None, pid: int | None = None) -> Capture:
    prefix = _prefix(source)
    pid = pid or (int(prefix) if prefix.isdecimal() and 1 < len(prefix) < 10 else None)
    return Capture(format="rocprofv3 CSV", sources=[source], prefix=prefix, pid=pid, guid=guid)


def _parts(file: RecognisedFile) -> Iterator[Capture]:
    """Return a capture for each process in the file."""
    csv = file.csv_file()
    if file.kind == "counters":
        return _counter_parts(csv)
    if file.kind == "pc_samples":
        return _sample_parts(csv)
    return _kernel_parts(csv) if file.kind == "kernels" else _event_parts(csv, file.kind)


def _with_process(rows: pl.DataFrame, batch: CsvBatch) -> pl.DataFrame:
    return compact(rows.with_columns(pid=batch.integers(*PID), guid=_guids(batch)))


def _kernel_parts(file: CsvFile) -> Iterator[Capture]:
    source = file.source
    rows = concat_dispatches(file, file.map(lambda b: _with_process(read_dispatches(b), b)))
    if rows.is_empty():
        yield _empty_capture(source)
    for (guid, pid), own in _grouped(rows, "guid", "pid").items():
        capture = _empty_capture(source, guid, pid)
        capture.dispatches = DISPATCHES.conform(distinct_dispatches(own.drop("guid"), source))
        yield with_replays(capture)


def _event_parts(file: CsvFile, kind: str) -> Iterator[Capture]:
    def read(batch: CsvBatch) -> dict[tuple[Any, ...], Capture]:
        groups = _grouped(_with_process(_EVENT_ROWS[kind](batch), batch), "guid", "pid")
        parts = {key: _empty_capture(file.source) for key in groups}
        for key, rows in groups.items():
            if kind == "calls":
                sdk_events.add_calls(parts[key], rows.drop("guid", "pid"))
            else:
                table = MEMORY_COPIES if kind == "copies" else MEMORY_ALLOCATIONS
                parts[key].add_events(table, rows.drop("guid", "pid"))
        return parts

    parts = [each for batch in file.map(read) for each in batch.items()]
    pids = fill_missing_pids(pl.DataFrame({"pid": [pid for (_, pid), _ in parts]}), file)["pid"]
    captures: dict[object, Capture] = {}
    for ((guid, _), part), pid in zip(parts, pids, strict=True):
        capture = captures.setdefault((guid, pid), _empty_capture(file.source, guid, pid))
        for table, rows in part.events.items():
            capture.add_events(table, rows)
    yield from captures.values() or [_empty_capture(file.source)]


def _grouped(rows: pl.DataFrame, *keys: str) -> dict[tuple[Any, ...], pl.DataFrame]:
    """Partition the rows by the keys. Most files have only one group, which is not copied."""
    if rows.height and set(rows.select(pl.col(keys).n_unique()).row(0)) == {1}:
        return {rows.head(1).select(keys).row(0): rows}
    return rows.partition_by(*keys, as_dict=True)


def _guids(batch: CsvBatch) -> pl.Series:
    """Return the guids. In a counter file converted from rocpd, their column is headed Pid."""
    return batch.text("guid", *(["pid"] if batch.header.has("processid") else []))


def _counter_parts(file: CsvFile) -> Iterator[Capture]:
    source = file.source
    table = read_long_table(
        file, extra_columns=lambda b: {"guid": _guids(b), "replay": b.integers("replaypass")}
    )
    records = table.records
    if not file.header.has("replaypass"):
        records = records.with_columns(replay=replay_numbers(records, "guid", "pid"))
    groups = _grouped(records, "guid", "pid", "replay")
    if not groups:
        yield _empty_capture(source)
        return
    totals = split_table(list(groups.values()), [(table.values, pl.lit(True))], source)
    processes: dict[tuple[str | None, int | None], dict[int, Capture]] = {}
    for (guid, pid, replay), (dispatches, samples) in zip(groups, totals, strict=True):
        capture = replace(_empty_capture(source, guid, pid), dispatches=dispatches, samples=samples)
        processes.setdefault((guid, pid), {})[replay] = capture
    for replays in processes.values():
        first = next(iter(replays.values()))
        yield first if len(replays) == 1 else replace(first, replays=replays)


def _sample_parts(file: CsvFile) -> Iterator[Capture]:
    def read(batch: CsvBatch) -> dict[str | None, PcSamples]:
        groups = _grouped(sample_rows(batch).with_columns(guid=_guids(batch)), "guid")
        return {guid: spill_samples(rows, file.source) for (guid,), rows in groups.items()}

    batches = file.map(read)
    for guid in dict.fromkeys(guid for batch in batches for guid in batch) or [None]:
        samples = PcSamples.concat([batch[guid] for batch in batches if guid in batch])
        yield replace(_empty_capture(file.source, guid), pc_samples=samples)


def _event_rows(batch: CsvBatch, **more: pl.Series) -> pl.DataFrame:
    common = {
        "start_ns": batch.timestamps("starttimestamp"),
        "end_ns": batch.timestamps("endtimestamp"),
        "thread_id": batch.integers("threadid", "tid"),
        "correlation_id": batch.integers("correlationid"),
    }
    return pl.DataFrame(common | more)


def _call_rows(batch: CsvBatch) -> pl.DataFrame:
    domains = batch.text("domain", required=True)
    # Only a marker's text can be empty.
    is_marker = domains.str.to_uppercase().str.starts_with("MARKER")
    if not is_marker.all():
        batch.filter(~is_marker).text("function", required=True)
    return _event_rows(batch, domain=domains, function=batch.text("function"))


def _copy_rows(batch: CsvBatch) -> pl.DataFrame:
    rows = _event_rows(
        batch,
        direction=batch.text("direction", required=True),
        bytes=batch.integers("bytes", "size"),
        source_agent=read_agent_keys(batch, "sourceagentid"),
        destination_agent=read_agent_keys(batch, "destinationagentid"),
        stream_id=batch.integers("streamid"),
    )
    return rows.with_columns(sdk_events.direction(pl.col("direction")))


def _allocation_rows(batch: CsvBatch) -> pl.DataFrame:
    rows = _event_rows(
        batch,
        operation=batch.text("kind").fill_null("") + "_" + batch.text("operation", required=True),
        agent=read_agent_keys(batch, "agentid"),
        address=batch.integers("address"),
        bytes=batch.integers("allocationsize"),
    )
    return rows.with_columns(sdk_events.allocation_kind(pl.col("operation")))


_EVENT_ROWS = {"calls": _call_rows, "copies": _copy_rows, "allocations": _allocation_rows}


def _is_same_process(part: Capture, kind: str, capture: Capture, kinds: set[str]) -> bool:
    """Return whether both come from one process. File names are reused, so times must agree too."""
    if kind in kinds and kind in _WITH_DISPATCHES:
        return False
    if part.guid and capture.guid:
        return part.guid == capture.guid
    if part.pid and capture.pid and part.pid != capture.pid:
        return False
    apart = time_between(part, capture)
    if kind == "pc_samples":
        return _is_sampled_process(part, capture, apart)
    if part.prefix == capture.prefix:
        both_dispatch = part.dispatches.height and capture.dispatches.height
        return (apart or 0) <= (0 if both_dispatch else _HOUR_NS)
    was_renamed = not all(
        ROCPROFV3_CSV_NAME.fullmatch(c.sources[0].path.name) for c in (part, capture)
    )
    return (
        was_renamed and apart == 0 and bool(part.values("thread_id") & capture.values("thread_id"))
    )


def _is_sampled_process(part: Capture, capture: Capture, apart: int | None) -> bool:
    """Return whether the PC samples come from this process. They have times, but no pid."""
    if capture.pc_samples.count:
        return False
    if part.prefix == capture.prefix:
        return (apart or 0) <= (0 if capture.dispatches.height and not part.pid else _HOUR_NS)
    was_renamed = not ROCPROFV3_CSV_NAME.fullmatch(part.sources[0].path.name)
    return was_renamed and apart == 0 and not part.pid and capture.dispatches.height > 0


def _merge_into(capture: Capture, part: Capture) -> None:
    capture.sources = [*capture.sources, *part.sources]
    capture.pid, capture.guid = capture.pid or part.pid, capture.guid or part.guid
    capture.pc_samples = PcSamples.concat([capture.pc_samples, part.pc_samples])
    for table, rows in part.events.items():
        capture.add_events(table, rows)
    if part.dispatches.is_empty():
        return
    # The counter file has numbered its dispatches. The trace adds details and further dispatches.
    traced, measured = part.dispatches, capture.dispatches
    keys = ["dispatch_id", "agent"]
    pairs = measured.select(keys).join(traced.select(keys), on="dispatch_id", suffix="_traced")
    if clashes := pairs.filter(pl.col("agent") != pl.col("agent_traced")).height:
        message = (
            f"{counted(clashes, 'dispatch')} ran on another agent in {capture.sources[0].label}"
        )
        raise part.sources[0].error(f"{message}: these files are not from the same run")
    details = traced.drop("dispatch", "kernel_name").columns
    capture.dispatches = merge_trace(measured, traced, details)


def _add_agents(capture: Capture, agent_file: RecognisedFile | None) -> None:
    read = partial(sdk_agents.read_agent_info, guid=capture.guid)
    agents = agent_file.csv_file().read_all(read) if agent_file else []
    if agent_file and agent_file.source not in capture.sources:
        capture.sources = [*capture.sources, agent_file.source]
    gpus = set(distinct(capture.dispatches, "agent"))
    others = capture.values(*AGENT_COLUMNS) - gpus if capture.events else set()
    if agent_file and agent_file.source.is_truncated:
        agents = agents if gpus | others <= {str(a.logical_node_id) for a in agents} else []
    capture.agents = sdk_agents.agents_by_key(agents, gpus, others, capture.sources[0])
