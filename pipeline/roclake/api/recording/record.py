"""Records the hip-python calls of the current Python process."""

import os
import shlex
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from roclake.api.arguments import Location
from roclake.argument_types import type_checked
from roclake.collect.live.flusher import PeriodicFlusher
from roclake.collect.live.hip.hip_python.backlog import Backlog
from roclake.collect.live.hip.hip_python.markers import MarkerBuffer
from roclake.collect.live.hip.hip_python.tracer import HipPythonTracer
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.system.tools import hip_ordinals
from roclake.errors import LakeError, RoclakeWarning, UsageError
from roclake.lake.storage.store import Store
from roclake.lake.tables.events import MARKERS


class _RecordingState:
    """The state that all recordings in this process share."""

    lock = threading.Lock()
    latest: Backlog | None = None
    is_forked = False

    @classmethod
    def after_fork(cls) -> None:
        if cls.latest is not None:
            cls.latest.is_open, cls.is_forked = False, True


class Recorder:
    """The object that `record` yields. `run_id` is None if the run could not be started."""

    def __init__(self, run_id: str | None, markers: MarkerBuffer) -> None:
        self.run_id = run_id
        self._markers = markers

    def __repr__(self) -> str:
        return f"<Recorder of the run {self.run_id}>"

    def range(self, name: str) -> AbstractContextManager[None]:
        """Record the duration of a `with` block as a row of `markers`."""
        return self._markers.range(name)

    def mark(self, name: str) -> None:
        """Record this moment as a row of `markers` whose start and end are equal."""
        self._markers.mark(name)


@type_checked
@contextmanager
def record(lake: Location | None = None, *, run: str | None = None) -> Iterator[Recorder]:
    """Record the hip-python calls that any thread makes during the block, as a run in the lake.

    The program's results and exceptions are unchanged. A failure to write stops the recording,
    leaves the run incomplete, and gives a RoclakeWarning. Raises UsageError if hip-python is
    missing, inside another recording, or in a fork of a process that has recorded.

    >>> with roclake.record("lake") as recording, recording.range("set-up"):
    ...     status, memory = hip.hipMalloc(4096)
    """
    store = Store(lake)
    if _RecordingState.is_forked:
        raise UsageError(
            "record() cannot run in a fork of a process that has recorded, because Polars would "
            "hang: start the process with multiprocessing's spawn method"
        )
    if not _RecordingState.lock.acquire(blocking=False):
        raise UsageError("record() is already under way: use range() for a part of a recording")
    if _RecordingState.latest is None:
        os.register_at_fork(after_in_child=_RecordingState.after_fork)
    _RecordingState.latest = backlog = Backlog()
    try:
        tracer, markers = HipPythonTracer(backlog), MarkerBuffer(backlog)
        if live := _start(store, run):
            with _tracing(live, tracer, markers, backlog):
                yield Recorder(live.id, markers)
        else:
            backlog.is_open = False
            yield Recorder(None, markers)
    finally:
        _RecordingState.lock.release()


def _start(store: Store, name: str | None) -> LiveRun | None:
    command = shlex.join(sys.orig_argv).encode(errors="replace").decode()
    try:
        live = LiveRun(store, name=name, stem="python", command=command)
    except LakeError as failure:
        warnings.warn(f"nothing is recorded: {failure}", RoclakeWarning, stacklevel=1)
        return None
    live.number_hip_devices(hip_ordinals())
    return live


@contextmanager
def _tracing(
    live: LiveRun, tracer: HipPythonTracer, markers: MarkerBuffer, backlog: Backlog
) -> Iterator[None]:
    pid = os.getpid()

    def flush() -> None:
        with backlog.writing():
            if (calls := tracer.take()).height:
                live.add_calls(0, pid, calls)
            live.add_events(MARKERS, 0, pid, markers.take())

    flusher = PeriodicFlusher(flush).__enter__()
    backlog.wake = flusher.wake
    try:
        tracer.install()
        yield
    finally:
        backlog.is_open = False
        tracer.uninstall()
        # A forked child has no flusher thread, and its parent finishes the run.
        if os.getpid() == pid:
            markers.close_open_ranges()
            flusher.__exit__()
            stall = "writing did not keep up" if backlog.has_stalled else None
            _finish(live, flusher.failure or stall)


def _finish(live: LiveRun, failure: Exception | str | None) -> None:
    try:
        live.close(complete=failure is None)
    except LakeError as error:
        failure = failure or error
    if failure is not None:
        warnings.warn(f"the run {live.id} is incomplete: {failure}", RoclakeWarning, stacklevel=1)
