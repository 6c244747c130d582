"""Runs a program once for each pass, and stores each pass as it ends."""

import re
import shlex
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from roclake.collect.live.flusher import PeriodicFlusher
from roclake.collect.live.hip.clock import boot_ns
from roclake.collect.live.hip.runtime_log.log_reader import HipLogReader
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.period import Period
from roclake.collect.live.rocprofv3.command import ProfilerOptions, Rocprofv3
from roclake.collect.live.rocprofv3.pass_import import import_pass, results_files
from roclake.collect.live.rocprofv3.passes import Pass
from roclake.collect.live.system.launcher import Launcher
from roclake.collect.live.system.telemetry import TelemetrySampler
from roclake.collect.live.worker_ranks import POLL_SECONDS, WorkerRanks
from roclake.errors import RoclakeError
from roclake.lake.description import Description
from roclake.lake.diagnostics import Code
from roclake.lake.storage.scratch import keep_folder, scratch_folder
from roclake.metrics.definitions.library import Library
from roclake.progress import step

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
    profiler: ProfilerOptions
    period: Period | None
    passes: Sequence[int]
    """The passes to run, counted from 1. Empty means all of them."""
    hip_api: bool
    hip_source: str | None
    interval: float | None
    """The seconds between sensor readings, or None for no telemetry."""
    sysfs: Path
    description: Description

    @property
    def wants_counters(self) -> bool:
        return bool(self.metrics or self.sets)


@dataclass(frozen=True)
class _Execution:
    """One running pass."""

    index: int
    output: Path
    log: HipLogReader | None
    ranks: WorkerRanks
    window: range | None
    """The times at which calls and readings are kept, in nanoseconds since boot."""


