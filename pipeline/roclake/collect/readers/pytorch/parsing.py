"""Streams a PyTorch trace's events into columns, by their kind."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from roclake.collect.assemble.grouping.job import Job
from roclake.collect.readers.json_cursor import Cursor
from roclake.collect.readers.pytorch import schema
from roclake.collect.sources.source import Source
from roclake.collect.spill.rows import SpilledRows
from roclake.text import clipped

KINDS = {
    **dict.fromkeys(("cpu_op", "Operator"), "operator"),
    "user_annotation": "annotation",
    **dict.fromkeys(("cuda_runtime", "cuda_driver", "Runtime"), "call"),
    **dict.fromkeys(("kernel", "Kernel"), "kernel"),
    **dict.fromkeys(("gpu_memcpy", "Memcpy"), "copy"),
    **dict.fromkeys(("gpu_memset", "Memset"), "fill"),
}
"""The kind of each category of event that is read. PyTorch 1 wrote those with capitals."""
_ARGUMENTS: dict[str, type[msgspec.Struct]] = {
    "operator": schema.RangeArguments,
    "annotation": schema.RangeArguments,
    "call": schema.CallArguments,
    "kernel": schema.KernelArguments,
    "copy": schema.CopyArguments,
    "fill": schema.CopyArguments,
}
_MODELS: list[type[msgspec.Struct]] = [schema.Event, *_ARGUMENTS.values()]
_FIELDS = {
    model: {each.name: each.type for each in msgspec.structs.fields(model)} for model in _MODELS
}
_EVENTS = "traceEvents"
_DOCUMENT_START = re.compile(r"^[ \t]*(\[\s*)?\{\s*\"", re.MULTILINE)
_ENVIRONMENT_KEYS = ("env", "environ", "environment")
_MAX_LEVELS = 4


@dataclass
class Trace:
    header: schema.Header = field(default_factory=schema.Header)
    job: Job = field(default_factory=Job)
    events: dict[str, SpilledRows] = field(default_factory=dict)
    """Each kind's fields and arguments. Those that the schema leaves raw are JSON text."""
    skipped: Counter[str | None] = field(default_factory=Counter)
    """The number of events in each category that is not read."""


def parse_trace(source: Source) -> Trace:
    cursor, trace, members = Cursor(source, "PyTorch"), Trace(), dict[str, Any]()
    cursor.skip_to(_DOCUMENT_START)
    with cursor.reporting_errors(can_salvage=lambda: bool(trace.events)):
        for key in _keys(cursor):
            if key == _EVENTS and cursor.peek() == "[":
                for batch in cursor.items(schema.Event, f"$.{_EVENTS}", as_written=True):
                    _add_events(trace, batch, source)
            else:
                members[key] = cursor.value()
        cursor.check_end(f'"{_EVENTS}"')
    try:
        trace.header = msgspec.convert(members, schema.Header, strict=False)
    except msgspec.ValidationError as error:
        raise cursor.schema_error(error) from None
    trace.job = Job.of(_environment(members, _MAX_LEVELS))
    return trace


def _keys(cursor: Cursor) -> Iterator[str]:
    """Yield the outer object's keys. Chrome's format also allows a bare list of events."""
    if cursor.peek() == "[":
        yield _EVENTS
    else:
        yield from (cursor.key() for _ in cursor.each("}"))


def _environment(members: Mapping[str, Any], levels: int) -> dict[str, str]:
    """Return the variables that a training script may have added to the trace's metadata."""
    found: dict[str, str] = {}
    for key, value in members.items():
        if isinstance(value, dict) and key.lower() in _ENVIRONMENT_KEYS:
            found |= {name: str(v) for name, v in value.items() if isinstance(v, str | int)}
        elif isinstance(value, dict) and levels:
            found |= _environment(value, levels - 1)
    return found


def _add_events(trace: Trace, batch: Sequence[schema.Event], source: Source) -> None:
    by_category = defaultdict[str | None, list[schema.Event]](list)
    for event in batch:
        if event.ph == "X":
            by_category[event.cat].append(event)
    for category, events in by_category.items():
        if kind := KINDS.get(category or ""):
            arguments = _arguments(events, _ARGUMENTS[kind], source)
            columns = _columns(events, "name", "pid", "tid", "ts", "dur")
            columns += _columns(arguments, *_FIELDS[_ARGUMENTS[kind]])
            rows = trace.events.setdefault(kind, SpilledRows(source.context.scratch))
            rows.append(pl.DataFrame(columns))
        else:
            trace.skipped[category] += len(events)


def _arguments(events: Sequence[schema.Event], model: Any, source: Source) -> list[Any]:
    text = b"[%b]" % b",".join(map(attrgetter("args"), events))
    try:
        parsed = msgspec.json.decode(text, type=list[model | None], strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$[")
        index, _, member = path.rstrip("`").partition("]")
        event = events[int(index)]
        location = f"the event {clipped(event.name or '', 40)!r} at ts {bytes(event.ts).decode()}"
        raise source.error(f"not in PyTorch's format: in args{member}, {cause}", location) from None
    return [each or model() for each in parsed] if None in parsed else parsed


def _columns(records: Sequence[msgspec.Struct], *names: str) -> list[pl.Series]:
    types, columns = _FIELDS[type(records[0])], []
    for name in names:
        values = list(map(attrgetter(name), records))
        if types[name] is msgspec.Raw:
            # JSON text never has this byte, and one split is much faster than a string for each.
            columns.append(pl.Series(name, b"\0".join(values).decode().split("\0"), pl.String))
        else:
            dtype = pl.String if types[name] == str | None else pl.Int64
            columns.append(pl.Series(name, values, dtype, strict=False))
    return columns
