# The workgroup manager (SPI) of each shader engine places workgroups on its CUs.
WorkgroupManagerBusyPercent:
  description: Share of the active time in which a workgroup manager (SPI) had work.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx10*/gfx115*
  expression: 100 * ratio(GRBM_SPI_BUSY_max, ActiveCycles)

LaunchStallPercent:
  description: Share of the workgroup managers' busy cycles in which a workgroup fitted on no CU.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_RES_STALL_CSN_sum, GRBM_SPI_BUSY_max * SE_NUM)

LaunchStallScratchPercent:
  description: >-
    Share of the workgroup managers' busy cycles in which a workgroup waited for scratch memory.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_TMP_STALL_CSN_sum, GRBM_SPI_BUSY_max * SE_NUM)

# These tick once in four cycles. The first three count SIMDs, of which a CU has four.
LaunchStallWaveSlotsPercent:
  description: >-
    Share of the active time in which the mean SIMD refused a wave for lack of a wave slot.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_WAVE_SIMD_FULL_CSN_sum, CU_NUM * ActiveCycles)

LaunchStallVGPRsPercent:
  description: >-
    Share of the active time in which the mean SIMD refused a wave for lack of vector registers.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_VGPR_SIMD_FULL_CSN_sum, CU_NUM * ActiveCycles)

LaunchStallSGPRsPercent:
  description: >-
    Share of the active time in which the mean SIMD refused a wave for lack of scalar registers.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_SGPR_SIMD_FULL_CSN_sum, CU_NUM * ActiveCycles)

LaunchStallLDSPercent:
  description: Share of the active time in which the mean CU refused a workgroup for lack of LDS.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(4 * SPI_RA_LDS_CU_FULL_CSN_sum, CU_NUM * ActiveCycles)

LaunchStallBarriersPercent:
  description: >-
    Share of the active time in which the mean CU refused a workgroup for lack of a barrier.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(4 * SPI_RA_BAR_CU_FULL_CSN_sum, CU_NUM * ActiveCycles)

LaunchStallWorkgroupLimitPercent:
  description: >-
    Share of the active time in which the mean CU refused a workgroup at its limit of workgroups.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(4 * SPI_RA_TGLIM_CU_FULL_CSN_sum, CU_NUM * ActiveCycles)

LaunchStallWaveLimitPercent:
  description: >-
    Share of the active time in which the mean CU refused a workgroup at its limit of waves.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(4 * SPI_RA_WVLIM_STALL_CSN_sum, CU_NUM * ActiveCycles)

DispatchedWorkgroups:
  description: Workgroups that the workgroup managers placed.
  unit: workgroups
  range: [0, null]
  detail: true
  architectures:
    gfx950:
      expression: >-
        SPI_CS0_NUM_THREADGROUPS_sum + SPI_CS1_NUM_THREADGROUPS_sum + SPI_CS2_NUM_THREADGROUPS_sum +
        SPI_CS3_NUM_THREADGROUPS_sum
    gfx908/gfx90a/gfx94*:
      expression: SPI_CSN_NUM_THREADGROUPS_sum

DispatchedWaves:
  description: Waves that the workgroup managers placed.
  unit: waves
  range: [0, null]
  detail: true
  architectures:
    gfx950:
      expression: SPI_CS0_WAVE_sum + SPI_CS1_WAVE_sum + SPI_CS2_WAVE_sum + SPI_CS3_WAVE_sum
    gfx908/gfx90a/gfx94*/gfx115*:
      expression: SPI_CSN_WAVE_sum

WaveDispatchRate:
  description: Waves that the workgroup managers placed in an active cycle.
  unit: waves/cycle
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: ratio(DispatchedWaves, ActiveCycles)

# Each workgroup manager takes its work from four pipes.
PipeBusyPercent:
  description: >-
    Share of the active time in which the mean scheduler pipe had work. One kernel uses one of four.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx950:
      expression: >-
        100 * ratio(SPI_CS0_BUSY_sum + SPI_CS1_BUSY_sum + SPI_CS2_BUSY_sum + SPI_CS3_BUSY_sum, 4 *
        SE_NUM * ActiveCycles)
    gfx908/gfx90a/gfx94*:
      expression: 100 * ratio(SPI_CSN_BUSY_sum, 4 * SE_NUM * ActiveCycles)

PipeWaveBusyPercent:
  description: Share of the active time in which the mean scheduler pipe held a wave.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(SPI_CSC_WAVE_CNT_BUSY_sum, 4 * SE_NUM * ActiveCycles)

PipeOccupancy:
  description: Waves in the queues of the scheduler pipes, added up over the time.
  unit: waves
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: >-
    SPI_CSQ_P0_OCCUPANCY_sum + SPI_CSQ_P1_OCCUPANCY_sum + SPI_CSQ_P2_OCCUPANCY_sum +
    SPI_CSQ_P3_OCCUPANCY_sum

PipeFullPercent:
  description: >-
    Share of the workgroup managers' busy cycles in which a pipe's queue of waves was full.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: >-
    100 * ratio(SPI_CS0_CRAWLER_STALL_sum + SPI_CS1_CRAWLER_STALL_sum + SPI_CS2_CRAWLER_STALL_sum +
    SPI_CS3_CRAWLER_STALL_sum, GRBM_SPI_BUSY_max * SE_NUM)

PipeUnscheduledPercent:
  description: >-
    Share of the workgroup managers' busy cycles in which some pipe asked for a place and none got
    one.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_REQ_NO_ALLOC_sum, GRBM_SPI_BUSY_max * SE_NUM)

UnscheduledPercent:
  description: >-
    Share of the workgroup managers' busy cycles in which a compute workgroup waited and was not
    placed.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(SPI_RA_REQ_NO_ALLOC_CSN_sum, GRBM_SPI_BUSY_max * SE_NUM)

VGPRSetupCycles:
  description: Time spent on setting a new wave's vector registers.
  unit: cycles/wave
  range: [0, null]
  detail: true
  architectures:
    gfx950:
      expression: ratio(SPI_VWC0_VDATA_VALID_WR_sum + SPI_VWC1_VDATA_VALID_WR_sum, DispatchedWaves)
    gfx908/gfx90a/gfx94*:
      expression: ratio(4 * SPI_VWC_CSC_WR_sum, DispatchedWaves)

SGPRSetupCycles:
  description: Time spent on setting a new wave's scalar registers.
  unit: cycles/wave
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(SPI_SWC_CSC_WR_sum, DispatchedWaves)
