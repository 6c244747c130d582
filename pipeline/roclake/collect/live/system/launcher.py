"""Running the program with no shell, and with its streams, signals and status passing through."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from roclake.collect.live.system.process_tree import Descendants, guarded_group, has_terminal
from roclake.errors import UsageError

_ENDING = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT")
_PASSED_ON = (*_ENDING, "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")
_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.1


def check_program(command: Sequence[str]) -> None:
    if not command:
        raise UsageError("name the program after --, as in: roclake collect -m L2CacheHit -- ./app")
    if not shutil.which(command[0]):
        is_here = Path(command[0]).is_file()
        hint = f"; did you mean ./{command[0]}?" if is_here and "/" not in command[0] else ""
        cause = "it is not executable" if is_here and not hint else "there is no such program"
        raise UsageError(f"cannot run {command[0]}: {cause}{hint}")


class Launcher:
    """While it is open, a signal goes to the running program and leaves time to save its data."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        self.descendants, self._progress = Descendants(), progress
        self._group: int | None = None
        self.stopped_by: int | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._handlers: dict[int, Any] = {}
        self._input_start: int | None = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = (signal.Signals[name] for name in _PASSED_ON)
            # One that is ignored, as under nohup, stays ignored for the program too.
            heeded = (number for number in numbers if signal.getsignal(number) != signal.SIG_IGN)
            self._handlers = {number: signal.signal(number, self._pass_on) for number in heeded}
        with suppress(OSError):
            self._input_start = os.lseek(0, 0, os.SEEK_CUR)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """The program's exit status, or minus the signal that ended it."""
        if self._input_start is not None:
            os.lseek(0, self._input_start, os.SEEK_SET)  # each pass reads a file from its start
        sys.stdout.flush()
        sys.stderr.flush()
        with ExitStack() as guard:
            # In a group of its own, the program gets a signal once, even one sent to our whole
            # group. With a terminal it must stay in ours, or it could not read from it.
            passed_on = [signal.Signals[name] for name in _PASSED_ON]
            self._group = None if has_terminal() else guard.enter_context(guarded_group(passed_on))
            try:
                # MPI launchers hand over descriptors of their own, which must stay open.
                self._child = subprocess.Popen(
                    command,
                    env={**os.environ, **variables, **self.descendants.environment},
                    close_fds=False,
                    process_group=self._group,
                    preexec_fn=_dying_with_us(),
                )
            except OSError as error:
                raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
            if self.stopped_by:
                self._send(self.stopped_by)
            status = self._child.wait()
            self._await_descendants()
            self._child = None
        return status

    def _await_descendants(self) -> None:
        if self.descendants.attached():
            self._progress("waiting for the processes that the program left running")
            if self.stopped_by and self._group is None:
                self._send(self.stopped_by)
            while self.descendants.attached():
                time.sleep(_POLL_SECONDS)

    def _pass_on(self, number: int, frame: object) -> None:
        name = signal.Signals(number).name
        if name in _ENDING:
            self.stopped_by = number
        if not (name in _FROM_THE_KEYBOARD and _is_in_foreground()):
            self._send(number)

    def _send(self, number: int) -> None:
        if self._child is None:
            return
        targets = [-self._group] if self._group else []
        if self._child.returncode is None:
            targets = targets or [self._child.pid]
        else:
            targets = self.descendants.attached()
        for target in targets:
            with suppress(OSError):
                os.kill(target, number)


def _is_in_foreground() -> bool:
    """A terminal sends its signals to the whole foreground group, so the program has it already."""
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _dying_with_us() -> Callable[[], object] | None:
    """SIGKILL cannot be passed on, so the kernel is asked to do it."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
