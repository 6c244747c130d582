"""Runs a program and records it into the lake."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import polars as pl

from roclake import units
from roclake.agents import checked_arch
from roclake.analyze.plan.request import read_metric_options
from roclake.api.arguments import Location, Locations, Texts, as_list
from roclake.api.definitions import Definitions, library_of
from roclake.api.output.tables import runs_frame
from roclake.argument_types import type_checked
from roclake.collect.live.collector import CollectOptions
from roclake.collect.live.period import Period
from roclake.collect.live.preparation import prepare
from roclake.collect.live.rocprofv3.command import (
    PC_SAMPLING_METHODS,
    DispatchFilter,
    ProfilerOptions,
    profiler_arguments,
)
from roclake.collect.live.system import kfd
from roclake.errors import UsageError
from roclake.lake.description import Description, Tags
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.times import Time

_MIN_INTERVAL, _MAX_INTERVAL = 0.001, 86_400


@type_checked
def collect_run(
    command: Sequence[Location],
    *,
    lake: Location | None = None,
    run: str | None = None,
    metrics: Texts = (),
    sets: Texts = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    slots: Mapping[str, int | str] | None = None,
    kernel: Texts | None = None,
    exclude_kernel: Texts | None = None,
    dispatches: int | str | Iterable[int | str] = (),
    passes: int | Iterable[int] = (),
    multiplex: bool = False,
    delay: float | str | None = None,
    duration: float | str | None = None,
    pc_sampling: bool = False,
    pc_sampling_method: Literal["host_trap", "stochastic"] | None = None,
    profiler_args: Texts = (),
    hip_api: bool = False,
    hip_source: Literal["rocprofv3", "log"] | None = None,
    telemetry: bool = False,
    interval: float | str = 0.1,
    sysfs: Location | None = None,
    progress: Callable[[str], None] | None = None,
    tags: Tags | None = None,
    recorded_at: Time | None = None,
) -> pl.DataFrame:
    """Run a program, without a shell, once for each pass that `metrics` and `sets` need.

    `kernel` and `exclude_kernel` are regular expressions, or lists of them. `dispatches` ("3",
    "2-5") selects launches of each kernel, and `passes` selects passes of the plan; both count from
    1. Processes that give the same `run` record into one run. `slots` is as in `plan_passes`.

    With `multiplex`, the program runs once, and the counter groups take turns over its launches.
    `delay` and `duration` limit collection to a period. Like `interval`, each is a number of
    seconds, or text with a unit. `pc_sampling` adds a pass that takes PC samples. `profiler_args`
    are further options for rocprofv3. `tags` and `recorded_at` describe the run.

    Returns the run's row, as `list_runs` does, with two more columns. `exit_status` is the
    program's, or 128 plus the signal that ended it. `failure` says why some measurements could not
    be stored, and is null if all were.

    >>> run = roclake.collect_run(["./app", "input.dat"], metrics="L2CacheHit", lake="lake")
    """
    if hip_source not in (None, "rocprofv3", "log"):
        raise UsageError(f"hip_source={hip_source!r}: use rocprofv3 or log")
    if pc_sampling_method not in (None, *PC_SAMPLING_METHODS):
        raise UsageError(f"pc_sampling_method={pc_sampling_method!r}: use host_trap or stochastic")
    seconds = units.parse_value(str(interval), "s")
    if not _MIN_INTERVAL <= seconds <= _MAX_INTERVAL:
        raise UsageError(
            f"--interval {interval}: give a time from 1ms to 24hr; a bare number is seconds"
        )
    names, inline = read_metric_options(as_list(metrics))
    iterations = [part.strip() for each in as_list(dispatches) for part in str(each).split(",")]
    options = CollectOptions(
        command=[os.fspath(argument) for argument in as_list(command)],
        run=run,
        library=library_of(definitions, inline),
        metrics=names,
        sets=as_list(sets),
        arch=checked_arch(arch) if arch else None,
        slots=slots or {},
        profiler=ProfilerOptions(
            DispatchFilter(_any_of(kernel), _any_of(exclude_kernel), iterations),
            multiplex,
            pc_sampling_method or ("host_trap" if pc_sampling else None),
            profiler_arguments(as_list(profiler_args)),
        ),
        period=Period.parse(delay, duration),
        passes=as_list(passes),
        hip_api=hip_api or hip_source is not None,
        hip_source=hip_source,
        interval=seconds if telemetry else None,
        sysfs=kfd.sysfs_root(sysfs),
        description=Description.checked(tags, recorded_at),
    )
    collector = prepare(options, Store(lake))
    live, report = collector.live, progress or (lambda _: None)
    for code, message in live.diagnostics.counts:
        if code.severity == "warning":
            report(message)
    status = collector.run(report)
    return runs_frame([Run(live.store, live.id)]).with_columns(
        exit_status=status, failure=pl.lit(collector.failure, pl.String)
    )


def _any_of(patterns: Texts | None) -> str | None:
    """rocprofv3 takes one regular expression, so several become its alternatives."""
    return None if patterns is None else "|".join(as_list(patterns))
