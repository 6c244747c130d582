InstructionCacheRequests:
  description: Requests to the instruction caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*/gfx12/gfx120*
  expression: SQC_ICACHE_REQ_sum

InstructionCacheHits:
  description: Requests that hit in the instruction caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*/gfx12/gfx120*
  expression: SQC_ICACHE_HITS_sum

InstructionCacheMisses:
  description: Requests that missed in the instruction caches, and had a line fetched.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*/gfx12/gfx120*
  expression: SQC_ICACHE_MISSES_sum

InstructionCachePendingMisses:
  description: Requests that missed in the instruction caches on a line already on its way.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_ICACHE_MISSES_DUPLICATE_sum

InstructionCacheMissPercent:
  description: Share of the instruction cache's requests that had a line fetched.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(SQC_ICACHE_MISSES_sum, SQC_ICACHE_HITS_sum + SQC_ICACHE_MISSES_sum)

InstructionCacheLatency:
  description: Mean time that a request spent in the instruction cache.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    ratio(reduce(accumulate(SQC_ICACHE_INFLIGHT_LEVEL, HIGH_RES), sum), SQC_ICACHE_REQ_sum)

InstructionCacheBusyPercent:
  description: >-
    Share of a workgroup processor's busy cycles in which its instruction cache was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(SQC_ICACHE_BUSY_CYCLES_sum, SQ_BUSY_CYCLES_sum)

InstructionCacheStallPercent:
  description: >-
    Share of a workgroup processor's busy cycles in which its instruction cache could not take a
    request.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(SQC_ICACHE_INPUT_VALID_READYB_sum, SQ_BUSY_CYCLES_sum)

InstructionFills:
  description: Lines that the instruction caches read from the next level of cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: SQC_TC_INST_REQ_sum

InstructionFillBandwidth:
  description: Rate at which the instruction caches read from the next level of cache.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: ratio(64 * InstructionFills, duration_ns)
    gfx115*:
      expression: ratio(128 * InstructionFills, duration_ns)

InstructionFillBandwidthPeak:
  description: Most that the instruction caches can read from the next level at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 128 * sqc_count * max_engine_clk_fcompute / 1000
    gfx115*:
      expression: 64 * sqc_count * max_engine_clk_fcompute / 1000

InstructionFillBandwidthPercent:
  description: InstructionFillBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: 100 * ratio(InstructionFillBandwidth, InstructionFillBandwidthPeak)
