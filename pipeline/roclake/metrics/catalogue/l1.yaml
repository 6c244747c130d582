L1Bytes:
  description: Traffic of the vector L1 caches, counting a whole line for each access.
  unit: B
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: 64 * TCP_TOTAL_CACHE_ACCESSES_sum
    gfx94*/gfx950:
      expression: 128 * TCP_TOTAL_CACHE_ACCESSES_sum

L1Bandwidth:
  description: Rate of the vector L1 caches' traffic, in whole lines.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(L1Bytes, duration_ns)

L1BandwidthPeak:
  description: Most that the vector L1 caches can move at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: 64 * cu_count * max_engine_clk_fcompute / 1000
    gfx94*/gfx950:
      expression: 128 * cu_count * max_engine_clk_fcompute / 1000

L1BandwidthPercent:
  description: L1Bandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(L1Bandwidth, L1BandwidthPeak)

L1BusyPercent:
  description: Share of the vector L1 caches' clocked cycles in which they were at work.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_GATE_EN2_sum, TCP_GATE_EN1_sum)

L1Latency:
  description: Mean time that a vector memory instruction spent in the L1 cache.
  unit: cycles
  range: [0, null]
  architectures: gfx908/gfx90a/gfx950
  expression: ratio(TCP_TCP_LATENCY_sum, TCP_TA_TCP_STATE_READ_sum)

L1DataStallPercent:
  description: Share of the vector L1 caches' clocked cycles stalled on data from the L2 cache.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_PENDING_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1RequestStallPercent:
  description: Share of the vector L1 caches' clocked cycles stalled on sending to the L2 cache.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_TCR_TCP_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1TagStallPercent:
  description: Share of the vector L1 caches' clocked cycles stalled on a tag conflict.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: >-
    100 * ratio(TCP_READ_TAGCONFLICT_STALL_CYCLES_sum + TCP_WRITE_TAGCONFLICT_STALL_CYCLES_sum +
    TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1TranslationHit:
  description: Share of the vector L1 caches' address translations that hit.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_UTCL1_TRANSLATION_HIT_sum, TCP_UTCL1_REQUEST_sum)

L1Accesses:
  description: Lookups of a line in the vector L1 caches, hit or miss.
  unit: accesses
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TOTAL_CACHE_ACCESSES_sum

L1ToL2Reads:
  description: Read requests from the vector L1 caches to the L2 cache.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_READ_REQ_sum

L1ToL2Writes:
  description: Write requests from the vector L1 caches to the L2 cache.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_WRITE_REQ_sum

L1ToL2Atomics:
  description: Atomic requests from the vector L1 caches to the L2 cache.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_ATOMIC_WITH_RET_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum

L1ToL2Requests:
  description: Requests of every kind from the vector L1 caches to the L2 cache.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: L1ToL2Reads + L1ToL2Writes + L1ToL2Atomics

L1ToL2ReadBytes:
  description: Data that the vector L1 caches read from the L2 cache, in whole lines.
  unit: B
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: 64 * L1ToL2Reads
    gfx94*/gfx950:
      expression: 128 * L1ToL2Reads

L1ToL2WriteBytes:
  description: Data that the vector L1 caches sent to the L2 cache, at 64 bytes a write or atomic.
  unit: B
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 64 * (L1ToL2Writes + L1ToL2Atomics)

L1ToL2Bytes:
  description: Traffic between the vector L1 caches and the L2 cache, in both directions.
  unit: B
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: L1ToL2ReadBytes + L1ToL2WriteBytes

L1ToL2Bandwidth:
  description: Rate of the traffic between the vector L1 caches and the L2 cache.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: ratio(L1ToL2Bytes, duration_ns)

L1Requests:
  description: >-
    Requests from the address units to the vector L1 caches: one for each lane, or each group of
    merged lanes.
  unit: requests
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TOTAL_ACCESSES_sum

L1Reads:
  description: Read requests from the address units to the vector L1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TOTAL_READ_sum

L1Writes:
  description: Write requests from the address units to the vector L1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TOTAL_WRITE_sum

L1Atomics:
  description: Atomic requests from the address units to the vector L1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TOTAL_ATOMIC_WITH_RET_sum + TCP_TOTAL_ATOMIC_WITHOUT_RET_sum

L1Hits:
  description: Lookups in the vector L1 caches that sent no request to the L2 cache.
  unit: accesses
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: L1Accesses - L1ToL2Requests

L1Invalidations:
  description: Requests to write back and invalidate a vector L1 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TOTAL_WRITEBACK_INVALIDATES_sum

L1ReadTagStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles in which a read was stalled on a tag conflict.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_READ_TAGCONFLICT_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1WriteTagStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles in which a write was stalled on a tag conflict.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_WRITE_TAGCONFLICT_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1AtomicTagStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles in which an atomic was stalled on a tag conflict.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1AddressInputStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles in which they could not take an address.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(TCP_TCP_TA_ADDR_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1DataInputStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles in which they could not take write data.
  unit: "%"
  range: [0, 100]
  architectures: gfx950
  expression: 100 * ratio(TCP_TCP_TA_DATA_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1LatencyQueueStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles stalled on a full queue of outstanding accesses.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(TCP_LFIFO_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1RequestQueueStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles stalled on a full queue of requests to the L2
    cache.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(TCP_RFIFO_STALL_CYCLES_sum, TCP_GATE_EN1_sum)

L1FillStallPercent:
  description: >-
    Share of the vector L1 caches' clocked cycles in which a write waited for a line to be filled.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx950
  expression: 100 * ratio(TCP_TCR_RDRET_STALL_sum, TCP_GATE_EN1_sum)

L1TagBank0Requests:
  description: Lookups in bank 0 of the four that hold the vector L1 caches' tags.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_TAGRAM0_REQ_sum

L1TagBank1Requests:
  description: Lookups in bank 1 of the four that hold the vector L1 caches' tags.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_TAGRAM1_REQ_sum

L1TagBank2Requests:
  description: Lookups in bank 2 of the four that hold the vector L1 caches' tags.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_TAGRAM2_REQ_sum

L1TagBank3Requests:
  description: Lookups in bank 3 of the four that hold the vector L1 caches' tags.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCP_TAGRAM3_REQ_sum
