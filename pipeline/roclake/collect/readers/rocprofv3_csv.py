"""rocprofv3's CSV files, direct or converted from rocpd. Each holds one kind of record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from roclake.collect.model import Capture, distinct, gap
from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.csv import dispatch_columns as columns
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.csv.long_table import read_long_rows, totals_of
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.sdk import agents as sdk_agents
from roclake.collect.readers.sdk import events as sdk_events
from roclake.collect.readers.sdk.replay import split_replays
from roclake.collect.sources.source import Source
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
}
_WITH_DISPATCHES = ("counters", "kernels")
FILE_ENDING = re.compile(
    r"(?i)(.*?)_?(counter_collection(_trace)?|kernel_trace|agent_info|[a-z]+_api_trace|"
    r"(memory_copy|memory_allocation|scratch_memory)_trace)\.csv(\.gz)?"
)
_HOUR = 3600 * 10**9


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        for kind, headings in _HEADINGS.items():
            if header.has(*headings):
                is_counters = kind == "kernels" and header.has("countervalue")
                return RecognisedFile(probe.source, "counters" if is_counters else kind, header)
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    joined: list[tuple[Capture, set[str]]] = []
    for found in sorted(files, key=lambda each: list(_HEADINGS).index(each.kind)):
        for part in _parts(found) if found.kind != "agents" else ():
            homes = [each for each in joined if _belongs(part, found.kind, *each)]
            # A scratch file names no process, only threads.
            threads = _threads(part) if len(homes) > 1 else set()
            home = max(homes, key=lambda each: bool(threads & _threads(each[0])), default=None)
            if home is None:
                joined.append((part, {found.kind}))
            else:
                _absorb(home[0], part)
                home[1].add(found.kind)
    captures = [capture for capture, _ in joined]
    descriptions = {_prefix(found.source): found for found in files if found.kind == "agents"}
    spare = [
        found for prefix, found in descriptions.items() if all(c.prefix != prefix for c in captures)
    ]
    undescribed = [capture for capture in captures if capture.prefix not in descriptions]
    if len(spare) == 1 and undescribed and not _prefix(spare[0].source).isdigit():
        descriptions |= {capture.prefix: spare[0] for capture in undescribed}
    else:
        captures += [_blank(found.source) for found in spare]
    for capture in captures:
        _describe(capture, descriptions.get(capture.prefix))
    return [replay for capture in captures for replay in split_replays(capture)]


def _prefix(source: Source) -> str:
    match = FILE_ENDING.fullmatch(source.path.name)
    return match[1] if match else source.stem


def _blank(source: Source, guid: str | None = None, pid: int | None = None) -> Capture:
    prefix = _prefix(source)
    pid = pid or (int(prefix) if prefix.isdecimal() and 1 < len(prefix) < 10 else None)
    return Capture(format="rocprofv3 CSV", sources=[source], prefix=prefix, pid=pid, guid=guid)


def _parts(found: RecognisedFile) -> Iterator[Capture]:
    """The file's records, process by process."""
    source, file = found.source, found.csv_file()
    if found.kind == "counters":
        yield from _counter_parts(file)
        return

    def read(sheet: CsvBatch) -> pl.DataFrame:
        rows = _ROWS[found.kind](sheet)
        return dispatch_frames.compact(
            rows.with_columns(pid=sheet.integers(*columns.PID), guid=_guids(sheet))
        )

    frames = file.map(read)
    if found.kind == "kernels":
        rows = columns.concat_dispatches(file, frames)
    else:
        rows = columns.fill_missing_pids(pl.concat(frames), file)
    if rows.is_empty():
        yield _blank(source)
    for (guid, pid), own in _grouped(rows, "guid", "pid").items():
        capture, own = _blank(source, guid, pid), own.drop("guid")
        if found.kind == "kernels":
            capture.dispatches = DISPATCHES.conform(
                dispatch_frames.distinct_dispatches(own, source)
            )
        elif found.kind == "calls":
            sdk_events.add_calls(capture, own.drop("pid"))
        else:
            table = MEMORY_COPIES if found.kind == "copies" else MEMORY_ALLOCATIONS
            capture.add_events(table, own.drop("pid"))
        yield capture


def _grouped(rows: pl.DataFrame, *keys: str) -> dict[tuple[Any, ...], pl.DataFrame]:
    """Most files hold one group, which needs no copy."""
    if rows.height and set(rows.select(pl.col(keys).n_unique()).row(0)) == {1}:
        return {rows.head(1).select(keys).row(0): rows}
    return rows.partition_by(*keys, as_dict=True)


def _guids(sheet: CsvBatch) -> pl.Series:
    """In the counter file that rocpd converts to, the guid's column is headed Pid."""
    return sheet.text("guid", *(["pid"] if sheet.header.has("processid") else []))


def _counter_parts(file: CsvFile) -> Iterator[Capture]:
    source = file.source
    rows = read_long_rows(
        file, more=lambda s: {"guid": _guids(s), "replay": s.integers("replaypass")}
    )
    groups = _grouped(rows.stretches, "guid", "pid", "replay")
    if not groups:
        yield _blank(source)
        return
    totals = totals_of(list(groups.values()), [(rows.values, pl.lit(True))], source)
    processes: dict[tuple[str | None, int | None], dict[int, Capture]] = {}
    for (guid, pid, replay), (dispatches, samples) in zip(groups, totals, strict=True):
        capture = replace(_blank(source, guid, pid), dispatches=dispatches, samples=samples)
        processes.setdefault((guid, pid), {})[replay] = capture
    for replays in processes.values():
        first = next(iter(replays.values()))
        yield first if len(replays) == 1 else replace(first, replays=replays)


