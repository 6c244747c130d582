# The dies run side by side, so the kernel's length in cycles is the greatest of theirs.
ActiveCycles:
  description: Cycles for which the busiest die had work.
  unit: cycles
  range: [0, null]
  expression: reduce(GRBM_GUI_ACTIVE, max)

ActiveCycleExcess:
  description: Active cycles over the most that fit the duration. Above 1, some are the profiler's.
  unit: x
  range: [0, null]
  expression: ratio(ActiveCycles, duration_ns * max_engine_clk_fcompute / 1000)

GPU_UTIL:
  description: Share of the measured cycles in which the GPU had work.
  unit: "%"
  range: [0, 100]
  expression: 100 * ActiveCycles / reduce(GRBM_COUNT, max)

GPUBusy:
  description: Another name for GPU_UTIL.
  unit: "%"
  range: [0, 100]
  expression: GPU_UTIL

# These SQ counters tick once in four cycles and a CU has four SIMDs, so the factors cancel.
VALUBusy:
  description: Share of the active time in which a vector ALU was executing, over all SIMDs.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      expression: 100 * SQ_ACTIVE_INST_VALU_sum / CU_NUM / ActiveCycles
    # AMD divides by the workgroup processors, each of which has four SIMDs.
    gfx12/gfx120*:
      description: Share of the active time in which a workgroup processor ran vector instructions.
      expression: 100 * SQ_INST_CYCLES_VALU_sum / (SIMD_NUM / 4) / ActiveCycles

SALUBusy:
  description: Share of the active time in which a scalar ALU was executing, over all CUs.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*
  expression: 100 * SQ_INST_CYCLES_SALU_sum / CU_NUM / ActiveCycles

VALUUtilization:
  description: Share of a wave's lanes that took part in its vector instructions.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*
  expression: 100 * SQ_THREAD_CYCLES_VALU_sum / (SQ_ACTIVE_INST_VALU_sum * MAX_WAVE_SIZE)

MfmaUtil:
  description: Share of the active time in which a matrix unit was executing, over all SIMDs.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * SQ_VALU_MFMA_BUSY_CYCLES_sum / (ActiveCycles * SIMD_NUM)

MemUnitBusy:
  description: Share of the active time in which the busiest address unit was at work or stalled.
  unit: "%"
  range: [0, 100]
  expression: 100 * TA_TA_BUSY_max / ActiveCycles

MemUnitStalled:
  description: Stall cycles of the worst vector L1 cache, per active cycle and shader engine.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*
  expression: 100 * TCP_TCP_TA_DATA_STALL_CYCLES_max / ActiveCycles / SE_NUM

LDSBankConflict:
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      description: Share of the active time that a CU's local data share lost to bank conflicts.
      expression: 100 * SQ_LDS_BANK_CONFLICT_sum / ActiveCycles / CU_NUM
    gfx10*/gfx11*/gfx12/gfx120*:
      description: Share of the local data share's busy cycles that it lost to bank conflicts.
      expression: 100 * SQC_LDS_BANK_CONFLICT_sum / SQC_LDS_IDX_ACTIVE_sum

# AMD's names for these do not follow the _avr, _min and _max rule.
TA_BUSY_avr:
  description: Busy cycles of the mean address unit.
  unit: cycles
  range: [0, null]
  expression: reduce(TA_TA_BUSY, avr)

TA_BUSY_min:
  description: Busy cycles of the idlest address unit.
  unit: cycles
  range: [0, null]
  expression: reduce(TA_TA_BUSY, min)

TA_BUSY_max:
  description: Busy cycles of the busiest address unit.
  unit: cycles
  range: [0, null]
  expression: reduce(TA_TA_BUSY, max)

ALUStalledByLDS:
  description: Share of the active time that the mean wave waited to issue to the local data share.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*/gfx10*/gfx11*
  expression: 400 * SQ_WAIT_INST_LDS_sum / Wavefronts / ActiveCycles

