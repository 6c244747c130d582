"""Reads sysinfo.csv, in which rocprof-compute describes the machine."""

import re
from dataclasses import dataclass, field

from roclake.agents import Agent, AgentType
from roclake.collect.readers.csv.batch import CsvBatch

_PROPERTIES = {
    "cu_count": "cupergpu",
    "simd_per_cu": "simdpercu",
    "num_shader_banks": "sepergpu",
    "wave_front_size": "wavesize",
    "workgroup_max_size": "workgroupmaxsize",
    "max_waves_per_cu": "maxwavespercu",
    "max_engine_clk_fcompute": "maxsclk",
    "mem_clk_max": "maxmclk",
    "num_xcc": "numxcd",
    "l1_size_in_kb": "gpul1",
    "l2_size_in_kb": "gpul2",
    "l2_channels": "totall2chan",
    "hbm_channels": "numhbmchannels",
    "lds_banks_per_cu": "ldsbankspercu",
    "sqc_count": "sqcpergpu",
    "device_id": "gpuchipid",
}


@dataclass(frozen=True)
class Machine:
    gpu: Agent = field(default_factory=lambda: Agent(type=AgentType.GPU))
    host: str | None = None
    command: str | None = None
    rocm_version: str | None = None


def read_machine(batch: CsvBatch) -> Machine:
    if not batch.height:
        raise batch.source.error("there is no row below the header")
    if batch.height > 1 and batch.row_hashes().n_unique() > 1:
        raise batch.error(1, "it describes more than one machine")
    fields = {name: batch.integers(key)[0] for name, key in _PROPERTIES.items()}
    known = {name: value for name, value in fields.items() if value}
    arch = (batch.text("gpuarch")[0] or "").lower().partition(":")[0] or None
    if match := re.fullmatch(r"gfx(\d+)(\d)([0-9a-f])", arch or ""):
        known["gfx_target_version"] = (
            int(match[1]) * 10000 + int(match[2]) * 100 + int(match[3], 16)
        )
        if match[1] == "9":
            known["simd_arrays_per_engine"] = 1
    gpu = Agent(type=AgentType.GPU, arch=arch, name=batch.text("gpumodel")[0], recorded=known)
    return Machine(
        Agent(type=gpu.type, arch=arch, name=gpu.name, recorded=gpu.properties),
        batch.text("hostname")[0],
        batch.text("command")[0],
        batch.text("rocmversion")[0],
    )