def _event_rows(sheet: CsvBatch, **more: pl.Series) -> pl.DataFrame:
    times = {
        "start_ns": sheet.timestamps("starttimestamp"),
        "end_ns": sheet.timestamps("endtimestamp"),
    }
    ids = {
        "thread_id": sheet.integers("threadid", "tid"),
        "correlation_id": sheet.integers("correlationid"),
    }
    return pl.DataFrame(times | ids | more)


def _call_rows(sheet: CsvBatch) -> pl.DataFrame:
    domains = sheet.text("domain", required=True)
    # Only a marker's text can be empty.
    is_marker = domains.str.to_uppercase().str.starts_with("MARKER")
    if not is_marker.all():
        sheet.filter(~is_marker).text("function", required=True)
    return _event_rows(sheet, domain=domains, function=sheet.text("function"))


def _copy_rows(sheet: CsvBatch) -> pl.DataFrame:
    rows = _event_rows(
        sheet,
        direction=sheet.text("direction", required=True),
        bytes=sheet.integers("bytes", "size"),
        source_agent=columns.read_agent_keys(sheet, "sourceagentid"),
        destination_agent=columns.read_agent_keys(sheet, "destinationagentid"),
        stream_id=sheet.integers("streamid"),
    )
    return rows.with_columns(sdk_events.direction(pl.col("direction")))


def _allocation_rows(sheet: CsvBatch) -> pl.DataFrame:
    rows = _event_rows(
        sheet,
        operation=sheet.text("kind").fill_null("") + "_" + sheet.text("operation", required=True),
        agent=columns.read_agent_keys(sheet, "agentid"),
        address=sheet.integers("address"),
        bytes=sheet.integers("allocationsize"),
    )
    return rows.with_columns(sdk_events.allocation_kind(pl.col("operation")))


_ROWS = {
    "kernels": columns.read_dispatches,
    "calls": _call_rows,
    "copies": _copy_rows,
    "allocations": _allocation_rows,
}


def _belongs(part: Capture, kind: str, capture: Capture, kinds: set[str]) -> bool:
    """Whether a file is of the same process. A shared name is not enough: names get reused."""
    if kind in kinds and kind in _WITH_DISPATCHES:
        return False
    if part.guid and capture.guid:
        return part.guid == capture.guid
    if part.pid and capture.pid and part.pid != capture.pid:
        return False
    apart = gap(part, capture)
    if part.prefix == capture.prefix:
        both_launch = part.dispatches.height and capture.dispatches.height
        return (apart or 0) <= (0 if both_launch else _HOUR)
    was_renamed = not all(FILE_ENDING.fullmatch(c.sources[0].path.name) for c in (part, capture))
    return was_renamed and apart == 0 and bool(_threads(part) & _threads(capture))


def _threads(capture: Capture) -> set[int]:
    frames = (capture.dispatches, *capture.events.values())
    return {thread for frame in frames for thread in frame["thread_id"].drop_nulls().unique()}


def _absorb(capture: Capture, part: Capture) -> None:
    capture.sources = [*capture.sources, *part.sources]
    capture.pid, capture.guid = capture.pid or part.pid, capture.guid or part.guid
    for table, frame in part.events.items():
        capture.add_events(table, frame)
    if part.dispatches.is_empty():
        return
    # The counter file has numbered its dispatches; the trace adds to them and brings the rest.
    traced, counted_rows = part.dispatches, capture.dispatches
    ran = ["dispatch_id", "agent"]
    pairs = counted_rows.select(ran).join(traced.select(ran), on="dispatch_id", suffix="_traced")
    if clashes := pairs.filter(pl.col("agent") != pl.col("agent_traced")).height:
        message = (
            f"{counted(clashes, 'dispatch')} ran on another agent in {capture.sources[0].label}"
        )
        raise part.sources[0].error(f"{message}: these files are not of one run")
    details = traced.drop("dispatch", "kernel_name")
    if dispatch_frames.has_duplicate_ids(details):
        details = details.unique("dispatch_id", keep="first")
    rest = traced.join(
        counted_rows.select("dispatch_id"), on="dispatch_id", how="anti", maintain_order="left"
    )
    offset = counted_rows.select(pl.max("dispatch").fill_null(-1) + 1).item()
    capture.dispatches = pl.concat(
        [
            dispatch_frames.with_details(counted_rows, details),
            rest.with_columns(pl.col("dispatch") + offset),
        ]
    )


def _describe(capture: Capture, description: RecognisedFile | None) -> None:
    read = partial(sdk_agents.read_agent_info, guid=capture.guid)
    agents = description.csv_file().read_all(read) if description else []
    if description and description.source not in capture.sources:
        capture.sources = [*capture.sources, description.source]
    others = {
        cell
        for frame in capture.events.values()
        for column in frame.select(pl.col("^.*agent$"))
        for cell in column.drop_nulls().unique()
    }
    gpus = set(distinct(capture.dispatches, "agent"))
    if description and description.source.is_truncated:
        agents = agents if gpus | others <= {str(a.logical_node_id) for a in agents} else []
    capture.agents = sdk_agents.agents_by_key(agents, gpus, others, capture.sources[0])
