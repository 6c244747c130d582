"""Parsing a JSON file into the types of `schema.py`, and streaming its long lists in batches."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Generic, Protocol, TypeVar, get_args, get_origin

import msgspec

from roclake.collect.readers.rocprofv3_json.cursor import Cursor, TruncatedError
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
    """Return each process without its records, and the sink that received them."""
    with source.checking_gzip_on_error():
        return _Parser(source, new_sink).processes()


@cache
def _fields(model: Any) -> dict[str, Any]:
    if not (isinstance(model, type) and issubclass(model, msgspec.Struct)):
        return {}
    return {field.encode_name: field.type for field in msgspec.structs.fields(model)}


class _Parser(Generic[_Sink]):
    """Walks the outer objects key by key.

    Each value is stored as soon as it is parsed, so what precedes a truncation can be salvaged.
    """

    def __init__(self, source: Source, new_sink: Callable[[], _Sink]) -> None:
        self._source, self._cursor, self._new_sink = source, Cursor(source), new_sink
        self._sinks: list[_Sink] = []
        self._complete = 0
        """The number of processes that have at least one complete value."""

    def processes(self) -> list[tuple[Process, _Sink]]:
        root: dict[str, Any] = {}
        try:
            self._member(root, "$", Document, "$", 0)
            self._check_trailing_text()
        except TruncatedError as error:
            self._source.report_truncation(str(error), "the JSON ends inside a value")
            if not self._complete:
                message = "the file is truncated before its first complete record"
                raise self._source.error(message, str(error)) from None
            del self._sinks[self._complete :]
        try:
            processes = msgspec.convert(root["$"], Document, strict=False).processes
        except msgspec.ValidationError as error:
            raise self._cursor.schema_error(error) from None
        processes = processes if isinstance(processes, list) else [processes]
        return list(zip(processes, self._sinks, strict=False))

    def _check_trailing_text(self) -> None:
        line = self._cursor.line
        if f'"{_TOOL}"' in (rest := self._cursor.rest().strip()):
            message = "a second JSON document follows the first; split the file"
            raise self._source.error(message, f"line {line}")
        if rest:
            self._source.note(Code.IGNORED_TEXT, f"text follows the JSON: {clipped(rest)!r}")

    def _member(self, parent: dict[str, Any], key: str, model: Any, path: str, depth: int) -> None:
        start, is_processes = self._cursor.peek(), (key, depth) == (_TOOL, 1)
        if is_processes:
            model, self._sinks = Process, []
        if start == "{":
            self._object(parent.setdefault(key, {}), model, path, depth)
        elif start == "[" and is_processes:
            self._processes(parent.setdefault(key, []), path, depth)
        elif start == "[":
            self._list(parent.setdefault(key, []).extend, model, path, depth)
        else:
            parent[key] = self._cursor.value(depth)

    def _object(self, members: dict[str, Any], model: Any, path: str, depth: int) -> None:
        cursor, fields = self._cursor, _fields(model)
        if model is Process:
            self._sinks.append(self._new_sink())
        cursor.open(depth)
        has_more = not cursor.accept("}")
        while has_more:
            key = cursor.key()
            members.pop(key, None)  # As in other parsers, the last of two equal keys wins.
            if model in (CallbackRecords, BufferRecords) and key in fields and cursor.peek() == "[":
                consume = partial(self._sinks[-1].add, key)
                self._list(consume, fields[key], f"{path}.{key}", depth + 1)
            else:
                self._member(members, key, fields.get(key), f"{path}.{key}", depth + 1)
            has_more = cursor.next_item("}")
        self._complete = len(self._sinks)

    def _processes(self, listed: list[Any], path: str, depth: int) -> None:
        cursor = self._cursor
        cursor.open(depth)
        has_more = not cursor.accept("]")
        while has_more:
            if cursor.peek() == "{":
                listed.append({})
                self._object(listed[-1], Process, f"{path}[{len(listed) - 1}]", depth + 1)
            else:
                listed.append(cursor.value(depth + 1))
            has_more = cursor.next_item("]")

    def _list(
        self, consume: Callable[[list[Any]], None], model: Any, path: str, depth: int
    ) -> None:
        """Pass the items of a list to `consume`, or skip them if the schema lacks the list."""
        item = get_args(model)[0] if get_origin(model) is list else Any
        for batch in self._cursor.items(msgspec.Raw if model is None else item, path, depth):
            if batch and model is not None:
                consume(batch)
                self._complete = len(self._sinks)
        self._complete = len(self._sinks)
