# A page's memory type says how it may be cached. Ordinary device memory is RW.
L2RWRequests:
  description: Requests to the L2 cache for read-write coherent (RW) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_RW_REQ_sum

L2NCRequests:
  description: Requests to the L2 cache for non-coherent (NC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_NC_REQ_sum

L2CCRequests:
  description: Requests to the L2 cache for coherently cached (CC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_CC_REQ_sum

L2UCRequests:
  description: Requests to the L2 cache for uncached (UC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_UC_REQ_sum

L1ToL2RWReads:
  description: Reads from the vector L1 caches to the L2 cache for read-write coherent (RW) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_RW_READ_REQ_sum

L1ToL2NCReads:
  description: Reads from the vector L1 caches to the L2 cache for non-coherent (NC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_NC_READ_REQ_sum

L1ToL2CCReads:
  description: Reads from the vector L1 caches to the L2 cache for coherently cached (CC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_CC_READ_REQ_sum

L1ToL2UCReads:
  description: Reads from the vector L1 caches to the L2 cache for uncached (UC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_UC_READ_REQ_sum

L1ToL2RWWrites:
  description: Writes from the vector L1 caches to the L2 cache for read-write coherent (RW) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_RW_WRITE_REQ_sum

L1ToL2NCWrites:
  description: Writes from the vector L1 caches to the L2 cache for non-coherent (NC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_NC_WRITE_REQ_sum

L1ToL2CCWrites:
  description: Writes from the vector L1 caches to the L2 cache for coherently cached (CC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_CC_WRITE_REQ_sum

L1ToL2UCWrites:
  description: Writes from the vector L1 caches to the L2 cache for uncached (UC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_UC_WRITE_REQ_sum

L1ToL2RWAtomics:
  description: >-
    Atomics from the vector L1 caches to the L2 cache for read-write coherent (RW) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_RW_ATOMIC_REQ_sum

L1ToL2NCAtomics:
  description: Atomics from the vector L1 caches to the L2 cache for non-coherent (NC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_NC_ATOMIC_REQ_sum

L1ToL2CCAtomics:
  description: Atomics from the vector L1 caches to the L2 cache for coherently cached (CC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_CC_ATOMIC_REQ_sum

L1ToL2UCAtomics:
  description: Atomics from the vector L1 caches to the L2 cache for uncached (UC) memory.
  unit: requests
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCP_TCC_UC_ATOMIC_REQ_sum

L2Probes:
  description: Coherence requests that reached the L2 cache from outside.
  unit: requests
  range: [0, null]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_PROBE_sum
    gfx115*:
      expression: GCEA_PRB_REQ_sum
