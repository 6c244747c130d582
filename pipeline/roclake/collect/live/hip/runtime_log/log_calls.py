"""Pairs the entry and return messages of the HIP log into calls."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from roclake.collect.live.hip.runtime_log.log_arguments import (
    argument_labels,
    logs_output,
    split_arguments,
)
from roclake.hip.argument_lists import argument_lists
from roclake.hip.bindings import declarations
from roclake.hip.columns import with_typed_columns
from roclake.hip.statuses import STATUS_NUMBERS
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.tables.events import API_CALLS

_MESSAGE_START = re.compile(rb"\n(?=:\d:)")
_MESSAGE = re.compile(
    rb":\d:[^:]*:[\d ]+: *(\d{1,15})d? us: "
    rb"(?:\[pid:(\d{1,9}) tid: *|(\d{1,9}) *: \[tid: *)(?:0x)? *([0-9a-f]{1,15})\] +"
    rb"(?:(\w+): Returned (\w+)(?: : ([^\n]*?))?(?:: duration: \d+d? us)? *(?=\n|\Z)"
    rb"|(?:\x1b\[\d+m *)?(\w+) \( (?:(.*) \) *(?:\x1b\[0m)?(?=\n|\Z)|.*))",
    re.DOTALL,
)
_PUBLIC = re.compile(r"(__)?hip[A-Z][A-Za-z0-9]*(_spt|_v\d)?")
# If a thread has more open calls than this, the runtime did not log the return of the oldest.
_MAX_DEPTH = 8


@dataclass(slots=True)
class _LoggedCall:
    number: int
    function: str
    thread: int
    start: int | None
    arguments: bytes | None
    end: int | None = None
    status: int | None = None
    output: bytes | None = None
    parent: int | None = None


@dataclass
class _ThreadCalls:
    open: list[_LoggedCall] = field(default_factory=list)
    # These calls ended while another was open. That call becomes their parent only if it returns.
    inner: list[_LoggedCall] = field(default_factory=list)


@dataclass
class _ProcessCalls:
    count: int = 0
    threads: defaultdict[int, _ThreadCalls] = field(
        default_factory=lambda: defaultdict(_ThreadCalls)
    )
    ended: list[_LoggedCall] = field(default_factory=list)


class LoggedCalls:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._notes = diagnostics
        # The key is the pid on each line, because a forked child writes to its parent's file.
        self._processes: defaultdict[int, _ProcessCalls] = defaultdict(_ProcessCalls)

    @property
    def finished_count(self) -> int:
        return sum(len(process.ended) for process in self._processes.values())

    def read(self, messages: bytes, clock_offset_ns: int) -> None:
        ignored = 0
        for message in _MESSAGE_START.split(messages.removesuffix(b"\n")):
            match = _MESSAGE.match(message)
            ignored += message.count(b"\n", match.end() if match else 0) + (not match)
            if not match:
                continue
            time, pid, old_pid, thread, returning, status, output, entered, text = match.groups()
            process, now = self._processes[int(pid or old_pid)], int(time) * 1000 + clock_offset_ns
            if entered:
                self._enter(process, int(thread, 16), entered.decode(), now, text)
            elif call := self._leave(process, int(thread, 16), returning.decode()):
                call.end, call.status = now, self._status(status.decode())
                if output and call.status == 0 and logs_output(call.function):
                    call.output = output.rpartition(b", ")[2]
            else:
                ignored += 1
        if ignored:
            self._notes.add(Code.IGNORED_TEXT, "lines of the HIP log are not calls", ignored)

    def close_open_calls(self, pid: int | None = None) -> None:
        """End the open calls of one process, or of all, with no end time and no status."""
        for key, process in self._processes.items():
            if pid in (None, key):
                process.ended += [call for each in process.threads.values() for call in each.open]
                process.threads.clear()

    def take(self) -> list[tuple[int, pl.DataFrame]]:
        """Remove and return the finished calls of each pid."""
        batches = []
        for pid, process in self._processes.items():
            if process.ended:
                batches.append((pid, self._frame(sorted(process.ended, key=lambda c: c.number))))
            process.ended = []
            for key, thread in list(process.threads.items()):
                thread.inner.clear()
                if not thread.open:
                    del process.threads[key]
        return batches

    def _enter(
        self, process: _ProcessCalls, key: int, name: str, now: int, text: bytes | None
    ) -> None:
        thread = process.threads[key]
        # HIP functions do not recurse, so an open call of the same function has ended.
        stale = [call for call in thread.open if call.function == name] if thread.open else []
        for call in stale or thread.open[: len(thread.open) // _MAX_DEPTH]:
            thread.open.remove(call)
            process.ended.append(call)
        if text is None:
            self._notes.add(Code.IGNORED_TEXT, f"the HIP log cut short the arguments of {name}")
        process.count += 1
        call = _LoggedCall(process.count, name, key, now, text)
        # On a machine with a GPU, hipGetLastError logs no return.
        if thread.open and thread.open[-1].function == "hipGetLastError":
            process.ended.append(thread.open.pop())
        thread.open.append(call)

    def _leave(self, process: _ProcessCalls, key: int, name: str) -> _LoggedCall | None:
        thread = process.threads[key]
        if not (thread.open and thread.open[-1].function == name):
            if all(call.function != name for call in thread.open):
                return self._return_without_entry(process, key, name)
            while thread.open[-1].function != name:
                process.ended.append(thread.open.pop())
        call = thread.open.pop()
        while thread.inner and thread.inner[-1].number > call.number:
            thread.inner.pop().parent = call.number
        if thread.open:
            thread.inner.append(call)
        process.ended.append(call)
        return call

    def _return_without_entry(
        self, process: _ProcessCalls, key: int, name: str
    ) -> _LoggedCall | None:
        """Add a call that logged only its return, unless it is internal to the runtime."""
        is_alone = not process.threads[key].open
        if not (name in declarations().functions or (is_alone and _PUBLIC.fullmatch(name))):
            return None
        process.count += 1
        process.ended.append(_LoggedCall(process.count, name, key, None, None))
        return process.ended[-1]

    def _status(self, name: str) -> int | None:
        if name not in STATUS_NUMBERS:
            self._notes.add(Code.IGNORED_TEXT, f"the HIP log has an unknown status, {name}")
        return STATUS_NUMBERS.get(name)

    def _frame(self, calls: list[_LoggedCall]) -> pl.DataFrame:
        schema = API_CALLS.schema
        columns = {
            "function": [call.function for call in calls],
            "thread_id": [call.thread for call in calls],
            "start_ns": [call.start for call in calls],
            "end_ns": [call.end for call in calls],
            "correlation_id": [call.number for call in calls],
            "parent": [call.parent for call in calls],
            "status": [call.status for call in calls],
        }
        frame = pl.DataFrame(columns, schema={name: schema[name] for name in columns})
        is_compiler_call = pl.col("function").str.starts_with("__hip")
        domain = pl.when(is_compiler_call).then(pl.lit("HIP_COMPILER")).otherwise(pl.lit("HIP"))
        return with_typed_columns(frame.with_columns(domain=domain, args=self._arguments(calls)))

    def _arguments(self, calls: list[_LoggedCall]) -> pl.Series:
        names: list[str] = []
        types: list[str | None] = []
        values: list[bytes | None] = []
        lengths: list[int | None] = []
        for call in calls:
            if call.arguments is None:
                lengths.append(None)
                continue
            arguments = split_arguments(call.function, call.arguments)
            has_output = bool(arguments and call.output)
            labels = argument_labels(call.function, len(arguments), has_output)
            names += labels.names
            types += labels.types
            values += [*arguments, call.output] if has_output else arguments
            lengths.append(len(labels.names))
        return argument_lists(
            pl.Series(names, dtype=pl.String),
            pl.Series(types, dtype=pl.String),
            self._decoded(values),
            pl.Series(lengths, dtype=pl.Int64),
        )

    def _decoded(self, values: list[bytes | None]) -> pl.Series:
        try:
            return pl.Series(values, dtype=pl.Binary).cast(pl.String)
        except pl.exceptions.PolarsError:
            texts = [None if value is None else value.decode(errors="replace") for value in values]
        invalid = sum("\ufffd" in text for text in texts if text)
        self._notes.add(Code.INVALID_BYTES, "arguments in the HIP log are not UTF-8", invalid)
        return pl.Series(texts, dtype=pl.String)
