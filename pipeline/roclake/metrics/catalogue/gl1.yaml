# Each shader array of an RDNA GPU has one GL1 cache, between its L0 caches and the L2.
GL1Requests:
  description: Requests to the GL1 caches.
  unit: requests
  range: [0, null]
  architectures: gfx115*
  expression: GL1C_REQ_sum

GL1Misses:
  description: Requests that missed in the GL1 caches.
  unit: requests
  range: [0, null]
  architectures: gfx115*
  expression: GL1C_REQ_MISS_sum

GL1HitPercent:
  description: Share of the GL1 caches' requests that hit.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(GL1Requests - GL1Misses, GL1Requests)

GL1BusyPercent:
  description: Share of the GL1 caches' cycles in which they were at work or waiting for data.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(GL1C_BUSY_sum, GL1C_CYCLE_sum)

GL1ToL2ReadBytes:
  description: Data that the GL1 caches read from the L2 cache.
  unit: B
  range: [0, null]
  architectures: gfx115*
  expression: >-
    32 * GL1C_GL2_REQ_READ_32B_sum + 64 * GL1C_GL2_REQ_READ_64B_sum + 128 *
    GL1C_GL2_REQ_READ_128B_sum

GL1ToL2WriteBytes:
  description: Data that the GL1 caches wrote to the L2 cache.
  unit: B
  range: [0, null]
  architectures: gfx115*
  expression: 32 * GL1C_GL2_REQ_WRITE_32B_sum + 64 * GL1C_GL2_REQ_WRITE_64B_sum

GL1ToL2Bytes:
  description: Traffic between the GL1 caches and the L2 cache, in both directions.
  unit: B
  range: [0, null]
  architectures: gfx115*
  expression: GL1ToL2ReadBytes + GL1ToL2WriteBytes

GL1ToL2Bandwidth:
  description: Rate of the traffic between the GL1 caches and the L2 cache.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(GL1ToL2Bytes, duration_ns)

GL1Reads:
  description: Read requests to the GL1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GL1C_REQ_READ_sum

GL1Writes:
  description: Write requests to the GL1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GL1C_REQ_WRITE_sum

GL1Bytes:
  description: Traffic between the vector L0 caches and the GL1 caches, at 64 bytes a request.
  unit: B
  range: [0, null]
  architectures: gfx115*
  expression: 64 * (L0ToGL1Reads + L0ToGL1Writes)

GL1Bandwidth:
  description: Rate of the traffic between the vector L0 caches and the GL1 caches.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(GL1Bytes, duration_ns)

GL1StarvedPercent:
  description: Share of the GL1 caches' cycles in which no request came in.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(GL1C_STARVE_sum, GL1C_CYCLE_sum)

GL1RequestStallCycles:
  description: Cycles in which a GL1 cache waited for the L2 cache to take a request.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GL1C_STALL_GL2_GL1_sum

GL1RequestStallPercent:
  description: >-
    Share of the GL1 caches' busy cycles in which they waited for the L2 cache to take a request.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(GL1RequestStallCycles, GL1C_BUSY_sum)

GL1LatencyQueueStallCycles:
  description: Cycles in which a GL1 cache had a full queue of outstanding requests.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GL1C_STALL_LFIFO_FULL_sum

GL1ToL2Reads:
  description: Read requests from the GL1 caches to the L2 cache.
  unit: requests
  range: [0, null]
  architectures: gfx115*
  expression: GL1C_GL2_REQ_READ_sum

GL1ToL2Writes:
  description: Write requests from the GL1 caches to the L2 cache.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: GL1C_GL2_REQ_WRITE_sum

GL1ToL2Reads128B:
  description: Those of GL1ToL2Reads that were for 128 bytes.
  unit: requests
  range: [0, null]
  architectures: gfx115*
  expression: GL1C_GL2_REQ_READ_128B_sum

GL1ToL2ReadBandwidth:
  description: Rate at which the GL1 caches read from the L2 cache.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(GL1ToL2ReadBytes, duration_ns)

GL1ToL2WriteBandwidth:
  description: Rate at which the GL1 caches wrote to the L2 cache.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(GL1ToL2WriteBytes, duration_ns)

GL1ToL2ReadBandwidthPeak:
  description: Most that the GL1 caches can read from the L2 cache at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: 128 * array_count * max_engine_clk_fcompute / 1000

GL1ToL2ReadBandwidthPercent:
  description: GL1ToL2ReadBandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(GL1ToL2ReadBandwidth, GL1ToL2ReadBandwidthPeak)
