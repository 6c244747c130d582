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

# The metrics below need no counters. On RDNA they assume HIP's defaults: waves of 32, and
# workgroups that are placed on a pair of CUs. So four SIMDs share a workgroup's LDS on every GPU.
WavesPerWorkgroup:
  description: Waves in a workgroup.
  unit: waves
  range: [1, null]
  architectures:
    gfx9*:
      expression: ceil(workgroup_size / 64)
    gfx10*/gfx11*/gfx120*:
      expression: ceil(workgroup_size / 32)

WaveSlotsPerSIMD:
  description: Most waves that a SIMD can hold.
  unit: waves
  range: [1, null]
  architectures:
    gfx900/gfx902/gfx906/gfx908/gfx90c:
      expression: 10
    gfx90a/gfx94*/gfx950:
      expression: 8
    gfx101*:
      expression: 20
    gfx103*/gfx11*/gfx120*:
      expression: 16

WavesAllowedByVGPRs:
  description: Waves whose vector registers fit in a SIMD, up to the number that it can hold.
  unit: waves
  range: [0, 20]
  architectures:
    gfx900/gfx902/gfx906/gfx908/gfx90c:
      expression: min(WaveSlotsPerSIMD, floor(64 / ceil(total_vgprs / 4)))
    gfx90a/gfx94*/gfx950:
      expression: min(WaveSlotsPerSIMD, floor(64 / ceil(total_vgprs / 8)))
    gfx101*:
      expression: min(WaveSlotsPerSIMD, floor(128 / ceil(total_vgprs / 8)))
    gfx103*/gfx1102/gfx1103/gfx1150/gfx1152/gfx1153:
      expression: min(WaveSlotsPerSIMD, floor(64 / ceil(total_vgprs / 16)))
    gfx1100/gfx1101/gfx1151/gfx120*:
      expression: min(WaveSlotsPerSIMD, floor(64 / ceil(total_vgprs / 24)))

# A workgroup is resident as a whole, so each limit is rounded down to whole workgroups.
OccupancyAllowedByVGPRs:
  description: Share of the wave slots that the vector registers alone allow.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*/gfx10*/gfx11*/gfx120*
  expression: >-
    where(WavesAllowedByVGPRs == WaveSlotsPerSIMD, 100,
    25 * floor(4 * WavesAllowedByVGPRs / WavesPerWorkgroup) * WavesPerWorkgroup / WaveSlotsPerSIMD)

OccupancyAllowedBySGPRs:
  description: Share of the wave slots that the scalar registers alone allow. RDNA has no such limit.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      expression: >-
        where(floor(800 / sgprs) >= WaveSlotsPerSIMD, 100,
        25 * floor(4 * floor(800 / sgprs) / WavesPerWorkgroup) * WavesPerWorkgroup
        / WaveSlotsPerSIMD)
    gfx10*/gfx11*/gfx120*:
      expression: 100

# The LDS has 128 granules: of 512 bytes, of 1,280 on gfx950, and of 1,024 on RDNA.
OccupancyAllowedByLDS:
  description: Share of the wave slots that the workgroups' local data share alone allows.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx90*/gfx94*:
      expression: >-
        min(100, 25 * floor(128 / max(1, ceil(lds_bytes / 512))) * WavesPerWorkgroup
        / WaveSlotsPerSIMD)
    gfx950:
      expression: >-
        min(100, 25 * floor(128 / max(1, ceil(lds_bytes / 1280))) * WavesPerWorkgroup
        / WaveSlotsPerSIMD)
    gfx10*/gfx11*/gfx120*:
      expression: >-
        min(100, 25 * floor(128 / max(1, ceil(lds_bytes / 1024))) * WavesPerWorkgroup
        / WaveSlotsPerSIMD)

# A workgroup of several waves takes one of 16 barriers, or of 32 on RDNA.
OccupancyAllowedByWorkgroup:
  description: Share of the wave slots that whole workgroups of this size can fill.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      expression: >-
        where(WavesPerWorkgroup == 1, 100,
        25 * min(16, floor(4 * WaveSlotsPerSIMD / WavesPerWorkgroup)) * WavesPerWorkgroup
        / WaveSlotsPerSIMD)
    gfx10*/gfx11*/gfx120*:
      expression: >-
        where(WavesPerWorkgroup == 1, 100,
        25 * min(32, floor(4 * WaveSlotsPerSIMD / WavesPerWorkgroup)) * WavesPerWorkgroup
        / WaveSlotsPerSIMD)

TheoreticalOccupancy:
  description: >-
    Share of the wave slots that registers, LDS and workgroup size allow, whatever the grid.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*/gfx10*/gfx11*/gfx120*
  expression: >-
    min(min(OccupancyAllowedByVGPRs, OccupancyAllowedBySGPRs),
    min(OccupancyAllowedByLDS, OccupancyAllowedByWorkgroup))

OccupancyAllowedByGrid:
  description: Share of the wave slots that the grid has enough waves to fill.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      expression: >-
        min(100, 25 * ceil(grid_size / workgroup_size) * WavesPerWorkgroup
        / (WaveSlotsPerSIMD * cu_count))
    gfx10*/gfx11*/gfx120*:
      expression: >-
        min(100, 50 * ceil(grid_size / workgroup_size) * WavesPerWorkgroup
        / (WaveSlotsPerSIMD * cu_count))
