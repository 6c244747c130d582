# Requests from the L2 cache to the fabric come in sizes; those of no counted size are 64 bytes
# for a read and 32 for a write.
FETCH_SIZE:
  description: Data that the L2 cache read from memory.
  unit: KiB
  range: [0, null]
  architectures:
    gfx9/gfx900/gfx908/gfx90a:
      expression: (64 * TCC_EA_RDREQ_sum - 32 * TCC_EA_RDREQ_32B_sum) / 1024
    gfx906:
      expression: >-
        (64 * (TCC_EA_RDREQ_sum + TCC_EA1_RDREQ_sum)
        - 32 * (TCC_EA_RDREQ_32B_sum + TCC_EA1_RDREQ_32B_sum)) / 1024
    # TCC_BUBBLE counts the 128-byte reads here, and stays 0 on gfx950.
    gfx94*:
      expression: (64 * (TCC_EA0_RDREQ_sum + TCC_BUBBLE_sum) - 32 * TCC_EA0_RDREQ_32B_sum) / 1024
    gfx950:
      expression: >-
        (TCC_EA0_RDREQ_32B_sum + 2 * TCC_EA0_RDREQ_64B_sum + 4 * TCC_EA0_RDREQ_128B_sum) / 32
    gfx10*/gfx11*:
      expression: >-
        (GL2C_EA_RDREQ_32B_sum + 2 * GL2C_EA_RDREQ_64B_sum + 3 * GL2C_EA_RDREQ_96B_sum
        + 4 * GL2C_EA_RDREQ_128B_sum) / 32
    gfx12/gfx120*/gfx1250:
      expression: >-
        (GL2C_EA_RDREQ_32B_sum + 2 * GL2C_EA_RDREQ_64B_sum + 4 * GL2C_EA_RDREQ_128B_sum
        + 8 * GL2C_EA_RDREQ_256B_sum) / 32

WRITE_SIZE:
  description: Data that the L2 cache wrote to memory while the kernel ran.
  unit: KiB
  range: [0, null]
  architectures:
    gfx9/gfx900/gfx908/gfx90a:
      expression: (TCC_EA_WRREQ_sum + TCC_EA_WRREQ_64B_sum) / 32
    gfx906:
      expression: >-
        (TCC_EA_WRREQ_sum + TCC_EA_WRREQ_64B_sum + TCC_EA1_WRREQ_sum + TCC_EA1_WRREQ_64B_sum) / 32
    gfx94*/gfx950:
      expression: (TCC_EA0_WRREQ_sum + TCC_EA0_WRREQ_64B_sum) / 32
    gfx10*/gfx11*:
      expression: (GL2C_MC_WRREQ_sum + GL2C_EA_WRREQ_64B_sum) / 32
    gfx1250:
      description: Data in the L2 cache's write requests, in sectors of 32 bytes.
      expression: GL2C_WRITE_SECTORS_sum / 32

FetchSize:
  description: Another name for FETCH_SIZE.
  unit: KiB
  range: [0, null]
  expression: FETCH_SIZE

WriteSize:
  description: Another name for WRITE_SIZE.
  unit: KiB
  range: [0, null]
  expression: WRITE_SIZE

BANDWIDTH_EA:
  description: Data read from and written to memory in an active cycle.
  unit: B/cycle
  range: [0, null]
  architectures: gfx9*
  expression: 1024 * (FETCH_SIZE + WRITE_SIZE) / ActiveCycles

FetchBandwidth:
  description: Rate at which the L2 cache read from memory.
  unit: GB/s
  range: [0, null]
  expression: 1024 * FETCH_SIZE / duration_ns

WriteBandwidth:
  description: Rate at which the L2 cache wrote to memory.
  unit: GB/s
  range: [0, null]
  expression: 1024 * WRITE_SIZE / duration_ns

# AMD's names for these do not follow the _max rule.
TCC_WRREQ_STALL_max:
  description: Cycles for which the worst L2 channel's writes to memory were stalled.
  unit: cycles
  range: [0, null]
  architectures:
    gfx9/gfx90*:
      expression: reduce(TCC_EA_WRREQ_STALL, max)
    gfx94*/gfx950:
      expression: reduce(TCC_EA0_WRREQ_STALL, max)

GL2C_WRREQ_STALL_max:
  description: Cycles for which the worst L2 channel's writes to memory were stalled.
  unit: cycles
  range: [0, null]
  architectures: gfx10*/gfx11*/gfx12/gfx120*
  expression: reduce(GL2C_MC_WRREQ_STALL, max)

