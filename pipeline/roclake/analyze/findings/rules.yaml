# The thresholds are rules of thumb. If several rules hold for a kernel, the one with the lowest
# priority number names its limiter.

launch_overhead:
  priority: 10
  limiter: launch overhead
  when: [duration_ns < 6000]
  next: Launch less often, by fusing kernels or batching small copies, or use a HIP graph.

# The peak is theoretical. A benchmark reached 85 % of it on MI200, and a plain copy 53 %.
memory_bandwidth:
  priority: 20
  limiter: memory bandwidth
  when: [MemoryBandwidthPercent >= 50]
  show: [MemoryBandwidth, L2CacheHit]
  next: Move fewer bytes, by reusing data in the LDS or caches, fusing kernels, or narrower types.

matrix_compute:
  priority: 30
  limiter: compute
  architectures: [gfx908, gfx90a, gfx94*, gfx95*]
  when: [MfmaUtil >= 60]
  next: The matrix units are the limit, so only fewer operations or a narrower type will help.

vector_compute:
  priority: 31
  limiter: compute
  when: [VALUBusy >= 60]
  show: [VALUUtilization]
  next: Issue fewer vector instructions, by removing divergence or using packed or matrix ones.

lds_conflicts:
  priority: 40
  limiter: LDS conflicts
  architectures: [gfx9*]
  when: [LDSBankConflict >= 20]
  next: Pad or swizzle the LDS layout, so that a wave's lanes use different banks.

# On RDNA this metric is a share of the LDS's own busy cycles, so a high value matters only if
# memory bandwidth is not the limit.
lds_conflicts_rdna:
  priority: 41
  limiter: LDS conflicts
  architectures: [gfx10*, gfx11*, gfx12, gfx120*]
  when: [LDSBankConflict >= 50]
  unless: [memory_bandwidth]
  next: Pad or swizzle the LDS layout, so that a wave's lanes use different banks.

l2_bandwidth:
  priority: 45
  limiter: cache bandwidth
  when: [L2BandwidthPercent >= 70]
  show: [L1CacheHit]
  next: Reuse data in registers or the LDS, and coalesce accesses so that fewer reach the L2 cache.

# A grid of a few waves cannot be spread evenly. The low_occupancy rule reports such a small grid.
die_imbalance:
  priority: 50
  limiter: imbalance
  when: [DieImbalance >= 1.5, grid_size >= 65536]
  next: Even out the work of the workgroups, which are dealt to the dies in turn.

engine_imbalance:
  priority: 51
  limiter: imbalance
  when: [EngineImbalance >= 2, DieImbalance < 1.5, grid_size >= 65536]
  next: Even out the work of the workgroups, or split the longest ones.

# Profiling adds active cycles to a short kernel, which lowers every percentage of active cycles.
too_short:
  priority: 55
  limiter: short duration
  when: [ActiveCycleExcess >= 1.5]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute]
  show: [duration_ns, MemoryBandwidthPercent]
  next: The profiler's own cycles lower its busy and occupancy figures. Record it with more work.

low_occupancy:
  priority: 60
  limiter: latency or occupancy
  when: [OccupancyPercent < 25]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute, too_short]
  show: [Wavefronts, VmemLatency, MemoryBandwidthPercent]
  next: Few waves are resident. Look for a small grid, a long tail, or heavy use of registers or LDS.

latency:
  priority: 70
  limiter: latency or occupancy
  when: [WaveWaitPercent >= 50]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute]
  show: [OccupancyPercent, VmemLatency, MemoryBandwidthPercent]
  next: Waves mostly wait. Issue independent loads earlier, and make each one wider.
