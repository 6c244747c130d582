"""JSON text to the typed model, with the long lists of records handed on in batches."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Generic, Protocol, TypeVar, get_args, get_origin

import msgspec

from roclake.collect.readers.rocprofv3_json.cursor import Cursor, CutError
from roclake.collect.readers.rocprofv3_json.schema import (
    BufferRecords,
    CallbackRecords,
    Document,
    Process,
)
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.text import clipped

_TOOL = "rocprofiler-sdk-tool"


class Sink(Protocol):
    def add(self, kind: str, records: list[Any]) -> None:
        """Take the next records of the list with this key."""


_Sink = TypeVar("_Sink", bound=Sink)


def read_processes(source: Source, new_sink: Callable[[], _Sink]) -> list[tuple[Process, _Sink]]:
    """Each process without its records, and the sink that took those."""
    with source.blaming_gzip():
        return _Walk(source, new_sink).processes()


@cache
def _fields(model: Any) -> dict[str, Any]:
    if not (isinstance(model, type) and issubclass(model, msgspec.Struct)):
        return {}
    return {field.encode_name: field.type for field in msgspec.structs.fields(model)}


class _Walk(Generic[_Sink]):
    """Goes through the objects above the records key by key. What it has met is always in the
    tree, which is therefore all that a truncated file holds."""

    def __init__(self, source: Source, new_sink: Callable[[], _Sink]) -> None:
        self._source, self._cursor, self._new_sink = source, Cursor(source), new_sink
        self._sinks: list[_Sink] = []
        self._whole = 0
        """How many of the processes have something whole."""

    def processes(self) -> list[tuple[Process, _Sink]]:
        root: dict[str, Any] = {}
        try:
            self._member(root, "$", Document, "$", 0)
            self._check_rest()
        except CutError as cut:
            self._source.cut(str(cut), "the JSON ends inside a value")
            if not self._whole:
                message = "the file is truncated before its first whole record"
                raise self._source.error(message, str(cut)) from None
            del self._sinks[self._whole :]
        try:
            found = msgspec.convert(root["$"], Document, strict=False).processes
        except msgspec.ValidationError as error:
            raise self._cursor.shape_error(error) from None
        return list(zip(found if isinstance(found, list) else [found], self._sinks, strict=False))

    def _check_rest(self) -> None:
        line = self._cursor.line
        if f'"{_TOOL}"' in (rest := self._cursor.rest().strip()):
            message = "a second JSON document follows the first; split the file"
            raise self._source.error(message, f"line {line}")
        if rest:
            self._source.note(Code.IGNORED_TEXT, f"text follows the JSON: {clipped(rest)!r}")

    def _member(self, owner: dict[str, Any], key: str, model: Any, path: str, depth: int) -> None:
        start, is_processes = self._cursor.peek(), (key, depth) == (_TOOL, 1)
        if is_processes:
            self._sinks = []
        if start == "{":
            self._object(owner.setdefault(key, {}), Process if is_processes else model, path, depth)
        elif start == "[" and is_processes:
            self._processes(owner.setdefault(key, []), path, depth)
        elif start == "[":
            self._list(owner.setdefault(key, []).extend, model, path, depth)
        else:
            owner[key] = self._cursor.value(depth)

    def _object(self, members: dict[str, Any], model: Any, path: str, depth: int) -> None:
        cursor, fields = self._cursor, _fields(model)
        if model is Process:
            self._sinks.append(self._new_sink())
        cursor.open(depth)
        goes_on = not cursor.take("}")
        while goes_on:
            key = cursor.key()
            members.pop(key, None)
            if model in (CallbackRecords, BufferRecords) and key in fields and cursor.peek() == "[":
                self._list(
                    partial(self._sinks[-1].add, key), fields[key], f"{path}.{key}", depth + 1
                )
            else:
                self._member(members, key, fields.get(key), f"{path}.{key}", depth + 1)
            goes_on = cursor.goes_on("}")
        self._whole = len(self._sinks)

    def _processes(self, listed: list[Any], path: str, depth: int) -> None:
        cursor = self._cursor
        cursor.open(depth)
        goes_on = not cursor.take("]")
        while goes_on:
            if cursor.peek() == "{":
                listed.append({})
                self._object(listed[-1], Process, f"{path}[{len(listed) - 1}]", depth + 1)
            else:
                listed.append(cursor.value(depth + 1))
            goes_on = cursor.goes_on("]")

    def _list(self, take: Callable[[list[Any]], None], model: Any, path: str, depth: int) -> None:
        """One that the model lacks is passed over."""
        item = get_args(model)[0] if get_origin(model) is list else Any
        for batch in self._cursor.items(msgspec.Raw if model is None else item, path, depth):
            if batch and model is not None:
                take(batch)
                self._whole = len(self._sinks)
        self._whole = len(self._sinks)
