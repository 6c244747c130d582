"""Turns on the HIP runtime's log for a program, and reads the calls from it as it grows."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from roclake.collect.live.hip.clock import suspended_ns
from roclake.collect.live.hip.runtime_log.log_calls import LoggedCalls
from roclake.collect.live.hip.runtime_log.log_file import LogFile
from roclake.lake.diagnostics import Diagnostics

_BATCH_CALLS = 45_000  # A batch may exceed this by the calls in one chunk of a file.
_STEM = "hip-log"


class HipLogReader:
    """Reads the log files of a program and its children, in a folder that the caller removes."""

    def __init__(self, folder: Path) -> None:
        self.diagnostics = Diagnostics()
        self._folder = folder.absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._files: dict[Path, LogFile] = {}
        self._calls = LoggedCalls(self.diagnostics)
        self._clock_offset_ns = suspended_ns()

    def environment(self) -> dict[str, str]:
        return {
            "AMD_LOG_LEVEL": "5",  # Lower levels omit the process and the thread.
            "AMD_LOG_MASK": "1",  # Log API calls only.
            "AMD_LOG_LEVEL_FILE": str(self._folder / _STEM),
            "AMD_LOG_LEVEL_SIZE": str(2**30),  # In MiB. Newer runtimes would truncate at 2 GiB.
        }

    def pids(self) -> list[int]:
        """Return the processes whose logs have been opened."""
        return list(filter(None, map(_pid_of, self._folder.glob(f"{_STEM}*"))))

    def drain(self, final: bool = False) -> Iterator[tuple[int, pl.DataFrame]]:
        """Yield a pid and a batch of its finished calls. With `final`, open calls are included.

        A call's `parent` is the `correlation_id` of another call in the same batch.
        """
        self._clock_offset_ns = suspended_ns(self._clock_offset_ns)
        for path in sorted(self._folder.glob(f"{_STEM}*")):
            file = self._files.setdefault(path, LogFile(path, self.diagnostics))
            for messages in file.new_messages(final):
                if messages is None:
                    self._calls.close_open_calls(_pid_of(path))
                else:
                    self._calls.read(messages, self._clock_offset_ns)
                if self._calls.finished_count >= _BATCH_CALLS:
                    yield from self._calls.take()
                    file.release_space()
            file.release_space()
        if final:
            self._calls.close_open_calls()
        yield from self._calls.take()


def _pid_of(log: Path) -> int | None:
    ending = log.name.removeprefix(f"{_STEM}_")
    return int(ending) if ending.isdecimal() else None