MemoryBytes:
  description: Data that the L2 cache read from and wrote to memory.
  unit: B
  range: [0, null]
  architectures: gfx9*/gfx10*/gfx11*
  expression: 1024 * (FETCH_SIZE + WRITE_SIZE)

MemoryBandwidth:
  description: Rate at which the L2 cache read from and wrote to memory.
  unit: GB/s
  range: [0, null]
  architectures: gfx9*/gfx10*/gfx11*
  expression: ratio(MemoryBytes, duration_ns)

# A channel moves 32 bytes a clock: 128 bits twice in HBM2 and 2e, 64 bits four times in HBM3 and
# 3E.
MemoryBandwidthPeak:
  description: Most that the memory can move at its highest clock.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      # Some recordings give the shader clock as the memory's, which no product reaches.
      expression: min(32 * hbm_channels * mem_clk_max / 1000, RatedMemoryBandwidth)
    # GDDR6 makes 16 transfers in a clock as the driver reports it, and LPDDR5X makes 8.
    gfx1030/gfx1031/gfx1032/gfx1034/gfx1100/gfx1101/gfx1102/gfx1200/gfx1201:
      expression: 16 * mem_bus_width / 8 * mem_clk_max / 1000
    gfx1151:
      expression: 8 * mem_bus_width / 8 * mem_clk_max / 1000

MemoryBandwidthPercent:
  description: MemoryBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: >-
    gfx908/gfx90a/gfx94*/gfx950/gfx1030/gfx1031/gfx1032/gfx1034/gfx1100/gfx1101/gfx1102/gfx1151
  expression: 100 * ratio(MemoryBandwidth, MemoryBandwidthPeak)

MemoryReadLatency:
  description: Mean time that the L2 cache waited for a read from memory.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: ratio(TCC_EA_RDREQ_LEVEL_sum, TCC_EA_RDREQ_sum)
    gfx94*/gfx950:
      expression: ratio(TCC_EA0_RDREQ_LEVEL_sum, TCC_EA0_RDREQ_sum)

MemoryWriteLatency:
  description: Mean time that the L2 cache waited for a write or atomic to memory.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: ratio(TCC_EA_WRREQ_LEVEL_sum, TCC_EA_WRREQ_sum)
    gfx94*/gfx950:
      expression: ratio(TCC_EA0_WRREQ_LEVEL_sum, TCC_EA0_WRREQ_sum)

MemoryAtomicLatency:
  description: Mean time that the L2 cache waited for an atomic on memory.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: ratio(TCC_EA_ATOMIC_LEVEL_sum, TCC_EA_ATOMIC_sum)
    gfx94*/gfx950:
      expression: ratio(TCC_EA0_ATOMIC_LEVEL_sum, TCC_EA0_ATOMIC_sum)

LocalReadPercent:
  description: Share of the L2 cache's read requests that went to this GPU's own memory.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_RDREQ_DRAM_sum, TCC_EA_RDREQ_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_RDREQ_DRAM_sum, TCC_EA0_RDREQ_sum)

LocalWritePercent:
  description: Share of the L2 cache's write requests that went to this GPU's own memory.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_WRREQ_DRAM_sum, TCC_EA_WRREQ_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_WRREQ_DRAM_sum, TCC_EA0_WRREQ_sum)

MemoryAtomicPercent:
  description: Share of the L2 cache's write requests to memory that were atomics.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_ATOMIC_sum, TCC_EA_WRREQ_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_ATOMIC_sum, TCC_EA0_WRREQ_sum)

MemoryReadStallPercent:
  description: Share of the L2 cache's busy cycles in which a read waited for the HBM to take it.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx90a:
      expression: 100 * ratio(TCC_EA_RDREQ_DRAM_CREDIT_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum, TCC_BUSY_sum)

MemoryWriteStallPercent:
  description: Share of the L2 cache's busy cycles in which a write to memory was stalled.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a:
      expression: 100 * ratio(TCC_EA_WRREQ_STALL_sum, TCC_BUSY_sum)
    gfx94*/gfx950:
      expression: 100 * ratio(TCC_EA0_WRREQ_STALL_sum, TCC_BUSY_sum)

MemoryArbiterBusyPercent:
  description: Share of its cycles in which the arbiter between the L2 cache and memory was at work.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(GCEA_SARB_BUSY_sum, GCEA_ALWAYS_COUNT_sum)

MemoryArbiterStallPercent:
  description: >-
    Share of its cycles in which the memory arbiter had a request that memory could not take.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(GCEA_SARB_STALLED_sum, GCEA_ALWAYS_COUNT_sum)
