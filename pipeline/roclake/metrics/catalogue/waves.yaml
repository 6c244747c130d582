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
