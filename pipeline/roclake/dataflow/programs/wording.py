"""A fault as a row of findings."""

from typing import Any

from roclake.dataflow.graph import Access
from roclake.dataflow.programs.faults import Fault, Rule, Touch
from roclake.dataflow.programs.functions import Effect, effect_of, takes_stream
from roclake.dataflow.programs.memory import Buffer
from roclake.dataflow.programs.process import Process
from roclake.dataflow.programs.streams import NULL, PER_THREAD
from roclake.text import counted
from roclake.units import format_number

_ADVICE = {
    Rule.RACE: (
        "data race",
        "Order them: use one stream, or record an event after the first and wait for it.",
    ),
    Rule.USE_AFTER_FREE: (
        "use after free",
        "Free it only after its last use, and make the freeing stream wait for that use.",
    ),
    Rule.DOUBLE_FREE: ("double free", "Give the buffer one owner, and free it once."),
    Rule.UNWRITTEN_READ: (
        "read of memory never written",
        "Write it first, or copy only the part that is written.",
    ),
    Rule.NEVER_FREED: ("never freed", "Free it after its last use."),
    Rule.OVERWRITTEN: (
        "write never read",
        "Leave out the first write, or launch what should read it before the second.",
    ),
    Rule.HELD_IDLE: ("held after its last use", "Free it sooner, if the memory is needed."),
}
_VERBS = {Access.READ: "reads", Access.WRITE: "writes", Access.READWRITE: "rewrites"}


class Wording:
    def __init__(self, process: Process, first_key: int) -> None:
        self._process, self._first_key = process, first_key
        calls = process.calls
        self._keys, self._functions, self._streams = (
            calls[name] for name in ("call", "function", "stream")
        )

    def row(self, fault: Fault) -> dict[str, Any]:
        limiter, next_step = _ADVICE[fault.rule]
        evidence = self._evidence(fault)
        if fault.occurrences > 1:
            evidence += f" (seen {fault.occurrences:,} times)"
        # A free that the runtime refused needs no further proof.
        is_proven = fault.rule is Rule.DOUBLE_FREE and self._process.calls["status"][fault.row or 0]
        if is_conditional := self._process.unseen and not is_proven:
            evidence += ", unless a call that was not recorded sets that right"
        return {
            "rule": fault.rule.value,
            "limiter": limiter,
            "evidence": evidence,
            "basis": "estimated" if is_conditional else "exact",
            "next_step": next_step,
            "buffer": self._first_key + fault.buffer.whole().number if fault.buffer else None,
            "call": None if fault.row is None else self._keys[fault.row],
            "other_call": None if fault.other_row is None else self._keys[fault.other_row],
            "occurrences": fault.occurrences,
        }

    def _evidence(self, fault: Fault) -> str:
        if not fault.buffer:
            return f"the recording ends with at least {counted(fault.amount, 'buffer')} not freed"
        whole = fault.buffer.whole()
        buffer, call, other = _buffer(whole), self._call(fault.row), self._call(fault.other_row)
        this, that = self._deed(fault.touch, whole), self._deed(fault.other_touch, whole)
        match fault.rule:
            case Rule.RACE:
                return f"in {buffer}, {that} and {this}, and nothing orders the two"
            case Rule.USE_AFTER_FREE if that:
                return f"in {buffer}, {this}, and nothing puts that before {other}"
            case Rule.USE_AFTER_FREE:
                return f"in {buffer}, {this} after {other} has freed it"
            case Rule.DOUBLE_FREE:
                return f"{call} frees {buffer}, which {other} has freed"
            case Rule.UNWRITTEN_READ:
                return f"in {buffer}, {this}, of which nothing can have written {fault.amount:,}"
            case Rule.NEVER_FREED:
                origin = f", which {call} allocated" if call else ""
                return f"the recording ends without a free of {buffer}{origin}"
            case Rule.OVERWRITTEN:
                return f"in {buffer}, {that}; {call} overwrites the last of it before any read"
            case Rule.HELD_IDLE:
                idle = format_number(fault.amount / 1e9, 3)
                return f"{call} frees {buffer} {idle} s after all that may use it has ended"

    def _call(self, row: int | None, node_row: int | None = None) -> str:
        if row is None:
            return ""
        function, stream = self._functions[row], self._streams[row]
        place = ""
        if takes_stream(function) or effect_of(function) is Effect.LAUNCH_GRAPH:
            if stream == PER_THREAD or (stream == NULL and function.endswith("_spt")):
                place = ", the thread's stream"
            elif stream is not None:
                place = f", stream {stream:#x}" if stream else ", null stream"
        text = f"{function} (call {self._keys[row]}{place})"
        if node_row in (None, row):
            return text
        return f"the node from call {self._keys[node_row]} in {text}"

    def _deed(self, touch: Touch | None, buffer: Buffer) -> str:
        if not touch:
            return ""
        call = self._call(touch.row, touch.node_row)
        if touch.act != "transfer":
            return f"{call} {touch.act}s it"
        size, offset = counted(touch.stop - touch.start, "byte"), touch.start - (buffer.start or 0)
        return f"{call} {_VERBS[touch.access]} {size} at offset {offset:,}"


def _buffer(buffer: Buffer) -> str:
    size = f" of {counted(buffer.bytes, 'byte')}" if buffer.bytes else ""
    kind = f"{buffer.space} buffer" if buffer.space else "buffer"
    return f"a {kind}{size}" if buffer.start is None else f"the {kind}{size} at {buffer.start:#x}"
