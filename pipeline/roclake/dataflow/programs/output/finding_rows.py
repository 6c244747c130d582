"""Describes a defect in words, as a row of the `findings` table."""

from typing import Any

from roclake.dataflow.graph import Access
from roclake.dataflow.programs.checks.defects import Defect, DefectKind, MemoryAccess
from roclake.dataflow.programs.effects import Effect, effect_of, takes_stream
from roclake.dataflow.programs.memory.address_space import Buffer
from roclake.dataflow.programs.process_trace import ProcessTrace
from roclake.dataflow.programs.streams.stream_table import NULL_STREAM, PER_THREAD_STREAM
from roclake.text import counted
from roclake.units import format_number

_ADVICE = {
    DefectKind.RACE: (
        "data race",
        "Order them: use one stream, or record an event after the first and wait for it.",
    ),
    DefectKind.USE_AFTER_FREE: (
        "use after free",
        "Free it only after its last use, and make the freeing stream wait for that use.",
    ),
    DefectKind.DOUBLE_FREE: ("double free", "Give the buffer one owner, and free it once."),
    DefectKind.UNWRITTEN_READ: (
        "read of memory never written",
        "Write it first, or copy only the part that is written.",
    ),
    DefectKind.NEVER_FREED: ("never freed", "Free it after its last use."),
    DefectKind.OVERWRITTEN: (
        "write never read",
        "Leave out the first write, or launch what should read it before the second.",
    ),
    DefectKind.HELD_IDLE: ("held after its last use", "Free it sooner, if the memory is needed."),
}
_VERBS = {Access.READ: "reads", Access.WRITE: "writes", Access.READWRITE: "rewrites"}


class FindingFormatter:
    def __init__(self, process: ProcessTrace, first_key: int) -> None:
        self._process, self._first_key = process, first_key
        self._keys, self._functions, self._streams = process.calls["call", "function", "stream"]

    def row(self, defect: Defect) -> dict[str, Any]:
        limiter, next_step = _ADVICE[defect.rule]
        evidence = self._evidence(defect)
        if defect.occurrences > 1:
            evidence += f" (seen {defect.occurrences:,} times)"
        # If the runtime rejected the second free, no unrecorded call can explain it.
        statuses = self._process.calls["status"]
        is_proven = defect.rule is DefectKind.DOUBLE_FREE and statuses[defect.row or 0]
        if is_conditional := self._process.missing_calls and not is_proven:
            evidence += ", unless a call that was not recorded prevents this"
        return {
            "rule": defect.rule.value,
            "limiter": limiter,
            "evidence": evidence,
            "basis": "estimated" if is_conditional else "exact",
            "next_step": next_step,
            "buffer": self._first_key + defect.buffer.root().number if defect.buffer else None,
            "call": None if defect.row is None else self._keys[defect.row],
            "other_call": None if defect.other_row is None else self._keys[defect.other_row],
            "occurrences": defect.occurrences,
        }

    def _evidence(self, defect: Defect) -> str:
        if not defect.buffer:
            return f"the recording ends with at least {counted(defect.amount, 'buffer')} not freed"
        root = defect.buffer.root()
        buffer = _describe_buffer(root)
        call, other = self._describe_call(defect.row), self._describe_call(defect.other_row)
        this = self._describe_access(defect.access, root)
        that = self._describe_access(defect.other_access, root)
        match defect.rule:
            case DefectKind.RACE:
                return f"in {buffer}, {that} and {this}, and nothing orders the two"
            case DefectKind.USE_AFTER_FREE if that:
                return f"in {buffer}, {this}, and nothing puts that before {other}"
            case DefectKind.USE_AFTER_FREE:
                return f"in {buffer}, {this} after {other} has freed it"
            case DefectKind.DOUBLE_FREE:
                return f"{call} frees {buffer}, which {other} has freed"
            case DefectKind.UNWRITTEN_READ:
                return f"in {buffer}, {this}, of which nothing can have written {defect.amount:,}"
            case DefectKind.NEVER_FREED:
                origin = f", which {call} allocated" if call else ""
                return f"the recording ends without a free of {buffer}{origin}"
            case DefectKind.OVERWRITTEN:
                return f"in {buffer}, {that}; {call} overwrites the last of it before any read"
            case DefectKind.HELD_IDLE:
                idle = format_number(defect.amount / 1e9, 3)
                return f"{call} frees {buffer} {idle} s after all that may use it has ended"

    def _describe_call(self, row: int | None, node_row: int | None = None) -> str:
        if row is None:
            return ""
        function, stream = self._functions[row], self._streams[row]
        in_stream = ""
        if takes_stream(function) or effect_of(function) is Effect.LAUNCH_GRAPH:
            if stream == PER_THREAD_STREAM or (stream == NULL_STREAM and function.endswith("_spt")):
                in_stream = ", the thread's stream"
            elif stream is not None:
                in_stream = f", stream {stream:#x}" if stream else ", null stream"
        text = f"{function} (call {self._keys[row]}{in_stream})"
        if node_row in (None, row):
            return text
        return f"the node from call {self._keys[node_row]} in {text}"

    def _describe_access(self, record: MemoryAccess | None, buffer: Buffer) -> str:
        if not record:
            return ""
        call = self._describe_call(record.row, record.node_row)
        if record.action != "transfer":
            return f"{call} {record.action}s it"
        size = counted(record.stop - record.start, "byte")
        offset = record.start - (buffer.start or 0)
        return f"{call} {_VERBS[record.access]} {size} at offset {offset:,}"


def _describe_buffer(buffer: Buffer) -> str:
    size = f" of {counted(buffer.bytes, 'byte')}" if buffer.bytes else ""
    kind = f"{buffer.space} buffer" if buffer.space else "buffer"
    return f"a {kind}{size}" if buffer.start is None else f"the {kind}{size} at {buffer.start:#x}"
