"""Pairs the entry and return messages of the HIP log into calls."""

import itertools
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
_COLUMNS = ("function", "thread_id", "start_ns", "end_ns", "correlation_id", "parent", "status")


@dataclass(slots=True)
class _LoggedCall:
    correlation_id: int
    function: str
    thread_id: int
    start_ns: int | None
    arguments: bytes | None
    end_ns: int | None = None
    status: int | None = None
    output: bytes | None = None
    parent: int | None = None


@dataclass
class _ThreadCalls:
    open: list[_LoggedCall] = field(default_factory=list)
    # These calls ended while another was open. That call becomes their parent only if it returns.
    inner: list[_LoggedCall] = field(default_factory=list)


class _ProcessCalls:
    def __init__(self) -> None:
        self.threads: dict[int, _ThreadCalls] = defaultdict(_ThreadCalls)
        self.ended: list[_LoggedCall] = []
        self._numbers = itertools.count(1)

    def enter(self, key: int, name: str, now: int, text: bytes | None) -> None:
        thread = self.threads[key]
        # HIP functions do not recurse, so an open call of the same function has ended.
        stale = [call for call in thread.open if call.function == name] if thread.open else []
        for call in stale or thread.open[: len(thread.open) // _MAX_DEPTH]:
            thread.open.remove(call)
            self.ended.append(call)
        # On a machine with a GPU, hipGetLastError logs no return.
        if thread.open and thread.open[-1].function == "hipGetLastError":
            self.ended.append(thread.open.pop())
        thread.open.append(_LoggedCall(next(self._numbers), name, key, now, text))

    def leave(self, key: int, name: str) -> _LoggedCall | None:
        thread = self.threads[key]
        if not (thread.open and thread.open[-1].function == name):
            if all(call.function != name for call in thread.open):
                return self._return_without_entry(key, name)
            while thread.open[-1].function != name:
                self.ended.append(thread.open.pop())
        call = thread.open.pop()
        while thread.inner and thread.inner[-1].correlation_id > call.correlation_id:
            thread.inner.pop().parent = call.correlation_id
        if thread.open:
            thread.inner.append(call)
        self.ended.append(call)
        return call

    def _return_without_entry(self, key: int, name: str) -> _LoggedCall | None:
        """Add a call that logged only its return, unless it is internal to the runtime."""
        is_alone = not self.threads[key].open
        if not (name in declarations().functions or (is_alone and _PUBLIC.fullmatch(name))):
            return None
        self.ended.append(_LoggedCall(next(self._numbers), name, key, None, None))
        return self.ended[-1]


class LoggedCalls:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        # The key is the pid on each line, because a forked child writes to its parent's file.
        self._processes: dict[int, _ProcessCalls] = defaultdict(_ProcessCalls)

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
                process.enter(int(thread, 16), entered.decode(), now, text)
                if text is None:
                    note = f"the HIP log cut short the arguments of {entered.decode()}"
                    self._diagnostics.add(Code.IGNORED_TEXT, note)
            elif call := process.leave(int(thread, 16), returning.decode()):
                call.end_ns, call.status = now, self._status(status.decode())
                if output and call.status == 0 and logs_output(call.function):
                    call.output = output.rpartition(b", ")[2]
            else:
                ignored += 1
        if ignored:
            self._diagnostics.add(Code.IGNORED_TEXT, "lines of the HIP log are not calls", ignored)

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
                process.ended.sort(key=lambda call: call.correlation_id)
                batches.append((pid, self._frame(process.ended)))
            process.ended = []
            for key, thread in list(process.threads.items()):
                thread.inner.clear()
                if not thread.open:
                    del process.threads[key]
        return batches

    def _status(self, name: str) -> int | None:
        if name not in STATUS_NUMBERS:
            self._diagnostics.add(Code.IGNORED_TEXT, f"the HIP log has an unknown status, {name}")
        return STATUS_NUMBERS.get(name)

    def _frame(self, calls: list[_LoggedCall]) -> pl.DataFrame:
        columns = {name: [getattr(call, name) for call in calls] for name in _COLUMNS}
        frame = pl.DataFrame(columns, schema={name: API_CALLS.schema[name] for name in columns})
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
            own_names, own_types = argument_labels(call.function, len(arguments), has_output)
            names += own_names
            types += own_types
            values += [*arguments, call.output] if has_output else arguments
            lengths.append(len(own_names))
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
        self._diagnostics.add(Code.INVALID_BYTES, "arguments in the HIP log are not UTF-8", invalid)
        return pl.Series(texts, dtype=pl.String)
