IntensityMemory:
  description: Floating-point operations for each byte of traffic between the L2 cache and memory.
  unit: FLOP/B
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(Flops, MemoryBytes)

IntensityL2:
  description: Floating-point operations for each byte of traffic of the L2 cache.
  unit: FLOP/B
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(Flops, L2Bytes)

IntensityL1:
  description: Floating-point operations for each byte of traffic of the vector L1 caches.
  unit: FLOP/B
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(Flops, L1Bytes)

IntensityLDS:
  description: Floating-point operations for each byte of traffic of the local data shares.
  unit: FLOP/B
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(Flops, LDSBytes)

LaneIntensityL2:
  description: VectorLaneOps for each byte of traffic between the GL1 caches and the L2 cache.
  unit: OP/B
  range: [0, null]
  architectures: gfx115*
  expression: ratio(VectorLaneOps, GL1ToL2Bytes)

LaneIntensityGL1:
  description: >-
    VectorLaneOps for each byte of traffic between the vector L0 caches and the GL1 caches.
  unit: OP/B
  range: [0, null]
  architectures: gfx115*
  expression: ratio(VectorLaneOps, GL1Bytes)

LaneIntensityL0:
  description: VectorLaneOps for each byte of traffic of the vector L0 caches.
  unit: OP/B
  range: [0, null]
  architectures: gfx115*
  expression: ratio(VectorLaneOps, L0Bytes)

LaneIntensityLDS:
  description: VectorLaneOps for each byte of traffic of the local data shares.
  unit: OP/B
  range: [0, null]
  architectures: gfx115*
  expression: ratio(VectorLaneOps, LDSBytes)
