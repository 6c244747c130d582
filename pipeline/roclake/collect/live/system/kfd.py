"""This machine's agents, from the topology that the amdgpu driver publishes in sysfs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from roclake.agents import PROPERTIES, Agent, AgentType

NODES = "class/kfd/kfd/topology/nodes"
_ROCR = "ROCR_VISIBLE_DEVICES"
# The first of these that is set counts.
_HIP = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
# The HSA runtime fixes these for every GPU, and the driver does not list them.
_LAUNCH_LIMITS = {"workgroup_max_size": 1024, "grid_max_size": 2**32 - 1}
_QUOTIENTS = (
    ("cu_count", "simd_count", "simd_per_cu"),
    ("num_shader_banks", "array_count", "simd_arrays_per_engine"),
    ("cu_per_engine", "cu_count", "num_shader_banks"),
)


def sysfs_root(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("ROCLAKE_SYSFS") or "/sys")


def beside_sysfs(root: Path, name: str) -> Path:
    """`dev` or `proc` of the machine whose sysfs is at `root`."""
    return root.absolute().parent / name


def device_folder(root: Path, gpu: Agent) -> Path | None:
    """Where the driver keeps a GPU's sensors and settings."""
    minor = gpu.recorded.get("drm_render_minor")
    return root / f"class/drm/renderD{minor}/device" if minor else None


def read_text(file: Path) -> str:
    """Empty where the file is absent, forbidden by a device cgroup, or fails during a reset."""
    try:
        return file.read_text("utf-8", "replace").strip()
    except OSError:
        return ""


def node_folders(root: Path) -> Iterator[Path]:
    """Up to the first gap in the numbers, which is where the profiler stops too."""
    for number in count():
        # Path.is_dir raises where a parent folder is forbidden.
        if not os.path.isdir(folder := root / NODES / str(number)):  # noqa: PTH112
            return
        yield folder


def read_agents(root: Path, environment: Mapping[str, str]) -> list[Agent]:
    """Every readable node, numbered as rocprofiler-sdk numbers it."""
    agents: list[Agent] = []
    unique_ids: dict[int, int] = {}
    readable = (
        (folder, found) for folder in node_folders(root) if (found := _pairs(folder / "properties"))
    )
    for logical, (folder, found) in enumerate(readable):
        agent = _agent(folder, found)
        if agent is None:
            continue
        rank = sum(earlier.type is agent.type for earlier in agents)
        if agent.type is AgentType.GPU:
            unique_ids[len(agents)] = found.get("unique_id", 0)
        agents.append(
            replace(
                agent,
                name=_name(root, agent),
                device_index=rank,
                logical_node_id=logical,
                logical_node_type_id=rank,
            )
        )
    for ordinal, place in enumerate(_hip_order(unique_ids, environment)):
        agents[place] = replace(agents[place], hip_device=ordinal)
    return agents


def visible_gpus(agents: Iterable[Agent]) -> list[Agent]:
    """The GPUs that a HIP program sees, in its order."""
    visible = (agent for agent in agents if agent.hip_device is not None)
    return sorted(visible, key=lambda agent: agent.hip_device or 0)


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 20 else None


def _pairs(file: Path) -> dict[str, int]:
    lines = (line.partition(" ") for line in read_text(file).splitlines())
    return {name: value for name, _, text in lines if (value := _number(text.strip())) is not None}


def _agent(folder: Path, found: Mapping[str, int]) -> Agent | None:
    """None for a node that runs no code. What cannot be worked out is left out."""
    known = {"num_xcc": 1, **found, **_memory(folder, found.get("mem_banks_count"))}
    arch = None
    if found.get("cpu_cores_count"):
        kind, known["cu_count"] = AgentType.CPU, found["cpu_cores_count"]
    elif found.get("simd_count"):
        kind = AgentType.GPU
        known |= _LAUNCH_LIMITS
        if version := found.get("gfx_target_version"):
            arch = f"gfx{version // 10000}{version // 100 % 100}{version % 100:x}"
        for name, whole, each in _QUOTIENTS:
            if known.get(whole) and known.get(each):
                known[name] = known[whole] // known[each]
        if found.get("simd_per_cu") and found.get("max_waves_per_simd"):
            known["max_waves_per_cu"] = found["simd_per_cu"] * found["max_waves_per_simd"]
    else:
        return None
    return Agent(
        type=kind,
        arch=arch,
        node_id=int(folder.name),
        gpu_id=_number(read_text(folder / "gpu_id")),
        recorded={name: known[name] for name in PROPERTIES if name in known},
    )


def _memory(folder: Path, bank_count: int | None) -> dict[str, int]:
    listed = (_pairs(file) for file in sorted(folder.glob("mem_banks/*/properties")))
    banks = [bank for bank in listed if "size_in_bytes" in bank]
    # The sum of only some banks would pass for the whole memory.
    if not banks or len(banks) != bank_count:
        return {}
    names = {"mem_clk_max": "mem_clk_max", "width": "mem_bus_width"}
    first = {ours: banks[0][theirs] for theirs, ours in names.items() if theirs in banks[0]}
    return first | {"mem_size_in_bytes": sum(bank["size_in_bytes"] for bank in banks)}


def _name(root: Path, agent: Agent) -> str | None:
    if agent.type is AgentType.GPU:
        # The node's own name is a code name, or just "ip discovery".
        device = device_folder(root, agent)
        return (read_text(device / "product_name") if device else "") or agent.arch
    for line in read_text(beside_sysfs(root, "proc") / "cpuinfo").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip() or None
    return None


def _hip_order(unique_ids: Mapping[int, int], environment: Mapping[str, str]) -> list[int]:
    """The keys of the visible GPUs: ROCr chooses first, and HIP chooses among what is left."""
    order = list(unique_ids)
    if text := environment.get(_ROCR):
        order = _chosen(text, order, unique_ids, repeat_ends=True)
    if text := next(filter(None, map(environment.get, _HIP)), None):
        order = _chosen(text, order, unique_ids, repeat_ends=False)
    return order


def _chosen(
    text: str, offered: Sequence[int], unique_ids: Mapping[int, int], *, repeat_ends: bool
) -> list[int]:
    """An entry that names no single GPU ends the list, which is how -1 hides them all."""
    chosen: list[int] = []
    for entry in (each.strip().lower() for each in text.split(",")):
        if (index := _number(entry)) is not None:
            named = offered[index : index + 1]
        else:
            known = (key for key in offered if unique_ids[key] and len(entry) > len("gpu-"))
            named = [key for key in known if f"gpu-{unique_ids[key]:016x}".startswith(entry)]
        if len(named) != 1 or (repeat_ends and named[0] in chosen):
            break
        if named[0] not in chosen:
            chosen.append(named[0])
    return chosen
