"""Checks what this machine can collect, and suggests fixes. It changes nothing."""

import grp
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from roclake.agents import Agent, AgentType, rdna_generation
from roclake.collect.assemble.grouping.job import Job
from roclake.collect.live.rocprofv3.slots import find_family, has_no_counters
from roclake.collect.live.system import kfd, rocm, tools
from roclake.collect.live.system.sensors import Sensors
from roclake.rocm import installation
from roclake.rocm.releases import FIRST_WITHOUT_RECORD_LIMIT, NEWEST, OLDEST, version_numbers
from roclake.text import counted, listing

# This is sysfs's name for the performance level that amd-smi calls stable_std.
_STABLE = "profile_standard"
_LEVEL_FILE = "power_dpm_force_performance_level"
_DEVICE_OPTIONS = "--device /dev/kfd --device /dev/dri"
_INSTALL = "Install ROCm 6.2 or later with rocprofiler-sdk, or set ROCM_PATH to where it is"
# Each rocprofv3 option maps to the feature of roclake that needs it.
_FEATURES = {
    "--kernel-include-regex": "--kernel",
    "--kernel-iteration-range": "--dispatch",
    "--extra-counters": "accumulate()",
    "--collection-period": "--delay or --duration",
    "--pc-sampling-method": "--pc-sampling",
    "pmc_groups": "--multiplex",
}


@dataclass(frozen=True)
class Check:
    check: str
    status: Literal["ok", "warning", "missing"]
    detail: str
    remedy: str | None = None


def run_checks(root: Path) -> list[Check]:
    """Return the result of each check. Those that need a GPU are skipped if none is visible."""
    agents = kfd.read_agents(root, os.environ)
    gpus = kfd.visible_gpus(agents)
    checks = [_driver(root), _devices(root, agents)]
    if gpus:
        checks += [_permissions(root, gpus), _architectures(gpus), _sensors(root, gpus)]
        checks += performance_level(root, gpus)
    checks += [_rocm(), _rocprofv3()]
    if installation.find_rocprofv3():
        checks += [_release(), _definitions(gpus)]
    return [*checks, *_hip(gpus)]


def summarise_checks(statuses: Mapping[str, str]) -> str:
    """Return one line that says what can be collected, given each check's status."""

    def have(*checks: str) -> bool:
        return all(statuses.get(check, "missing") != "missing" for check in checks)

    can_profile = have("devices", "permissions", "rocprofv3", "release")
    is_level_set = statuses.get("performance level", "ok") == "ok"
    possible = {
        "counters": can_profile and have("architecture", "definitions"),
        "kernel times": can_profile,
        "HIP calls": can_profile or have("HIP runtime") or statuses.get("ROCm") == "ok",
        "telemetry": have("sensors"),
    }
    can = [name for name, is_possible in possible.items() if is_possible]
    cannot = [name for name in possible if name not in can]
    if possible["counters"] and not is_level_set:
        can[0] += " (once the performance level is set)"
    if not can:
        return "Nothing can be collected here. Importing and analysing recordings need no GPU."
    return f"Can be collected here: {listing(can)}." + f" Cannot: {listing(cannot)}." * bool(cannot)


def _driver(root: Path) -> Check:
    if next(kfd.node_folders(root), None) is None:
        remedy = "On a machine with an AMD GPU, load the driver: sudo modprobe amdgpu"
        return Check("driver", "missing", f"no nodes in {root / kfd.NODES}", remedy)
    version = kfd.read_text(root / "module/amdgpu/version")
    return Check("driver", "ok", f"amdgpu {version or 'is loaded'}")


def _devices(root: Path, agents: Sequence[Agent]) -> Check:
    present, visible = sum(a.type is AgentType.GPU for a in agents), kfd.visible_gpus(agents)
    visibility = Job.of(os.environ).visible_devices
    if not present:
        unreadable = len(list(kfd.node_folders(root))) - len(agents)
        if not unreadable:
            remedy = "Collect on a machine with an AMD GPU that is bound to the amdgpu driver"
            return Check("devices", "missing", "no AMD GPU", remedy)
        detail = f"no AMD GPU; {counted(unreadable, 'node')} cannot be read"
        remedy = f"Ask the scheduler for a GPU, or give the container {_DEVICE_OPTIONS}"
        return Check("devices", "missing", detail, remedy)
    if not visible:
        detail = f"{counted(present, 'GPU')}, all hidden by {visibility}"
        return Check("devices", "missing", detail, "Unset it, or list GPUs by their numbers from 0")
    kinds = [
        f"{gpu.arch} ({gpu.name})" if gpu.name != gpu.arch else gpu.arch or "unknown"
        for gpu in visible
    ]
    detail = listing(f"{kinds.count(kind)} x {kind}" for kind in dict.fromkeys(kinds))
    if visibility:
        detail += f"; {len(visible)} of {present} visible with {visibility}"
    if os.environ.get("ROCR_VISIBLE_DEVICES") == "":
        detail += "; but ROCR_VISIBLE_DEVICES is empty, which hides every GPU from the runtime"
        return Check("devices", "warning", detail, "unset ROCR_VISIBLE_DEVICES")
    return Check("devices", "ok", detail)