@dataclass
class Collector:
    live: LiveRun
    options: CollectOptions
    profiler: Rocprofv3 | None
    """This is None if only the HIP runtime's log and the sensors are recorded."""
    passes: Sequence[Pass]
    """Every pass of the plan, including those that other writers run."""
    failure: str | None = None
    """The reason that some measurements could not be stored, or None if all were."""

    def run(self, progress: Callable[[str], None]) -> int:
        """Run the passes in order, and stop after one that fails or is interrupted.

        Returns the program's exit status, or 128 plus the number of the signal that ended it.
        """
        passes = self.live.passes
        status, complete_passes = 0, 0
        with Launcher(progress) as launcher:
            for index in passes:
                if status or launcher.stopped_by or self.failure:
                    break
                if len(self.passes) > 1:
                    names = " ".join(self.passes[index].counters) or "PC samples"
                    progress(f"pass {index + 1} of {len(self.passes)}: {names}")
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
            output, period = scratch / "output", self.options.period
            execution = _Execution(
                index,
                output,
                HipLogReader(scratch) if self.options.hip_api and not self.profiler else None,
                WorkerRanks(self.live.job, launcher.descendants.environment),
                period.window(boot_ns()) if period else None,
            )
            status, failures = self._run_program(launcher, execution)
            try:
                with step(f"storing pass {index + 1}"):
                    if execution.log and not failures:
                        self._finish_log(execution, execution.log)
                    is_complete = self._store_results(execution, status)
            except (RoclakeError, OSError) as error:
                is_complete = False
                failures.append(str(error))
            unread, is_kept = self._unread_output(execution), False
            # The HIP runtime crashes a daemon that starts after its log folder has been deleted.
            if unread or (failures and output.exists()) or launcher.descendants.alive():
                with suppress(OSError):
                    keep_folder(scratch)
                    is_kept = output.exists()
        if failures:
            hint = f"; the profiler's files are kept: `roclake import {shlex.quote(str(output))}`"
            self.failure = failures[0] + (hint if is_kept else "")
            self.live.diagnostics.add(Code.RECORDING_FAILED, self.failure)
        elif unread and is_kept:
            self.live.diagnostics.add(Code.OUTPUT_KEPT, f"the lake lacks {unread}: see {output}")
        return status, is_complete

    def _run_program(self, launcher: Launcher, execution: _Execution) -> tuple[int, list[str]]:
        """Return the program's status, and the errors of the threads that recorded beside it."""
        index, output, options = execution.index, execution.output, self.options
        command, variables = list(options.command), {}
        recorders: list[PeriodicFlusher | TelemetrySampler] = []
        if (interval := options.interval) is not None:
            sampler = TelemetrySampler(self.live, index, options.sysfs, interval, execution.window)
            recorders.append(sampler)
        if self.profiler:
            # Every pass makes the same HIP calls, so only the first one traces them.
            trace_calls = options.hip_api and index == self.live.passes[0]
            command[:0] = self.profiler.command(self.passes[index], output, trace_calls=trace_calls)
            variables = {"ROCPROF_TMPDIR": str(output.parent)}
        elif log := execution.log:
            recorders.append(PeriodicFlusher(lambda: self._store_logged_calls(execution, log)))
            variables = log.environment()
        if self.profiler or execution.log:
            recorders.append(PeriodicFlusher(execution.ranks.poll, POLL_SECONDS))
        with ExitStack() as running:
            for recorder in recorders:
                running.enter_context(recorder)
            status = launcher.run(command, variables)
        return status, [str(recorder.failure) for recorder in recorders if recorder.failure]

    def _store_logged_calls(
        self, execution: _Execution, log: HipLogReader, final: bool = False
    ) -> None:
        for pid, calls in log.drain(final):
            if window := execution.window:
                calls = calls.filter(pl.col("start_ns").is_between(window.start, window.stop))
            if calls.height:
                job = execution.ranks.job_of(pid, list({pid, *log.pids()}))
                self.live.process(execution.index, pid, job=job)
                self.live.add_calls(execution.index, pid, calls)

    def _finish_log(self, execution: _Execution, log: HipLogReader) -> None:
        self._store_logged_calls(execution, log, final=True)
        self.live.diagnostics.absorb([log.diagnostics])
        if not self.live.manifest.dispatches:
            code = Code.PERIOD_MISSED if execution.window else Code.EMPTY_CAPTURE
            when = " in the period" if execution.window else ""
            self.live.diagnostics.add(code, f"the program made no HIP call{when}")

    def _store_results(self, execution: _Execution, status: int) -> bool:
        """Store what rocprofv3 wrote, and return whether it was complete."""
        live, index, output = self.live, execution.index, execution.output
        if self.profiler is None:
            return True
        if not results_files(output):
            cause = "either it or the program failed" if status else "the program may use no GPU"
            cause += " in the period" if self.options.period and not status else ""
            live.diagnostics.add(
                Code.EMPTY_CAPTURE, f"rocprofv3 wrote no results in pass {index + 1}: {cause}"
            )
            return status == 0
        return import_pass(live, index, self.passes[index], output, execution.ranks, self.profiler)

    def _unread_output(self, execution: _Execution) -> str | None:
        """Return what the user asked rocprofv3 for and the lake has no place for, if anything."""
        results = results_files(execution.output)
        each = self.passes[execution.index]
        words = list(self.profiler.extra_arguments(each)) if self.profiler else []
        # A tracing option adds records to the results, and others may add files.
        adds_records = any(re.match(r"--[\w-]*(trace|spm)", word) for word in words)
        files = [path for path in execution.output.rglob("*") if path.is_file()] if words else []
        if files and (adds_records or len(files) > len(results)):
            return "some of what --profiler-arg asked for"
        return None

    def _report_exit(self, index: int, status: int, stopped_by: int | None) -> None:
        if status < 0 or stopped_by:
            how = f"was stopped by {signal.strsignal(-status if status < 0 else stopped_by or 0)!r}"
        elif status and self._hides_status(index):
            how = "failed (ROCm 6.2's rocprofv3 turns every status into 1)"
        elif status:
            how = f"exited with status {status}"
        else:
            return
        rest = "" if index == self.live.passes[-1] else ", so the later passes were not run"
        message = f"the program {how} in pass {index + 1}{rest}"
        self.live.diagnostics.add(Code.PROGRAM_FAILED, message)

    def _hides_status(self, index: int) -> bool:
        """Return whether this release of rocprofv3 loses the program's exit status in a pass."""
        is_hiding = self.profiler is not None and not self.profiler.release.keeps_status
        return is_hiding and bool(self.passes[index].groups)
