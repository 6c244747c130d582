"""Deciding what this machine can record of what was asked, before any program starts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roclake.agents import Agent
from roclake.collect.assemble.job import Job
from roclake.collect.live.collection import Setup
from roclake.collect.live.doctor import performance_level
from roclake.collect.live.hip.devices import hip_ordinals
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.rocprofv3.command import Filters, Profiler
from roclake.collect.live.rocprofv3.pass_plan import CounterPlan, make_plan
from roclake.collect.live.system import kfd, rocm
from roclake.collect.live.system.launcher import check_program
from roclake.errors import UsageError
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.parquet import write_file
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import DEFINITIONS
from roclake.metrics.definitions import Definition
from roclake.metrics.library import Library
from roclake.metrics.resolve import check_names
from roclake.text import listing

_DOCTOR = "`roclake doctor` says more"


@dataclass(frozen=True)
class Wishes:
    command: Sequence[str]
    run: str | None
    library: Library
    metrics: Sequence[str]
    sets: Sequence[str]
    arch: str | None
    filters: Filters
    passes: Sequence[int]
    """Counted from 1; none means all."""
    hip_api: bool
    hip_source: str | None
    interval: float | None
    sysfs: Path

    @property
    def wants_counters(self) -> bool:
        return bool(self.metrics or self.sets)


def prepare(wishes: Wishes, store: Store, command_text: str) -> tuple[LiveRun, Setup]:
    """Everything that can be refused is refused before the run is opened."""
    gpus = kfd.visible_gpus(kfd.read_agents(wishes.sysfs, os.environ))
    installed = rocm.installed_definitions() if wishes.wants_counters else []
    plan = _plan(wishes, gpus, installed)
    profiler = _profiler(wishes, plan)
    if wishes.interval is not None and not gpus and not (profiler or wishes.hip_api):
        raise UsageError(f"--telemetry: {_no_gpu(wishes.sysfs)}; {_DOCTOR}")
    count = len(plan.passes) if plan else 1
    if outside := [number for number in wishes.passes if not 1 <= number <= count]:
        raise UsageError(f"--pass {outside[0]}: the passes are 1 to {count}")
    if wishes.passes and wishes.run is None:
        raise UsageError("--pass needs --run, so that the other passes can join the same run")
    check_program(wishes.command)
    own = sorted({number - 1 for number in wishes.passes}) or list(range(count))
    setup = Setup(
        wishes.command,
        own,
        profiler,
        wishes.hip_api,
        wishes.interval if gpus else None,
        wishes.sysfs,
    )
    live = LiveRun.open(
        store,
        name=wishes.run,
        stem=Path(wishes.command[0]).name,
        command=command_text,
        requested=setup.requested,
        own_passes=own,
        sysfs=wishes.sysfs,
    )
    live.number_hip_devices(hip_ordinals())
    if plan:
        _store_definitions(live, plan, [*installed, *wishes.library.added])
        _foresee(live.notes, plan, wishes.sysfs, gpus)
    if wishes.interval is not None and not gpus:
        live.notes.add(Code.NO_SENSORS, f"{_no_gpu(wishes.sysfs)}, so there is no telemetry")
    if len(own) > 1 and (live.job.ranks or 1) > 1:
        live.notes.add(
            Code.RANKS_REPEAT,
            f"each rank runs the program {len(own)} times, which most MPI libraries refuse",
        )
    return live, setup


def _no_gpu(sysfs: Path) -> str:
    if kfd.visible_gpus(kfd.read_agents(sysfs, {})):
        return f"{Job.of(os.environ).visible_devices} hides every GPU"
    return f"there is no AMD GPU under {sysfs}"


def _foresee(notes: Diagnostics, plan: CounterPlan, sysfs: Path, gpus: Sequence[Agent]) -> None:
    """What will make the counters less than was asked for."""
    for check in performance_level(sysfs, gpus):
        if check.status != "ok":
            notes.add(Code.PERFORMANCE_LEVEL, f"the performance level is {check.detail}")
    if plan.undeclared:
        message = f"the installed ROCm does not list {listing(plan.undeclared)} for {plan.arch}"
        notes.add(Code.COUNTER_ABSENT, message, len(plan.undeclared))
    for names, fate in ((plan.split, "split over passes"), (plan.skipped, f"not on {plan.arch}")):
        if names:
            notes.add(Code.PLAN_INCOMPLETE, f"{fate}: {listing(names, 100)}", len(names))


def _plan(
    wishes: Wishes, gpus: Sequence[Agent], installed: Sequence[Definition]
) -> CounterPlan | None:
    archs = sorted({gpu.arch for gpu in gpus if gpu.arch})
    if wishes.arch and archs and wishes.arch not in archs:
        raise UsageError(f"--arch {wishes.arch}: this machine's visible GPUs are {listing(archs)}")
    arch = wishes.arch or (archs[0] if len(archs) == 1 else None)
    if wishes.wants_counters and arch:
        plan = make_plan(wishes.library, wishes.metrics, wishes.sets, arch, installed)
        return plan if plan.passes else None
    check_names(wishes.library, wishes.metrics, {definition.name for definition in installed})
    if not wishes.wants_counters:
        if wishes.filters.arguments():
            raise UsageError(
                "--kernel and --dispatch choose where counters are read: add -m or --set"
            )
        return None
    if archs:
        raise UsageError(
            f"the visible GPUs are {listing(archs)}: choose one kind with --arch or "
            "ROCR_VISIBLE_DEVICES"
        )
    also = "" if rocm.find_rocprofv3() else ", and rocprofv3 is not installed"
    raise UsageError(f"counters cannot be collected: {_no_gpu(wishes.sysfs)}{also}; {_DOCTOR}")


def _profiler(wishes: Wishes, plan: CounterPlan | None) -> Profiler | None:
    if wishes.hip_source == "log":
        if plan:
            raise UsageError(
                "counters need rocprofv3, which then traces HIP calls too: leave out "
                "--hip-source log"
            )
        return None
    if path := rocm.find_rocprofv3():
        return Profiler(path, rocm.rocm_version(), plan, wishes.filters)
    if plan or wishes.hip_source == "rocprofv3" or not (wishes.hip_api or wishes.interval):
        what = "counters" if plan else "kernels"
        raise UsageError(
            f"recording {what} needs rocprofv3, which is not on PATH or under $ROCM_PATH or "
            "/opt/rocm; "
            f"--hip-api and --telemetry work without it. {_DOCTOR}"
        )
    return None


def _store_definitions(live: LiveRun, plan: CounterPlan, definitions: Sequence[Definition]) -> None:
    """Every rank writes the same file, so they need no agreement."""
    rows = {
        d.name: {
            "name": d.name,
            "expression": d.expression,
            "description": d.description,
            "source": d.source,
        }
        for d in definitions
        if d.expression and d.applies_to(plan.arch)
    }
    rows |= {
        name: {"name": name, "expression": text, "source": "the plan"}
        for name, text in plan.accumulators.items()
    }
    frame = DEFINITIONS.from_rows(row | {"arch": plan.arch} for row in rows.values())
    write_file(live.store, DEFINITIONS, live.id, f"{plan.arch}.parquet", [frame])
