# The address unit (TA) turns a vector memory instruction into requests to the vector cache, and
# the data return unit (TD) hands the data back. A CU has one of each.
AddressBusyPercent:
  description: Share of the active time in which the mean address unit (TA) was at work or stalled.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx10*/gfx11*/gfx12/gfx120*
  expression: 100 * ratio(TA_TA_BUSY_sum, CU_NUM * ActiveCycles)

AddressStallPercent:
  description: >-
    Share of the active time in which the mean address unit waited for the L1 cache to take an
    address.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TA_ADDR_STALLED_BY_TC_CYCLES_sum, CU_NUM * ActiveCycles)

AddressDataStallPercent:
  description: >-
    Share of the active time in which the mean address unit waited for the L1 cache to take write
    data.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TA_DATA_STALLED_BY_TC_CYCLES_sum, CU_NUM * ActiveCycles)

AddressReturnStallPercent:
  description: >-
    Share of the active time in which the mean address unit waited for the data return unit.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TA_ADDR_STALLED_BY_TD_CYCLES_sum, CU_NUM * ActiveCycles)

DataReturnBusyPercent:
  description: >-
    Share of the active time in which the mean data return unit (TD) was at work or waiting for
    data.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TD_TD_BUSY_sum, CU_NUM * ActiveCycles)

DataReturnStallPercent:
  description: >-
    Share of the active time in which the mean data return unit waited for data from the L1 cache.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TD_TC_STALL_sum, CU_NUM * ActiveCycles)

DataReturnLaunchStallPercent:
  description: >-
    Share of the active time in which the mean data return unit waited while a new wave's registers
    were set.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TD_SPI_STALL_sum, CU_NUM * ActiveCycles)

AddressInstructions:
  description: Vector memory instructions that the address units handled.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TA_TOTAL_WAVEFRONTS_sum

# Four neighbouring requests to one line take a single lookup, whatever their width.
CoalescingPercent:
  description: >-
    Fewest lookups in the L1 cache that its requests could need, over those made. Contiguous
    accesses give 100, and scattered ones 25.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: min(100, 25 * ratio(TCP_TOTAL_ACCESSES_sum, TCP_TOTAL_CACHE_ACCESSES_sum))

AddressMergingPercent:
  description: >-
    How far the address units merged lanes into one request. Only accesses of up to 4 bytes a lane
    merge, so wider ones give 25 even if contiguous.
  unit: "%"
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(16 * TA_TOTAL_WAVEFRONTS_sum, TCP_TOTAL_ACCESSES_sum)

L1AccessesPerInstruction:
  description: >-
    Lookups in the L1 cache for each vector memory instruction. Contiguous accesses take at most 16,
    and scattered ones 64.
  unit: accesses/instruction
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(TCP_TOTAL_CACHE_ACCESSES_sum, TA_TOTAL_WAVEFRONTS_sum)

AnyAddressBusyPercent:
  description: Share of the active time in which at least one address unit was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx10*/gfx115*
  expression: 100 * ratio(GRBM_TA_BUSY_max, ActiveCycles)

VmemAddressQueueFullCycles:
  description: >-
    Cycles in which a wave could not issue, because the address unit's queue of addresses was full.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_VMEM_TA_ADDR_FIFO_FULL_sum

VmemCommandQueueFullCycles:
  description: >-
    Cycles in which a wave could not issue, because the address unit's queue of commands was full.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_VMEM_TA_CMD_FIFO_FULL_sum

VmemDataQueueFullCycles:
  description: >-
    Cycles in which a wave could not issue, because the address unit's queue of write data was full.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_VMEM_WR_TA_DATA_FIFO_FULL_sum

BufferCycles:
  description: Cycles that the address units spent on buffer instructions.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TA_BUFFER_TOTAL_CYCLES_sum

BufferMergedReadCycles:
  description: Cycles that the address units spent on buffer reads whose lanes they merged.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TA_BUFFER_COALESCED_READ_CYCLES_sum

BufferMergedWriteCycles:
  description: Cycles that the address units spent on buffer writes whose lanes they merged.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TA_BUFFER_COALESCED_WRITE_CYCLES_sum

BufferMergeableInstructions:
  description: Buffer instructions of a kind whose lanes can be merged.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TA_BUFFER_COALESCEABLE_WAVEFRONTS_sum

DataReturnMergeableInstructions:
  description: Instructions in the data return units of a kind whose lanes can be merged.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TD_COALESCABLE_WAVEFRONT_sum

# TD_LOAD_WAVEFRONT counts the writes and atomics too.
DataReturnReads:
  description: Read instructions that the data return units handled.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TD_LOAD_WAVEFRONT_sum - TD_STORE_WAVEFRONT_sum - TD_ATOMIC_WAVEFRONT_sum

DataReturnWrites:
  description: Write instructions that the data return units handled.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TD_STORE_WAVEFRONT_sum

DataReturnAtomics:
  description: Atomic instructions that the data return units handled.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TD_ATOMIC_WAVEFRONT_sum

DataReturnWriteAcks:
  description: Writes whose end the data return units reported to their waves.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TD_WRITE_ACKT_WAVEFRONT_sum
