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
