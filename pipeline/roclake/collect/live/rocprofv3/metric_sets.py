"""Defines the named sets of metrics that `--set` accepts."""

from roclake.errors import UsageError, did_you_mean
from roclake.metrics.catalogue import catalogue
from roclake.text import clipped

_EVERYTHING = "all"
_SETS = {
    "basic": "GPU_UTIL Wavefronts OccupancyPercent VALUBusy MemUnitBusy L2CacheHit",
    "memory": """FETCH_SIZE WRITE_SIZE FetchBandwidth WriteBandwidth MemoryBandwidth
        MemoryBandwidthPercent MemUnitBusy MemUnitStalled""",
    "cache": "L2CacheHit L1CacheHit sL1dCacheHitRate L1iCacheHitRate L2Bandwidth L1Bandwidth",
    "compute": "GPU_UTIL VALUBusy SALUBusy VALUUtilization MfmaUtil",
    "instructions": "VALUInsts SALUInsts SFetchInsts VFetchInsts VWriteInsts LDSInsts",
    "occupancy": "Wavefronts OccupancyPercent MeanOccupancyPerCU WaveWaitPercent",
    "lds": "LDSBankConflict LDSConflictsPerAccess LDSBandwidth",
    "latency": "WaveWaitPercent VmemLatency LdsLatency MemoryReadLatency MemoryWriteLatency",
    "imbalance": "DieImbalance EngineImbalance ChannelImbalance",
    "roofline": """FlopRate MemoryBandwidth FetchBandwidth IntensityMemory IntensityL2 IntensityL1
        IntensityLDS""",
}
SET_NAMES = (*_SETS, _EVERYTHING)


def metrics_in_set(name: str) -> list[str]:
    """Return the metrics of a set, including those that some architectures lack."""
    if name == _EVERYTHING:
        return sorted({each.name for each in catalogue() if each.expression})
    if name not in _SETS:
        hint = did_you_mean(name, SET_NAMES) or f"; the sets are {', '.join(SET_NAMES)}"
        raise UsageError(f"--set {clipped(name)}: there is no such set{hint}")
    return _SETS[name].split()
