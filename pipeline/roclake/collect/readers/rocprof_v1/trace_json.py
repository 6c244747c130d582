"""Reads rocprof v1's results.json, a Chrome trace whose events carry their table rows in `args`."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter

import msgspec
import polars as pl

from roclake.collect.readers.json_cursor import OBJECT_START, Cursor
from roclake.collect.readers.rocprof_v1 import tables
from roclake.collect.sources.source import Source

FORMAT = "rocprof v1 JSON"
# An event's pid is the section of the timeline. Those of the GPUs start at 6.
_SECTIONS = {0: tables.MARKERS, 1: tables.COPIES, 2: tables.HIP, 3: tables.HSA}
_HIP_SECTION = 2
_TIMELINE_POSITION = {"section": pl.Int64, "lane": pl.Int64, "us": pl.Float64}
_QUEUES_WORK = "Launch|Memcpy|Memset"
_COPY_KINDS = {"1": "HostToDevice", "2": "DeviceToHost", "3": "DeviceToDevice"}
_QUEUED_NAMES = {
    tables.OPERATIONS: pl.col("args").str.extract(r"^\( ?kernel\((\w*)"),
    tables.COPIES: pl.when(pl.col("name").str.contains("^hipMem(cpy|set)")).then(
        pl.col("args").str.extract(r" kind\((\d)\)").replace_strict(_COPY_KINDS, default="")
    ),
}


class _Event(msgspec.Struct):
    ph: str = ""
    pid: int = -1
    tid: int = 0
    ts: float = 0
    id: int = 0
    args: dict[str, str | int | float | None] = {}

    @property
    def table(self) -> str:
        on_gpu = tables.KERNELS if "KernelName" in self.args else tables.OPERATIONS
        return _SECTIONS.get(self.pid, on_gpu)


def read_json(source: Source) -> tables.Trace:
    trace, cursor = tables.Trace(FORMAT), Cursor(source, "rocprof v1")
    parts: dict[str, list[pl.DataFrame]] = {}
    with cursor.reporting_errors(), source.checking_gzip_on_error():
        cursor.skip_to(OBJECT_START)
        for _ in cursor.each("}"):
            key = cursor.key()
            if key == "traceEvents" and cursor.peek() == "[":
                for batch in cursor.items(_Event, "$.traceEvents"):
                    for name, rows in _frames(batch, source):
                        parts.setdefault(name, []).append(rows)
            elif isinstance(value := cursor.value(), dict) and key == "otherData":
                trace.rocminfo = {name: str(text) for name, text in value.items()}
        cursor.check_end('"BeginNs"')
    frames = {name: pl.concat(own, how="diagonal") for name, own in parts.items()}
    if (kernels := frames.pop(tables.KERNELS, None)) is not None:
        trace.kernels = kernels.drop("Index", strict=False).with_row_index("Index")
    trace.events = _with_correlation_ids(frames)
    return trace


def _frames(events: Sequence[_Event], source: Source) -> Iterable[tuple[str, pl.DataFrame]]:
    """Yield the rows of each table, and under "s" and "t" the starts and ends of the flows."""
    for end in "st":
        flows = [event for event in events if event.ph == end]
        ids = pl.Series([float(each.id) for each in flows], dtype=pl.Float64)
        yield end, _timeline_positions(flows).with_columns(flow=ids)
    slices = [event for event in events if event.ph == "X"]
    names = [event.table for event in slices]
    for name in dict.fromkeys(names):
        own = [event for event, table in zip(slices, names, strict=True) if table == name]
        rows = [event.args for event in own]
        text = pl.DataFrame(
            pl.Series(key, [row.get(key) for row in rows], pl.String, strict=False)
            for key in dict.fromkeys(chain(["BeginNs"], *rows))
        )
        if name != tables.KERNELS:
            text = tables.event_rows(text, name, source).hstack(_timeline_positions(own))
        yield name, text


def _timeline_positions(events: Sequence[_Event]) -> pl.DataFrame:
    columns = [list(map(attrgetter(name), events)) for name in ("pid", "tid", "ts")]
    return pl.DataFrame(columns, _TIMELINE_POSITION, orient="col", strict=False)


def _with_correlation_ids(frames: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Restore the correlation ids, which the JSON omits, from its flow events.

    A flow is the arrow that a trace viewer draws. It starts within a HIP call, and ends in the
    microsecond in which an operation starts.
    """
    starts, ends = frames.pop("s", None), frames.pop("t", None)
    if tables.HIP in frames and starts is not None and ends is not None:
        calls = frames[tables.HIP].with_columns(correlation_id=pl.int_range(1, pl.len() + 1))
        causes = calls.filter(pl.col("name").str.contains(_QUEUES_WORK)).select(
            "lane",
            "us",
            "correlation_id",
            last_us=pl.col("us") + (pl.col("end_ns") - pl.col("start_ns")) / 1000,
        )
        starts = starts.filter(section=_HIP_SECTION).sort("us")
        found = starts.join_asof(causes.sort("us"), on="us", by="lane", check_sortedness=False)
        found = found.filter(pl.col("us") <= pl.col("last_us")).select("flow", "correlation_id")
        links = (
            ends.join(found, on="flow")
            .drop("flow")
            .unique()
            .unique(list(_TIMELINE_POSITION), keep="none")
        )
        frames[tables.HIP] = calls
        for name in _QUEUED_NAMES.keys() & frames.keys():
            rows = frames[name].drop("correlation_id").filter(tables.IS_WORK)
            rows = rows.join(links, on=list(_TIMELINE_POSITION), how="left", maintain_order="left")
            frames[name] = _linked_in_order(rows, calls, _QUEUED_NAMES[name])
    return {name: rows.drop(*_TIMELINE_POSITION) for name, rows in frames.items()}


def _linked_in_order(work: pl.DataFrame, calls: pl.DataFrame, queued_name: pl.Expr) -> pl.DataFrame:
    """Pair a stream's operations with its calls by order, if their numbers and names agree.

    `queued_name` gives part of the name of what a call queues, or null. This is needed because
    rocprof omits some flows if it also traced HSA, and a copy's clock may be milliseconds off.
    """
    stream = ["pid", "thread_id", "stream_id"]
    order = {"position": pl.int_range(pl.len()).over(stream), "count": pl.len().over(stream)}
    stream_id = pl.col("args").str.extract(r" (?:hS|s)tream\((\d{1,9})\)").cast(pl.Int64)
    requests = (
        calls.with_columns(queued_name=queued_name, stream_id=stream_id.fill_null(0))
        .drop_nulls("queued_name")
        .sort("start_ns")
        .select(*stream, "queued_name", call="correlation_id", **order)
    )
    rows = work.sort("start_ns", maintain_order=True).with_columns(**order)
    rows = rows.join(requests, on=[*stream, *order], how="left", maintain_order="left")
    agrees = pl.col("name").str.contains(pl.col("queued_name"), literal=True).all().over(stream)
    linked = pl.coalesce("correlation_id", pl.when(agrees).then("call"))
    return rows.with_columns(linked).drop("call", "queued_name", *order)
