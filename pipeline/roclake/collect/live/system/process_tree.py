"""Tracks the processes that a program starts, so that none is cut off or outlives roclake."""

import os
import secrets
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_MARKER_VARIABLE = "ROCLAKE_COLLECTING"


def running_pids() -> set[int]:
    with suppress(OSError):
        return {int(entry.name) for entry in os.scandir("/proc") if entry.name.isdecimal()}
    return set()


class Descendants:
    """Finds descendants by an inherited environment variable, because orphans are reparented."""

    def __init__(self) -> None:
        self.environment = {_MARKER_VARIABLE: secrets.token_hex(8)}
        self._entry = f"{_MARKER_VARIABLE}={self.environment[_MARKER_VARIABLE]}".encode()

    def alive(self) -> list[int]:
        found = []
        for pid in running_pids():
            with suppress(OSError):
                if self._entry in Path(f"/proc/{pid}/environ").read_bytes():
                    found.append(pid)
        return found

    def attached(self) -> list[int]:
        """Return the live descendants except daemons, which left our session and may never end."""
        found = []
        for pid in self.alive():
            with suppress(OSError):
                if os.getsid(pid) == os.getsid(0):
                    found.append(pid)
        return found


@contextmanager
def guarded_group(ignored: Sequence[signal.Signals]) -> Iterator[int]:
    """Yield the id of a new process group, which is killed if we die before the block ends."""

    def ignore() -> None:
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)

    with subprocess.Popen(
        ["/bin/sh", "-c", "read released || kill -s KILL 0"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
        preexec_fn=ignore,
    ) as guard:
        yield guard.pid
        guard.communicate(b"\n")


def has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
