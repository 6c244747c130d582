# The rows of rocprof-compute 3.8's tables for gfx115x, each with the metric
# or expression that answers it here.
2.1 System Speed-of-Light:
  VALU FLOPs: VectorLaneRate
  VALU FLOPs (F64): VectorF64LaneRate
  IPC: IPC
  Wavefront Occupancy: ResidentWavesWhileBusy
  GL2 Cache Hit Rate: L2CacheHit
  GL2-Fabric Read BW: FetchBandwidth
  GL2-Fabric Write BW: WriteBandwidth
  LDS Bank Conflicts: LDSConflictCycles
  Wave Dependency Wait: WaveWaitPercent
  Wave Issue Wait: WaveIssueWaitPercent
  GL0 Cache Hit Rate (TCP Cache): L0HitPercent
  GL0 Cache BW (TCP Cache): L0Bandwidth
  GL1 Cache Hit Rate: GL1HitPercent
  GL1 Cache Read BW: GL1ToL2ReadBandwidth
  GL2 Cache BW: L2ReadBandwidth
  Scalar Data Cache Hit Rate: ScalarCacheHit
  Scalar Data Cache BW: ScalarFillBandwidth
  Instruction Cache Hit Rate: InstructionCacheHit
  Instruction Cache BW: InstructionFillBandwidth

3.1 Instruction Cache:
  ICache Requests: InstructionCacheRequests
  ICache Utilization: InstructionCacheBusyPercent
  ICache Hit Rate: InstructionCacheHit
  ICache Miss Rate: InstructionCacheMissPercent
  ICache Request Stall Rate: InstructionCacheStallPercent
  ICache-GL1 Read Bandwidth: InstructionFillBandwidth

3.2 Scalar Data Cache:
  Dcache Requests: ScalarCacheRequests
  Dcache Utilization: ScalarCacheBusyPercent
  Dcache Hit Rate: ScalarCacheHit
  Dcache Request Stall Rate: ScalarCacheStallPercent
  Dcache-GL1 Read Bandwidth: ScalarFillBandwidth

3.3 TCP Cache (GL0 Vector Cache):
  TCP Total Requests: L0Requests
  TCP Read Requests: L0Reads
  TCP Write Requests: L0Writes
  TCP Miss Requests: L0Misses
  GL0 Cache Hit Rate (TCP Cache): L0HitPercent
  GL0 Cache BW (TCP Cache): L0Bandwidth

3.4 LDS (Local Data Share):
  LDS Instructions: LDSInstructions
  LDS Atomic Instructions: LDSAtomicReturnCycles
  LDS Instruction Cycles: LDSInstructionCycles
  LDS Wait Cycles: WaveLDSWaitCycles
  LDS Bank Conflict Rate: LDSBankConflict
  LDS Estimated Bandwidth: LDSBandwidth

3.5 TCP-GL1 Interface:
  TCP-GL1 Read Requests: L0ToGL1Reads
  TCP-GL1 Write Requests: L0ToGL1Writes
  TCP-GL1 Read Bandwidth: L0ToGL1ReadBandwidth
  TCP-GL1 Write Bandwidth: L0ToGL1WriteBandwidth

3.6 GL1 Cache (L1):
  GL1 Cache Utilization: GL1BusyPercent
  GL1 Cache Total Requests: GL1Requests
  GL1 Cache Read Requests: GL1Reads
  GL1 Cache Write Requests: GL1Writes
  GL1 Cache Miss Requests: GL1Misses
  GL1 Cache Hit Rate: GL1HitPercent
  GL1 Cache Starve Rate: GL1StarvedPercent
  GL1 Cache Stall GL2 Backpressure: GL1RequestStallPercent

3.7 GL1-GL2 Interface:
  GL1-GL2 Read Requests: GL1ToL2Reads
  GL1-GL2 Write Requests: GL1ToL2Writes
  GL1-GL2 Read Bandwidth: GL1ToL2ReadBandwidth
  GL1-GL2 Write Bandwidth: GL1ToL2WriteBandwidth
  GL1-GL2 Read Latency: L2ReadLatency
  GL1-GL2 Write Latency: L2WriteLatency