def _permissions(root: Path, gpus: Sequence[Agent]) -> Check:
    dev = kfd.sysfs_sibling(root, "dev")
    minors = sorted({gpu.recorded.get("drm_render_minor", 0) for gpu in gpus})
    files = [dev / "kfd", *(dev / f"dri/renderD{minor}" for minor in minors)]
    absent = [file for file in files if not os.access(file, os.F_OK)]
    denied = [f for f in files if f not in absent and not os.access(f, os.R_OK | os.W_OK)]
    if not absent and not denied:
        detail = f"{files[0]} and {counted(len(minors), 'render node')} can be read and written"
        return Check("permissions", "ok", detail)
    problems, remedies = [], []
    if absent:
        problems.append(f"not there: {listing(absent, 3)}")
        remedies.append(f"Give the container {_DEVICE_OPTIONS}")
    if denied:
        groups = ",".join(sorted({_group(file) for file in denied} - {"root"})) or "render,video"
        problems.append(f"no permission to read and write {listing(denied, 3)}")
        remedies.append(f"Run sudo usermod -aG {groups} $USER and log in again")
    unusable = {*absent, *denied}
    is_partial = files[0] not in unusable and len(unusable) < len(minors)
    status: Literal["warning", "missing"] = "warning" if is_partial else "missing"
    return Check("permissions", status, "; ".join(problems), ". ".join(remedies))


def _group(file: Path) -> str:
    number = file.stat().st_gid
    try:
        return grp.getgrgid(number).gr_name
    except KeyError:
        return str(number)


def _architectures(gpus: Sequence[Agent]) -> Check:
    archs = sorted({gpu.arch or "an unnamed architecture" for gpu in gpus})
    if old := [arch for arch in archs if has_no_counters(arch) or not arch.startswith("gfx")]:
        detail = f"rocprofv3 reads no counters on {listing(old)}"
        remedy = "Use a GPU of gfx9 or later"
        return Check("architecture", "missing" if old == archs else "warning", detail, remedy)
    if unknown := [arch for arch in archs if not find_family(arch)]:
        detail = f"the counter slots of {listing(unknown)} are not known, so plans are conservative"
        return Check("architecture", "warning", detail, "Give them with --slots, for fewer passes")
    if len(archs) > 1:
        remedy = "Counters are planned for one: choose with --arch or ROCR_VISIBLE_DEVICES"
        return Check("architecture", "warning", f"the visible GPUs are {listing(archs)}", remedy)
    return Check("architecture", "ok", f"counters can be planned for {archs[0]}")


def _sensors(root: Path, gpus: Sequence[Agent]) -> Check:
    rows = Sensors(root, {str(gpu.node_id): gpu for gpu in gpus}).read()
    unreadable = [row["sensor"] for row in rows if row["value"] is None]
    if len(unreadable) == len(rows):
        remedy = "Mount all of /sys in a container; a virtual GPU or a partition may have none"
        return Check("sensors", "missing", f"none can be read under {root / 'class/drm'}", remedy)
    # Few cards have every sensor, so a missing one is not a problem.
    gaps = f"; null: {listing(dict.fromkeys(unreadable), 10)}" * bool(unreadable)
    return Check("sensors", "ok", f"{len(rows) - len(unreadable)} of {len(rows)} can be read{gaps}")


def performance_level(root: Path, gpus: Sequence[Agent]) -> Iterator[Check]:
    """Yield the check of the power level, which matters only on RDNA 3 and 4."""
    levels = {
        folder / _LEVEL_FILE: kfd.read_text(folder / _LEVEL_FILE) or "unknown"
        for gpu in gpus
        if rdna_generation(gpu.arch) in (11, 12) and (folder := kfd.device_folder(root, gpu))
    }
    if wrong := {file: level for file, level in levels.items() if level != _STABLE}:
        found = listing(f"{level} on {file.parents[1].name}" for file, level in wrong.items())
        detail = f"{found}: gfx11 and gfx12 may count zero unless it is stable_std"
        remedy = f"echo {_STABLE} | sudo tee {' '.join(map(str, wrong))}"
        yield Check("performance level", "warning", detail, remedy)
    elif levels:
        yield Check("performance level", "ok", "stable_std")


