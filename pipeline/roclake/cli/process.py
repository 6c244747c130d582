"""The process-wide settings of the command. Library code never uses these."""

import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _StandardStream(io.FileIO):
    """Names itself in a write error, and then discards output, so that exit cannot fail again."""

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError as error:
            _discard(self.fileno())
            error.filename = "standard output" if self.fileno() == 1 else "standard error"
            raise


def _discard(descriptor: int) -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    if nowhere != descriptor:
        os.dup2(nowhere, descriptor)
        os.close(nowhere)


def reopened(stream: TextIO | None, descriptor: int) -> TextIO:
    """Return a standard stream that can print any text, even if it was closed at the start."""
    if stream is None:
        _discard(descriptor)
    return io.TextIOWrapper(
        io.BufferedWriter(_StandardStream(descriptor, "w", closefd=False)),
        encoding=stream.encoding if stream else None,
        errors="backslashreplace",
        line_buffering=any(
            getattr(stream, flag, 0) for flag in ("line_buffering", "write_through")
        ),
    )


@contextmanager
def quiet_interrupts() -> Iterator[None]:
    """Make Ctrl-C end the command with no traceback, wherever it arrives."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt_outside_imports)
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        yield
    finally:
        # Nothing is left to clean up, so Ctrl-C may now end the process at once.
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _interrupt_outside_imports(_number: int, frame: FrameType | None) -> None:
    """Wait for an import to finish, because Polars panics if its start-up is interrupted."""
    files = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
    if "<frozen importlib._bootstrap>" not in files:
        raise KeyboardInterrupt
    _interrupt_soon()


def _repeat_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Repeat a Ctrl-C that arrived within a finaliser, where Python would only print it."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        _interrupt_soon()
    else:
        sys.__unraisablehook__(unraisable)


def _interrupt_soon() -> None:
    timer = threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT))
    timer.daemon = True
    timer.start()
