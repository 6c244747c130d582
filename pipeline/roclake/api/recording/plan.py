"""Plans the counter passes that some metrics need. No GPU is required."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from roclake.agents import Agent, checked_arch
from roclake.analyze.plan.request import read_metric_options
from roclake.api.arguments import Location, Locations, Texts, as_list
from roclake.api.definitions import Definitions, library_of
from roclake.api.output.atomic_write import atomic_write
from roclake.argument_types import type_checked
from roclake.collect.live.rocprofv3.command import OUTPUT_FORMAT
from roclake.collect.live.rocprofv3.input_files import INPUT_SUFFIXES, input_text
from roclake.collect.live.rocprofv3.metric_sets import SET_NAMES
from roclake.collect.live.rocprofv3.pass_plan import CounterPlan, make_plan
from roclake.collect.live.rocprofv3.target import Target, checked_slots
from roclake.collect.live.system import kfd
from roclake.collect.live.system.rocm import (
    has_old_layout,
    installed_definitions,
    installed_release,
)
from roclake.errors import UsageError, warn
from roclake.metrics.definitions.definition import Definition
from roclake.metrics.hardware.faulty_events import wrong_events
from roclake.metrics.language.comments import division_comments
from roclake.rocm import installation
from roclake.rocm.releases import OLDEST, Release, release_of
from roclake.text import clipped, listing

_SCHEMA = pl.Schema(
    {
        "pass_index": pl.Int32(),
        "counter": pl.String(),
        "block": pl.String(),
        "slots": pl.Int32(),
        "expression": pl.String(),
        "metrics": pl.List(pl.String),
    }
)


@type_checked
def plan_passes(
    metrics: Texts = (),
    *,
    sets: Texts = (),
    arch: str | None = None,
    definitions: Locations | Definitions = (),
    output: Location | None = None,
    rocm: str | None = None,
    slots: Mapping[str, int | str] | None = None,
) -> pl.DataFrame:
    """Return a row for each pass and counter, in the fewest passes that the hardware allows.

    `metrics` are names, topics, globs or `NAME=EXPR`. `arch` defaults to that of the visible GPUs.
    `output` names a .json, .yaml or .txt file to write for `rocprofv3 -i`. If accumulators need a
    file for `-E`, it is written beside that one and ends in .extra.yaml. A `RoclakeWarning` names
    the metrics of a set that are left out.

    `rocm` is the release to plan for, such as "6.3", and defaults to the installed one. `slots`
    says how many counters some blocks can count at once, as in `{"SQ": 8}`.

    >>> passes = roclake.plan_passes(["L2CacheHit", "FETCH_SIZE"], arch="gfx942")
    """
    plan = build_plan(metrics, sets, arch, definitions, output, rocm, slots or {})
    if plan.not_on_arch:
        warn(f"left out, since {plan.arch} lacks them: {', '.join(plan.not_on_arch)}")
    for name in plan.beyond_release:
        warn(f"left out {name}: {plan.skipped[name]}")
    return plan_rows(plan)


def build_plan(
    metrics: Texts,
    sets: Texts,
    arch: str | None,
    definitions: Locations | Definitions,
    output: Location | None,
    version: str | None,
    slots: Mapping[str, int | str],
) -> CounterPlan:
    names, inline = read_metric_options(as_list(metrics))
    set_names = as_list(sets)
    if not names and not set_names:
        raise UsageError(f"name a metric with -m, or a set with --set: {', '.join(SET_NAMES)}")
    library = library_of(definitions, inline)
    for message in division_comments(library):
        warn(message)
    gpus = kfd.visible_gpus(kfd.read_agents(kfd.sysfs_root(), os.environ))
    release, installed = _release_and_definitions(version)
    target = Target(
        _local_arch(gpus) if arch is None else checked_arch(arch),
        release,
        installed,
        gpus,
        checked_slots(slots, [*installed, *library.added]),
    )
    plan = make_plan(library, names, set_names, target)
    if undeclared := plan.undeclared_message():
        warn(f"{undeclared}, so its rocprofv3 will not collect that")
    if assumed := plan.assumed_slots_message():
        warn(f"{assumed}; give the true numbers to get fewer passes")
    named = release.name if release else None
    if wrong := wrong_events(plan.counters, plan.arch, named, target.definitions):
        warn(f"{wrong}; record them with ROCm 7.0 or later")
    if output is not None:
        _write(plan, Path(output))
    return plan


def plan_rows(plan: CounterPlan) -> pl.DataFrame:
    rows = [
        (index, name, each.block, each.slots, plan.accumulators.get(name), list(each.metrics))
        for index, names in enumerate(plan.passes)
        for name in names
        for each in [plan.counters[name]]
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def profiler_command(plan: CounterPlan, file: Location) -> list[str]:
    """Return the arguments that precede a program, to run the plan written to `file`."""
    extra = ["-E", str(_extra_file(Path(file)))] if plan.extra_definitions() else []
    rest = ["--kernel-trace", *OUTPUT_FORMAT, "-d", "out", "--"]
    return ["rocprofv3", "-i", os.fspath(file), *extra, *rest]


def _release_and_definitions(version: str | None) -> tuple[Release | None, list[Definition]]:
    """Return the release to plan for, and the installed definitions if they are that release's."""
    is_installed = installation.find_rocprofv3() or installation.rocm_version()
    installed = installed_release() if is_installed else None
    if version is None:
        return installed, installed_definitions(warn)
    number = version.strip().lower().removeprefix("rocm").strip(" -")
    named = release_of(number if "." in number else f"{number}.0")
    if named is None:
        raise UsageError(
            f"--rocm {clipped(version)}: give a release from {OLDEST.name} on, such as 6.3 or 7.0"
        )
    return named, installed_definitions(warn) if named == installed else []


