# On gfx9 these counters tick once in four cycles.
WaveCycles:
  description: Cycles for which waves were resident, added up over the waves.
  unit: cycles
  range: [0, null]
  architectures:
    gfx9*:
      expression: 4 * SQ_WAVE_CYCLES_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQ_WAVE_CYCLES_sum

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

WaveLifetime:
  description: Time for which the mean wave was resident.
  unit: cycles/wave
  range: [0, null]
  expression: ratio(WaveCycles, Wavefronts)

SavedWaves:
  description: Waves that were saved to memory for a context switch.
  unit: waves
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_WAVES_SAVED_sum

RestoredWaves:
  description: Waves that were restored after a context switch.
  unit: waves
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_WAVES_RESTORED_sum
