"""One growing file of the runtime's log, read in whole messages."""

import ctypes
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from roclake.lake.diagnostics import Code, Diagnostics

_CHUNK = 2**20
_BLOCK = 4096
_CUT_AT = 4095  # the runtime drops the rest of a longer message, with its closing colour code
_GREEN, _PLAIN = b"\x1b[32m", b"\x1b[0m"
_KEEP_SIZE_AND_PUNCH_HOLE = 0x01 | 0x02


class LogFile:
    def __init__(self, path: Path, notes: Diagnostics) -> None:
        self._path, self._notes = path, notes
        self._offset, self._freed = 0, _BLOCK
        self._head = b""

    def gained(self, final: bool) -> Iterator[bytes | None]:
        """What is new, in pieces that end with a message. None says that the file began anew."""
        with self._path.open("rb", buffering=0) as file:
            descriptor = file.fileno()
            if self._is_replaced(descriptor):
                self._notes.add(
                    Code.TRUNCATED,
                    "the HIP runtime began its log anew, as it does after exec; calls just before "
                    "that may be missing",
                )
                self._offset, self._freed, self._head = 0, _BLOCK, b""
                yield None
            # Only up to the present size, or a busy program would keep this going for ever.
            size = os.fstat(descriptor).st_size
            while self._offset < size:
                data = os.pread(descriptor, min(_CHUNK, size - self._offset), self._offset)
                if self._is_replaced(descriptor):
                    return
                if self._offset < _BLOCK:
                    self._head = self._head[: self._offset] + data[: _BLOCK - self._offset]
                if whole := data[: _whole_length(data)]:
                    self._offset += len(whole)
                    yield whole
                elif final or len(data) == _CHUNK:
                    self._offset += len(data)
                    self._notes.add(Code.IGNORED_TEXT, "a message of the HIP log has no end")
                else:
                    return

    def free(self) -> None:
        """Give back the disk space of what was read. The writer's offsets stay as they are."""
        end = self._offset - self._offset % _BLOCK
        if end <= self._freed:
            return
        with self._path.open("r+b", buffering=0) as file:
            if not self._is_replaced(file.fileno()):
                # Where the file system cannot do this, the space comes back with the folder.
                _fallocate()(
                    file.fileno(), _KEEP_SIZE_AND_PUNCH_HOLE, self._freed, end - self._freed
                )
                self._freed = end

    def _is_replaced(self, descriptor: int) -> bool:
        """The first block is never freed: its times tell this file from a later one."""
        is_shorter = os.fstat(descriptor).st_size < self._offset
        return is_shorter or os.pread(descriptor, len(self._head), 0) != self._head


def _whole_length(data: bytes) -> int:
    """Up to the last newline, unless that is a character within a call's arguments."""
    end = data.rfind(b"\n") + 1
    opened = data.rfind(_GREEN, 0, end)
    is_open = opened > data.rfind(_PLAIN, 0, end) and data.find(b"\n:", opened, end) < 0
    if is_open and end - opened < _CUT_AT:
        return data.rfind(b"\n", 0, opened) + 1
    return end


@cache
def _fallocate() -> Any:
    function = ctypes.CDLL(None).fallocate
    function.argtypes = ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64
    return function