3.8 GL2 Cache (L2):
  GL2 Cache Utilization: L2BusyPercent
  GL2 Cache Total Requests: L2Requests
  GL2 Cache Read Requests: L2Reads
  GL2 Cache Write Requests: L2Writes
  GL2 Cache Atomic Requests: L2Atomics
  GL2 Cache Hit Rate: L2CacheHit
  GL2 Cache Read BW: L2ReadBandwidth
  GL2 Cache Write BW: L2WriteBandwidth

3.9 Graphics Core Efficiency Arbiter (GCEA) to System Memory:
  SARB Utilization: MemoryArbiterBusyPercent
  SARB Stall Rate: MemoryArbiterStallPercent
  DRAM Read Requests: DRAMReads
  DRAM Write Requests: DRAMWrites
  DRAM Read Bandwidth: DRAMReadBandwidth
  DRAM Write Bandwidth: DRAMWriteBandwidth
  Read Returns: DRAMReadReplies
  Write Returns: DRAMWriteReplies

4.1 Roofline Performance Rates:
  VALU FLOPs: VectorLaneRate
  VALU FLOPs (F64): VectorF64LaneRate
  GL2 Cache BW: GL1ToL2Bandwidth
  GL1 Cache BW: GL1Bandwidth
  GL0 Cache BW (TCP Cache): L0Bandwidth
  LDS BW: LDSBandwidth

4.2 Roofline Plot Points:
  AI L2: LaneIntensityL2
  AI L1: LaneIntensityGL1
  AI L0: LaneIntensityL0
  AI LDS: LaneIntensityLDS
  Performance (GFLOPs): VectorLaneRate

5.1 CPC Utilization:
  CPC Busy: PacketBusyPercent
  CPC Idle: PacketIdlePercent
  CPC Stalled: PacketStallPercent

5.2 CPC Interface Utilization:
  TCIU Busy: PacketL2BusyPercent
  UTCL2 Busy: PacketTranslationBusyPercent
  GCRIU Busy: PacketCacheFlushPercent

5.3 MEC Stall Cycles:
  ME1 Stall on RCIU Ready: PacketRegisterStallCycles
  ME1 Stall on Memory Read: PacketReadStallCycles
  ME1 Stall on Memory Write: PacketWriteStallCycles
  ME1 Stall on ROQ Data: PacketQueueStallCycles

5.4 CPC Memory Requests:
  TCIU Read Requests: PacketL2Reads
  TCIU Write Requests: PacketL2Writes
  GUS Read Requests: PacketDirectReads
  GUS Write Requests: PacketDirectWrites

5.5 MEC Instruction Cache:
  Instruction Cache Hits: PacketFirmwareHits
  Instruction Cache Misses: PacketFirmwareMisses
  Instruction Cache Hit Rate: PacketFirmwareHitPercent

6.1 SPI Utilization:
  SPI Busy: WorkgroupManagerBusyPercent

6.2 Wave Dispatch Statistics:
  Compute Wave Dispatches: DispatchedWaves
  Wave Dispatch Rate: WaveDispatchRate

7.1 Utilization:
  WGP Utilization: WorkgroupProcessorBusyPercent

7.2 Wavefront Launch Stats:
  Grid Size: grid_size
  Workgroup Size: workgroup_size
  VGPRs: vgprs
  SGPRs: sgprs
  LDS Allocation: lds_bytes
  Scratch Allocation: scratch_bytes

7.3 Wave Dispatch:
  Dispatched Waves: Wavefronts
  Dispatched Threads: WorkItems

7.4 Wave Life:
  Wave Life: WaveLifetime

7.5 Wave Instruction Mix:
  Total Instructions: Instructions
  Instructions - Internal: InternalInstructions
  Instructions - VALU: VectorInstructions
  Instructions - SALU: ScalarInstructions
  Instructions - SMEM: ScalarMemoryInstructions
  Instructions - Transcendental: TranscendentalInstructions
  Instructions - Dual VALU (VOPD): DualVectorInstructions
  Instructions - VMEM: BufferInstructions
  Instructions - LDS: LDSInstructions

7.6 VMEM Instruction Mix:
  Instructions - VMEM Flat: GlobalInstructions
  Instructions - TEX Load: BufferReads
  Instructions - TEX Store: BufferWrites
  Instructions - Flat Load: GlobalReads
  Instructions - Flat Store: GlobalWrites