WriteUnitStalled:
  description: Share of the active time in which the worst L2 channel's writes were stalled.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      expression: 100 * TCC_WRREQ_STALL_max / ActiveCycles
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: 100 * GL2C_WRREQ_STALL_max / ActiveCycles

ScalarBusyPercent:
  description: >-
    Share of the active time in which a CU was issuing scalar ALU or scalar memory instructions.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SQ_ACTIVE_INST_SCA_sum, CU_NUM * ActiveCycles)

VmemBusyPercent:
  description: Share of the active time in which a CU was issuing vector memory instructions.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SQ_ACTIVE_INST_FLAT_sum + SQ_ACTIVE_INST_VMEM_sum, CU_NUM * ActiveCycles)

BranchBusyPercent:
  description: Share of the active time in which a CU was issuing branches and messages.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SQ_ACTIVE_INST_MISC_sum, CU_NUM * ActiveCycles)

ActiveLanes:
  description: Lanes that took part in the mean vector instruction.
  unit: work-items
  range: [0, 64]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(SQ_THREAD_CYCLES_VALU_sum, SQ_ACTIVE_INST_VALU_sum)

IPC:
  description: Instructions that a busy CU issued in a cycle.
  unit: instructions/cycle
  range: [0, 5]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: ratio(SQ_INSTS_sum, SQ_BUSY_CU_CYCLES_sum)
    gfx115*:
      detail: true
      description: Instructions that a busy workgroup processor issued in a cycle.
      expression: ratio(SQ_INSTS_ALL_sum - SQ_INSTS_INTERNAL_sum, SQ_BUSY_CYCLES_sum)
      range: [0, null]

IPCPeak:
  description: Most instructions that a CU can issue in a cycle.
  unit: instructions/cycle
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 5

IPCPercent:
  description: IPC as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(IPC, IPCPeak)

MatrixInstructionCycles:
  description: Time for which the mean matrix instruction kept its unit busy.
  unit: cycles/instruction
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(SQ_VALU_MFMA_BUSY_CYCLES_sum, SQ_INSTS_MFMA_sum)

# An RDNA SIMD issues a vector instruction of a wave of 32 in one cycle.
VectorIssuePercent:
  description: >-
    Share of the active cycles in which the mean SIMD issued a vector instruction. Slow instructions
    and waves of 64 keep it busy for longer.
  unit: "%"
  range: [0, 100]
  architectures: gfx10*/gfx11*/gfx12/gfx120*
  expression: 100 * ratio(SQ_INSTS_VALU_sum, SIMD_NUM * ActiveCycles)

EngineBusyPercent:
  description: Share of the active time in which the mean shader engine held a wave.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SQ_BUSY_CYCLES_sum, SE_NUM * ActiveCycles)

IssuedIPC:
  description: >-
    Instructions sent to an execution unit, for each issue cycle in which a wave was executing.
  unit: instructions/cycle
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: >-
    ratio(SQ_INSTS_VALU_sum + SQ_INSTS_VMEM_sum + SQ_INSTS_SALU_sum + SQ_INSTS_SMEM_sum +
    SQ_INSTS_BRANCH_sum + SQ_INSTS_SENDMSG_sum + SQ_INSTS_VSKIPPED_sum + SQ_INSTS_LDS_sum,
    SQ_ACTIVE_INST_ANY_sum)

VectorDualIssuePercent:
  description: >-
    Share of the active time in which the mean SIMD issued two vector instructions at once.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(SQ_ACTIVE_INST_VALU2_sum, CU_NUM * ActiveCycles)

VectorPairedPercent:
  description: Share of the vector ALUs' issue cycles that issued two instructions.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: >-
    100 * ratio(SQ_ACTIVE_INST_VALU2_sum, SQ_ACTIVE_INST_VALU_sum - SQ_ACTIVE_INST_VALU2_sum)

WorkgroupProcessorBusyPercent:
  description: Share of the active time in which the mean workgroup processor held a wave.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx11*/gfx12/gfx120*
  expression: 100 * ratio(SQ_BUSY_CYCLES_avr, ActiveCycles)
