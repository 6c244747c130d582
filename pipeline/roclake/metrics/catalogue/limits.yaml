# An address unit also counts as busy while a slower unit behind it holds it up.
AddressWorkPercent:
  description: Share of the active time in which the mean address unit (TA) worked without a stall.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: max(0, AddressBusyPercent - AddressStallPercent - AddressDataStallPercent)

# CSV recordings lack the memory's clock. These are the products' nominal rates, for one agent.
RatedMemoryBandwidth:
  description: Bandwidth of the fastest memory that a GPU of this architecture is sold with.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908: {expression: 1229}
    gfx90a: {expression: 1639}
    gfx94*: {expression: 6144}
    gfx950: {expression: 8192}
    gfx1010: {expression: 448}
    gfx1012: {expression: 224}
    gfx1030: {expression: 576}
    gfx1031: {expression: 432}
    gfx1032: {expression: 280}
    gfx1034: {expression: 144}
    gfx1035: {expression: 102.4}
    gfx1100: {expression: 960}
    gfx1101: {expression: 624}
    gfx1102: {expression: 288}
    gfx1103: {expression: 120}
    gfx1150/gfx1152: {expression: 128}
    gfx1151: {expression: 256}
    gfx1200: {expression: 320}
    gfx1201: {expression: 640}

# The Infinity Cache can serve up to four times the memory's rate. More than that is out of range.
RatedBandwidthPercent:
  description: >-
    MemoryBandwidth as a share of RatedMemoryBandwidth. It is 100 where the Infinity Cache lets a
    kernel exceed that.
  unit: "%"
  range: [0, 100]
  architectures: >-
    gfx1010/gfx1012/gfx1030/gfx1031/gfx1032/gfx1034/gfx1035/gfx1100/gfx1101/gfx1102/gfx1103/gfx1150/gfx1151/gfx1152
  expression: >-
    where(MemoryBandwidth > 4 * RatedMemoryBandwidth, 100 * MemoryBandwidth / RatedMemoryBandwidth,
    min(100, 100 * MemoryBandwidth / RatedMemoryBandwidth))

# Slower products and partitions share a CDNA architecture, and gfx120x counts no bytes written.
LeastBandwidthPercent:
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      description: >-
        Least that MemoryBandwidthPercent can be, for a recording that lacks the memory's clock.
      expression: 100 * MemoryBandwidth / RatedMemoryBandwidth
    gfx1200/gfx1201:
      description: FetchBandwidth as a share of RatedMemoryBandwidth. It leaves out the writes.
      expression: >-
        where(FetchBandwidth > 4 * RatedMemoryBandwidth,
        100 * FetchBandwidth / RatedMemoryBandwidth,
        min(100, 100 * FetchBandwidth / RatedMemoryBandwidth))
