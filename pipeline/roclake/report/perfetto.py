"""One pass of a run as a Perfetto trace, in the protobuf format, which keeps whole nanoseconds."""

import struct
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from roclake.errors import RoclakeWarning, UsageError
from roclake.lake.reading import Run
from roclake.lake.tables.events import API_CALLS, MARKERS, MEMORY_COPIES, TELEMETRY
from roclake.lake.tables.raw import COUNTERS, DISPATCHES, PASSES, PROCESSES
from roclake.lake.tables.summaries import API_SUMMARY
from roclake.text import counted, listing

# Field numbers of perfetto_trace.proto, a line for each message.
_PACKET = 1
_TIMESTAMP, _SEQUENCE, _EVENT, _INTERNED, _FLAGS, _DESCRIPTOR = 8, 10, 11, 12, 13, 60
_UUID, _TRACK_NAME, _PARENT, _COUNTER = 1, 2, 5, 8
_UNIT_NAME = 6
_ANNOTATION, _TYPE, _NAME_ID, _TRACK, _READING, _FLOW, _LAST_OF_FLOW = 4, 9, 10, 11, 44, 47, 48
_INTEGER, _STRING, _KEY = 4, 6, 10
_EVENT_NAMES, _ID, _NAME = 2, 1, 2
# Values of _TYPE and of _FLAGS.
_BEGIN, _END, _INSTANT, _SAMPLE = 1, 2, 3, 4
_FIRST_PACKET, _USES_NAMES = 1, 2

_DETAILS = {
    API_CALLS: ("status_name", "bytes"),
    MARKERS: (),
    DISPATCHES: ("dispatch", "pass_index", "grid_size", "workgroup_size", "timing"),
    MEMORY_COPIES: ("bytes",),
}


def perfetto_trace(run: Run, wanted_pass: int | str | None = None) -> Iterator[bytes]:
    """The trace, piece by piece."""
    index = _best_pass(run) if wanted_pass is None else _named_pass(run, str(wanted_pass))
    slices = _slices(run, index)
    readings = _readings(run, list(slices.values()))
    if readings.is_empty() and not any(rows.height for rows in slices.values()):
        raise UsageError(
            f"run {run.id} has no kernel, call, copy, marker or reading with a time on the boot "
            f"clock in pass {index}, so it has no timeline; --format html shows what it holds"
        )
    if run.read(PROCESSES).filter(pass_index=index)["host"].drop_nulls().n_unique() > 1:
        _warn("each host counts from its own boot, so the timeline does not align hosts")
    if (slices["kernels"]["timing"] != "measured").any():
        _warn(f"the kernel times of pass {index} are copied from, or means over, other passes")
    writer = _Writer()
    yield _packet(_number(_FLAGS, _FIRST_PACKET))
    for kind, rows in slices.items():
        yield from writer.slices(rows, may_nest=kind in ("calls", "markers"))
    yield from writer.counters(readings)


def _warn(message: str) -> None:
    warnings.warn(message, RoclakeWarning, stacklevel=2)


def _named_pass(run: Run, text: str) -> int:
    passes: dict[int, str] = dict(run.read(PASSES, ["pass_index", "name"]).iter_rows())
    matches = [i for i, name in passes.items() if name == text] or [
        i for i in passes if str(i) == text
    ]
    if not matches:
        known = listing((f"{index} ({name})" for index, name in passes.items()), 30)
        raise UsageError(f"--pass {text}: run {run.id} has no such pass; its passes are {known}")
    return matches[0]


def _best_pass(run: Run) -> int:
    """With API calls; then with most times of its own; then least disturbed by counting."""
    summed = run.read(API_SUMMARY)["pass_index"].drop_nulls()
    if summed.n_unique() == 1:
        return int(summed[0])  # so that the timeline agrees with the HTML report
    traced = set(run.scan(API_CALLS).select(pl.col("pass_index").unique()).collect().to_series())
    counting = set(run.read(COUNTERS)["pass_index"])
    duration = pl.col("duration_ns")
    timed = run.scan(DISPATCHES).group_by("pass_index")
    totals = timed.agg(
        own=duration.filter(pl.col("timing") == "measured").count(),
        known=duration.count(),
        total=duration.sum(),
    )
    times = {index: rest for index, *rest in totals.collect().iter_rows()}

    def rank(index: int) -> tuple[bool, int, int, bool, int, int]:
        own, known, total = times.get(index, (0, 0, 0))
        return index not in traced, -own, -known, index in counting, total, index

    return int(min(run.read(PASSES)["pass_index"], key=rank, default=0))


