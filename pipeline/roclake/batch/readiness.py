"""Decides whether a delivery or a live run may still be being written."""

import os
import re
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from roclake.batch.inbox import RECORDING_SUFFIX, Delivery
from roclake.collect.sources.file_names import has_recording_name

_UNFINISHED = re.compile(r"(?is)(.*)\.(part|partial|filepart|tmp|crdownload|_copying_)")
_RSYNC_TEMPORARY = re.compile(r"(?s)\.([^_].*)\.[A-Za-z0-9]{6}")


class Readiness:
    def __init__(self, settle: float, done_file: str | None) -> None:
        self._settle, self._now = settle, time.time()
        self._done_file = done_file and os.path.normpath(done_file)

    def reason_to_wait(self, delivery: Delivery, unchanged_since: float) -> str | None:
        if any(map(_UNFINISHED.fullmatch, delivery.paths[0].split("/"))):
            return "its name says that it is unfinished"
        if self._done_file and delivery.is_folder:
            is_done = delivery.key + self._done_file in delivery.files
            return None if is_done else f"it has no {self._done_file} yet"
        for key in delivery.files:
            if _has_temporary_name(key):
                return f"the name of {key} says that it is unfinished"
        # A modification time in the future, from a wrong clock, must not delay it for ever.
        last_change = min(unchanged_since, _newest(delivery))
        return self._reason_to_settle(last_change) or self._held_open(delivery)

    def reason_to_wait_for_live_run(self, last_written: float) -> str | None:
        is_in_future = last_written >= self._now + self._settle
        return None if is_in_future else self._reason_to_settle(last_written)

    def _reason_to_settle(self, last_change: float) -> str | None:
        quiet = max(0, self._now - last_change)
        if quiet >= self._settle:
            return None
        return f"it changed {quiet:.0f} s ago, and --settle is {self._settle:g} s"

    def _held_open(self, delivery: Delivery) -> str | None:
        if "://" in delivery.inbox:
            return None
        for key in delivery.files:
            if pid := self._writers.get(os.path.realpath(f"{delivery.inbox}/{key}")):
                return f"process {pid} is writing {key}"
        return None

    @cached_property
    def _writers(self) -> dict[str, str]:
        """Map each file that a visible local process has open for writing to that process's id."""
        writers = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                for link in (process / "fd").iterdir():
                    with suppress(OSError):
                        if link.lstat().st_mode & 0o200:
                            writers[str(link.readlink())] = process.name
        return writers


def _has_temporary_name(key: str) -> bool:
    """Return True if a recording's file, or a folder above it, has a temporary name."""
    *folders, name = key.split("/")
    if temporary := _UNFINISHED.fullmatch(name) or _RSYNC_TEMPORARY.fullmatch(name):
        return RECORDING_SUFFIX.fullmatch(temporary[1]) is not None
    is_staged = any(each.startswith(".") or _UNFINISHED.fullmatch(each) for each in folders)
    return is_staged and has_recording_name(name)


def _newest(delivery: Delivery) -> float:
    return max((entry.modified for entry in delivery.files.values()), default=0)
