"""Follows one growing file of the HIP runtime's log, and returns only complete messages."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from roclake.lake.diagnostics import Code, Diagnostics

_CHUNK = 2**20
_BLOCK = 4096
# The runtime drops the rest of a longer message, including its closing colour code.
_MAX_MESSAGE_BYTES = 4095
_GREEN, _PLAIN = b"\x1b[32m", b"\x1b[0m"
_KEEP_SIZE_AND_PUNCH_HOLE = 0x01 | 0x02


class LogFile:
    def __init__(self, path: Path, diagnostics: Diagnostics) -> None:
        self._path, self._diagnostics = path, diagnostics
        self._offset, self._freed = 0, _BLOCK
        self._head = b""

    def new_messages(self, final: bool) -> Iterator[bytes | None]:
        """Yield the unread text in chunks of complete messages, or None if the file restarted."""
        with self._path.open("rb", buffering=0) as file:
            descriptor = file.fileno()
            if self._is_replaced(descriptor):
                self._diagnostics.add(
                    Code.TRUNCATED,
                    "the HIP runtime restarted its log, as it does after exec; calls just before "
                    "that may be missing",
                )
                self._offset, self._freed, self._head = 0, _BLOCK, b""
                yield None
            # Stop at the current size, or a busy program would keep this loop running forever.
            size = os.fstat(descriptor).st_size
            while self._offset < size:
                data = os.pread(descriptor, min(_CHUNK, size - self._offset), self._offset)
                if self._is_replaced(descriptor):
                    return
                if self._offset < _BLOCK:
                    self._head = self._head[: self._offset] + data[: _BLOCK - self._offset]
                if complete := data[: _complete_length(data)]:
                    self._offset += len(complete)
                    yield complete
                elif final or len(data) == _CHUNK:
                    self._offset += len(data)
                    self._diagnostics.add(Code.IGNORED_TEXT, "a message of the HIP log has no end")
                else:
                    return

    def release_space(self) -> None:
        """Free the disk space of what has been read, without moving the writer's offsets."""
        end = self._offset - self._offset % _BLOCK
        if end <= self._freed:
            return
        # If the file system cannot punch holes, the space is freed with the folder.
        with suppress(OSError), self._path.open("r+b", buffering=0) as file:
            if not self._is_replaced(file.fileno()):
                hole = ctypes.c_int64(self._freed), ctypes.c_int64(end - self._freed)
                ctypes.CDLL(None).fallocate(file.fileno(), _KEEP_SIZE_AND_PUNCH_HOLE, *hole)
                self._freed = end

    def _is_replaced(self, descriptor: int) -> bool:
        """Return whether the file was rewritten, going by its size and its first block."""
        is_shorter = os.fstat(descriptor).st_size < self._offset
        return is_shorter or os.pread(descriptor, len(self._head), 0) != self._head


def _complete_length(data: bytes) -> int:
    """Return the length up to the last newline that is not inside a call's arguments."""
    end = data.rfind(b"\n") + 1
    opened = data.rfind(_GREEN, 0, end)
    is_open = opened > data.rfind(_PLAIN, 0, end) and data.find(b"\n:", opened, end) < 0
    if is_open and end - opened < _MAX_MESSAGE_BYTES:
        return data.rfind(b"\n", 0, opened) + 1
    return end
