# The fabric takes the L2 cache's requests to this GPU's memory, to other GPUs, and over PCIe.
FabricReads:
  description: Read requests from the L2 cache to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: TCC_EA_RDREQ_sum
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ_sum

FabricWrites:
  description: Write and atomic requests from the L2 cache to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: TCC_EA_WRREQ_sum
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ_sum

FabricAtomics:
  description: Atomic requests from the L2 cache to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx90a:
      expression: TCC_EA_ATOMIC_sum
    gfx94*/gfx950:
      expression: TCC_EA0_ATOMIC_sum

FabricReads32B:
  description: Fabric reads of 32 bytes.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: TCC_EA_RDREQ_32B_sum
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ_32B_sum

FabricReads64B:
  description: Fabric reads of 64 bytes.
  unit: requests
  range: [0, null]
  architectures:
    gfx950:
      expression: TCC_EA0_RDREQ_64B_sum
    gfx94*:
      expression: max(0, TCC_EA0_RDREQ_sum - TCC_BUBBLE_sum - TCC_EA0_RDREQ_32B_sum)
    gfx908/gfx90a:
      expression: max(0, TCC_EA_RDREQ_sum - TCC_EA_RDREQ_32B_sum)

FabricReads128B:
  description: Fabric reads of 128 bytes.
  unit: requests
  range: [0, null]
  architectures:
    gfx950:
      expression: TCC_EA0_RDREQ_128B_sum
    gfx94*:
      expression: TCC_BUBBLE_sum

FabricWrites32B:
  description: Fabric writes and atomics of 32 bytes.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: max(0, TCC_EA_WRREQ_sum - TCC_EA_WRREQ_64B_sum)
    gfx94*/gfx950:
      expression: max(0, TCC_EA0_WRREQ_sum - TCC_EA0_WRREQ_64B_sum)

FabricWrites64B:
  description: Fabric writes and atomics of 64 bytes.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: TCC_EA_WRREQ_64B_sum
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ_64B_sum

LocalReads:
  description: Fabric reads that went to this GPU's own memory.
  unit: requests
  range: [0, null]
  architectures:
    gfx90a:
      expression: TCC_EA_RDREQ_DRAM_sum
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ_DRAM_sum
    gfx115*:
      detail: true
      expression: GL2C_EA_RDREQ_DRAM_sum

LocalWrites:
  description: Fabric writes and atomics that went to this GPU's own memory.
  unit: requests
  range: [0, null]
  architectures:
    gfx90a:
      expression: TCC_EA_WRREQ_DRAM_sum
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ_DRAM_sum
    gfx115*:
      detail: true
      expression: GL2C_EA_WRREQ_DRAM_sum

# The two counts may come from different passes, so their difference could fall below 0.
RemoteReads:
  description: Fabric reads that went to another GPU or to the host.
  unit: requests
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: max(0, FabricReads - LocalReads)

RemoteWrites:
  description: Fabric writes and atomics that went to another GPU or to the host.
  unit: requests
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: max(0, FabricWrites - LocalWrites)

RemoteReadPercent:
  description: Share of the fabric reads that went to another GPU or to the host.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(RemoteReads, FabricReads)

RemoteWritePercent:
  description: Share of the fabric writes and atomics that went to another GPU or to the host.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(RemoteWrites, FabricWrites)

UncachedReadSectors:
  description: Data read from uncached memory, in sectors of 32 bytes.
  unit: sectors
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_RD_UNCACHED_32B_sum
    gfx94*/gfx950:
      expression: TCC_EA0_RD_UNCACHED_32B_sum

UncachedWriteSectors:
  description: Data written to uncached memory, in sectors of 32 bytes.
  unit: sectors
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_WR_UNCACHED_32B_sum
    gfx94*/gfx950:
      expression: TCC_EA0_WR_UNCACHED_32B_sum

UncachedReadPercent:
  description: Share of the bytes read from the fabric that were of uncached memory.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(32 * UncachedReadSectors, 1024 * FETCH_SIZE)

UncachedWritePercent:
  description: Share of the bytes written to the fabric that were of uncached memory.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(32 * UncachedWriteSectors, 1024 * WRITE_SIZE)

FabricReadStallPercent:
  description: >-
    Share of the L2 cache's busy cycles in which a read waited for any destination to take it.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx90a:
      expression: >-
        100 * ratio(TCC_EA_RDREQ_IO_CREDIT_STALL_sum + TCC_EA_RDREQ_GMI_CREDIT_STALL_sum +
        TCC_EA_RDREQ_DRAM_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: >-
        100 * ratio(TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum +
        TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum, TCC_BUSY_sum)

PeerReadStallPercent:
  description: >-
    Share of the L2 cache's busy cycles in which a read waited for the link to another GPU to take
    it.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_RDREQ_GMI_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum, TCC_BUSY_sum)

PCIeReadStallPercent:
  description: Share of the L2 cache's busy cycles in which a read waited for PCIe to take it.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_RDREQ_IO_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_RDREQ_IO_CREDIT_STALL_sum, TCC_BUSY_sum)

