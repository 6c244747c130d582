"""A cursor in a JSON text that is too long to hold in memory.

msgspec and `json` do the parsing, but neither streams, so the cursor gives them a window of text.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.lake.diagnostics import Code
from roclake.text import clipped

OBJECT_START = re.compile(r'^[ \t]*\{\s*"', re.MULTILINE)
"""The start of a document that log lines may precede."""
TOO_DEEP = "nested too deeply; up to 100 levels are always read"
_SPACE = re.compile(r"[ \t\r\n]*")
_FIRST_KEY = re.compile(r'\{\s*"\w+"')
_STRUCTURE = re.compile(r'[]\[{},:"]')
# The standard parser is slower than msgspec, but accepts NaN and says where it stopped.
_STANDARD_DECODER = json.JSONDecoder(strict=False)
_MIN_BATCH, _MAX_BATCH = 2**15, 2**22


class TruncatedError(Exception):
    """The text ends inside a value. The message is the location."""


class Cursor:
    def __init__(self, source: Source, writer: str) -> None:
        """`writer` names the program whose format is expected, for error messages."""
        self._source, self._writer, self._chunks = source, writer, source.utf8_chunks()
        self._text, self._at, self._is_exhausted = "", 0, False
        # These measure the text that has been dropped from the start of the window.
        self._lines = self._columns = self._characters = 0

    def skip_to(self, pattern: re.Pattern[str]) -> str:
        """Move to the next match, or to the end if there is none, and return the text passed."""
        while not (match := pattern.search(self._text, self._at)) and self._read_more():
            pass
        start, self._at = self._at, match.start() if match else len(self._text)
        return self._text[start : self._at]

    def peek(self) -> str:
        """Skip white space and return the next character, or "" at the end."""
        while True:
            self._at = space.end() if (space := _SPACE.match(self._text, self._at)) else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _accept(self, character: str) -> bool:
        is_next = self.peek() == character
        self._at += is_next
        return is_next

    def each(self, closer: str) -> Iterator[int]:
        """Step into the object or list that starts here, and yield the index of each item."""
        self._at += 1
        index, has_more = 0, not self._accept(closer)
        while has_more:
            yield index
            index, has_more = index + 1, self._next_item(closer)

    def _next_item(self, closer: str) -> bool:
        """Step over the comma or bracket after an item, and return whether another follows."""
        if self._accept(closer):
            return False
        if not self._accept(","):
            raise self._syntax_error("Expecting ',' delimiter", self._at)
        return True

    def key(self) -> str:
        if self.peek() != '"':
            raise self._syntax_error("Expecting property name enclosed in double quotes", self._at)
        key = self.value()
        if not self._accept(":"):
            raise self._syntax_error("Expecting ':' delimiter", self._at)
        return str(key)

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _STANDARD_DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not (self._is_at_end(error.msg, error.pos) and self._read_more()):
                    raise self._syntax_error(error.msg, error.pos) from None
            except ValueError as error:
                raise self._source.error(f"not valid JSON: {clipped(str(error))}") from None
            else:
                # A number at the end of the window may continue in the next chunk.
                if not isinstance(value, int | float) or _STRUCTURE.search(self._text, end):
                    self._at = end
                    return value
                if not self._read_more():
                    raise self._syntax_error("Expecting ',' delimiter", end)

    def items(self, model: Any, path: str, *, as_written: bool = False) -> Iterator[list[Any]]:
        """Yield the items of the list that starts here in batches, converted to `model`.

        A model with fields of the type `Raw` needs `as_written`.
        """
        read = self._item_as_written if as_written else self._item
        self._at += 1
        count, size, has_more = 0, _MIN_BATCH, not self._accept("]")
        while has_more:
            self.peek()
            if len(self._text) - self._at < _MIN_BATCH:
                self._read_more()
            end = self._likely_item_end(size)
            batch, size = self._decode_batch(model, end), min(4 * size, _MAX_BATCH)
            if not batch:  # Parsing item by item finds the error, or gets past a NaN.
                end = self._characters + max(end, self._at + _MIN_BATCH)
                try:
                    while has_more and (not batch or self._characters + self._at < end):
                        batch.append(read(model, f"{path}[{count + len(batch)}]"))
                        has_more = self._next_item("]")
                except TruncatedError:
                    yield batch
                    raise
            count += len(batch)
            yield batch

    def check_end(self, marker: str) -> None:
        """Refuse a second document, which is recognised by `marker`, and report other text."""
        if not self.peek():
            return
        location = self.location
        while self._read_more():
            pass
        if marker in self._text[self._at :]:
            message = "a second JSON document follows the first; split the file"
            raise self._source.error(message, location)
        # The text is not quoted, because a recording may hold secrets.
        self._source.note(Code.IGNORED_TEXT, f"text follows the JSON, from {location}")

    @contextmanager
    def reporting_errors(self, can_salvage: Callable[[], bool] = lambda: True) -> Iterator[None]:
        """Turn deep nesting and truncation into errors that name the place.

        With --salvage, truncation only ends the block, provided that `can_salvage` returns True.
        """
        try:
            yield
        except RecursionError:
            raise self._source.error(TOO_DEEP, self.location) from None
        except TruncatedError as error:
            self._source.report_truncation(str(error), "the JSON ends inside a value")
            if not can_salvage():
                message = "the file is truncated before its first complete record"
                raise self._source.error(message, str(error)) from None

    @property
    def location(self) -> str:
        line = self._lines + self._text.count("\n", 0, self._at) + 1
        return f"line {line}, column {self._column(self._at)}"

    def schema_error(self, error: msgspec.ValidationError, path: str = "$") -> RecordingError:
        what, _, where = str(error).partition(" - at `$")
        location = f"at `{path}{where or '`'}" if where or path != "$" else None
        return self._source.error(f"not in {self._writer}'s format: {what}", location)

    def _likely_item_end(self, size: int) -> int:
        """Guess where an item ends: at a comma that is followed by this item's first key."""
        opening, stop = _FIRST_KEY.match(self._text, self._at), self._at + size
        while opening and (stop := self._text.rfind(opening[0], self._at + 1, stop)) > 0:
            before = self._text[max(stop - 256, self._at) : stop]
            if (kept := before.rstrip(" \t\r\n")).endswith(","):
                return stop - len(before) + len(kept) - 1
        return self._at

    def _decode_batch(self, model: Any, end: int) -> list[Any]:
        """Return the items up to the comma at `end`, or none if that comma is inside an item."""
        with suppress(msgspec.DecodeError, RecursionError):
            text = f"[{self._text[self._at : end]}]"
            items: list[Any] = msgspec.json.decode(text, type=list[model], strict=False)
            self._at = end + bool(items)
            return items
        return []

    def _item(self, model: Any, path: str) -> Any:
        value = self.value()
        try:
            return None if model is msgspec.Raw else msgspec.convert(value, model, strict=False)
        except msgspec.ValidationError as error:
            raise self.schema_error(error, path) from None

    def _item_as_written(self, model: Any, path: str) -> Any:
        self.peek()
        start, value = self._characters + self._at, self.value()
        with suppress(msgspec.DecodeError):
            text = self._text[start - self._characters : self._at]
            return msgspec.json.decode(text, type=model, strict=False)
        # Writing it again turns a NaN into null, and escapes any control character.
        try:
            return msgspec.json.decode(msgspec.json.encode(value), type=model, strict=False)
        except msgspec.ValidationError as error:
            raise self.schema_error(error, path) from None
        except UnicodeError:
            raise self._source.error(
                "a string has half of a surrogate pair", self.location
            ) from None

    def _read_more(self) -> bool:
        """At least double the unread text, so that a long value is parsed only a few times."""
        if self._is_exhausted:
            return False
        text, at = self._text, self._at
        self._columns = self._column(at) - 1
        self._lines += text.count("\n", 0, at) if "\n" in text else 0
        self._characters += at
        parts = [text[at:]]
        added = 0
        while not self._is_exhausted and added <= len(parts[0]):
            chunk, self._is_exhausted = next(self._chunks)
            parts.append(chunk.decode())
            added += len(chunk)
        self._text, self._at = "".join(parts), 0
        return True

    def _column(self, at: int) -> int:
        above = self._text.rfind("\n", 0, at)
        return at - above + (self._columns if above < 0 else 0)

    def _is_at_end(self, message: str, at: int) -> bool:
        return message.startswith("Unterminated") or not _STRUCTURE.search(self._text, at)

    def _syntax_error(self, message: str, at: int) -> Exception:
        """Return a syntax error, or a `TruncatedError` if only the text's end is at fault."""
        self._at = at
        location = self.location
        while self._is_at_end(message, self._at):
            if not self._read_more():
                return TruncatedError(location)
        return self._source.error(f"not valid JSON: {message}", location)
