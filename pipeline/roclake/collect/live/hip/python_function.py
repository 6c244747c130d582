"""One hip-python function: its tracing stand-in, and the calls that this has gathered."""

import functools
import inspect
import threading
import time
from collections.abc import Callable
from operator import call
from typing import Any

import polars as pl

from roclake.collect.live.hip.backlog import CHECK_EVERY, Backlog
from roclake.collect.live.hip.python_values import Kind, kind_of
from roclake.hip.bindings import Prototype, Variable
from roclake.hip.entries import argument_lists

_FIXED = ("correlation_id", "thread_id", "start_ns", "end_ns", "status")
_Entry = tuple[str, str, pl.Series]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.id = threading.get_native_id()


class TracedFunction:
    """Raises ValueError or TypeError for a function that does not fit its prototype."""

    def __init__(self, name: str, original: Any, prototype: Prototype, backlog: Backlog) -> None:
        self.name, self.original, self._prototype = name, original, prototype
        self._keywords = list(inspect.signature(original).parameters)
        by_name = {each.name.rstrip("_"): each for each in prototype.parameters}
        if not all(keyword.rstrip("_") in by_name for keyword in self._keywords):
            raise ValueError(f"{name} does not have the parameters of its prototype")
        self._given = [by_name[keyword.rstrip("_")] for keyword in self._keywords]
        # hip-python returns these after the status, and takes no argument for them.
        self._stored = [
            Variable(f"*{each.name}", each.type.removesuffix("*"))
            for each in prototype.parameters
            if each not in self._given
        ]
        self._kinds = [kind_of(each.type) for each in self._given]
        self._stored_kinds = [kind_of(each.type, True) for each in self._stored]
        # Flat, a call after another: a tuple for each would keep the garbage collector busy.
        self._cells: list[Any] = []
        self.traced = self._stand_in(backlog)

    def _stand_in(self, backlog: Backlog) -> Callable[..., Any]:
        original, keywords, keep = self.original, self._keywords, self._cells.extend
        snapshots = [kind.snapshot for kind in self._kinds]
        stored_snapshots = [kind.snapshot for kind in self._stored_kinds]
        nothing_stored: list[object] = [None] * len(stored_snapshots)
        arity, results = len(keywords), len(stored_snapshots) + 1
        has_status = self._prototype.returns == "hipError_t"
        clock, boot, thread = time.clock_gettime_ns, time.CLOCK_BOOTTIME, _Thread()
        numbers, unknown = backlog.call_numbers, [None] * arity

        @functools.wraps(original)
        def traced(*args: Any, **kwargs: Any) -> Any:
            if not backlog.is_open:
                return original(*args, **kwargs)
            try:
                given = (*args, *map(kwargs.get, keywords[len(args) :])) if kwargs else args
                values = [*map(call, snapshots, given)] if len(given) == arity else unknown
            except Exception:
                values = unknown  # it is for hip-python to refuse them, in its own words
            start = clock(boot)
            result = original(*args, **kwargs)
            end = clock(boot)
            status, stored = None, nothing_stored
            try:
                status = int(result[0]) if has_status else None
                # A call that fails leaves them uninitialised.
                if status == 0 and len(result) == results > 1:
                    stored = [*map(call, stored_snapshots, result[1:])]
            except Exception:
                pass  # the program gets its result, whatever can be made of it here
            number = next(numbers)
            keep([number, thread.id, start, end, status, *values, *stored])
            if not number % CHECK_EVERY:
                backlog.grew()
            return result

        return traced

    def take(self) -> list[Any]:
        """Safe beside calls on other threads, which only add at the end."""
        cells = self._cells[:]
        del self._cells[: len(cells)]
        return cells

    def frame(self, cells: list[Any]) -> pl.DataFrame:
        width = len(_FIXED) + len(self._given) + len(self._stored)
        columns = (cells[place::width] for place in range(width))
        frame = pl.DataFrame([pl.Series(name, next(columns), pl.Int64) for name in _FIXED])
        blank = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        texts, extras = {}, list[_Entry]()
        for variable, kind in zip(self._given, self._kinds, strict=True):
            (_, _, texts[variable]), *whole = _entries(variable, kind, next(columns))
            extras += whole
        for variable, kind in zip(self._stored, self._stored_kinds, strict=True):
            extras += _entries(variable, kind, next(columns))
        given = [(v.name, v.type, texts.get(v, blank)) for v in self._prototype.parameters]
        return frame.with_columns(
            function=pl.lit(self.name), args=_lists(given, extras, frame.height)
        )


def _entries(variable: Variable, kind: Kind, snapshots: list[Any]) -> list[_Entry]:
    entries = [(variable.name, variable.type, kind.write(snapshots))]
    if kind.write_whole:
        entries.append((f"{variable.name}.*", variable.type, kind.write_whole(snapshots)))
    return entries


def _lists(parameters: list[_Entry], extras: list[_Entry], height: int) -> pl.Series:
    """Every parameter for each call, and those of the extras that it has a value for."""
    entries = parameters + extras
    lengths = pl.repeat(len(parameters), height, dtype=pl.Int64, eager=True)
    for _, _, texts in extras:
        lengths += texts.is_not_null().cast(pl.Int64)
    index = pl.int_range(height * len(entries), dtype=pl.Int64, eager=True)
    place, row = index % max(len(entries), 1), index // max(len(entries), 1)
    by_entry = pl.concat([pl.Series(dtype=pl.String), *(e[2] for e in entries)], rechunk=True)
    values = by_entry.gather(place * height + row)
    if extras:
        kept = (place < len(parameters)) | values.is_not_null()
        place, values = place.filter(kept), values.filter(kept)
    names, types = (pl.Series([e[part] for e in entries], dtype=pl.String) for part in (0, 1))
    return argument_lists(names.gather(place), types.gather(place), values, lengths)
