"""Defines the named sets of metrics that `--set` accepts."""

from roclake.errors import UsageError, did_you_mean
from roclake.metrics.catalogue import catalogue
from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.library import Library
from roclake.metrics.language import nodes
from roclake.text import clipped

_ALL, _FULL = "all", "full"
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
    "findings": """MemoryBandwidthPercent RatedBandwidthPercent LeastBandwidthPercent
        L2BandwidthPercent L1BandwidthPercent AddressWorkPercent L0BandwidthPercent LDSBusyPercent
        VALUBusy VectorIssuePercent MfmaUtil ScalarBusyPercent LDSBankConflict
        LDSUnalignedStallPercent CoalescingPercent L1AccessesPerInstruction DieImbalance
        EngineImbalance ActiveCycleExcess OccupancyPercent WaveWaitPercent WaveIssueWaitPercent""",
}
SET_NAMES = (*_SETS, _ALL, _FULL)


def metrics_in_set(name: str, arch: str | None = None) -> list[str]:
    """Return the metrics of a set, including those that the architecture lacks."""
    if name in (_ALL, _FULL):
        names = sorted({each.name for each in catalogue() if each.expression})
        resolver = Resolver(Library(), arch)
        return [each for each in names if name == _FULL or not _is_detail(resolver.metric(each))]
    if name not in _SETS:
        hint = did_you_mean(name, SET_NAMES) or f"; the sets are {', '.join(SET_NAMES)}"
        raise UsageError(f"--set {clipped(name)}: there is no such set{hint}")
    return _SETS[name].split()


def _is_detail(resolved: nodes.Node) -> bool:
    """A metric is a detail if it is marked as one, or is computed from one."""
    return any(isinstance(n, nodes.Named) and n.definition.is_detail for n in nodes.walk(resolved))
