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
