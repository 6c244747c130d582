"""Runs a program without a shell, passing through its streams, signals and exit status."""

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

_KEYBOARD_SIGNALS = (signal.SIGINT, signal.SIGQUIT)
_TERMINATING = (*_KEYBOARD_SIGNALS, signal.SIGTERM, signal.SIGHUP)
_FORWARDED = (*_TERMINATING, signal.SIGUSR1, signal.SIGUSR2)
_PR_SET_PDEATHSIG = 1
_POLL_SECONDS = 0.1


def check_program(command: Sequence[str]) -> None:
    """Raise UsageError unless the command names a program that can be run."""
    if not command:
        raise UsageError("name the program after --, as in: roclake collect -m L2CacheHit -- ./app")
    if not shutil.which(command[0]):
        is_here = Path(command[0]).is_file()
        hint = f"; did you mean ./{command[0]}?" if is_here and "/" not in command[0] else ""
        cause = "it is not executable" if is_here and not hint else "there is no such program"
        raise UsageError(f"cannot run {command[0]}: {cause}{hint}")


class Launcher:
    """Runs programs. Inside its `with` block, signals are forwarded to the running program.

    roclake itself survives a terminating signal, so that it can store what was recorded.
    """

    def __init__(self, progress: Callable[[str], None]) -> None:
        self.descendants, self._progress = Descendants(), progress
        self._group: int | None = None
        self.stopped_by: int | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._handlers: dict[int, Any] = {}
        self._input_start: int | None = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            # A signal that is already ignored, as under nohup, stays ignored for the program.
            handled = (each for each in _FORWARDED if signal.getsignal(each) != signal.SIG_IGN)
            self._handlers = {number: signal.signal(number, self._forward) for number in handled}
        with suppress(OSError):
            self._input_start = os.lseek(0, 0, os.SEEK_CUR)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """Run the program, and return its exit status, or minus the signal that ended it."""
        if self._input_start is not None:
            # If stdin is a file, every pass reads it from the same position.
            os.lseek(0, self._input_start, os.SEEK_SET)
        sys.stdout.flush()
        sys.stderr.flush()
        with ExitStack() as guard:
            # In its own process group, the program gets a signal only once, even if it was sent to
            # our whole group. With a terminal it must stay in our group to be able to read input.
            self._group = None if has_terminal() else guard.enter_context(guarded_group(_FORWARDED))
            try:
                # MPI launchers pass file descriptors to the program, which must stay open.
                self._child = subprocess.Popen(
                    command,
                    env={**os.environ, **variables, **self.descendants.environment},
                    close_fds=False,
                    process_group=self._group,
                    preexec_fn=_kill_on_parent_death(),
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

    def _forward(self, number: int, frame: object) -> None:
        if number in _TERMINATING:
            self.stopped_by = number
        if not (number in _KEYBOARD_SIGNALS and _is_in_foreground()):
            self._send(number)

    def _send(self, number: int) -> None:
        if self._child is None:
            return
        if self._child.returncode is None:
            targets = [-self._group if self._group else self._child.pid]
        else:
            targets = self.descendants.attached()
        for target in targets:
            with suppress(OSError):
                os.kill(target, number)


def _is_in_foreground() -> bool:
    """Return whether we are in the terminal's foreground group, which all get keyboard signals."""
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _kill_on_parent_death() -> Callable[[], object] | None:
    """Return a hook that has Linux kill the child when we die, as SIGKILL cannot be forwarded."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
