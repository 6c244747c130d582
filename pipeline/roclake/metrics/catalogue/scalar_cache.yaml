ScalarCacheRequests:
  description: Requests to the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: SQC_DCACHE_REQ_sum

ScalarCacheHits:
  description: Requests that hit in the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: SQC_DCACHE_HITS_sum

ScalarCacheMisses:
  description: Requests that missed in the scalar data caches, and had a line fetched.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: SQC_DCACHE_MISSES_sum

ScalarCachePendingMisses:
  description: Requests that missed in the scalar data caches on a line already on its way.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_MISSES_DUPLICATE_sum

ScalarReads4B:
  description: Reads of 4 bytes from the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_REQ_READ_1_sum

ScalarReads8B:
  description: Reads of 8 bytes from the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_REQ_READ_2_sum

ScalarReads16B:
  description: Reads of 16 bytes from the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_REQ_READ_4_sum

ScalarReads32B:
  description: Reads of 32 bytes from the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_REQ_READ_8_sum

ScalarReads64B:
  description: Reads of 64 bytes from the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_REQ_READ_16_sum

ScalarReads:
  description: Reads of any size from the scalar data caches.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ScalarReads4B + ScalarReads8B + ScalarReads16B + ScalarReads32B + ScalarReads64B

ScalarAtomics:
  description: Atomic requests to the scalar data caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_DCACHE_ATOMIC_sum

ScalarCacheLatency:
  description: Mean time that a request spent in the scalar data cache.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    ratio(reduce(accumulate(SQC_DCACHE_INFLIGHT_LEVEL, HIGH_RES), sum), SQC_DCACHE_REQ_sum)

ScalarCacheBusyPercent:
  description: >-
    Share of a workgroup processor's busy cycles in which its scalar data cache was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(SQC_DCACHE_BUSY_CYCLES_sum, SQ_BUSY_CYCLES_sum)

ScalarCacheStallPercent:
  description: >-
    Share of a workgroup processor's busy cycles in which its scalar data cache could not take a
    request.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(SQC_DCACHE_INPUT_VALID_READYB_sum, SQ_BUSY_CYCLES_sum)

ScalarToL2Reads:
  description: Read requests from the scalar data caches to the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_TC_DATA_READ_REQ_sum

ScalarToL2Writes:
  description: Write requests from the scalar data caches to the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_TC_DATA_WRITE_REQ_sum

ScalarToL2Atomics:
  description: Atomic requests from the scalar data caches to the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_TC_DATA_ATOMIC_REQ_sum

ScalarToL2StallCycles:
  description: >-
    Cycles in which a scalar or instruction cache waited for the L2 cache to take a request.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQC_TC_STALL_sum

ScalarFillBandwidth:
  description: Rate of the traffic between the scalar data caches and the next level of cache.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: ratio(64 * (ScalarToL2Reads + ScalarToL2Writes + ScalarToL2Atomics), duration_ns)
    gfx115*:
      detail: true
      expression: ratio(128 * SQC_TC_DATA_READ_REQ_sum, duration_ns)

ScalarFillBandwidthPeak:
  description: >-
    Most that the scalar data caches can exchange with the next level at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 128 * sqc_count * max_engine_clk_fcompute / 1000
    gfx115*:
      expression: 64 * sqc_count * max_engine_clk_fcompute / 1000

ScalarFillBandwidthPercent:
  description: ScalarFillBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: 100 * ratio(ScalarFillBandwidth, ScalarFillBandwidthPeak)
