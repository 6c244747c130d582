"""Recording from within a Python program."""

import os
import shlex
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from roclake.api.arguments import Location
from roclake.collect.live.flusher import PeriodicFlusher
from roclake.collect.live.hip.backlog import Backlog
from roclake.collect.live.hip.devices import hip_ordinals
from roclake.collect.live.hip.markers import Markers
from roclake.collect.live.hip.python_tracer import HipPythonTracer
from roclake.collect.live.live_run import LiveRun
from roclake.errors import LakeError, RoclakeWarning, UsageError
from roclake.lake.storage.store import Store
from roclake.lake.tables.events import MARKERS


class _Process:
    """What this process knows of its recordings."""

    lock = threading.Lock()
    latest: Backlog | None = None
    is_forked = False

    @classmethod
    def forked(cls) -> None:
        if cls.latest is not None:
            cls.latest.is_open, cls.is_forked = False, True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Process.forked)


class Recording:
    """What `record` yields. `run_id` is None where the run could not be started."""

    def __init__(self, run_id: str | None, markers: Markers) -> None:
        self.run_id = run_id
        self._markers = markers

    def range(self, name: str) -> AbstractContextManager[None]:
        """Store the time that a `with` block takes, as a row of `markers`."""
        return self._markers.range(name)

    def mark(self, name: str) -> None:
        """Store this moment, as a row of `markers` whose start and end are one."""
        self._markers.mark(name)


@contextmanager
def record(lake: Location | None = None, *, run: str | None = None) -> Iterator[Recording]:
    """Record the hip-python calls that any thread makes during the block, as a run in the lake.

    The program's results and exceptions stay as they are. A failure to write stops the recording,
    leaves the run incomplete, and gives a RoclakeWarning. Raises UsageError where hip-python is
    missing, inside another recording, and in a fork of a process that has recorded.
    """
    store = Store(lake)
    if _Process.is_forked:
        raise UsageError(
            "record() cannot run in a fork of a process that has recorded, because Polars would "
            "hang: start the process with multiprocessing's spawn method"
        )
    if not _Process.lock.acquire(blocking=False):
        raise UsageError("record() is already under way: use range() for a part of a recording")
    _Process.latest = backlog = Backlog()
    try:
        tracer, markers = HipPythonTracer(backlog), Markers(backlog)
        if live := _start(store, run):
            with _tracing(live, tracer, markers, backlog):
                yield Recording(live.id, markers)
        else:
            backlog.is_open = False
            yield Recording(None, markers)
    finally:
        _Process.lock.release()


def _start(store: Store, name: str | None) -> LiveRun | None:
    command = shlex.join(sys.orig_argv).encode(errors="replace").decode()
    try:
        live = LiveRun.open(store, name=name, stem="python", command=command)
    except LakeError as failure:
        _warn(f"nothing is recorded: {failure}")
        return None
    live.number_hip_devices(hip_ordinals())
    return live


@contextmanager
def _tracing(
    live: LiveRun, tracer: HipPythonTracer, markers: Markers, backlog: Backlog
) -> Iterator[None]:
    pid = os.getpid()

    def flush() -> None:
        with backlog.writing():
            if (calls := tracer.take()).height:
                live.add_calls(0, pid, calls)
            live.add_events(MARKERS, 0, pid, markers.take())

    pump = PeriodicFlusher(flush).__enter__()
    backlog.wake = pump.wake
    try:
        tracer.install()
        yield
    finally:
        backlog.is_open = False
        tracer.uninstall()
        # In a forked child the pump's thread is gone, and the run is the parent's to finish.
        if os.getpid() == pid:
            markers.give_up()
            pump.__exit__()
            stall = "writing did not keep up" if backlog.has_stalled else None
            _finish(live, pump.failure or stall)


def _finish(live: LiveRun, failure: Exception | str | None) -> None:
    try:
        live.close(complete=failure is None)
    except LakeError as error:
        failure = failure or error
    if failure is not None:
        _warn(f"the run {live.id} is incomplete: {failure}")


def _warn(message: str) -> None:
    warnings.warn(message, RoclakeWarning, stacklevel=2)
