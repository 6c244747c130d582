"""Reads sysinfo.csv, in which rocprof-compute describes the machine."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from roclake.agents import Agent, AgentType
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.header import Header

# The last of several headings is that of Omniperf 1.x.
_PROPERTIES = {
    "cu_count": ("cupergpu", "numcu"),
    "simd_per_cu": ("simdpercu", "numsimd"),
    "num_shader_banks": ("sepergpu", "numse"),
    "simd_arrays_per_engine": ("saperse",),
    "wave_front_size": ("wavesize",),
    "workgroup_max_size": ("workgroupmaxsize", "maxworkgroupsize"),
    "max_waves_per_cu": ("maxwavespercu",),
    "max_engine_clk_fcompute": ("maxsclk", "sclk"),
    "mem_clk_max": ("maxmclk", "mclk"),
    "num_xcc": ("numxcd",),
    "l1_size_in_kb": ("gpul1", "l1"),
    "l2_size_in_kb": ("gpul2", "l2"),
    "l2_channels": ("totall2chan", "l2banks"),
    "lds_banks_per_cu": ("ldsbankspercu", "ldsbanks"),
    "sqc_count": ("sqcpergpu", "numsqc"),
    "device_id": ("gpuchipid", "chipid"),
}
_ONE_DIE = re.compile(r"gfx(90.|1[01]..|120.)")
# The profiler works out hbm_bw from this many bytes for each channel and memory clock.
_CHANNEL_BYTES = 32
# CST and IST each name several zones. They are taken as Chicago's and India's.
_ZONE_HOURS = {
    **{"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "IST": 5.5, "JST": 9, "KST": 9},
}


@dataclass(frozen=True)
class Machine:
    gpu: Agent = field(default_factory=lambda: Agent(type=AgentType.GPU))
    host: str | None = None
    command: str | None = None
    rocm_version: str | None = None
    time: datetime | None = None


def is_sysinfo(header: Header) -> bool:
    return header.has("gpuarch", "cupergpu") or header.has("gpusoc", "numcu")


def read_machine(batch: CsvBatch) -> Machine:
    if not batch.height:
        raise batch.source.error("there is no row below the header")
    if batch.height > 1 and batch.row_hashes().n_unique() > 1:
        raise batch.error(1, "it describes more than one machine")
    fields = {name: batch.integers(*keys)[0] for name, keys in _PROPERTIES.items()}
    fields["hbm_channels"] = _memory_channels(batch, fields["mem_clk_max"])
    known = {name: value for name, value in fields.items() if value}
    arch = (batch.text("gpuarch", "gpusoc")[0] or "").lower().partition(":")[0] or None
    if match := re.fullmatch(r"gfx(\d+)(\d)([0-9a-f])", arch or ""):
        known["gfx_target_version"] = (
            int(match[1]) * 10000 + int(match[2]) * 100 + int(match[3], 16)
        )
        # Some releases declare two shader arrays for these, which have one.
        if match[1] == "9":
            known["simd_arrays_per_engine"] = 1
        if _ONE_DIE.fullmatch(match[0]):
            known.setdefault("num_xcc", 1)
    name = batch.text("gpumodel", "name")[0]
    gpu = Agent(type=AgentType.GPU, arch=arch, name=name, recorded=known)
    return Machine(
        Agent(type=gpu.type, arch=arch, name=gpu.name, recorded=gpu.properties),
        batch.text("hostname")[0],
        batch.text("command")[0],
        batch.text("rocmversion", "hostrocmver")[0],
        _time(batch.text("timestamp", "date")[0] or ""),
    )


def _time(text: str) -> datetime | None:
    """Read a time such as `Thu Apr  2 20:24:48 2026 (UTC)`. An unknown zone is taken as UTC."""
    local, _, zone = text.removesuffix(")").partition("(")
    for format in ("%a %b %d %H:%M:%S %Y", "%a %d %b %Y %I:%M:%S %p"):
        with suppress(ValueError):
            time = datetime.strptime(local.strip(), format).replace(tzinfo=UTC)
            return time - timedelta(hours=_ZONE_HOURS.get(zone, 0))
    return None


def _memory_channels(batch: CsvBatch, clock_mhz: int | None) -> int | None:
    """Return the channels that give the declared peak in GB/s, or else the declared channels."""
    index = batch.index_of("hbmbw")
    if index is not None and clock_mhz and (peak := batch.numbers([index])[0]):
        return round(1000 * float(peak) / (_CHANNEL_BYTES * clock_mhz))
    channels: int | None = batch.integers("numhbmchannels", "nummemorychannels")[0]
    return channels
