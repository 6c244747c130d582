"""Turns the tables of a rocprof v1 trace into a capture for each process and pass."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from roclake.agents import Agent, AgentType
from roclake.collect.model import AGENT_COLUMNS, Capture
from roclake.collect.readers import rocprof_csv
from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.dispatch_frames import numbered_by_start
from roclake.collect.readers.interface import RecognisedFile
from roclake.collect.readers.rocprof_v1 import tables
from roclake.collect.readers.rocprof_v1.calls import api_calls
from roclake.collect.readers.rocprof_v1.rocminfo import described_gpu
from roclake.collect.sources.source import Source
from roclake.hip.columns import with_typed_columns
from roclake.lake.tables.events import API_CALLS, MARKERS, MEMORY_COPIES
from roclake.lake.tables.raw import LAUNCH_SIZES
from roclake.text import natural_order

_COMMON = ("pid", "start_ns", "end_ns", "correlation_id", "stream_id")
_LINK = ["pid", "correlation_id"]
# rocprof writes 0 or -1 for a thread that it does not know.
_THREAD = pl.when(pl.col("thread_id") > 0).then("thread_id")


def trace_captures(trace: tables.Trace, source: Source, nearby: Sequence[Source]) -> list[Capture]:
    calls = api_calls(trace)
    requests = _requests(calls)
    launches = _launches(trace.table(tables.OPERATIONS), requests, source)
    captures = _kernel_captures(trace.kernels, source, nearby)
    # KERN and OPS list the same kernels. OPS has their calls, and rocprof's statistics use it.
    if launches.height and not any(capture.samples for capture in captures):
        captures = [
            Capture(format="", sources=[source], pid=pid, dispatches=numbered_by_start(rows))
            for (pid,), rows in launches.partition_by("pid", as_dict=True).items()
        ]
    events = {
        API_CALLS: calls,
        MEMORY_COPIES: _copies(trace, requests),
        MARKERS: _markers(trace.table(tables.MARKERS)),
    }
    for table, rows in events.items():
        for (pid,), own in rows.partition_by("pid", as_dict=True, include_key=False).items():
            if (capture := next((each for each in captures if each.pid == pid), None)) is None:
                captures.append(capture := Capture(format="", sources=[source], pid=pid))
            capture.add_events(table, own)
    captures = captures or [Capture(format="", sources=[source])]
    for capture in captures:
        capture.format, capture.prefix = trace.format, source.stem
        capture.agents = _gpus(capture, trace)
    return captures


def _kernel_captures(rows: pl.DataFrame, source: Source, nearby: Sequence[Source]) -> list[Capture]:
    """Read KERN as results.csv, which is a dump of it, so that both give the same passes."""
    if rows.is_empty():
        return []
    if "KernelName" not in rows:
        raise source.error("it has no KernelName column", f"table {tables.KERNELS}")
    path = Path(tempfile.mkdtemp(dir=source.context.scratch), "kernels.csv")
    rows.with_columns(tables.unquoted("KernelName")).write_csv(path)
    dump = Source(path, source.label, source.top, source.context, notes=source.notes)
    file = RecognisedFile(dump, "wide", Header(1, ",", tuple(rows.columns)))
    return [
        replace(capture, sources=[source, *capture.sources[1:]])
        for capture in rocprof_csv.read(file, nearby)
    ]


def _requests(calls: pl.DataFrame) -> pl.DataFrame:
    """Return the size or the grid that each HIP call asked for. Operations do not record them."""
    calls = calls.filter(pl.col("function").str.contains("^hip.*(Launch|Memcpy|Memset)"))
    typed = with_typed_columns(calls.drop("pid")).with_columns(calls["pid"])
    return typed.select(*_LINK, "bytes", *LAUNCH_SIZES).unique(_LINK, keep="none")


def _launches(operations: pl.DataFrame, requests: pl.DataFrame, source: Source) -> pl.DataFrame:
    rows = operations.filter(tables.IS_WORK)
    if rows.filter((pl.col("agent") < 0).fill_null(True)).height:
        raise source.error("a kernel has no dev-id", f"table {tables.OPERATIONS}")
    rows = rows.select(*_COMMON, _THREAD, "agent", "queue_id", kernel_name="name")
    return rows.join(requests.drop("bytes"), on=_LINK, how="left", maintain_order="left")


def _copies(trace: tables.Trace, requests: pl.DataFrame) -> pl.DataFrame:
    rows, name = trace.table(tables.COPIES), pl.col("name")
    # An HSA trace's copies are all called async-copy, and their ids are not those of HIP calls.
    requests = requests.clear() if rows["agent"].has_nulls() else requests
    rows = rows.join(requests.select(*_LINK, "bytes"), on=_LINK, how="left", maintain_order="left")
    direction = name.str.extract(r"((?:Host|Device)To(?:Host|Device)|^Fill)")
    # The record names only one GPU. With several, it may be either end of a copy between devices.
    gpus = pl.concat([rows["agent"], trace.table(tables.OPERATIONS)["agent"]]).drop_nulls()
    on_device = ["DeviceToDevice"] if gpus.n_unique() == 1 else []
    gpu = pl.when(pl.col("agent") >= 0).then("agent")
    return rows.select(
        *_COMMON,
        _THREAD,
        direction=direction,
        bytes=pl.when(pl.struct(_LINK).is_unique()).then("bytes"),
        source_agent=pl.when(direction.is_in(["DeviceToHost", *on_device])).then(gpu),
        destination_agent=pl.when(direction.is_in(["HostToDevice", "Fill", *on_device])).then(gpu),
    )


def _markers(rows: pl.DataFrame) -> pl.DataFrame:
    """Return rows of `markers`. rocprof gives an instant mark a length of 1 ns, which is undone."""
    start, end = pl.col("start_ns"), pl.col("end_ns")
    instant = pl.when(end == start + 1).then(start).otherwise(end)
    return rows.select("pid", "name", "thread_id", start, end_ns=instant)


def _gpus(capture: Capture, trace: tables.Trace) -> dict[str, Agent]:
    return {
        key: described_gpu(Agent(type=AgentType.GPU, gpu_id=int(key.split()[-1])), trace.rocminfo)
        for key in sorted(capture.values(*AGENT_COLUMNS), key=natural_order)
    }
