# RDNA has two levels of vector cache before the L2: an L0 for each CU, and the GL1.
L0Requests:
  description: Requests to the vector L0 caches.
  unit: requests
  range: [0, null]
  architectures: gfx115*/gfx12/gfx120*
  expression: TCP_REQ_sum

L0Misses:
  description: Requests that missed in the vector L0 caches.
  unit: requests
  range: [0, null]
  architectures: gfx115*/gfx12/gfx120*
  expression: TCP_REQ_MISS_sum

L0HitPercent:
  description: Share of the vector L0 caches' requests that hit.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*/gfx12/gfx120*
  expression: 100 * ratio(L0Requests - L0Misses, L0Requests)

L0Bytes:
  description: Traffic of the vector L0 caches, at 64 bytes a request.
  unit: B
  range: [0, null]
  architectures: gfx115*
  expression: 64 * L0Requests

L0Bandwidth:
  description: Rate of the vector L0 caches' traffic.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(L0Bytes, duration_ns)

L0BandwidthPeak:
  description: Most that the vector L0 caches can move at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: 128 * cu_count * max_engine_clk_fcompute / 1000

L0BandwidthPercent:
  description: L0Bandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(L0Bandwidth, L0BandwidthPeak)

L0BusyPercent:
  description: >-
    Share of the active time in which the vector L0 caches of the mean workgroup processor were at
    work.
  unit: "%"
  range: [0, 100]
  architectures: gfx115*
  expression: 100 * ratio(TCP_GATE_EN2_sum, CU_NUM * ActiveCycles / 2)

L0Reads:
  description: Read requests to the vector L0 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_REQ_READ_sum

L0Writes:
  description: Write requests to the vector L0 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_REQ_WRITE_sum

L0ToGL1Reads:
  description: Read requests from the vector L0 caches to the GL1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_GL1_REQ_READ_sum

L0ToGL1Writes:
  description: Write requests from the vector L0 caches to the GL1 caches.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_GL1_REQ_WRITE_sum

L0ToGL1Reads128B:
  description: Those of L0ToGL1Reads that were for 128 bytes.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_GL1_REQ_READ_128B_sum

L0ToGL1ReadBandwidth:
  description: Rate of the vector L0 caches' reads from the GL1 caches, at 64 bytes a request.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(64 * L0ToGL1Reads, duration_ns)

L0ToGL1WriteBandwidth:
  description: Rate of the vector L0 caches' writes to the GL1 caches, at 64 bytes a request.
  unit: GB/s
  range: [0, null]
  architectures: gfx115*
  expression: ratio(64 * L0ToGL1Writes, duration_ns)

L0InputStallCycles:
  description: Cycles in which a vector L0 cache could not take a request from its address unit.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_TCP_TA_REQ_STALL_sum

L0RequestStallCycles:
  description: Cycles in which a vector L0 cache waited for the GL1 cache to take a request.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_GL1_TCP_BACK_PRESSURE_sum

L0DataQueueStallCycles:
  description: Cycles in which a vector L0 cache had a full queue of data.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: TCP_DATA_FIFO_STALL_sum
