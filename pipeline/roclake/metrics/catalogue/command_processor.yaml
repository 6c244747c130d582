# The fetcher (CPF) reads commands from the queues, and the packet processor (CPC) carries them out.
CommandProcessorBusyPercent:
  description: Cycles in which the command processor was at work, as a share of the active ones.
  unit: "%"
  range: [0, null]
  detail: true
  architectures: gfx10*/gfx115*
  expression: 100 * ratio(GRBM_CP_BUSY_max, ActiveCycles)

CommandFetchBusyPercent:
  description: Share of its cycles in which the command fetcher (CPF) was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPF_CPF_STAT_BUSY_sum, CPF_CPF_STAT_BUSY_sum + CPF_CPF_STAT_IDLE_sum)

CommandFetchStallPercent:
  description: Share of the command fetcher's busy cycles in which it was stalled.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPF_CPF_STAT_STALL_sum, CPF_CPF_STAT_BUSY_sum)

CommandFetchL2BusyPercent:
  description: Share of its cycles in which the command fetcher's link to the L2 cache was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPF_CPF_TCIU_BUSY_sum, CPF_CPF_TCIU_BUSY_sum + CPF_CPF_TCIU_IDLE_sum)

CommandFetchL2StallPercent:
  description: >-
    Share of its busy cycles in which the command fetcher's link to the L2 cache was stalled.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPF_CPF_TCIU_STALL_sum, CPF_CPF_TCIU_BUSY_sum)

CommandFetchTranslationStallPercent:
  description: >-
    Share of the command fetcher's busy cycles in which it waited for an address translation.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPF_CMP_UTCL1_STALL_ON_TRANSLATION_sum, CPF_CPF_STAT_BUSY_sum)

PacketBusyPercent:
  description: Share of its cycles in which the packet processor (CPC) was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(CPC_CPC_STAT_BUSY_sum, CPC_CPC_STAT_BUSY_sum + CPC_CPC_STAT_IDLE_sum)
    gfx115*:
      expression: 100 * ratio(CPC_CPC_STAT_BUSY_sum, CPC_ALWAYS_COUNT_sum)

PacketIdlePercent:
  description: Share of its cycles in which the packet processor had no work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(CPC_CPC_STAT_IDLE_sum, CPC_ALWAYS_COUNT_sum)

PacketStallPercent:
  description: Share of the packet processor's busy cycles in which it was stalled.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(CPC_CPC_STAT_STALL_sum, CPC_CPC_STAT_BUSY_sum)
    gfx115*:
      description: Share of its cycles in which the packet processor was stalled.
      expression: 100 * ratio(CPC_CPC_STAT_STALL_sum, CPC_ALWAYS_COUNT_sum)

PacketDecodePercent:
  description: Share of the packet processor's busy cycles in which it decoded packets.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPC_ME1_BUSY_FOR_PACKET_DECODE_sum, CPC_CPC_STAT_BUSY_sum)

PacketDispatchPercent:
  description: Share of the packet processor's busy cycles in which it fed the workgroup managers.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPC_ME1_DC0_SPI_BUSY_sum, CPC_CPC_STAT_BUSY_sum)

PacketL2BusyPercent:
  description: Share of its cycles in which the packet processor's link to the L2 cache was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(CPC_CPC_TCIU_BUSY_sum, CPC_CPC_TCIU_BUSY_sum + CPC_CPC_TCIU_IDLE_sum)
    gfx115*:
      expression: 100 * ratio(CPC_CPC_TCIU_BUSY_sum, CPC_ALWAYS_COUNT_sum)

PacketTranslationStallPercent:
  description: >-
    Share of the packet processor's busy cycles in which it waited for an address translation.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(CPC_UTCL1_STALL_ON_TRANSLATION_sum, CPC_CPC_STAT_BUSY_sum)

PacketTranslationBusyPercent:
  description: >-
    Share of its cycles in which the packet processor's link to the shared translation cache (UTCL2)
    was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: >-
        100 * ratio(CPC_CPC_UTCL2IU_BUSY_sum, CPC_CPC_UTCL2IU_BUSY_sum + CPC_CPC_UTCL2IU_IDLE_sum)
    gfx115*:
      expression: 100 * ratio(CPC_CPC_UTCL2IU_BUSY_sum, CPC_ALWAYS_COUNT_sum)

PacketSyncFullPercent:
  description: Share of its busy cycles in which the queue that synchronises the dies was full.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(CPC_SYNC_FIFO_FULL_sum, CPC_SYNC_WRREQ_FIFO_BUSY_sum)

PacketSyncStallPercent:
  description: Share of its busy cycles in which the bus that synchronises the dies was stalled.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(CPC_CANE_STALL_sum, CPC_CANE_BUSY_sum)

PacketWorkgroupSendPercent:
  description: >-
    Share of its busy cycles in which the packet processor's dispatcher sent out a workgroup.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(CPC_TG_SEND_sum, CPC_GD_BUSY_sum)

PacketCacheFlushPercent:
  description: >-
    Share of its cycles in which the packet processor's link for flushing caches was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(CPC_GCRIU_BUSY_sum, CPC_ALWAYS_COUNT_sum)

PacketRegisterStallCycles:
  description: Cycles in which the packet processor waited for access to a register.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_ME1_STALL_WAIT_ON_RCIU_READY_sum

PacketReadStallCycles:
  description: Cycles in which the packet processor waited for a read from memory.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_ME1_STALL_WAIT_ON_MEM_READ_sum

PacketWriteStallCycles:
  description: Cycles in which the packet processor waited for a write to memory.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_ME1_STALL_WAIT_ON_MEM_WRITE_sum

PacketQueueStallCycles:
  description: Cycles in which the packet processor waited for data from its queue.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_ME1_STALL_ON_DATA_FROM_ROQ_sum

PacketL2Reads:
  description: Read requests from the packet processor to the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_TCIU_READ_REQUEST_SENT_sum

PacketL2Writes:
  description: Write requests from the packet processor to the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_TCIU_WRITE_REQUEST_SENT_sum

PacketDirectReads:
  description: The packet processor's reads that bypassed the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_GUS_READ_REQUEST_SENT_sum

PacketDirectWrites:
  description: The packet processor's writes that bypassed the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_GUS_WRITE_REQUEST_SENT_sum

PacketFirmwareHits:
  description: Hits in the cache of the packet processor's own instructions.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_MEC_INSTR_CACHE_HIT_sum

PacketFirmwareMisses:
  description: Misses in the cache of the packet processor's own instructions.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: CPC_MEC_INSTR_CACHE_MISS_sum

PacketFirmwareHitPercent:
  description: Share of the packet processor's own instruction fetches that hit.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(PacketFirmwareHits, PacketFirmwareHits + PacketFirmwareMisses)
