L2CacheHit:
  description: Share of the L2 cache's requests that hit.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx9*:
      expression: 100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)
    gfx10*/gfx11*/gfx12/gfx120*/gfx1250:
      expression: 100 * GL2C_HIT_sum / (GL2C_HIT_sum + GL2C_MISS_sum)

L1CacheHit:
  description: Share of the vector L1 cache's accesses that sent no request to the L2 cache.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*
  expression: >-
    100 - 100 * ratio(TCP_TCC_READ_REQ_sum + TCP_TCC_WRITE_REQ_sum
    + TCP_TCC_ATOMIC_WITH_RET_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum,
    TCP_TOTAL_CACHE_ACCESSES_sum)

sL1dCacheHitRate:
  description: Share of the scalar data cache's requests that hit.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*
  expression: 100 * SQC_DCACHE_HITS_sum / SQC_DCACHE_REQ_sum

L1iCacheHitRate:
  description: Share of the instruction cache's requests that hit.
  unit: "%"
  range: [0, 100]
  architectures: gfx9*
  expression: 100 * SQC_ICACHE_HITS_sum / SQC_ICACHE_REQ_sum

ScalarCacheHit:
  description: >-
    Share of the scalar data cache's requests that hit, leaving out misses on a line already on its
    way.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(SQC_DCACHE_HITS_sum, SQC_DCACHE_HITS_sum + SQC_DCACHE_MISSES_sum)
    gfx115*:
      detail: true
      expression: 100 * ratio(SQC_DCACHE_HITS_sum, SQC_DCACHE_HITS_sum + SQC_DCACHE_MISSES_sum)

ScalarCacheBandwidth:
  description: Rate of the scalar data caches' traffic, in whole lines.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(64 * SQC_DCACHE_REQ_sum, duration_ns)

ScalarCacheBandwidthPeak:
  description: Most that the scalar data caches can move at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 64 * sqc_count * max_engine_clk_fcompute / 1000

ScalarCacheBandwidthPercent:
  description: ScalarCacheBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(ScalarCacheBandwidth, ScalarCacheBandwidthPeak)

InstructionCacheHit:
  description: >-
    Share of the instruction cache's requests that hit, leaving out misses on a line already on its
    way.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(SQC_ICACHE_HITS_sum, SQC_ICACHE_HITS_sum + SQC_ICACHE_MISSES_sum)
    gfx115*:
      detail: true
      expression: 100 * ratio(SQC_ICACHE_HITS_sum, SQC_ICACHE_HITS_sum + SQC_ICACHE_MISSES_sum)

InstructionCacheBandwidth:
  description: Rate of the instruction caches' traffic, in whole lines.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(64 * SQC_ICACHE_REQ_sum, duration_ns)

InstructionCacheBandwidthPeak:
  description: Most that the instruction caches can move at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 64 * sqc_count * max_engine_clk_fcompute / 1000

InstructionCacheBandwidthPercent:
  description: InstructionCacheBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(InstructionCacheBandwidth, InstructionCacheBandwidthPeak)
