# The thresholds are rules of thumb. Beside the keys of a user's rule, a built-in rule has a `kind`,
# which `Kind` in rules.py explains, and may have the other keys of `Role`.

launch_overhead:
  priority: 10
  kind: remainder
  limiter: launch overhead
  when: [duration_ns < 6000]
  next: Launch less often, by fusing kernels or batching small copies, or use a HIP graph.

memory_bandwidth:
  priority: 20
  kind: unit
  units: [memory]
  limiter: memory bandwidth
  show: [MemoryBandwidth, L2CacheHit]
  next: Move fewer bytes, by reusing data in the LDS or caches, fusing kernels, or narrower types.

matrix_compute:
  priority: 30
  kind: unit
  units: [matrix]
  limiter: compute
  architectures: [gfx90a, gfx94*, gfx95*]
  next: Overlap more of the loads with matrix work, or use fewer operations or a narrower type.

vector_compute:
  priority: 31
  kind: unit
  units: [vector]
  limiter: compute
  show: [VALUUtilization]
  next: Issue fewer vector instructions, by removing divergence or using packed or matrix ones.

scalar_compute:
  priority: 32
  kind: unit
  units: [scalar]
  limiter: compute
  architectures: [gfx908, gfx90a, gfx94*, gfx95*]
  next: Issue fewer scalar instructions, by unrolling loops and hoisting address arithmetic.

lds_conflicts:
  priority: 40
  kind: waste
  units: [LDS]
  wasted: LDSBankConflict
  limiter: LDS conflicts
  architectures: [gfx9*]
  when: [LDSBankConflict >= 15]
  show: [LDSConflictsPerAccess]
  next: Pad or swizzle the LDS layout, so that a wave's lanes use different banks.

# On RDNA this metric is a share of the LDS's own busy cycles, so it matters only if the LDS is busy.
lds_conflicts_rdna:
  priority: 41
  kind: waste
  units: [LDS]
  least_load: 30
  limiter: LDS conflicts
  architectures: [gfx10*, gfx11*, gfx12, gfx120*]
  when: [LDSBankConflict >= 40]
  unless: [memory_bandwidth]
  show: [LDSBusyPercent]
  next: Pad or swizzle the LDS layout, so that a wave's lanes use different banks.

lds_unaligned:
  priority: 42
  kind: waste
  units: [LDS]
  wasted: LDSUnalignedStallPercent
  limiter: LDS unaligned accesses
  architectures: [gfx908, gfx90a, gfx94*, gfx95*]
  when: [LDSUnalignedStallPercent >= 15]
  next: Align each LDS access to its own size, by padding rows in multiples of the widest access.

# A contiguous access of any width takes at most 16 lookups.
uncoalesced:
  priority: 43
  kind: waste
  units: [L1, L2, memory]
  least_load: 10
  limiter: poor coalescing
  architectures: [gfx908, gfx90a, gfx94*, gfx95*]
  when: [CoalescingPercent <= 60, L1AccessesPerInstruction >= 20]
  next: Let neighbouring lanes access neighbouring addresses, or transpose through the LDS.

lds_bandwidth:
  priority: 44
  kind: unit
  units: [LDS]
  limiter: LDS bandwidth
  next: Keep more data in registers, and use fewer, wider LDS instructions.

l2_bandwidth:
  priority: 45
  kind: unit
  units: [L2]
  limiter: cache bandwidth
  architectures: [gfx9*, gfx115*]
  show: [L1CacheHit]
  next: Reuse data in registers or the LDS, so that fewer requests reach the L2 cache.

l1_bandwidth:
  priority: 46
  kind: unit
  units: [L1]
  limiter: L1 bandwidth
  architectures: [gfx9*, gfx115*]
  show: [CoalescingPercent, L1CacheHit]
  next: Use fewer, wider and contiguous loads and stores, and keep reused data in registers.

# A grid of a few waves cannot be spread evenly. The low_occupancy rule reports such a small grid.
die_imbalance:
  priority: 50
  kind: imbalance
  limiter: imbalance
  architectures: [gfx9*]
  when: [DieImbalance >= 1.5, grid_size >= 65536]
  unless: [launch_overhead]
  next: Even out the work of the workgroups, which are dealt to the dies in turn.

engine_imbalance:
  priority: 51
  kind: imbalance
  limiter: imbalance
  architectures: [gfx9*]
  when: [EngineImbalance >= 2, DieImbalance < 1.5, grid_size >= 65536]
  unless: [launch_overhead]
  next: Even out the work of the workgroups, or split the longest ones.

# A GPU takes several microseconds to fill and to drain, and no unit is busy in that time.
too_short:
  priority: 55
  kind: remainder
  limiter: short duration
  when: [ActiveCycleExcess >= 1.5, duration_ns < 20000]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute]
  show: [MemoryBandwidthPercent]
  next: Starting and ending take much of so short a launch. Record it with more work.

low_occupancy:
  priority: 60
  kind: remainder
  limiter: latency or occupancy
  when: [OccupancyPercent < 25]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute, too_short]
  show: [Wavefronts, VmemLatency, L2CacheHit]
  next: Few waves are resident. Look for a small grid, a long tail, or heavy use of registers or LDS.

latency:
  priority: 70
  kind: remainder
  limiter: latency or occupancy
  when: [WaveWaitPercent >= 50]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute]
  show: [OccupancyPercent, VmemLatency, L2CacheHit]
  next: Waves mostly wait. Issue independent loads earlier, and make each one wider.

issue_latency:
  priority: 71
  kind: remainder
  limiter: latency or occupancy
  when: [WaveIssueWaitPercent >= 50]
  unless: [launch_overhead, memory_bandwidth, matrix_compute, vector_compute]
  show: [OccupancyPercent]
  next: Waves mostly wait for their turn at a unit. Spread bursts of like instructions over the loop.

scratch:
  priority: 80
  kind: note
  units: [L1, L2, memory]
  limiter: scratch memory
  when: [scratch_bytes > 0]
  show: [total_vgprs]
  next: >-
    Each work-item keeps data in memory. Avoid spills with __launch_bounds__ or fewer live values,
    and index private arrays only with constants.
