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
