"""A sysfs tree as the amdgpu driver lays it out, made from agents with rocprofv3's JSON keys."""

import re
from pathlib import Path

# What the driver lists in a node's `properties`. The profiler works out the other keys.
LISTED = """
    cpu_cores_count simd_count mem_banks_count caches_count io_links_count cpu_core_id_base
    simd_id_base max_waves_per_simd lds_size_in_kb gds_size_in_kb num_gws wave_front_size
    array_count simd_arrays_per_engine cu_per_simd_array simd_per_cu max_slots_scratch_cu
    gfx_target_version vendor_id device_id location_id domain drm_render_minor hive_id
    num_sdma_engines num_sdma_xgmi_engines num_sdma_queues_per_engine num_cp_queues
    max_engine_clk_fcompute local_mem_size unique_id num_xcc max_engine_clk_ccompute
"""

SENSOR_FILES = {
    "hwmon/hwmon3/power1_average": 142_500_000,
    "hwmon/hwmon3/freq1_input": 2_100_000_000,
    "hwmon/hwmon3/freq2_input": 1_300_000_000,
    "hwmon/hwmon3/temp1_label": "edge",
    "hwmon/hwmon3/temp1_input": 41_000,
    "hwmon/hwmon3/temp2_label": "junction",
    "hwmon/hwmon3/temp2_input": 55_500,
    "hwmon/hwmon3/temp3_label": "mem",
    "hwmon/hwmon3/temp3_input": 47_000,
    "mem_info_vram_used": 2**30,
    "mem_info_vram_total": 192 * 2**30,
    "gpu_busy_percent": 87,
    "mem_busy_percent": 12,
}


def write_tree(root: Path, agents: list[dict], sensors: bool = True) -> Path:
    """Lay the tree out at `root`, which is returned.

    An agent with no `type` is a GPU if its name starts with gfx or it has SIMDs. A node number
    that no agent has becomes an unreadable node, as in a container. A GPU's sensors are under
    class/drm/renderD<128 + its rank>/device, unless it has a `drm_render_minor`.
    """
    nodes = root / "class/kfd/kfd/topology/nodes"
    nodes.mkdir(parents=True, exist_ok=True)
    gpus = 0
    for place, agent in enumerate(agents):
        number = agent.get("node_id", place)
        for earlier in range(number):
            (nodes / str(earlier)).mkdir(exist_ok=True)
        is_gpu = _is_gpu(agent)
        defaults = _gpu(agent, gpus) if is_gpu else {"cpu_cores_count": agent.get("cu_count", 8)}
        banks = agent.get("mem_banks") or []
        fields = {"num_xcc": 1} | defaults | agent | {"mem_banks_count": len(banks)}
        node = nodes / str(number)
        _write(node / "properties", _lines({n: fields.get(n, 0) for n in LISTED.split()}))
        _write(node / "name", fields.get("model_name", ""))
        _write(node / "gpu_id", fields.get("gpu_id", 0))
        for index, bank in enumerate(banks):
            numbers = {name: value for name, value in bank.items() if isinstance(value, int)}
            _write(node / f"mem_banks/{index}/properties", _lines(numbers))
        if is_gpu:
            gpus += 1
            files = {"power_dpm_force_performance_level": "auto"}
            files |= {"product_name": agent["product_name"]} if agent.get("product_name") else {}
            for name, value in (files | (SENSOR_FILES if sensors else {})).items():
                _write(root / f"class/drm/renderD{fields['drm_render_minor']}/device" / name, value)
    return root


def write_devices(root: Path) -> Path:
    """Plain files for /dev/kfd and the render nodes, in the `dev` beside a tree."""
    _write(root.parent / "dev/kfd", "")
    for node in root.glob("class/drm/renderD*"):
        _write(root.parent / "dev/dri" / node.name, "")
    return root.parent / "dev"


def _is_gpu(agent):
    if "type" in agent:
        return agent["type"] in (2, "GPU")
    return bool(agent.get("simd_count")) or agent.get("name", "").startswith("gfx")


def _gpu(agent, rank):
    major, minor, step = re.match(r"gfx(\d+)(\d)(\w)", agent.get("name") or "gfx942").groups()
    return {
        "gfx_target_version": int(major) * 10000 + int(minor) * 100 + int(step, 16),
        "simd_count": agent.get("cu_count", 304) * agent.get("simd_per_cu", 4),
        "simd_per_cu": 4,
        "max_waves_per_simd": 8,
        "wave_front_size": 64,
        "array_count": 32,
        "simd_arrays_per_engine": 1,
        "drm_render_minor": 128 + rank,
        "gpu_id": 50_000 + rank,
        "unique_id": 0xABCD_0000_0000_0000 + rank,
        "model_name": "ip discovery",
    }


def _lines(values):
    return "\n".join(f"{name} {value}" for name, value in values.items())


def _write(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"{value}\n")
