"""Runs a program once for each pass, and stores each pass as it ends."""

import shlex
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from roclake.collect.live.flusher import PeriodicFlusher
from roclake.collect.live.hip.runtime_log.log_reader import HipLogReader
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.rocprofv3.command import DispatchFilter, Rocprofv3
from roclake.collect.live.rocprofv3.pass_import import import_pass
from roclake.collect.live.system.launcher import Launcher
from roclake.collect.live.system.telemetry import TelemetrySampler
from roclake.errors import RoclakeError
from roclake.lake.diagnostics import Code
from roclake.lake.storage.scratch import keep_folder, scratch_folder
from roclake.metrics.library import Library

_SIGNAL_BASE = 128


@dataclass(frozen=True)
class CollectOptions:
    """What the user asked `collect` to run and record."""

    command: Sequence[str]
    run: str | None
    library: Library
    metrics: Sequence[str]
    sets: Sequence[str]
    arch: str | None
    slots: Mapping[str, int | str]
    filters: DispatchFilter
    passes: Sequence[int]
    """The passes to run, counted from 1. Empty means all of them."""
    hip_api: bool
    hip_source: str | None
    interval: float | None
    """The seconds between sensor readings, or None for no telemetry."""
    sysfs: Path

    @property
    def wants_counters(self) -> bool:
        return bool(self.metrics or self.sets)


@dataclass
class Collector:
    live: LiveRun
    options: CollectOptions
    profiler: Rocprofv3 | None
    """None if only the HIP runtime's log and the sensors are recorded."""
    requested: Sequence[tuple[str, ...]]
    """The counters to collect in each pass of the whole plan."""
    failure: str | None = None
    """Why some measurements could not be stored, or None if all were."""

    def run(self, progress: Callable[[str], None]) -> int:
        """Run the passes in order, and stop after one that fails or is interrupted.

        Returns the program's exit status, or 128 plus the number of the signal that ended it.
        """
        passes, requested = self.live.passes, self.requested
        status, complete_passes = 0, 0
        with Launcher(progress) as launcher:
            for index in passes:
                if status or launcher.stopped_by or self.failure:
                    break
                if len(requested) > 1:
                    names = " ".join(requested[index])
                    progress(f"pass {index + 1} of {len(requested)}: {names}")
                status, is_complete = self._run_pass(launcher, index)
                complete_passes += is_complete and status >= 0 and not launcher.stopped_by
                self._report_exit(index, status, launcher.stopped_by)
            if launcher.stopped_by and not status and index != passes[-1]:
                status = -launcher.stopped_by
            is_complete = complete_passes == len(passes) and not self.failure
            try:
                self.live.close(complete=is_complete, program_failed=status != 0)
            except RoclakeError as error:
                self.failure = self.failure or str(error)
        return status if status >= 0 else _SIGNAL_BASE - status

    def _run_pass(self, launcher: Launcher, index: int) -> tuple[int, bool]:
        """Return the program's status, and whether the pass was stored completely."""
        with scratch_folder() as scratch:
            output = scratch / "output"
            log = HipLogReader(scratch) if self.options.hip_api and not self.profiler else None
            status, failures = self._run_program(launcher, index, output, log)
            try:
                is_complete = self._store_pass(index, output, None if failures else log, status)
            except (RoclakeError, OSError) as error:
                is_complete = False
                failures.append(str(error))
            is_kept = False
            # The HIP runtime crashes a daemon that starts after its log folder has been deleted.
            if (failures and output.exists()) or launcher.descendants.alive():
                with suppress(OSError):
                    keep_folder(scratch)
                    is_kept = output.exists()
        if failures:
            hint = f"; the profiler's files are kept: `roclake import {shlex.quote(str(output))}`"
            self.failure = failures[0] + (hint if is_kept else "")
            self.live.diagnostics.add(Code.RECORDING_FAILED, self.failure)
        return status, is_complete

    def _run_program(
        self, launcher: Launcher, index: int, output: Path, log: HipLogReader | None
    ) -> tuple[int, list[str]]:
        """Return the program's status, and the errors of the threads that recorded beside it."""
        command, variables = list(self.options.command), {}
        recorders: list[PeriodicFlusher | TelemetrySampler] = []
        if (interval := self.options.interval) is not None:
            recorders.append(TelemetrySampler(self.live, index, self.options.sysfs, interval))
        if self.profiler:
            # Every pass makes the same HIP calls, so only the first one traces them.
            trace_calls = self.options.hip_api and index == self.live.passes[0]
            command[:0] = self.profiler.command(index, output, trace_calls=trace_calls)
            variables = {"ROCPROF_TMPDIR": str(output.parent)}
        elif log:
            recorders.append(PeriodicFlusher(lambda: self._store_logged_calls(log, index)))
            variables = log.environment()
        with ExitStack() as running:
            for recorder in recorders:
                running.enter_context(recorder)
            status = launcher.run(command, variables)
        return status, [str(recorder.failure) for recorder in recorders if recorder.failure]

    def _store_logged_calls(self, log: HipLogReader, index: int, final: bool = False) -> None:
        for pid, calls in log.drain(final):
            self.live.add_calls(index, pid, calls)

    def _store_pass(self, index: int, output: Path, log: HipLogReader | None, status: int) -> bool:
        """Store what is left once the program has ended, and return whether it was complete."""
        live = self.live
        if log:
            self._store_logged_calls(log, index, final=True)
            live.diagnostics.absorb([log.diagnostics])
            if not live.manifest.dispatches:
                live.diagnostics.add(Code.EMPTY_CAPTURE, "the program made no HIP call")
        if self.profiler is None:
            return True
        if not any(output.rglob("*.json")):
            cause = "either it or the program failed" if status else "the program may use no GPU"
            live.diagnostics.add(
                Code.EMPTY_CAPTURE, f"rocprofv3 wrote no results in pass {index + 1}: {cause}"
            )
            return status == 0
        return import_pass(live, index, output, self.requested[index])

    def _report_exit(self, index: int, status: int, stopped_by: int | None) -> None:
        if status < 0 or stopped_by:
            how = f"was stopped by {signal.strsignal(-status if status < 0 else stopped_by or 0)!r}"
        elif status:
            how = f"exited with status {status}"
        else:
            return
        rest = "" if index == self.live.passes[-1] else ", so the later passes were not run"
        message = f"the program {how} in pass {index + 1}{rest}"
        self.live.diagnostics.add(Code.PROGRAM_FAILED, message)
