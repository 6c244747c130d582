"""Describes GPUs from the output of rocminfo, which rocprof v1 keeps in results.sysinfo.txt."""

import re
from collections.abc import Mapping
from dataclasses import replace

from roclake.agents import Agent, AgentType

_PROPERTIES = {
    "ComputeUnit": "cu_count",
    "SIMDsperCU": "simd_per_cu",
    "WavefrontSize": "wave_front_size",
    "MaxWavesPerCU": "max_waves_per_cu",
    "MaxClockFreq.(MHz)": "max_engine_clk_fcompute",
    "ShaderEngines": "num_shader_banks",
    "ShaderArrs.perEng.": "simd_arrays_per_engine",
}


def parse_rocminfo(text: str) -> dict[str, str]:
    """Return the agents' fields under the keys that results.json has for them."""
    fields: dict[str, str] = {}
    for number, section in enumerate(re.split(r"(?m)^Agent \d+\s*$", text)[1:], 1):
        for name, value in re.findall(r"(?m)^  (\w[^:\n]*):(.*)$", section):
            fields.setdefault(f"Agent{number}.{name.replace(' ', '')}", value.strip())
    return fields


def described_gpu(gpu: Agent, rocminfo: Mapping[str, str]) -> Agent:
    """Return the GPU with its architecture and properties, if rocminfo leaves no doubt of them.

    Depending on the release, rocprof's number for a GPU is its node or its index among the GPUs.
    """
    agents: dict[str, dict[str, str]] = {}
    for key, value in rocminfo.items():
        agent, _, name = key.partition(".")
        agents.setdefault(agent, {})[name] = value
    gpus = [fields for fields in agents.values() if fields.get("DeviceType") == "GPU"]
    candidates = [
        _description(fields)
        for index, fields in enumerate(gpus)
        if str(gpu.gpu_id) in (str(index), fields.get("Node"))
    ]
    if not candidates or any(each != candidates[0] for each in candidates):
        return gpu
    return replace(candidates[0], gpu_id=gpu.gpu_id)


def _description(fields: Mapping[str, str]) -> Agent:
    numbers = {new: re.match(r"\d{1,5}\b", fields.get(old, "")) for old, new in _PROPERTIES.items()}
    recorded = {name: int(match[0]) for name, match in numbers.items() if match}
    if recorded.get("simd_arrays_per_engine") != 1:
        # With several arrays in an engine, the line may count either the engines or the arrays.
        recorded.pop("num_shader_banks", None)
    arch = re.match(r"gfx\w+", fields.get("Name", ""))
    return Agent(type=AgentType.GPU, arch=arch[0] if arch else None, recorded=recorded)
