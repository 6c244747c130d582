"""A place in a long JSON text, of which only a stretch is in memory."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.text import clipped

DEEPEST = 100
_START = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)
_SPACE = re.compile(r"[ \t\r\n]*")
_FIRST_KEY = re.compile(r'\{\s*"\w+"')
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]', re.DOTALL)
_STRUCTURE = re.compile(r'[]\[{},:"]')
# The standard parser is slower than msgspec, but accepts NaN and says where it stopped.
_CAREFUL = json.JSONDecoder(strict=False)
_LEAST_BATCH, _MOST_BATCH = 2**15, 2**22


class CutError(Exception):
    """The text ends inside a value, at the place that this names."""


class Cursor:
    def __init__(self, source: Source) -> None:
        self._source, self._chunks = source, source.text_chunks()
        self._text, self._at, self._has_all = "", 0, False
        self._lines = self._columns = self._characters = self._bytes = 0
        """Of the text that was let go."""
        while not (start := _START.search(self._text)) and self._read_on():
            pass
        self._at = start.start() if start else 0

    def peek(self) -> str:
        """The next character that is no space; empty at the end."""
        while True:
            self._at = space.end() if (space := _SPACE.match(self._text, self._at)) else self._at
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        is_next = self.peek() == character
        self._at += is_next
        return is_next

    def open(self, depth: int) -> None:
        """Step into an object or a list, which lies within so many others."""
        if depth >= DEEPEST:
            raise self._too_deep(self._at)
        self._at += 1

    def goes_on(self, closer: str) -> bool:
        """Step over what follows an item."""
        if self.take(closer):
            return False
        if not self.take(","):
            raise self._invalid("Expecting ',' delimiter", self._at)
        return True

    def key(self) -> str:
        if self.peek() != '"':
            raise self._invalid("Expecting property name enclosed in double quotes", self._at)
        key = self.value(0)
        if not self.take(":"):
            raise self._invalid("Expecting ':' delimiter", self._at)
        return str(key)

    def value(self, depth: int) -> Any:
        self.peek()
        while True:
            try:
                value, end = _CAREFUL.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not (self._is_at_end(error.msg, error.pos) and self._read_on()):
                    raise self._invalid(error.msg, error.pos) from None
            except RecursionError:
                raise self._too_deep(self._beyond_limit(depth)) from None
            except ValueError as error:
                raise self._source.error(f"not valid JSON: {clipped(str(error))}") from None
            else:
                # A number is whole only once something follows it.
                if not isinstance(value, int | float) or _STRUCTURE.search(self._text, end):
                    self._at = end
                    return value
                if not self._read_on():
                    raise self._invalid("Expecting ',' delimiter", end)

    def items(self, model: Any, path: str, depth: int) -> Iterator[list[Any]]:
        """The items of the list that starts here, typed, in batches."""
        self.open(depth)
        count, size, goes_on = 0, _LEAST_BATCH, not self.take("]")
        while goes_on:
            self.peek()
            if len(self._text) - self._at < _LEAST_BATCH:
                self._read_on()
            end = self._likely_item_end(size)
            batch, size = self._quickly(model, end), min(4 * size, _MOST_BATCH)
            if not batch:
                end = self._characters + max(end, self._at + _LEAST_BATCH)
                try:
                    while goes_on and (not batch or self._characters + self._at < end):
                        item = self.value(depth + 1)
                        batch.append(self._typed(item, model, f"{path}[{count + len(batch)}]"))
                        goes_on = self.goes_on("]")
                except CutError:
                    yield batch
                    raise
            count += len(batch)
            yield batch

    def rest(self) -> str:
        while self._read_on():
            pass
        return self._text[self._at :]

    @property
    def line(self) -> int:
        return self._lines + self._text.count("\n", 0, self._at) + 1

    def shape_error(self, error: msgspec.ValidationError, path: str = "$") -> RecordingError:
        what, _, where = str(error).partition(" - at `$")
        place = f"at `{path}{where or '`'}" if where or path != "$" else None
        return self._source.error(f"not as rocprofv3 writes it: {what}", place)

    def _likely_item_end(self, size: int) -> int:
        """A comma within reach that is followed by the first key of this item; else its start."""
        opening, stop = _FIRST_KEY.match(self._text, self._at), self._at + size
        while opening and (stop := self._text.rfind(opening[0], self._at + 1, stop)) > 0:
            before = self._text[max(stop - 256, self._at) : stop]
            if (kept := before.rstrip(" \t\r\n")).endswith(","):
                return stop - len(before) + len(kept) - 1
        return self._at

    def _quickly(self, model: Any, end: int) -> list[Any]:
        """The items up to a comma. They only parse as a list where the guess was right."""
        with suppress(msgspec.DecodeError, RecursionError):
            text = f"[{self._text[self._at : end]}]"
            items: list[Any] = msgspec.json.decode(text, type=list[model], strict=False)
            self._at = end + bool(items)
            return items
        return []

    def _typed(self, value: Any, model: Any, path: str) -> Any:
        if model is msgspec.Raw:
            return None
        try:
            return msgspec.convert(value, model, strict=False)
        except msgspec.ValidationError as error:
            raise self.shape_error(error, path) from None

    def _read_on(self) -> bool:
        """At least double what lies ahead, so that a long value is parsed only a few times."""
        if self._has_all:
            return False
        text, at = self._text, self._at
        self._columns = self._column(at) - 1
        self._lines += text.count("\n", 0, at) if "\n" in text else 0
        self._characters += at
        self._bytes += _size(text, at)
        parts = [text[at:]]
        added = 0
        while not self._has_all and added <= len(parts[0]):
            chunk, self._has_all = next(self._chunks)
            parts.append(chunk.decode())
            added += len(chunk)
        self._text, self._at = "".join(parts), 0
        return True

    def _column(self, at: int) -> int:
        above = self._text.rfind("\n", 0, at)
        return at - above + (self._columns if above < 0 else 0)

    def _is_at_end(self, message: str, at: int) -> bool:
        return message.startswith("Unterminated") or not _STRUCTURE.search(self._text, at)

    def _invalid(self, message: str, at: int) -> Exception:
        line = self._lines + self._text.count("\n", 0, at) + 1
        place, self._at = f"line {line}, column {self._column(at)}", at
        while self._is_at_end(message, self._at):
            if not self._read_on():
                return CutError(place)
        return self._source.error(f"not valid JSON: {message}", place)

    def _beyond_limit(self, depth: int) -> int:
        for token in _TOKEN.finditer(self._text, self._at):
            depth += (token[0] in "{[") - (token[0] in "]}")
            if depth > DEEPEST:
                return token.start()
        return self._at

    def _too_deep(self, at: int) -> RecordingError:
        place = f"byte {self._bytes + _size(self._text, at):,}"
        return self._source.error(f"nested deeper than the limit of {DEEPEST}", place)


def _size(text: str, end: int) -> int:
    return end if text.isascii() else len(text[:end].encode())
