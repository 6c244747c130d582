# These have a value for each L2 channel, so they are computed only when asked for.
ChannelHitPercent:
  description: Share of each L2 channel's requests that hit.
  unit: "%"
  range: [0, 100]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 100 * ratio(TCC_HIT, TCC_HIT + TCC_MISS)
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: 100 * ratio(GL2C_HIT, GL2C_HIT + GL2C_MISS)

ChannelReadLatency:
  description: Mean time that each L2 channel waited for a read from memory.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: ratio(TCC_EA_RDREQ_LEVEL, TCC_EA_RDREQ)
    gfx94*/gfx950:
      expression: ratio(TCC_EA0_RDREQ_LEVEL, TCC_EA0_RDREQ)

ChannelWriteLatency:
  description: Mean time that each L2 channel waited for a write or atomic to memory.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: ratio(TCC_EA_WRREQ_LEVEL, TCC_EA_WRREQ)
    gfx94*/gfx950:
      expression: ratio(TCC_EA0_WRREQ_LEVEL, TCC_EA0_WRREQ)

ChannelAtomicLatency:
  description: Mean time that each L2 channel waited for an atomic on memory.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: ratio(TCC_EA_ATOMIC_LEVEL, TCC_EA_ATOMIC)
    gfx94*/gfx950:
      expression: ratio(TCC_EA0_ATOMIC_LEVEL, TCC_EA0_ATOMIC)

ChannelRequests:
  description: Requests of every kind that reached each L2 channel.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_REQ
    gfx115*:
      expression: GL2C_REQ

ChannelReads:
  description: Read requests that reached each L2 channel.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_READ
    gfx115*:
      detail: true
      expression: GL2C_READ

ChannelWrites:
  description: Write requests that reached each L2 channel.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_WRITE
    gfx115*:
      detail: true
      expression: GL2C_WRITE

ChannelAtomics:
  description: Atomic requests that reached each L2 channel.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TCC_ATOMIC
    gfx115*:
      detail: true
      expression: GL2C_ATOMIC

ChannelFabricReads:
  description: Read requests from each L2 channel to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: TCC_EA_RDREQ
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ

ChannelFabricWrites:
  description: Write and atomic requests from each L2 channel to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: TCC_EA_WRREQ
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ

ChannelFabricAtomics:
  description: Atomic requests from each L2 channel to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx90a:
      expression: TCC_EA_ATOMIC
    gfx94*/gfx950:
      expression: TCC_EA0_ATOMIC

ChannelFabricReads128B:
  description: Reads of 128 bytes from each L2 channel to the fabric.
  unit: requests
  range: [0, null]
  architectures:
    gfx950:
      expression: TCC_EA0_RDREQ_128B
    gfx94*:
      expression: TCC_BUBBLE

ChannelLocalReadStallCycles:
  description: Cycles in which each L2 channel waited for the HBM to take a read.
  unit: cycles
  range: [0, null]
  architectures:
    gfx90a:
      expression: TCC_EA_RDREQ_DRAM_CREDIT_STALL
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ_DRAM_CREDIT_STALL

ChannelPeerReadStallCycles:
  description: Cycles in which each L2 channel waited for the link to another GPU to take a read.
  unit: cycles
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_RDREQ_GMI_CREDIT_STALL
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ_GMI_CREDIT_STALL

ChannelPCIeReadStallCycles:
  description: Cycles in which each L2 channel waited for PCIe to take a read.
  unit: cycles
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_RDREQ_IO_CREDIT_STALL
    gfx94*/gfx950:
      expression: TCC_EA0_RDREQ_IO_CREDIT_STALL

ChannelLocalWriteStallCycles:
  description: Cycles in which each L2 channel waited for the HBM to take a write.
  unit: cycles
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_WRREQ_DRAM_CREDIT_STALL
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ_DRAM_CREDIT_STALL

ChannelPeerWriteStallCycles:
  description: Cycles in which each L2 channel waited for the link to another GPU to take a write.
  unit: cycles
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_WRREQ_GMI_CREDIT_STALL
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ_GMI_CREDIT_STALL

ChannelPCIeWriteStallCycles:
  description: Cycles in which each L2 channel waited for PCIe to take a write.
  unit: cycles
  range: [0, null]
  detail: true
  architectures:
    gfx90a:
      expression: TCC_EA_WRREQ_IO_CREDIT_STALL
    gfx94*/gfx950:
      expression: TCC_EA0_WRREQ_IO_CREDIT_STALL

ChannelWriteLimitStallCycles:
  description: Cycles in which each L2 channel was at its limit of outstanding writes.
  unit: cycles
  range: [0, null]
  detail: true
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TCC_TOO_MANY_EA_WRREQS_STALL
