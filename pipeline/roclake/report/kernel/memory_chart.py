"""The memory chart: each level from the LDS and the L1 cache to memory, and the traffic between."""

from collections.abc import Iterator

from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Cell, Panel, Row, Table, Text

MEMORY = "memory"
_HEADINGS = ["", "bytes", "GB/s", "of peak", "hits", "latency"]
# A row has a metric for each column, or `-`, or alternatives joined by `|`. A label that starts
# with an arrow is traffic between two levels. A GPU has only some of these rows.
_CHART = {
    "Instruction cache": "- InstructionCacheBandwidth InstructionCacheBandwidthPercent "
    "InstructionCacheHit InstrFetchLatency",
    "Scalar cache": "- ScalarCacheBandwidth ScalarCacheBandwidthPercent "
    "ScalarCacheHit ScalarMemoryLatency",
    "LDS": "LDSBytes LDSBandwidth LDSBandwidthPercent - LdsLatency",
    "Vector L0": "L0Bytes L0Bandwidth L0BandwidthPercent L0HitPercent -",
    "GL1": "- - - GL1HitPercent -",
    "Vector L1": "L1Bytes L1Bandwidth L1BandwidthPercent L1CacheHit L1Latency",
    "↑ read from L2": "L1ToL2ReadBytes|GL1ToL2ReadBytes - - - L2ReadLatency",
    "↓ written to L2": "L1ToL2WriteBytes|GL1ToL2WriteBytes - - - L2WriteLatency",
    "L2": "L2Bytes L2Bandwidth L2BandwidthPercent L2CacheHit -",
    "↑ read": "FETCH_SIZE FetchBandwidth - - MemoryReadLatency",
    "↓ written": "WRITE_SIZE WriteBandwidth - - MemoryWriteLatency",
    "Memory": "MemoryBytes MemoryBandwidth MemoryBandwidthPercent - -",
}
_LEGEND = (
    "Bytes are for one launch, and latencies are in cycles. Memory is all that lies beyond the L2 "
    "cache: HBM, any Infinity Cache, and other devices. A rate uses the durations of its own "
    "passes, so rates from different passes need not add up."
)


def memory_chart(values: Values, is_brief: bool) -> Iterator[Panel]:
    every = (Row(k, _cells(values, names), is_detail=k[0] in "↑↓") for k, names in _CHART.items())
    if rows := [row for row in every if any(cell.measurement for cell in row.cells)]:
        yield Panel(MEMORY, "Memory chart", [Table(rows, _HEADINGS, "levels"), Text(_LEGEND)])


def _cells(values: Values, names: str) -> list[Cell]:
    return [values.cell(values.get(*name.split("|")), is_bare=True) for name in names.split()]