7.7 LDS Instruction Mix:
  LDS Direct Load Instructions: LDSDirectLoads
  LDS Parameter Load Instructions: LDSParameterLoads
  WAVE32 LDS Parameter Load Instructions: LDSParameterLoadsWave32

7.9 Wait State Analysis:
  Wait for Any: WaveWaitPercent
  Wait for Instruction Fetch: WaveFetchWaitPercent
  Wait for Barrier: WaveBarrierWaitPercent
  Wait for Counter: WaveCounterWaitPercent

7.10 Instruction Cache:
  Icache Hit Rate: InstructionCacheHit

7.11 Scalar Data Cache:
  Dcache Hit Rate: ScalarCacheHit

9.1 GL0 Utilization:
  GL0 Busy (TCP): L0BusyPercent

9.2 GL0 Request Statistics:
  Total Requests: L0Requests
  Read Requests: L0Reads
  Write Requests: L0Writes
  Miss Requests: L0Misses

9.3 GL0 Cache Performance:
  Hit Rate: L0HitPercent

9.4 GL0-GL1 Interface:
  GL1 Read Requests: L0ToGL1Reads
  GL1 Read 128B Requests: L0ToGL1Reads128B
  GL1 Write Requests: L0ToGL1Writes

9.5 GL0 Stalls:
  TA Req Stall: L0InputStallCycles
  GL1 Back Pressure: L0RequestStallCycles
  Data FIFO Stall: L0DataQueueStallCycles

11.1 GL1 Cache Utilization:
  GL1 Cache Busy: GL1BusyPercent
  GL1 Cache Starve: GL1StarvedPercent

11.2 GL1 Cache Request Statistics:
  Total Requests: GL1Requests
  Read Requests: GL1Reads
  Write Requests: GL1Writes
  Miss Requests: GL1Misses

11.3 GL1 Cache Performance:
  Hit Rate: GL1HitPercent

11.4 GL1-GL2 Interface:
  GL2 Read Requests: GL1ToL2Reads
  GL2 Read 128B Requests: GL1ToL2Reads128B
  GL2 Write Requests: GL1ToL2Writes

11.5 GL1 Cache Stalls:
  GL2 Stall: GL1RequestStallCycles
  LFIFO Full Stall: GL1LatencyQueueStallCycles

13.1 GL2 Cache Performance:
  GL2 Cache Hit Rate: L2CacheHit
  GL2 Cache Hits: L2Hits
  GL2 Cache Misses: L2Misses

13.2 GL2 Cache Request Statistics:
  Total Requests: L2Requests
  Read Requests: L2Reads
  Write Requests: L2Writes
  Atomic Requests: L2Atomics
  EA Read Requests (DRAM): LocalReads
  EA Write Requests (DRAM): LocalWrites

13.3 GL2 Cache Bandwidth:
  GL2 Cache Read BW: L2ReadBandwidth
  GL2 Cache Write BW: L2WriteBandwidth

14.1 DRAM Read Interface:
  DRAM Read Requests: DRAMReads
  DRAM Read Chained Requests: DRAMChainedReads
  DRAM Read Banks Active: DRAMReadBanks
  DRAM Read Size (32B increments): DRAMReadSectors

14.2 DRAM Write Interface:
  DRAM Write Requests: DRAMWrites
  DRAM Write Chained Requests: DRAMChainedWrites
  DRAM Write Banks Active: DRAMWriteBanks
  DRAM Write Size (32B increments): DRAMWriteSectors

14.4 System Arbiter (SARB):
  SARB Busy: MemoryArbiterBusyPercent
  SARB Stalled: MemoryArbiterStallPercent
  SARB Starving: MemoryArbiterIdlePercent
  SARB Total Requests: MemoryArbiterRequests
  SARB DRAM Requests: MemoryArbiterDRAMRequests

14.5 Return Interface:
  Read Returns: DRAMReadReplies
  Write Returns: DRAMWriteReplies
  Probe Requests: L2Probes

17.1 GPU Utilization:
  GPU Busy: GPU_UTIL
  CP Busy: CommandProcessorBusyPercent
  GL2C Busy: AnyL2BusyPercent

17.2 Shader Engine Utilization:
  TA Busy: AnyAddressBusyPercent
