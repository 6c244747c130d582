Wavefronts:
  description: Waves launched.
  unit: waves
  range: [0, null]
  expression: SQ_WAVES_sum

# A CU holds 32 waves, or 40 on gfx908. On gfx9, SQ_WAVE_CYCLES ticks once in four cycles.
OccupancyPercent:
  description: Mean number of resident waves, as a share of what the GPU can hold.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908:
      expression: 400 * SQ_WAVE_CYCLES_sum / ActiveCycles / CU_NUM / 40
    gfx90a/gfx94*/gfx950:
      expression: 400 * SQ_WAVE_CYCLES_sum / ActiveCycles / CU_NUM / 32
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: 100 * SQ_WAVE_CYCLES_sum / ActiveCycles / CU_NUM / 32

MeanOccupancyPerCU:
  description: Mean number of waves resident on a CU.
  unit: waves
  range: [0, 40]
  architectures:
    gfx9*/gfx10*:
      expression: reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES), sum) / ActiveCycles / CU_NUM
    gfx11*/gfx12/gfx120*:
      expression: SQ_WAVE_CYCLES_sum / ActiveCycles / CU_NUM

ResidentWaves:
  description: Mean number of waves resident on the GPU.
  unit: waves
  range: [0, null]
  architectures:
    gfx9*/gfx10*:
      expression: ratio(reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES), sum), ActiveCycles)
    gfx11*/gfx12/gfx120*:
      expression: ratio(SQ_WAVE_CYCLES_sum, ActiveCycles)

ResidentWavesPeak:
  description: Most waves that the GPU can hold.
  unit: waves
  range: [0, null]
  expression: max_waves_per_cu * cu_count

ResidentWavesPercent:
  description: ResidentWaves as a share of its peak.
  unit: "%"
  range: [0, 100]
  expression: 100 * ratio(ResidentWaves, ResidentWavesPeak)

ActiveCUs:
  description: Mean number of compute units that held a wave.
  unit: CUs
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(SQ_BUSY_CU_CYCLES_sum, ActiveCycles)

ActiveCUsPeak:
  description: Compute units that could hold a wave.
  unit: CUs
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: cu_count

ActiveCUsPercent:
  description: ActiveCUs as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(ActiveCUs, ActiveCUsPeak)
