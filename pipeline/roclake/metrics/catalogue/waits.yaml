# On gfx9 these counters tick once in four cycles.
WaveWaitCycles:
  description: Cycles in which waves waited for memory, a barrier or another result.
  unit: cycles
  range: [0, null]
  architectures:
    gfx9*:
      expression: 4 * SQ_WAIT_ANY_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQ_WAIT_ANY_sum

WaveIssueWaitCycles:
  description: Cycles in which waves had an instruction ready and waited for their turn.
  unit: cycles
  range: [0, null]
  architectures:
    gfx9*:
      expression: 4 * SQ_WAIT_INST_ANY_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQ_WAIT_INST_ANY_sum

WaveExecuteCycles:
  description: Cycles in which waves were executing an instruction.
  unit: cycles
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 4 * SQ_ACTIVE_INST_ANY_sum

WaveWaitPercent:
  description: Share of a wave's life spent waiting for memory, a barrier or another result.
  unit: "%"
  range: [0, 100]
  expression: 100 * ratio(SQ_WAIT_ANY_sum, SQ_WAVE_CYCLES_sum)

WaveIssueWaitPercent:
  description: Share of a wave's life spent waiting for its turn to issue.
  unit: "%"
  range: [0, 100]
  expression: 100 * ratio(SQ_WAIT_INST_ANY_sum, SQ_WAVE_CYCLES_sum)

WaveExecutePercent:
  description: Share of a wave's life spent executing.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SQ_ACTIVE_INST_ANY_sum, SQ_WAVE_CYCLES_sum)

WaveCounterWaitPercent:
  description: >-
    Share of a wave's life spent in s_waitcnt, waiting for memory or LDS instructions to end.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(SQ_WAIT_CNT_ANY_sum, SQ_WAVE_CYCLES_sum)

WaveBarrierWaitPercent:
  description: Share of a wave's life spent at a barrier.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(SQ_WAIT_BARRIER_sum, SQ_WAVE_CYCLES_sum)

WaveFetchWaitPercent:
  description: Share of a wave's life spent waiting for its next instruction to be fetched.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(SQ_WAIT_IFETCH_sum, SQ_WAVE_CYCLES_sum)

WaveLDSWaitPercent:
  description: Share of a wave's life spent waiting to issue to the local data share.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SQ_WAIT_INST_LDS_sum, SQ_WAVE_CYCLES_sum)

WaveLDSWaitCycles:
  description: Cycles in which waves waited to issue to the local data share.
  unit: cycles
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 4 * SQ_WAIT_INST_LDS_sum
    gfx115*:
      expression: SQ_WAIT_INST_LDS_sum
