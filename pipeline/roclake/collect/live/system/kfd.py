"""Reads this machine's agents from the KFD topology that the amdgpu driver publishes in sysfs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from roclake.agents import PROPERTIES, Agent, AgentType, arch_of_version

NODES = "class/kfd/kfd/topology/nodes"
_ROCR = "ROCR_VISIBLE_DEVICES"
# HIP uses the first of these variables that is set.
_HIP = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")
# The HSA runtime uses these limits for every GPU, and the driver does not list them.
_LAUNCH_LIMITS = {"workgroup_max_size": 1024, "grid_max_size": 2**32 - 1}
# In each triple, the first property is the second divided by the third.
_QUOTIENTS = (
    ("cu_count", "simd_count", "simd_per_cu"),
    ("num_shader_banks", "array_count", "simd_arrays_per_engine"),
    ("cu_per_engine", "cu_count", "num_shader_banks"),
)


def sysfs_root(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("ROCLAKE_SYSFS") or "/sys")


def sysfs_sibling(root: Path, name: str) -> Path:
    """Return the `dev` or `proc` folder of the machine whose sysfs is at `root`."""
    return root.absolute().parent / name


def device_folder(root: Path, gpu: Agent) -> Path | None:
    """Return the folder in which the driver keeps a GPU's sensors and settings."""
    minor = gpu.recorded.get("drm_render_minor")
    return root / f"class/drm/renderD{minor}/device" if minor else None


def read_text(file: Path) -> str:
    """Return a sysfs file's text, or "" if it is absent, forbidden or unreadable in a reset."""
    try:
        return file.read_text("utf-8", "replace").strip()
    except OSError:
        return ""


def node_folders(root: Path) -> Iterator[Path]:
    """Yield the node folders up to the first gap in their numbers, as rocprofiler-sdk does."""
    for number in count():
        # Path.is_dir would raise if a parent folder is forbidden.
        if not os.path.isdir(folder := root / NODES / str(number)):  # noqa: PTH112
            return
        yield folder


def read_agents(root: Path, environment: Mapping[str, str]) -> list[Agent]:
    """Return an agent for each readable node, numbered as rocprofiler-sdk numbers them."""
    agents: list[Agent] = []
    unique_ids: dict[int, int] = {}
    readable = (
        (folder, properties)
        for folder in node_folders(root)
        if (properties := _read_properties(folder / "properties"))
    )
    for logical, (folder, properties) in enumerate(readable):
        if agent := _agent(folder, properties):
            index = sum(earlier.type is agent.type for earlier in agents)
            if agent.type is AgentType.GPU:
                unique_ids[len(agents)] = properties.get("unique_id", 0)
            agent = replace(agent, logical_node_id=logical, logical_node_type_id=index)
            agents.append(replace(agent, name=_name(root, agent), device_index=index))
    for ordinal, position in enumerate(_hip_order(unique_ids, environment)):
        agents[position] = replace(agents[position], hip_device=ordinal)
    return agents


def visible_gpus(agents: Iterable[Agent]) -> list[Agent]:
    """Return the GPUs that a HIP program sees, in order of HIP device number."""
    visible = (agent for agent in agents if agent.hip_device is not None)
    return sorted(visible, key=lambda agent: agent.hip_device or 0)


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) <= 20 else None


def _read_properties(file: Path) -> dict[str, int]:
    lines = (line.partition(" ") for line in read_text(file).splitlines())
    return {name: value for name, _, text in lines if (value := _number(text.strip())) is not None}


def _agent(folder: Path, properties: Mapping[str, int]) -> Agent | None:
    """Return the node's agent with the properties that are known, or None if it runs no code."""
    known = {"num_xcc": 1, **properties, **_memory(folder, properties.get("mem_banks_count"))}
    arch = None
    if properties.get("cpu_cores_count"):
        kind, known["cu_count"] = AgentType.CPU, properties["cpu_cores_count"]
    elif properties.get("simd_count"):
        kind = AgentType.GPU
        known |= _LAUNCH_LIMITS
        arch = arch_of_version(properties.get("gfx_target_version"))
        for name, whole, each in _QUOTIENTS:
            if known.get(whole) and known.get(each):
                known[name] = known[whole] // known[each]
        if properties.get("simd_per_cu") and properties.get("max_waves_per_simd"):
            known["max_waves_per_cu"] = properties["simd_per_cu"] * properties["max_waves_per_simd"]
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
    listed = (_read_properties(file) for file in sorted(folder.glob("mem_banks/*/properties")))
    banks = [bank for bank in listed if "size_in_bytes" in bank]
    # If a bank is unreadable, the sum of the others would be mistaken for the whole memory.
    if not banks or len(banks) != bank_count:
        return {}
    names = {"mem_clk_max": "mem_clk_max", "width": "mem_bus_width"}
    first = {ours: banks[0][theirs] for theirs, ours in names.items() if theirs in banks[0]}
    return first | {"mem_size_in_bytes": sum(bank["size_in_bytes"] for bank in banks)}


def _name(root: Path, agent: Agent) -> str | None:
    if agent.type is AgentType.GPU:
        # The node's own name is only a code name, or "ip discovery".
        device = device_folder(root, agent)
        return (read_text(device / "product_name") if device else "") or agent.arch
    for line in read_text(sysfs_sibling(root, "proc") / "cpuinfo").splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip() or None
    return None


def _hip_order(unique_ids: Mapping[int, int], environment: Mapping[str, str]) -> list[int]:
    """Return the keys of the visible GPUs. ROCr filters them first, and HIP filters the rest."""
    order = list(unique_ids)
    if text := environment.get(_ROCR):
        order = _select_devices(text, order, unique_ids, stop_at_repeat=True)
    if text := next(filter(None, map(environment.get, _HIP)), None):
        order = _select_devices(text, order, unique_ids, stop_at_repeat=False)
    return order


def _select_devices(
    text: str, offered: Sequence[int], unique_ids: Mapping[int, int], *, stop_at_repeat: bool
) -> list[int]:
    """Return the GPUs that a visibility variable lists, by number or by UUID prefix.

    An entry that does not name exactly one GPU ends the list, which is why -1 hides them all.
    """
    chosen: list[int] = []
    for entry in (each.strip().lower() for each in text.split(",")):
        if (index := _number(entry)) is not None:
            named = offered[index : index + 1]
        else:
            known = (key for key in offered if unique_ids[key] and len(entry) > len("gpu-"))
            named = [key for key in known if f"gpu-{unique_ids[key]:016x}".startswith(entry)]
        if len(named) != 1 or (stop_at_repeat and named[0] in chosen):
            break
        if named[0] not in chosen:
            chosen.append(named[0])
    return chosen
