"""Reads the API calls, markers, copies and allocations of rocprofv3's JSON."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from roclake.collect.model import Capture
from roclake.collect.readers.rocprofv3_json import schema
from roclake.collect.readers.sdk import events as sdk_events
from roclake.collect.sources.source import Source
from roclake.collect.spill.rows import SpilledRows
from roclake.lake.tables.events import MEMORY_ALLOCATIONS, MEMORY_COPIES

# These return a pointer, a number or a struct where the others return a status.
_NO_STATUS = (
    r"^(__hip(Register|Unregister)"
    r"|hip(GetError(Name|String)|ApiName|KernelNameRef|CreateChannelDesc|GetStreamDeviceId))"
)
_CALLS = ("hip_api", "hsa_api", "rccl_api", "marker_api", "rocdecode_api", "rocjpeg_api")
_ALLOCATIONS = ("memory_allocation", "scratch_memory")


def handle_of(value: schema.Handle | None) -> int | None:
    return value.handle if value and 0 <= value.handle < 2**63 else None


def event_columns(
    records: Sequence[schema.Event], **integers: Sequence[int | None]
) -> pl.DataFrame:
    """Return the columns that all events have, and the given integer columns."""
    ids = [record.correlation_id for record in records]
    columns = {
        "thread_id": [record.thread_id for record in records],
        "start_ns": [record.start_timestamp for record in records],
        "end_ns": [record.end_timestamp for record in records],
        "correlation_id": [each.internal if each else None for each in ids],
        **integers,
    }
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Int64))


class Events:
    """Collects one process's events. The file may give the names of their kinds after them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._rows: dict[str, SpilledRows] = {}
        self._operations: dict[tuple[int | str, int | str], int] = {}

    def add(self, kind: str, records: list[Any]) -> None:
        read = _calls if kind in _CALLS else _copies if kind == "memory_copy" else _allocations
        known = self._operations
        codes = [known.setdefault((each.kind, each.operation), len(known)) for each in records]
        rows = read(records).with_columns(code=pl.Series(codes, dtype=pl.UInt32))
        self._rows.setdefault(kind, SpilledRows(self._source.context.scratch)).append(rows)

    def add_to(self, capture: Capture, process: schema.Process) -> None:
        name, domain = pl.col("name"), pl.col("domain")
        messages = {message.key: message.value for message in process.strings.marker_api}
        text = pl.col("correlation_id").replace_strict(
            messages, default=None, return_dtype=pl.String
        )
        for calls in self._with_names(_CALLS, capture, process):
            calls = calls.with_columns(
                function=pl.when(domain.str.starts_with("MARKER_CORE")).then(text).fill_null(name),
                status=pl.when(~name.str.contains(_NO_STATUS)).then("status"),
            )
            sdk_events.add_calls(capture, calls.drop("name"))
        for copies in self._with_names(["memory_copy"], capture, process):
            copies = copies.with_columns(sdk_events.direction(name))
            capture.add_events(MEMORY_COPIES, copies.drop("domain", "name"))
        for allocations in self._with_names(_ALLOCATIONS, capture, process):
            allocations = allocations.with_columns(sdk_events.allocation_kind(name))
            capture.add_events(MEMORY_ALLOCATIONS, allocations.drop("domain", "name"))

    def _with_names(
        self, kinds: Sequence[str], capture: Capture, process: schema.Process
    ) -> Iterator[pl.DataFrame]:
        """Yield the records of these lists with `domain` and `name`. An unknown agent is null."""
        operations = list(self._operations)
        names: list[tuple[str | None, str | None]] = [(None, None)] * len(operations)
        for rows in (b for each in kinds if each in self._rows for b in self._rows[each].batches()):
            firsts = rows.select("code", "start_ns").filter(pl.col("code").is_first_distinct())
            for code, start in firsts.iter_rows():
                kind, operation = operations[code]
                try:
                    names[code] = _names(process.strings.buffer_records, kind, operation)
                except (IndexError, ValueError):
                    cause = (
                        f"strings.buffer_records has no kind {kind} with an operation {operation}"
                    )
                    raise self._source.error(cause, f"the record that starts at {start}") from None
            labels = pl.DataFrame(names, {"domain": pl.String, "name": pl.String}, orient="row")
            named = rows.drop("code").hstack(labels[rows["code"]])
            yield sdk_events.with_known_agents(named, capture)


def _calls(calls: list[schema.Call]) -> pl.DataFrame:
    return event_columns(
        calls,
        parent=[(call.correlation_id and call.correlation_id.ancestor) or None for call in calls],
        status=[_status(call) for call in calls],
    ).with_columns(args=_arguments(calls))


def _copies(copies: list[schema.Copy]) -> pl.DataFrame:
    return event_columns(
        copies,
        bytes=[copy.bytes for copy in copies],
        stream_id=[handle_of(copy.stream_id) for copy in copies],
        source_address=[_address(copy.src_address) for copy in copies],
        destination_address=[_address(copy.dst_address) for copy in copies],
    ).with_columns(
        source_agent=_agents(copy.src_agent_id for copy in copies),
        destination_agent=_agents(copy.dst_agent_id for copy in copies),
    )


def _allocations(allocations: list[schema.Allocation]) -> pl.DataFrame:
    return event_columns(
        allocations,
        bytes=[each.allocation_size for each in allocations],
        address=[_address(each.address) for each in allocations],
    ).with_columns(agent=_agents(each.agent_id for each in allocations))


def _agents(handles: Iterable[schema.Handle | None]) -> pl.Series:
    return pl.Series([str(each.handle) if each else None for each in handles], dtype=pl.String)


def _names(kinds: list[schema.Kind], kind: int | str, operation: int | str) -> tuple[str, str]:
    if isinstance(kind, str) and isinstance(operation, str):
        return kind, operation
    return kinds[int(kind)].kind, kinds[int(kind)].operations[int(operation)]


def _status(call: schema.Call) -> int | None:
    value = next(iter(call.retval.values()), None) if isinstance(call.retval, dict) else call.retval
    # The profiler writes a 64-bit union, and a status fills only its low half.
    return None if value is None else value & 0xFFFFFFFF


def _arguments(calls: list[schema.Call]) -> pl.Series:
    """Return each call's list of arguments. Building it from flat columns is by far the fastest."""
    flat = [argument for call in calls for argument in call.args or ()]
    fields = {
        "name": [argument.name for argument in flat],
        "type": [argument.type for argument in flat],
        "value": [None if argument.value is None else str(argument.value) for argument in flat],
    }
    items = pl.DataFrame(fields, dict.fromkeys(fields, pl.String)).to_struct().to_arrow()
    offsets = pl.Series([0, *(len(call.args or ()) for call in calls)]).cum_sum().to_arrow()
    is_null = pl.Series([call.args is None for call in calls]).to_arrow()
    return pl.Series(pa.LargeListArray.from_arrays(offsets, items, mask=is_null))


def _address(written: schema.Handle | str | int | None) -> int | None:
    if isinstance(written, str):
        written = int(written, 16) if re.fullmatch(r"(0x)?[0-9a-fA-F]{1,16}", written) else None
    return handle_of(schema.Handle(written) if isinstance(written, int) else written)
