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