def _rocm() -> Check:
    root, version = installation.rocm_root(), installation.rocm_version()
    for name in installation.ROOT_VARIABLES:
        if (value := os.environ.get(name)) and not os.access(value, os.F_OK):
            detail = f"{name} is {value}, which does not exist"
            return Check("ROCm", "warning" if root else "missing", detail, f"Correct {name}")
    if root is None:
        detail = f"not at $ROCM_PATH, $ROCM_HOME or {installation.DEFAULT_ROOT}"
        return Check("ROCm", "missing", detail, _INSTALL)
    if version is None:
        detail = f"{root} has no .info/version, so it may be only a part of ROCm"
        return Check("ROCm", "warning", detail, _INSTALL)
    return Check("ROCm", "ok", f"{version} at {root}")


def _rocprofv3() -> Check:
    program = installation.find_rocprofv3()
    if program is None:
        return Check("rocprofv3", "missing", "not on PATH or in ROCm's bin folder", _INSTALL)
    try:
        version = tools.profiler_versions(program).get("version")
    except tools.ToolFailed as failure:
        remedy = "It is a Python script: see that python3 runs, or reinstall rocprofiler-sdk"
        return Check("rocprofv3", "missing", f"{program} does not run: {failure}", remedy)
    version_text = f"version {version}" if version else "which gives no version, as before ROCm 7.0"
    return Check("rocprofv3", "ok", f"{program}, {version_text}")


def _release() -> Check:
    release, version = (
        rocm.installed_release(),
        installation.version_at(installation.profiler_root()),
    )
    numbers = version_numbers(version or "")
    detail = f"rocprofv3 is used as in ROCm {release.name}"
    if numbers and numbers < version_numbers(OLDEST.name):
        detail = f"ROCm {version} is older than {OLDEST.name}, the first that writes JSON"
        return Check("release", "missing", detail, _INSTALL)
    if numbers > version_numbers(NEWEST.name):
        detail += ", the newest release that roclake knows"
    elif not numbers:
        detail += ", going by its --version and --help"
    detail += f": {release.input_format} input, results in {release.pass_folder}"
    if release.record_limit:
        detail += f", at most {release.record_limit} counter values a dispatch"
    if lacking := [what for option, what in _FEATURES.items() if option not in release.options]:
        detail += f"; no {listing(lacking, len(lacking))}"
    if release.record_limit:
        remedy = f"Upgrade to ROCm {FIRST_WITHOUT_RECORD_LIMIT.name} or later"
        return Check("release", "warning", detail, remedy)
    return Check("release", "ok", detail)


def _definitions(gpus: Sequence[Agent]) -> Check:
    problems: list[str] = []
    definitions = rocm.installed_definitions(problems.append)
    if problems and definitions:
        return Check("definitions", "warning", problems[0], "Nothing, unless you need that entry")
    if problems:
        return Check("definitions", "missing", problems[0], "Reinstall rocprofiler-sdk")
    if not definitions:
        detail = "ROCm has no counter_defs.yaml or config.yaml; only roclake's own metrics apply"
        return Check("definitions", "warning", detail, "Upgrade ROCm, or use --definitions FILE")
    file, archs = installation.definitions_file(), sorted({gpu.arch for gpu in gpus if gpu.arch})
    if unlisted := [a for a in archs if not any(each.applies_to(a) for each in definitions)]:
        detail = f"{file} has no counters for {listing(unlisted)}"
        remedy = "Upgrade to a ROCm that supports this GPU"
        return Check("definitions", "missing" if unlisted == archs else "warning", detail, remedy)
    names = {each.name for each in definitions}
    return Check("definitions", "ok", f"{counted(len(names), 'name')} in {file}")


def _hip(gpus: Sequence[Agent]) -> Iterator[Check]:
    version = tools.hip_python_version()
    if version is None:
        remedy = "pip install hip-python (Linux on x86-64 only)"
        yield Check("hip-python", "missing", "not installed", remedy)
        return
    yield Check("hip-python", "ok", version)
    try:
        runtime, devices = tools.load_hip()
    except tools.ToolFailed as failure:
        remedy = "Set ROCM_PATH to a ROCm that has lib/libamdhip64.so, or add to LD_LIBRARY_PATH"
        yield Check("HIP runtime", "missing", f"hip-python cannot load it: {failure}", remedy)
        return
    detail = f"{runtime}, which sees {counted(devices, 'GPU')}"
    if devices == len(gpus):
        yield Check("HIP runtime", "ok", detail)
    else:
        remedy = "Check the permissions, and that this ROCm supports the GPU: rocminfo has details"
        yield Check("HIP runtime", "warning", f"{detail}; sysfs shows {len(gpus)}", remedy)
