# On gfx9 this counter ticks once in four cycles.
WaveCycles:
  description: Cycles for which waves were resident, added up over the waves.
  unit: cycles
  range: [0, null]
  architectures:
    gfx9*:
      expression: 4 * SQ_WAVE_CYCLES_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQ_WAVE_CYCLES_sum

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

WorkItems:
  description: Work-items launched.
  unit: work-items
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_ITEMS_sum

ResidentWavesPerActiveCU:
  description: Mean number of waves on a CU while it held any.
  unit: waves
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES), sum), SQ_BUSY_CU_CYCLES_sum)

ResidentWavesWhileBusy:
  description: >-
    Mean number of waves resident on the GPU, over the time for which the mean workgroup processor
    held any.
  unit: waves
  range: [0, null]
  detail: true
  architectures: gfx11*/gfx12/gfx120*
  expression: ratio(SQ_WAVE_CYCLES_sum, SQ_BUSY_CYCLES_avr)