def _slices(run: Run, index: int) -> dict[str, pl.DataFrame]:
    """For each kind, in time order: group, track, name, times, flows, and then any details."""

    def numbered(word: str, column: str) -> pl.Expr:
        return pl.format(f"{word} {{}}", column)

    def words(*parts: pl.Expr) -> pl.Expr:
        return pl.concat_str(parts, separator=", ", ignore_nulls=True)

    owners = run.scan(PROCESSES).filter(pass_index=index)
    facts = (numbered("Process", "process"), numbered("rank", "rank"), numbered("pid", "pid"))
    owners = owners.select("process", owner=words(*facts, pl.col("host")))
    start, end, call = pl.col("start_ns"), pl.col("end_ns"), pl.col("call")
    thread = numbered("Thread", "thread_id").fill_null("Thread")
    queue = pl.coalesce(numbered("Stream", "stream_id"), numbered("Queue", "queue_id"))
    which = pl.when(pl.n_unique("process") > 1).then(numbered("process", "process"))
    direction, owner = pl.col("direction").fill_null("copy"), pl.col("owner")
    places = {
        "calls": (API_CALLS, owner, thread, pl.col("function")),
        "markers": (MARKERS, owner, pl.format("{} markers", thread), pl.col("name")),
        "kernels": (
            DISPATCHES,
            pl.col("agent"),
            words(queue.fill_null("Kernels"), which),
            pl.col("kernel_name"),
        ),
        "copies": (MEMORY_COPIES, owner, pl.format("Copies, {}", direction), direction),
    }
    frames = {}
    for kind, (table, group, track, name) in places.items():
        rows = run.scan(table).filter(pass_index=index).join(owners, on="process", how="left")
        every = rows.select(
            group.fill_null("Unknown").alias("group"),
            track.alias("track"),
            name.fill_null("unnamed").alias("name"),
            start,
            # An event whose end is unknown is an instant, not a made-up length.
            pl.when(end > start).then(end).otherwise(start).alias("end_ns"),
            pl.lit(None, pl.Int64).alias("call") if table is MARKERS else call,
            *_DETAILS[table],
        ).collect()
        timed = every.filter(start > 0)
        if lost := every.height - timed.height:
            _warn(f"the timeline leaves out {lost:,} of the {kind}, whose start is unknown")
        frames[kind] = timed.sort("start_ns", "end_ns", descending=[False, True])
    return _with_flows(frames)


