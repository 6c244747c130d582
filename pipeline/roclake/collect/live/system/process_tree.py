"""The processes that a program starts, which must neither be cut off nor outlive roclake."""

import os
import secrets
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_MARK = "ROCLAKE_COLLECTING"


class Descendants:
    """Found by a variable that they inherit, since an orphan no longer has us as its parent."""

    def __init__(self) -> None:
        self.environment = {_MARK: secrets.token_hex(8)}
        self._entry = f"{_MARK}={self.environment[_MARK]}".encode()

    def alive(self) -> list[int]:
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if self._entry in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
        return found

    def attached(self) -> list[int]:
        """Without the daemons, which have left our session and may never end."""
        found = []
        for pid in self.alive():
            with suppress(OSError):
                found += [pid] * (os.getsid(pid) == os.getsid(0))
        return found


@contextmanager
def guarded_group(ignored: Sequence[signal.Signals]) -> Iterator[int]:
    """A new process group, which is killed if this process dies before leaving the block."""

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
