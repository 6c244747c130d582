"""Checks the options of `collect` against this machine, before any program starts."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roclake.agents import Agent
from roclake.collect.assemble.grouping.job import Job
from roclake.collect.live.collector import CollectOptions, Collector
from roclake.collect.live.doctor import performance_level
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.rocprofv3.command import Rocprofv3
from roclake.collect.live.rocprofv3.pass_plan import CounterPlan, make_plan
from roclake.collect.live.rocprofv3.passes import Pass, arrange_passes
from roclake.collect.live.rocprofv3.target import Target, checked_slots
from roclake.collect.live.system import kfd, rocm
from roclake.collect.live.system.launcher import check_program
from roclake.collect.live.system.tools import hip_ordinals
from roclake.errors import UsageError
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.parquet import write_file
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import DEFINITIONS
from roclake.metrics.compiler.resolve import Resolver, check_names
from roclake.metrics.definitions.definition import Definition
from roclake.metrics.definitions.patterns import without_patterns
from roclake.metrics.language.comments import division_comments
from roclake.rocm import installation
from roclake.text import listing

_SEE_DOCTOR = "run `roclake doctor` for details"
_DEFINITION_COLUMNS = ("name", "expression", "description", "source")


def prepare(options: CollectOptions, store: Store) -> Collector:
    """Check the options, and then open the run. A usage error leaves the lake untouched."""
    gpus = kfd.visible_gpus(kfd.read_agents(options.sysfs, os.environ))
    problems: list[str] = []
    installed = rocm.installed_definitions(problems.append) if options.wants_counters else []
    plan = _counter_plan(options, gpus, installed)
    profiler = _choose_profiler(options, plan)
    if options.interval is not None and not gpus and not (profiler or options.hip_api):
        raise UsageError(f"--telemetry: {_why_no_gpu(options.sysfs)}; {_SEE_DOCTOR}")
    passes = arrange_passes(plan, options.profiler.multiplex, options.profiler.pc_sampling)
    count = len(passes)
    if outside := [number for number in options.passes if not 1 <= number <= count]:
        raise UsageError(f"--pass {outside[0]}: the passes are 1 to {count}")
    if options.passes and options.run is None:
        raise UsageError("--pass needs --run, so that the other passes can join the same run")
    check_program(options.command)
    live = LiveRun(
        store,
        name=options.run,
        stem=Path(options.command[0]).name,
        command=os.fsencode(shlex.join(options.command)).decode(errors="replace"),
        requested=[each.counters for each in passes],
        pass_names=[each.name for each in passes],
        own_passes=sorted({number - 1 for number in options.passes}) or None,
        sysfs=options.sysfs,
        description=options.description,
    )
    live.number_hip_devices(hip_ordinals())
    if plan:
        _store_definitions(live, plan, [*installed, *options.library.added])
        _report_plan_gaps(live.diagnostics, plan, options, gpus)
    for message in problems:
        live.diagnostics.add(Code.DEFINITION_IGNORED, message)
    for message in division_comments(options.library):
        live.diagnostics.add(Code.COMMENT_NOT_DIVISION, message)
    if options.interval is not None and not gpus:
        message = f"{_why_no_gpu(options.sysfs)}, so there is no telemetry"
        live.diagnostics.add(Code.NO_SENSORS, message)
        options = replace(options, interval=None)
    if len(live.passes) > 1 and (live.job.ranks or 1) > 1:
        message = f"each rank runs the program {len(live.passes)} times"
        live.diagnostics.add(Code.RANKS_REPEAT, f"{message}, which most MPI libraries refuse")
    _report_sampling(live.diagnostics, passes, options.period is not None)
    return Collector(live, options, profiler, passes)


def _report_sampling(diagnostics: Diagnostics, passes: Sequence[Pass], has_period: bool) -> None:
    """Add a diagnostic if the counters will not all be read from the same launches."""
    if (first := passes[0]).is_multiplexed:
        message = f"{len(first.groups)} counter groups take turns, so each launch has only one"
        diagnostics.add(Code.MULTIPLEXED, message)
    if has_period and (count := sum(bool(each.groups) for each in passes)) > 1:
        message = f"the period may catch other launches in each of the {count} passes"
        diagnostics.add(Code.PERIOD_REPEATS, message)


def _why_no_gpu(sysfs: Path) -> str:
    if kfd.visible_gpus(kfd.read_agents(sysfs, {})):
        return f"{Job.of(os.environ).visible_devices} hides every GPU"
    return f"there is no AMD GPU under {sysfs}"


def _report_plan_gaps(
    diagnostics: Diagnostics, plan: CounterPlan, options: CollectOptions, gpus: Sequence[Agent]
) -> None:
    """Add a diagnostic for each reason that the counters may fall short of the request."""
    for check in performance_level(options.sysfs, gpus):
        if check.status != "ok":
            diagnostics.add(Code.PERFORMANCE_LEVEL, f"the performance level is {check.detail}")
    if message := plan.undeclared_message():
        diagnostics.add(Code.COUNTER_ABSENT, message, len(plan.undeclared))
    if message := plan.assumed_slots_message():
        diagnostics.add(Code.SLOTS_ASSUMED, message)
    for name in plan.beyond_release:
        diagnostics.add(Code.BEYOND_RELEASE, f"left out {name}: {plan.skipped[name]}")
    over = "groups, so only --by kernel has values" if options.profiler.multiplex else "passes"
    for names, reason in (
        (plan.split, f"split over {over}"),
        (plan.not_on_arch, f"not on {plan.arch}"),
    ):
        if names:
            diagnostics.add(Code.PLAN_INCOMPLETE, f"{reason}: {listing(names, 100)}", len(names))


def _counter_plan(
    options: CollectOptions, gpus: Sequence[Agent], installed: Sequence[Definition]
) -> CounterPlan | None:
    archs = sorted({gpu.arch for gpu in gpus if gpu.arch})
    if options.arch and archs and options.arch not in archs:
        raise UsageError(f"--arch {options.arch}: this machine's visible GPUs are {listing(archs)}")
    arch = options.arch or (archs[0] if len(archs) == 1 else None)
    if options.wants_counters and arch:
        release = rocm.installed_release() if installation.find_rocprofv3() else None
        slots = checked_slots(options.slots, [*installed, *options.library.added])
        target = Target(arch, release, installed, gpus, slots)
        plan = make_plan(options.library, options.metrics, options.sets, target)
        if plan.beyond_release and not plan.passes:
            name = plan.beyond_release[0]
            raise UsageError(f"cannot collect {name}: {plan.skipped[name]}")
        return plan if plan.passes else None
    known = {definition.name for definition in installed}
    names = without_patterns(options.metrics, Resolver(options.library, None, elsewhere=known))
    check_names(options.library, names, known)
    if not options.wants_counters:
        if options.profiler.multiplex:
            raise UsageError("--multiplex rotates groups of counters: add -m or --set")
        if options.profiler.filters.arguments():
            raise UsageError(
                "--kernel and --dispatch choose where counters are read: add -m or --set"
            )
        return None
    if archs:
        raise UsageError(
            f"the visible GPUs are {listing(archs)}: choose one kind with --arch or "
            "ROCR_VISIBLE_DEVICES"
        )
    also = "" if installation.find_rocprofv3() else ", and rocprofv3 is not installed"
    raise UsageError(
        f"counters cannot be collected: {_why_no_gpu(options.sysfs)}{also}; {_SEE_DOCTOR}"
    )


def _choose_profiler(options: CollectOptions, plan: CounterPlan | None) -> Rocprofv3 | None:
    asked = {
        "counters": plan,
        "PC samples": options.profiler.pc_sampling,
        "with --profiler-arg": options.profiler.extra_arguments,
    }
    needed_for = next((what for what, is_asked in asked.items() if is_asked), None)
    if options.hip_source == "log":
        if needed_for:
            raise UsageError(
                f"recording {needed_for} needs rocprofv3, which then traces HIP calls too: leave "
                "out --hip-source log"
            )
        return None
    if path := installation.find_rocprofv3():
        return Rocprofv3(path, rocm.installed_release(), plan, options.profiler, options.period)
    if needed_for or options.hip_source == "rocprofv3" or not (options.hip_api or options.interval):
        what = needed_for or "kernels"
        raise UsageError(
            f"recording {what} needs rocprofv3, which is not on PATH or under $ROCM_PATH or "
            f"/opt/rocm; --hip-api and --telemetry work without it; {_SEE_DOCTOR}"
        )
    return None


def _store_definitions(live: LiveRun, plan: CounterPlan, definitions: Sequence[Definition]) -> None:
    """Store the definitions with the run. Every rank writes the same file, so races are safe."""
    rows = {
        each.name: {column: getattr(each, column) for column in _DEFINITION_COLUMNS}
        for each in definitions
        if each.expression and each.applies_to(plan.arch)
    }
    rows |= {
        name: {"name": name, "expression": text, "source": "the plan"}
        for name, text in plan.accumulators.items()
    }
    frame = DEFINITIONS.from_rows(row | {"arch": plan.arch} for row in rows.values())
    write_file(live.store, DEFINITIONS, live.id, f"{plan.arch}.parquet", [frame])