def _with_flows(frames: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Swap `call` for flow ids. Each effect has its own, as one call may launch many kernels."""
    calls = frames["calls"].select("call", called="start_ns")
    linked, first = {}, 1
    for kind in ("markers", "kernels", "copies"):
        rows = frames[kind].join(calls, on="call", how="left", maintain_order="left")
        ids = pl.int_range(pl.len(), dtype=pl.Int64) + first
        linked[kind] = rows.with_columns(
            ends=pl.when(pl.col("called") <= pl.col("start_ns")).then(ids)
        ).drop("called")
        first += rows.height
    effects = pl.concat(rows.select("call", "ends") for rows in linked.values()).drop_nulls()
    starts = effects.group_by("call").agg(starts="ends")
    causes = frames["calls"].join(starts, on="call", how="left", maintain_order="left")
    return {
        "calls": causes.with_columns(ends=None).drop("call"),
        **{kind: rows.with_columns(starts=None).drop("call") for kind, rows in linked.items()},
    }


def _readings(run: Run, slices: Sequence[pl.DataFrame]) -> pl.DataFrame:
    rows = run.read(TELEMETRY).filter(pl.col("value").is_finite(), pl.col("time_ns") >= 0)
    usable = rows.filter(clock="boot").sort("time_ns")
    if lost := rows.height - usable.height:
        _warn(f"the timeline leaves out {counted(lost, 'reading')} not on the boot clock")
    times = pl.concat(each.select("start_ns", "end_ns") for each in slices)
    if run.row["passes"] > 1 and times.height:
        # Readings belong to no pass. The one just before the pass is its first value.
        time, series = pl.col("time_ns"), ("host", "agent", "device", "sensor")
        following = time.shift(-1).over(series).fill_null(time)
        first, last = times["start_ns"].min(), times["end_ns"].max()
        usable = usable.filter(following >= first, time <= last)
    gpu = pl.coalesce("agent", pl.format("GPU {}", "device"), pl.lit("GPU"))
    return usable.select(gpu, "sensor", "unit", "time_ns", "value")


@dataclass
class _Lane:
    """A track whose slices nest, as Perfetto requires."""

    track: bytes
    open_ends: list[int] = field(default_factory=list)

    def closed(self, until: int) -> Iterator[bytes]:
        while self.open_ends and self.open_ends[-1] <= until:
            yield _event(self.open_ends.pop(), _END, self.track)


class _Writer:
    def __init__(self) -> None:
        self._groups: dict[str, int] = {}
        self._names: dict[str, bytes] = {}
        self._tracks = 0
        self._declarations: list[bytes] = []

    def slices(self, rows: pl.DataFrame, may_nest: bool) -> Iterator[bytes]:
        """A slice that overlaps another goes to a further lane of the same name."""
        fixed = ["group", "track", "name", "start_ns", "end_ns", "starts", "ends"]
        keys = [name for name in rows.columns if name not in fixed]
        tracks: dict[tuple[str, str], list[_Lane]] = {}
        for row in rows.select(*fixed, *keys).iter_rows():
            group, track, name, start, end, starts, ends, *details = row
            lanes = tracks.setdefault((group, track), [])
            for lane in lanes:
                yield from lane.closed(start)
                if not lane.open_ends or (may_nest and end <= lane.open_ends[-1]):
                    break
            else:
                lane = _Lane(self._track(group, track))
                lanes.append(lane)
            parts = [lane.track, self._name(name), *map(_annotation, keys, details)]
            parts += (_fixed(_FLOW, "<Q", flow) for flow in starts or ())
            parts += [_fixed(_LAST_OF_FLOW, "<Q", ends)] if ends else []
            yield from self._declared()
            yield _event(start, _BEGIN if end > start else _INSTANT, b"".join(parts))
            if end > start:
                lane.open_ends.append(end)
        for lanes in tracks.values():
            for lane in lanes:
                yield from lane.closed(2**63)

    def counters(self, readings: pl.DataFrame) -> Iterator[bytes]:
        tracks: dict[tuple[str, str], bytes] = {}
        for gpu, sensor, unit, time, value in readings.iter_rows():
            if (gpu, sensor) not in tracks:
                counter = _nested(_COUNTER, _text(_UNIT_NAME, unit) if unit else b"")
                tracks[gpu, sensor] = self._track(gpu, sensor, counter)
                yield from self._declared()
            yield _event(time, _SAMPLE, tracks[gpu, sensor] + _fixed(_READING, "<d", value))

    def _declared(self) -> list[bytes]:
        waiting, self._declarations = self._declarations, []
        return waiting

    def _track(self, group: str, name: str, more: bytes = b"") -> bytes:
        if group not in self._groups:
            self._groups[group] = self._describe(group, b"")
        return _number(_TRACK, self._describe(name, _number(_PARENT, self._groups[group]) + more))

    def _describe(self, name: str, more: bytes) -> int:
        self._tracks += 1
        descriptor = _number(_UUID, self._tracks) + _text(_TRACK_NAME, name) + more
        self._declarations.append(_packet(_nested(_DESCRIPTOR, descriptor)))
        return self._tracks

    def _name(self, name: str) -> bytes:
        """A name is written once, however often it is used."""
        if name not in self._names:
            number = len(self._names) + 1
            entry = _nested(_EVENT_NAMES, _number(_ID, number) + _text(_NAME, name))
            self._declarations.append(
                _packet(_number(_FLAGS, _USES_NAMES) + _nested(_INTERNED, entry))
            )
            self._names[name] = _number(_NAME_ID, number)
        return self._names[name]


def _event(time: int, kind: int, fields: bytes) -> bytes:
    event = _nested(_EVENT, _constant(_TYPE, kind) + fields)
    return _packet(_number(_TIMESTAMP, time) + _constant(_FLAGS, _USES_NAMES) + event)


@lru_cache(maxsize=1024)
def _annotation(key: str, value: int | str | None) -> bytes:
    if value is None:
        return b""
    held = _text(_STRING, value) if isinstance(value, str) else _number(_INTEGER, value % 2**64)
    return _nested(_ANNOTATION, _text(_KEY, key) + held)


def _packet(fields: bytes) -> bytes:
    return _nested(_PACKET, _constant(_SEQUENCE, 1) + fields)


def _varint(value: int) -> bytes:
    digits = bytearray()
    while value > 0x7F:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)


_short_varint = lru_cache(maxsize=1024)(_varint)


def _number(number: int, value: int) -> bytes:
    return _short_varint(number << 3) + _varint(value)


_constant = lru_cache(_number)


def _fixed(number: int, layout: str, value: float) -> bytes:
    return _short_varint(number << 3 | 1) + struct.pack(layout, value)


def _nested(number: int, fields: bytes) -> bytes:
    return _short_varint(number << 3 | 2) + _short_varint(len(fields)) + fields


def _text(number: int, text: str) -> bytes:
    return _nested(number, text.encode())
