"""Wraps one hip-python function, and buffers the calls that are made through the wrapper."""

import functools
import inspect
import threading
import time
from collections.abc import Callable
from operator import call
from typing import Any

import polars as pl

from roclake.collect.live.hip.hip_python.backlog import CHECK_EVERY, Backlog
from roclake.collect.live.hip.hip_python.snapshots import ArgumentFormat, format_for
from roclake.hip.argument_lists import argument_lists
from roclake.hip.bindings import Prototype, Variable

_FIXED_COLUMNS = ("correlation_id", "thread_id", "start_ns", "end_ns", "status")
_Entry = tuple[str, str, pl.Series]


class _ThreadId(threading.local):
    def __init__(self) -> None:
        self.id = threading.get_native_id()


class TracedFunction:
    """A wrapped function. Raises ValueError or TypeError if it does not match its prototype."""

    def __init__(self, name: str, original: Any, prototype: Prototype, backlog: Backlog) -> None:
        self.name, self.original, self._prototype = name, original, prototype
        self._keywords = list(inspect.signature(original).parameters)
        by_name = {each.name.rstrip("_"): each for each in prototype.parameters}
        if not all(keyword.rstrip("_") in by_name for keyword in self._keywords):
            raise ValueError(f"{name} does not have the parameters of its prototype")
        self._inputs = [by_name[keyword.rstrip("_")] for keyword in self._keywords]
        # hip-python takes no argument for an out-parameter, and returns its value after the status.
        self._outputs = [
            Variable(f"*{each.name}", each.type.removesuffix("*"))
            for each in prototype.parameters
            if each not in self._inputs
        ]
        self._input_formats = [format_for(each.type) for each in self._inputs]
        self._output_formats = [format_for(each.type, True) for each in self._outputs]
        # The calls' fields are stored in one flat list, because a tuple for each call would keep
        # the garbage collector busy.
        self._buffer: list[Any] = []
        self.traced = self._make_wrapper(backlog)

    def _make_wrapper(self, backlog: Backlog) -> Callable[..., Any]:
        original, keywords, append_call = self.original, self._keywords, self._buffer.extend
        snapshots = [format.snapshot for format in self._input_formats]
        output_snapshots = [format.snapshot for format in self._output_formats]
        no_outputs: list[object] = [None] * len(output_snapshots)
        arity, results = len(keywords), len(output_snapshots) + 1
        has_status = self._prototype.returns == "hipError_t"
        clock, boot, thread = time.clock_gettime_ns, time.CLOCK_BOOTTIME, _ThreadId()
        numbers, unknown = backlog.call_numbers, [None] * arity

        @functools.wraps(original)
        def traced(*args: Any, **kwargs: Any) -> Any:
            if not backlog.is_open:
                return original(*args, **kwargs)
            try:
                given = (*args, *map(kwargs.get, keywords[len(args) :])) if kwargs else args
                values = [*map(call, snapshots, given)] if len(given) == arity else unknown
            except Exception:
                values = unknown  # hip-python rejects bad arguments with its own message.
            start = clock(boot)
            result = original(*args, **kwargs)
            end = clock(boot)
            status, outputs = None, no_outputs
            try:
                status = int(result[0]) if has_status else None
                # A call that fails leaves its out-parameters uninitialised.
                if status == 0 and len(result) == results > 1:
                    outputs = [*map(call, output_snapshots, result[1:])]
            except Exception:
                pass  # The program must get its result even if it cannot be recorded.
            number = next(numbers)
            append_call([number, thread.id, start, end, status, *values, *outputs])
            if not number % CHECK_EVERY:
                backlog.throttle()
            return result

        return traced

    def take(self) -> list[Any]:
        """Remove and return the buffered fields. Other threads may append to them meanwhile."""
        buffered = self._buffer[:]
        del self._buffer[: len(buffered)]
        return buffered

    def frame(self, buffered: list[Any]) -> pl.DataFrame:
        """Return rows of `api_calls` for the fields that `take` returned."""
        width = len(_FIXED_COLUMNS) + len(self._inputs) + len(self._outputs)
        columns = (buffered[position::width] for position in range(width))
        frame = pl.DataFrame([pl.Series(name, next(columns), pl.Int64) for name in _FIXED_COLUMNS])
        blank = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        texts, extras = {}, list[_Entry]()
        for variable, format in zip(self._inputs, self._input_formats, strict=True):
            (_, _, texts[variable]), *full = _entries(variable, format, next(columns))
            extras += full
        for variable, format in zip(self._outputs, self._output_formats, strict=True):
            extras += _entries(variable, format, next(columns))
        given = [(v.name, v.type, texts.get(v, blank)) for v in self._prototype.parameters]
        return frame.with_columns(
            function=pl.lit(self.name), args=_args_column(given, extras, frame.height)
        )


def _entries(variable: Variable, format: ArgumentFormat, snapshots: list[Any]) -> list[_Entry]:
    entries = [(variable.name, variable.type, format.to_text(snapshots))]
    if format.to_full_text:
        entries.append((f"{variable.name}.*", variable.type, format.to_full_text(snapshots)))
    return entries


def _args_column(parameters: list[_Entry], extras: list[_Entry], height: int) -> pl.Series:
    """Return each call's `args`: every parameter, then the extra entries that have a value."""
    entries = parameters + extras
    lengths = pl.repeat(len(parameters), height, dtype=pl.Int64, eager=True)
    for _, _, texts in extras:
        lengths += texts.is_not_null().cast(pl.Int64)
    index = pl.int_range(height * len(entries), dtype=pl.Int64, eager=True)
    position, row = index % max(len(entries), 1), index // max(len(entries), 1)
    by_entry = pl.concat([pl.Series(dtype=pl.String), *(e[2] for e in entries)], rechunk=True)
    values = by_entry.gather(position * height + row)
    if extras:
        kept = (position < len(parameters)) | values.is_not_null()
        position, values = position.filter(kept), values.filter(kept)
    names, types = (pl.Series([e[part] for e in entries], dtype=pl.String) for part in (0, 1))
    return argument_lists(names.gather(position), types.gather(position), values, lengths)
