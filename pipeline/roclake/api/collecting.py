"""Stage 1 for a program that is run here and now."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import polars as pl

from roclake import units
from roclake.agents import checked_arch
from roclake.analyze.plan.request import read_metric_options
from roclake.api.arguments import Location, Locations, Texts, listed
from roclake.api.definitions import Definitions, library_of
from roclake.api.tables import runs_frame
from roclake.collect.live.collection import Collection
from roclake.collect.live.preparation import Wishes, prepare
from roclake.collect.live.rocprofv3.command import Filters
from roclake.collect.live.system import kfd
from roclake.errors import UsageError
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store

_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.001, 86_400


def collect_run(
    command: Sequence[Location],
    *,
    lake: Location | None = None,
    run: str | None = None,
    metrics: Texts = (),
    sets: Texts = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    kernel: str | None = None,
    exclude_kernel: str | None = None,
    dispatches: int | str | Iterable[int | str] = (),
    passes: int | Iterable[int] = (),
    hip_api: bool = False,
    hip_source: Literal["rocprofv3", "log"] | None = None,
    telemetry: bool = False,
    interval: float | str = 0.1,
    sysfs: Location | None = None,
    progress: Callable[[str], None] | None = None,
) -> pl.DataFrame:
    """Run a program, with no shell, once for each pass that `metrics` and `sets` need.

    `kernel` and `exclude_kernel` are regular expressions. `dispatches` ("3", "2-5") count each
    kernel's launches, and `passes` the plan's passes, from 1. `interval` is in seconds or has a
    unit. Processes that give the same `run` join one run.

    Returns the run's row, as `list_runs` does, with the program's `exit_status` (128 plus the
    signal that ended it), and with `failure` where something measured could not be stored.
    """
    if hip_source not in (None, "rocprofv3", "log"):
        raise UsageError(f"hip_source={hip_source!r}: use rocprofv3 or log")
    seconds = units.parse_value(str(interval), "s")
    if not _SHORTEST_INTERVAL <= seconds <= _LONGEST_INTERVAL:
        raise UsageError(
            f"--interval {interval}: give a time from 1ms to 24hr; a bare number is seconds"
        )
    arguments = [os.fspath(argument) for argument in listed(command)]
    names, inline = read_metric_options(listed(metrics))
    iterations = [part.strip() for each in listed(dispatches) for part in str(each).split(",")]
    wishes = Wishes(
        command=arguments,
        run=run,
        library=library_of(definitions, inline),
        metrics=names,
        sets=listed(sets),
        arch=checked_arch(arch) if arch else None,
        filters=Filters(kernel, exclude_kernel, iterations),
        passes=listed(passes),
        hip_api=hip_api or hip_source is not None,
        hip_source=hip_source,
        interval=seconds if telemetry else None,
        sysfs=kfd.sysfs_root(sysfs),
    )
    store = Store(lake)
    live, setup = prepare(
        wishes, store, os.fsencode(shlex.join(arguments)).decode(errors="replace")
    )
    tell = progress or (lambda _: None)
    for code, message in live.notes.counts:
        if code.severity == "warning":
            tell(message)
    outcome = Collection(live, setup, tell).run()
    return runs_frame([Run(store, live.id)]).with_columns(
        exit_status=outcome.exit_status, failure=pl.lit(outcome.failure, pl.String)
    )