LocalWriteStallPercent:
  description: Share of the L2 cache's busy cycles in which a write waited for the HBM to take it.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_WRREQ_DRAM_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum, TCC_BUSY_sum)

PeerWriteStallPercent:
  description: >-
    Share of the L2 cache's busy cycles in which a write waited for the link to another GPU to take
    it.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_WRREQ_GMI_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum, TCC_BUSY_sum)

PCIeWriteStallPercent:
  description: Share of the L2 cache's busy cycles in which a write waited for PCIe to take it.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_WRREQ_IO_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_WRREQ_IO_CREDIT_STALL_sum, TCC_BUSY_sum)

FabricWriteLimitStallPercent:
  description: >-
    Share of the L2 cache's busy cycles in which it was at its limit of outstanding writes.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCC_TOO_MANY_EA_WRREQS_STALL_sum, TCC_BUSY_sum)

LocalReadBandwidth:
  description: Rate of the L2 cache's reads from this GPU's own memory.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_RDREQ_DRAM_32B_sum, duration_ns)

LocalWriteBandwidth:
  description: Rate of the L2 cache's writes to this GPU's own memory.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_WRREQ_WRITE_DRAM_32B_sum, duration_ns)

LocalAtomicBandwidth:
  description: Rate of the L2 cache's atomics on this GPU's own memory.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_WRREQ_ATOMIC_DRAM_32B_sum, duration_ns)

PeerReadBandwidth:
  description: Rate of the L2 cache's reads from memory across an Infinity Fabric link.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_RDREQ_GMI_32B_sum, duration_ns)

PeerWriteBandwidth:
  description: Rate of the L2 cache's writes to memory across an Infinity Fabric link.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_WRREQ_WRITE_GMI_32B_sum, duration_ns)

PeerAtomicBandwidth:
  description: Rate of the L2 cache's atomics on memory across an Infinity Fabric link.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_WRREQ_ATOMIC_GMI_32B_sum, duration_ns)

PCIeReadBandwidth:
  description: Rate of the L2 cache's reads from memory across PCIe.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_RDREQ_IO_32B_sum, duration_ns)

PCIeWriteBandwidth:
  description: Rate of the L2 cache's writes to memory across PCIe.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_WRREQ_WRITE_IO_32B_sum, duration_ns)

PCIeAtomicBandwidth:
  description: Rate of the L2 cache's atomics on memory across PCIe.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_EA0_WRREQ_ATOMIC_IO_32B_sum, duration_ns)

# On gfx115x an arbiter (GCEA) stands between the L2 cache and the fabric.
MemoryArbiterIdlePercent:
  description: Share of its cycles in which the memory arbiter had no request.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(GCEA_SARB_STARVING_sum, GCEA_ALWAYS_COUNT_sum)

MemoryArbiterRequests:
  description: Requests that the memory arbiter counted, over its virtual channels.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_SARB_REQ_PER_VC_sum

MemoryArbiterDRAMRequests:
  description: Those of MemoryArbiterRequests that were for DRAM.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_SARB_DRAM_REQ_PER_VC_sum

DRAMReads:
  description: Read requests for DRAM that the memory arbiter counted, over its groups of clients.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_RDRAM_REQ_PER_CLIGRP_sum

DRAMWrites:
  description: Write requests for DRAM that the memory arbiter counted, over its groups of clients.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_WDRAM_REQ_PER_CLIGRP_sum

DRAMChainedReads:
  description: Those of DRAMReads that were joined to the request before them.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_RDRAM_CHAINED_REQ_PER_CLIGRP_sum

DRAMChainedWrites:
  description: Those of DRAMWrites that were joined to the request before them.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_WDRAM_CHAINED_REQ_PER_CLIGRP_sum

DRAMReadBanks:
  description: DRAM banks that had a read waiting, added up over the time.
  unit: banks
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_RDRAM_NUM_BANKS_VLD_sum

DRAMWriteBanks:
  description: DRAM banks that had a write waiting, added up over the time.
  unit: banks
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_WDRAM_NUM_BANKS_VLD_sum

DRAMReadSectors:
  description: Data that the memory arbiter read from DRAM, in sectors of 32 bytes.
  unit: sectors
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_RDRAM_SIZE_REQ_sum

DRAMWriteSectors:
  description: Data that the memory arbiter wrote to DRAM, in sectors of 32 bytes.
  unit: sectors
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_WDRAM_SIZE_REQ_sum

DRAMReadBandwidth:
  description: Rate at which the memory arbiter read from DRAM, or the Infinity Cache before it.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(32 * DRAMReadSectors, duration_ns)

DRAMWriteBandwidth:
  description: Rate at which the memory arbiter wrote to DRAM, or the Infinity Cache before it.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(32 * DRAMWriteSectors, duration_ns)

DRAMReadReplies:
  description: Replies to reads that the memory arbiter received.
  unit: replies
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_RRET_VLD_sum

DRAMWriteReplies:
  description: Replies to writes that the memory arbiter received.
  unit: replies
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GCEA_WRET_VLD_sum
