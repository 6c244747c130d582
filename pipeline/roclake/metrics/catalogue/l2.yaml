L2Bytes:
  description: Traffic of the L2 cache, counting a whole line for each request.
  unit: B
  range: [0, null]
  architectures:
    gfx908:
      expression: 64 * TCC_REQ_sum
    gfx90a/gfx94*/gfx950:
      expression: 128 * TCC_REQ_sum
    gfx115*:
      expression: 128 * GL2C_REQ_sum

L2Bandwidth:
  description: Rate of the L2 cache's traffic, in whole lines.
  unit: GB/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: ratio(L2Bytes, duration_ns)

# A channel moves one line a clock.
L2BandwidthPeak:
  description: Most that the L2 cache can move at the highest clock.
  unit: GB/s
  range: [0, null]
  architectures:
    gfx908:
      expression: 64 * l2_channels * max_engine_clk_fcompute / 1000
    gfx90a/gfx94*/gfx950/gfx115*:
      expression: 128 * l2_channels * max_engine_clk_fcompute / 1000

L2BandwidthPercent:
  description: L2Bandwidth as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950/gfx115*
  expression: 100 * ratio(L2Bandwidth, L2BandwidthPeak)

L2BusyPercent:
  description: Share of the active time in which the mean L2 channel was at work.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(TCC_BUSY_sum, l2_channels * ActiveCycles)
    gfx115*:
      expression: 100 * ratio(GL2C_BUSY_sum, GL2C_CYCLE_sum)

L2Reads:
  description: Read requests that reached the L2 cache.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_READ_sum
    gfx115*:
      detail: true
      expression: GL2C_READ_sum

L2Writes:
  description: Write requests that reached the L2 cache.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_WRITE_sum
    gfx115*:
      detail: true
      expression: GL2C_WRITE_sum

L2Atomics:
  description: Atomic requests that reached the L2 cache.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_ATOMIC_sum
    gfx115*:
      detail: true
      expression: GL2C_ATOMIC_sum

L2TagStallPercent:
  description: Share of the L2 cache's busy cycles in which its tag lookup was stalled.
  unit: "%"
  range: [0, 100]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 100 * ratio(TCC_TAG_STALL_sum, TCC_BUSY_sum)

# gfx940 to gfx942 have no latency counters in the L1 cache.
L2ReadLatency:
  description: Mean time that a vector L1 cache waited for a read from the L2 cache.
  unit: cycles
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx950:
      expression: >-
        ratio(TCP_TCC_READ_REQ_LATENCY_sum, TCP_TCC_READ_REQ_sum + TCP_TCC_ATOMIC_WITH_RET_REQ_sum)
    gfx115*:
      description: Mean time that a GL1 cache waited for a read from the L2 cache.
      expression: ratio(GL1C_GL2_REQ_READ_LATENCY_sum, GL1C_GL2_REQ_READ_sum)

L2WriteLatency:
  description: Mean time that a vector L1 cache waited for the L2 cache to confirm a write.
  unit: cycles
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx950:
      expression: >-
        ratio(TCP_TCC_WRITE_REQ_LATENCY_sum, TCP_TCC_WRITE_REQ_sum +
        TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum)
    gfx115*:
      detail: true
      description: Mean time that a GL1 cache waited for the L2 cache to confirm a write.
      expression: ratio(GL1C_GL2_REQ_WRITE_LATENCY_sum, GL1C_GL2_REQ_WRITE_sum)

L2Requests:
  description: Requests of every kind that reached the L2 cache.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_REQ_sum
    gfx115*:
      expression: GL2C_REQ_sum

L2Hits:
  description: Requests that hit in the L2 cache.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_HIT_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: GL2C_HIT_sum

L2Misses:
  description: Requests that missed in the L2 cache.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_MISS_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: GL2C_MISS_sum

L2StreamingRequests:
  description: Requests to the L2 cache for data that is marked as not worth keeping.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_STREAMING_REQ_sum

L2BypassRequests:
  description: Requests that passed through the L2 cache without using a line.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCC_BYPASS_REQ_sum

L2InputRequests:
  description: Requests that entered the L2 cache's input buffers.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCC_IB_REQ_sum

L2Writebacks:
  description: Lines that the L2 cache wrote back to memory, for any reason.
  unit: lines
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_WRITEBACK_sum

L2CapacityWritebacks:
  description: Lines that the L2 cache wrote back of its own accord, as to make room.
  unit: lines
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_NORMAL_WRITEBACK_sum

L2FlushWritebacks:
  description: Lines that the L2 cache wrote back because it was told to.
  unit: lines
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_ALL_TC_OP_WB_WRITEBACK_sum

L2CapacityEvictions:
  description: Lines that the L2 cache dropped to make room.
  unit: lines
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_NORMAL_EVICT_sum

L2FlushEvictions:
  description: Lines that the L2 cache dropped because it was told to.
  unit: lines
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_ALL_TC_OP_INV_EVICT_sum

L2ReadBandwidth:
  description: Rate of the data that reads asked of the L2 cache.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures:
    gfx950:
      expression: ratio(32 * TCC_READ_SECTORS_sum, duration_ns)
    gfx115*:
      expression: >-
        ratio(32 * GL2C_READ_32_REQ_sum + 64 * GL2C_READ_64_REQ_sum + 96 *
        GL2C_COMPRESSED_READ_96_REQ_sum + 128 * GL2C_READ_128_REQ_sum, duration_ns)

L2WriteBandwidth:
  description: Rate of the data that writes brought to the L2 cache.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures:
    gfx950:
      expression: ratio(32 * TCC_WRITE_SECTORS_sum, duration_ns)
    gfx115*:
      expression: ratio(64 * GL2C_WRITE_sum, duration_ns)

L2AtomicBandwidth:
  description: Rate of the data that atomics changed in the L2 cache.
  unit: GB/s
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: ratio(32 * TCC_ATOMIC_SECTORS_sum, duration_ns)

L2LatencyQueueStallCycles:
  description: Cycles in which an L2 channel had a full queue of outstanding requests.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCC_LATENCY_FIFO_FULL_sum

L2WriteQueueStallCycles:
  description: Cycles in which an L2 channel had a full queue of write data.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCC_SRC_FIFO_FULL_sum

L2InputStallCycles:
  description: Cycles in which an L2 channel could not take a request from its input buffer.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TCC_IB_STALL_sum

AnyL2BusyPercent:
  description: Share of the active time in which at least one L2 channel was at work.
  unit: "%"
  range: [0, 100]
  detail: true
  architectures: gfx115*
  expression: 100 * ratio(GRBM_GL2C_BUSY_max, ActiveCycles)
