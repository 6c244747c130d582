# The busy cycles include those lost to bank conflicts and to unaligned accesses.
LDSAccessCycles:
  description: Cycles in which the local data shares moved data.
  unit: cycles
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: SQ_LDS_IDX_ACTIVE_sum - SQ_LDS_BANK_CONFLICT_sum - SQ_LDS_UNALIGNED_STALL_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQC_LDS_IDX_ACTIVE_sum - SQC_LDS_BANK_CONFLICT_sum

# A bank is 4 bytes wide. There are 32, and 64 on gfx950.
LDSBytes:
  description: Traffic of the local data shares, counting every bank in each cycle that moved data.
  unit: B
  range: [0, null]
  architectures:
    gfx950:
      expression: 256 * LDSAccessCycles
    gfx908/gfx90a/gfx94*/gfx10*/gfx11*/gfx12/gfx120*:
      expression: 128 * LDSAccessCycles

LDSBandwidth:
  description: Rate of the local data shares' traffic, counting every bank.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx10*/gfx11*/gfx12/gfx120*
  expression: ratio(LDSBytes, duration_ns)

LDSBandwidthPeak:
  description: Most that the local data shares can move at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx950:
      expression: 256 * cu_count * max_engine_clk_fcompute / 1000
    gfx908/gfx90a/gfx94*/gfx10*/gfx11*/gfx12/gfx120*:
      expression: 128 * cu_count * max_engine_clk_fcompute / 1000

LDSBandwidthPercent:
  description: LDSBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx10*/gfx11*/gfx12/gfx120*
  expression: 100 * ratio(LDSBandwidth, LDSBandwidthPeak)

LDSBusyPercent:
  description: >-
    Share of the active time in which the mean local data share was at work, conflicts included.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(SQ_LDS_IDX_ACTIVE_sum, CU_NUM * ActiveCycles)
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: 100 * ratio(SQC_LDS_IDX_ACTIVE_sum, CU_NUM * ActiveCycles)

LDSConflictsPerAccess:
  description: Cycles that the local data shares lost to bank conflicts for each useful one.
  unit: conflicts/access
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx10*/gfx11*/gfx12/gfx120*
  expression: ratio(LDSConflictCycles, LDSAccessCycles)

LDSBusyCycles:
  description: Cycles in which the local data shares were at work, conflicts and stalls included.
  unit: cycles
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: SQ_LDS_IDX_ACTIVE_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQC_LDS_IDX_ACTIVE_sum

LDSConflictCycles:
  description: Cycles that the local data shares lost to bank conflicts.
  unit: cycles
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: SQ_LDS_BANK_CONFLICT_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQC_LDS_BANK_CONFLICT_sum

LDSUnalignedCycles:
  description: Cycles that the local data shares lost to accesses not aligned to their size.
  unit: cycles
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_LDS_UNALIGNED_STALL_sum

LDSConflictPercent:
  description: Share of the local data shares' busy cycles that they lost to bank conflicts.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx10*/gfx11*/gfx12/gfx120*
  expression: 100 * ratio(LDSConflictCycles, LDSBusyCycles)

LDSUnalignedPercent:
  description: Share of the local data shares' busy cycles that they lost to unaligned accesses.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(LDSUnalignedCycles, LDSBusyCycles)

LDSUnalignedStallPercent:
  description: Share of the active time that the mean local data share lost to unaligned accesses.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(LDSUnalignedCycles, CU_NUM * ActiveCycles)

LDSConflictsPerAccessPeak:
  description: >-
    Bound on the conflicts of one access: that of 32 lanes which all use one bank.
  unit: conflicts/access
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 32

LDSConflictsPerAccessPercent:
  description: LDSConflictsPerAccess as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(LDSConflictsPerAccess, LDSConflictsPerAccessPeak)

# Two SIMDs share a path to the local data share.
LDSIssuePercent:
  description: >-
    Share of the active time in which the mean pair of SIMDs was issuing local data share
    instructions.
  unit: "%"
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(2 * SQ_ACTIVE_INST_LDS_sum, CU_NUM * ActiveCycles)

LDSInstructionCycles:
  description: Cycles spent on issuing local data share instructions.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INST_CYCLES_LDS_sum

LDSAddressConflictCycles:
  description: >-
    Cycles in which the local data shares were stalled by lanes that used the same address.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_LDS_ADDR_CONFLICT_sum

LDSAtomicReturnCycles:
  description: Cycles that the local data shares spent on returning the results of atomics.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: SQ_LDS_ATOMIC_RETURN_sum

LDSViolations:
  description: Accesses outside a workgroup's part of the local data share.
  unit: accesses
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_LDS_MEM_VIOLATIONS_sum

LDSReads:
  description: Local data share instructions that read.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: SQ_INSTS_LDS_LOAD_sum

LDSWrites:
  description: Local data share instructions that write.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: SQ_INSTS_LDS_STORE_sum

LDSAtomics:
  description: Local data share instructions that do an atomic.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: SQ_INSTS_LDS_ATOMIC_sum

LDSReadBandwidth:
  description: Rate of the data that active lanes read from the local data shares.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(64 * SQ_INSTS_LDS_LOAD_BANDWIDTH_sum, duration_ns)

LDSWriteBandwidth:
  description: Rate of the data that active lanes wrote to the local data shares.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(64 * SQ_INSTS_LDS_STORE_BANDWIDTH_sum, duration_ns)

LDSAtomicBandwidth:
  description: Rate of the data that active lanes changed atomically in the local data shares.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(64 * SQ_INSTS_LDS_ATOMIC_BANDWIDTH_sum, duration_ns)

LDSCommandQueueFullCycles:
  description: Cycles in which a local data share's queue of commands was full.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: SQ_LDS_CMD_FIFO_FULL_sum

LDSDataQueueFullCycles:
  description: Cycles in which a local data share's queue of data was full.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: SQ_LDS_DATA_FIFO_FULL_sum

LDSDirectLoads:
  description: Instructions that read one value of the local data share into all lanes.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INSTS_LDS_DIRECT_LOAD_sum

LDSParameterLoads:
  description: Instructions that read a pixel shader's parameters from the local data share.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INSTS_LDS_PARAM_LOAD_sum

LDSParameterLoadsWave32:
  description: LDSParameterLoads of waves of 32.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INSTS_WAVE32_LDS_PARAM_LOAD_sum