def _local_arch(gpus: Sequence[Agent]) -> str:
    archs = sorted({gpu.arch for gpu in gpus if gpu.arch})
    if len(archs) != 1:
        found = f"the visible GPUs are {listing(archs)}" if archs else "no AMD GPU is visible here"
        raise UsageError(f"{found}: say which architecture to plan for, as in --arch gfx942")
    return archs[0]


def _extra_file(file: Path) -> Path:
    return file.with_suffix(".extra.yaml")


def _refuse_other_file(file: Path) -> None:
    """The user did not choose this name, so only an earlier plan's file may be replaced."""
    with suppress(OSError):  # It does not exist, or the write will report the error.
        text = file.read_bytes()
        if text and not 0 < text.count(b"expression: accumulate(") == text.count(b"expression:"):
            raise UsageError(f"{file} exists, and no plan wrote it: give another name to -o")


def _write(plan: CounterPlan, file: Path) -> None:
    if file.suffix not in INPUT_SUFFIXES:
        raise UsageError(
            f"-o {file}: the name must end in .json, .yaml, .yml or .txt, which tells rocprofv3 "
            "the format"
        )
    if not plan.passes:
        raise UsageError(f"-o {file}: there is nothing to write, since no counter is needed")
    release = plan.target.release
    if release and release.input_format == "txt" and file.suffix != ".txt":
        raise UsageError(f"-o {file}: ROCm {release.name} needs a name that ends in .txt")
    if release and release.deprecates_txt and file.suffix == ".txt":
        warn(f"-o {file}: ROCm {release.name} warns of text input on every pass; use .json")
    is_old = has_old_layout() if plan.target.installed else bool(release and release.old_layout)
    extra = plan.extra_definitions(is_old)
    if extra:
        _refuse_other_file(_extra_file(file))
    with atomic_write(file) as passes:
        passes.write(input_text(plan.passes, file.suffix).encode())
        passes.flush()  # If either file cannot be written, neither is replaced.
        if extra:
            with atomic_write(_extra_file(file)) as definitions:
                definitions.write(extra.encode())
