"""Running a program once for each pass, and storing each pass as it ends."""

import shlex
import shutil
import signal
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from roclake.collect.live.flusher import PeriodicFlusher
from roclake.collect.live.hip.log import HipLog
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.rocprofv3.command import Profiler
from roclake.collect.live.rocprofv3.pass_import import import_pass
from roclake.collect.live.system.launcher import Launcher
from roclake.collect.live.system.telemetry import Sampling
from roclake.errors import RoclakeError, UsageError
from roclake.lake.diagnostics import Code

_SIGNALLED = 128


@dataclass(frozen=True)
class Setup:
    command: Sequence[str]
    passes: Sequence[int]
    profiler: Profiler | None
    """None records without rocprofv3: the HIP runtime's log, and sensors."""
    hip_api: bool
    interval: float | None
    """Seconds between readings of the sensors; None takes none."""
    sysfs: Path

    @property
    def requested(self) -> Sequence[tuple[str, ...]]:
        return self.profiler.plan.passes if self.profiler and self.profiler.plan else [()]


@dataclass(frozen=True)
class Outcome:
    exit_status: int
    """The program's, or 128 plus the signal that ended it."""
    failure: str | None
    """Why something that was measured could not be stored."""


class Collection:
    def __init__(self, live: LiveRun, setup: Setup, progress: Callable[[str], None]) -> None:
        self._live, self._setup, self._progress = live, setup, progress
        self._failure: str | None = None

    def run(self) -> Outcome:
        live, passes, requested = self._live, self._setup.passes, self._setup.requested
        status, whole = 0, 0
        with Launcher(self._progress) as launcher:
            for index in passes:
                if status or launcher.stopped_by or self._failure:
                    break
                if len(requested) > 1:
                    names = " ".join(requested[index])
                    self._progress(f"pass {index + 1} of {len(requested)}: {names}")
                status, is_whole = self._run_pass(launcher, index)
                whole += is_whole and status >= 0 and not launcher.stopped_by
                self._note_ending(index, status, launcher.stopped_by)
            if launcher.stopped_by and not status and index != passes[-1]:
                status = -launcher.stopped_by
            try:
                live.close(
                    complete=whole == len(passes) and not self._failure, program_failed=status != 0
                )
            except RoclakeError as error:
                self._failure = self._failure or str(error)
        return Outcome(status if status >= 0 else _SIGNALLED - status, self._failure)

    def _run_pass(self, launcher: Launcher, index: int) -> tuple[int, bool]:
        setup, live = self._setup, self._live
        scratch = Path(tempfile.mkdtemp(prefix="roclake-collect-"))
        output, log = scratch / "output", None
        try:
            with ExitStack() as beside:
                helpers: list[PeriodicFlusher | Sampling] = []
                if setup.interval is not None:
                    helpers.append(
                        beside.enter_context(Sampling(live, index, setup.sysfs, setup.interval))
                    )
                if setup.profiler:
                    # Every pass makes the same calls, so they are traced once.
                    prefix = setup.profiler.command(
                        index,
                        scratch,
                        output,
                        trace_calls=setup.hip_api and index == setup.passes[0],
                    )
                    status = launcher.run(
                        [*prefix, *setup.command], {"ROCPROF_TMPDIR": str(scratch)}
                    )
                elif setup.hip_api:
                    log = HipLog(scratch)
                    helpers.append(
                        beside.enter_context(PeriodicFlusher(lambda: self._drain(log, index)))
                    )
                    status = launcher.run(setup.command, log.environment())
                else:
                    status = launcher.run(setup.command, {})
        except (UsageError, OSError):
            shutil.rmtree(scratch, ignore_errors=True)
            raise
        failures = [str(helper.failure) for helper in helpers if helper.failure]
        try:
            is_whole = self._store_rest(index, output, None if failures else log, status)
        except (RoclakeError, OSError) as error:
            is_whole = False
            failures.append(str(error))
        if failures:
            kept = (
                f"; the profiler's files are kept: `roclake import {shlex.quote(str(output))}`"
                if output.exists()
                else ""
            )
            self._failure = failures[0] + kept
            live.notes.add(Code.RECORDING_FAILED, self._failure)
        # The HIP runtime crashes a daemon that starts after its log's folder is gone.
        if not (failures and output.exists()) and not launcher.descendants.alive():
            shutil.rmtree(scratch, ignore_errors=True)
        return status, is_whole

    def _drain(self, log: HipLog | None, index: int, final: bool = False) -> None:
        for pid, calls in log.drain(final) if log else ():
            self._live.add_calls(index, pid, calls)

    def _store_rest(self, index: int, output: Path, log: HipLog | None, status: int) -> bool:
        live = self._live
        self._drain(log, index, final=True)
        if log:
            live.notes.absorb([log.notes])
            if not live.share.dispatches:
                live.notes.add(Code.EMPTY_CAPTURE, "the program made no HIP call")
        if self._setup.profiler is None:
            return True
        if not any(output.rglob("*.json")):
            cause = "it, or the program, failed" if status else "the program may use no GPU"
            live.notes.add(
                Code.EMPTY_CAPTURE, f"rocprofv3 wrote no results in pass {index + 1}: {cause}"
            )
            return status == 0
        return import_pass(live, index, output, self._setup.requested[index])

    def _note_ending(self, index: int, status: int, stopped_by: int | None) -> None:
        if status < 0 or stopped_by:
            how = f"was stopped by {signal.strsignal(-status if status < 0 else stopped_by or 0)!r}"
        elif status:
            how = f"exited with status {status}"
        else:
            return
        rest = "" if index == self._setup.passes[-1] else ", so the later passes were not run"
        self._live.notes.add(Code.PROGRAM_FAILED, f"the program {how} in pass {index + 1}{rest}")
