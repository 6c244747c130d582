"""Parses a JSON file into the types of `schema.py`, and streams its long lists in batches."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Generic, Protocol, TypeVar, get_args, get_origin

import msgspec

from roclake.collect.readers.json_cursor import OBJECT_START, Cursor
from roclake.collect.readers.rocprofv3_json import schema
from roclake.collect.sources.source import Source

_TOOL = "rocprofiler-sdk-tool"
_STREAMED = (schema.CallbackRecords, schema.BufferRecords)


class Sink(Protocol):
    def add(self, kind: str, records: list[Any]) -> None:
        """Take the next records of the list with this key."""


_Sink = TypeVar("_Sink", bound=Sink)


@cache
def _fields(model: Any) -> dict[str, Any]:
    if not (isinstance(model, type) and issubclass(model, msgspec.Struct)):
        return {}
    return {field.encode_name: field.type for field in msgspec.structs.fields(model)}


class Parser(Generic[_Sink]):
    """Walks the outer objects key by key.

    Each value is stored as soon as it is parsed, so what precedes a truncation can be salvaged.
    """

    def __init__(self, source: Source, new_sink: Callable[[], _Sink]) -> None:
        self._source, self._cursor, self._new_sink = source, Cursor(source, "rocprofv3"), new_sink
        self._cursor.skip_to(OBJECT_START)
        self._sinks: list[_Sink] = []
        self._complete = 0
        """The number of processes that have at least one complete value."""

    def processes(self) -> list[tuple[schema.Process, _Sink]]:
        """Return each process without its records, and the sink that received them."""
        root: dict[str, Any] = {}
        with self._cursor.reporting_errors(can_salvage=lambda: self._complete > 0):
            self._member(root, "$", schema.Document, "$")
            self._cursor.check_end(f'"{_TOOL}"')
        del self._sinks[self._complete :]
        try:
            processes = msgspec.convert(root["$"], schema.Document, strict=False).processes
        except msgspec.ValidationError as error:
            raise self._cursor.schema_error(error) from None
        processes = processes if isinstance(processes, list) else [processes]
        return list(zip(processes, self._sinks, strict=False))

    def _member(self, parent: dict[str, Any], key: str, model: Any, path: str) -> None:
        cursor, start = self._cursor, self._cursor.peek()
        if path == f"$.{_TOOL}":
            model, self._sinks = schema.Process, []
        if start == "{":
            self._object(parent.setdefault(key, {}), model, path)
        elif start == "[" and model is schema.Process:
            processes = parent.setdefault(key, [])
            for index in cursor.each("]"):
                if cursor.peek() == "{":
                    processes.append({})
                    self._object(processes[-1], model, f"{path}[{index}]")
                else:
                    processes.append(cursor.value())
        elif start == "[":
            self._list(parent.setdefault(key, []).extend, model, path)
        else:
            parent[key] = cursor.value()

    def _object(self, members: dict[str, Any], model: Any, path: str) -> None:
        fields = _fields(model)
        if model is schema.Process:
            self._sinks.append(self._new_sink())
        for _ in self._cursor.each("}"):
            key = self._cursor.key()
            members.pop(key, None)  # As in other parsers, the last of two equal keys wins.
            if model in _STREAMED and key in fields and self._cursor.peek() == "[":
                self._list(partial(self._sinks[-1].add, key), fields[key], f"{path}.{key}")
            else:
                self._member(members, key, fields.get(key), f"{path}.{key}")
        self._complete = len(self._sinks)

    def _list(self, consume: Callable[[list[Any]], None], model: Any, path: str) -> None:
        """Pass the items of a list to `consume`, or skip them if the schema lacks the list."""
        item = get_args(model)[0] if get_origin(model) is list else Any
        for batch in self._cursor.items(msgspec.Raw if model is None else item, path):
            if batch and model is not None:
                consume(batch)
                self._complete = len(self._sinks)
        self._complete = len(self._sinks)
