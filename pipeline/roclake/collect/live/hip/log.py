"""HIP calls of any program, from the log that the HIP runtime keeps when asked to."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from roclake.collect.live.hip.clock import suspended_ns
from roclake.collect.live.hip.log_calls import LoggedCalls
from roclake.collect.live.hip.log_file import LogFile
from roclake.lake.diagnostics import Diagnostics

_BATCH = 45_000  # and what one more piece of a file holds
_STEM = "hip-log"


class HipLog:
    """The log files of a program and its children, in a folder that the caller removes."""

    def __init__(self, folder: Path) -> None:
        self.notes = Diagnostics()
        self._folder = folder.absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._files: dict[Path, LogFile] = {}
        self._calls = LoggedCalls(self.notes)
        self._clock_lead_ns = suspended_ns()

    def environment(self) -> dict[str, str]:
        return {
            "AMD_LOG_LEVEL": "5",  # lower levels name no process and no thread
            "AMD_LOG_MASK": "1",  # API calls only
            "AMD_LOG_LEVEL_FILE": str(self._folder / _STEM),
            "AMD_LOG_LEVEL_SIZE": str(2**30),  # in MiB; later runtimes empty the file at 2 GiB
        }

    def drain(self, final: bool = False) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each pid with a batch of its calls that have ended; with `final`, also those still open.

        As in a reader's rows, `parent` is a `correlation_id`. It names a call of the same batch.
        """
        self._clock_lead_ns = suspended_ns(self._clock_lead_ns)
        for path in sorted(self._folder.glob(f"{_STEM}*")):
            file = self._files.setdefault(path, LogFile(path, self.notes))
            for messages in file.gained(final):
                if messages is None:
                    pid = path.name.removeprefix(f"{_STEM}_")
                    self._calls.give_up(int(pid) if pid.isdigit() else None)
                else:
                    self._calls.read(messages, self._clock_lead_ns)
                if self._calls.waiting >= _BATCH:
                    yield from self._calls.take()
                    _free(file)
            _free(file)
        if final:
            self._calls.give_up()
        yield from self._calls.take()


def _free(file: LogFile) -> None:
    with suppress(OSError):
        file.free()
