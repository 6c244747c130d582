# The rows of rocprof-compute 3.8's tables for gfx90a, gfx942 and gfx950, each with the metric
# or expression that answers it here.
2.1 System Speed-of-Light:
  VALU FLOPs: VectorFlopRate
  MFMA FLOPs (BF16): MatrixBF16Rate
  MFMA FLOPs (F16): MatrixF16Rate
  MFMA FLOPs (F32): MatrixF32Rate
  MFMA FLOPs (F64): MatrixF64Rate
  MFMA IOPs (Int8): MatrixI8Rate
  Active CUs (deprecated): ActiveCUs
  SALU Utilization: ScalarBusyPercent
  VALU Utilization: VALUBusy
  MFMA Utilization: MfmaUtil
  VMEM Utilization: VmemBusyPercent
  Branch Utilization: BranchBusyPercent
  VALU Active Threads: ActiveLanes
  IPC: IPC
  Wavefront Occupancy: ResidentWaves
  Theoretical LDS Bandwidth: LDSBandwidth
  LDS Bank Conflicts/Access: LDSConflictsPerAccess
  vL1D Cache Hit Rate: L1CacheHit
  vL1D Cache BW: L1Bandwidth
  L2 Cache Hit Rate: L2CacheHit
  L2 Cache BW: L2Bandwidth
  L2-Fabric Read BW: FetchBandwidth
  L2-Fabric Write BW: WriteBandwidth
  L2-Fabric Read Latency: MemoryReadLatency
  L2-Fabric Write Latency: MemoryWriteLatency
  sL1D Cache Hit Rate: ScalarCacheHit
  sL1D Cache BW: ScalarCacheBandwidth
  L1I Hit Rate: InstructionCacheHit
  L1I BW: InstructionCacheBandwidth
  L1I Fetch Latency: InstrFetchLatency
  CU Utilization: ActiveCUsPercent
  MFMA FLOPs (F8): MatrixF8Rate
  MFMA FLOPs (F6F4): MatrixF6F4Rate
  VALU IOPs: VectorIntRate

3.1 Memory Chart:
  Wavefront Occupancy: ResidentWavesPerActiveCU
  Wave Life: WaveLifetime
  SALU: ScalarInstructions
  SMEM: ScalarMemoryInstructions
  VALU: VectorAndMatrixInstructions
  Matrix Ops: MatrixInstructions
  VMEM: VmemInstructions
  LDS: LDSInstructions
  GWS: GDSInstructions
  BR: BranchInstructions
  Active CUs (deprecated): ActiveCUs
  Num CUs: CU_NUM
  VGPR: vgprs
  SGPR: sgprs
  LDS Allocation: lds_bytes
  Scratch Allocation: scratch_bytes
  Wavefronts: DispatchedWaves
  Workgroups: DispatchedWorkgroups
  LDS Req: LDSInstructions
  LDS Util: LDSBusyPercent
  LDS Latency: LdsLatency
  VL1 Rd: L1Reads
  VL1 Wr: L1Writes
  VL1 Atomic: L1Atomics
  VL1 Hit: L1CacheHit
  VL1 Lat: L1Latency
  VL1 Coalesce: AddressMergingPercent
  VL1 Stall: L1RequestStallPercent
  VL1_L2 Rd: L1ToL2Reads
  VL1_L2 Wr: L1ToL2Writes
  VL1_L2 Atomic: L1ToL2Atomics
  sL1D Rd: ScalarCacheRequests
  sL1D Hit: sL1dCacheHitRate
  sL1D Lat: ScalarCacheLatency
  sL1D_L2 Rd: ScalarToL2Reads
  sL1D_L2 Wr: ScalarToL2Writes
  sL1D_L2 Atomic: ScalarToL2Atomics
  IL1 Fetch: InstructionCacheRequests
  IL1 Hit: L1iCacheHitRate
  IL1 Lat: InstructionCacheLatency
  IL1_L2 Rd: InstructionFills
  L2 Rd: L2Reads
  L2 Wr: L2Writes
  L2 Atomic: L2Atomics
  L2 Hit: L2CacheHit
  L2 Rd Lat: L2ReadLatency
  L2 Wr Lat: L2WriteLatency
  Fabric_L2 Rd: FabricReads
  Fabric_L2 Wr: FabricWrites
  Fabric_L2 Atomic: FabricAtomics
  Fabric Rd Lat: MemoryReadLatency
  Fabric Wr Lat: MemoryWriteLatency
  Fabric Atomic Lat: MemoryAtomicLatency
  HBM Rd: LocalReads
  HBM Wr: LocalWrites

4.1 Roofline Performance Rates:
  VALU FLOPs (F16): VectorF16Rate
  VALU FLOPs (F32): VectorF32Rate
  VALU FLOPs (F64): VectorF64Rate
  MFMA FLOPs (F64): MatrixF64Rate
  MFMA FLOPs (F32): MatrixF32Rate
  MFMA FLOPs (F16): MatrixF16Rate
  MFMA FLOPs (BF16): MatrixBF16Rate
  MFMA IOPs (Int8): MatrixI8Rate
  HBM Bandwidth: MemoryBandwidth
  L2 Cache Bandwidth: L2Bandwidth
  L1 Cache Bandwidth: L1Bandwidth
  LDS Bandwidth: LDSBandwidth
  MFMA FLOPs (F8): MatrixF8Rate
  MFMA FLOPs (F6F4): MatrixF6F4Rate

4.2 Roofline Plot Points:
  AI HBM: IntensityMemory
  AI L2: IntensityL2
  AI L1: IntensityL1
  AI LDS: IntensityLDS
  Performance (GFLOPs): FlopRate

5.1 Command processor fetcher (CPF):
  CPF Utilization: CommandFetchBusyPercent
  CPF Stall: CommandFetchStallPercent
  CPF-L2 Utilization: CommandFetchL2BusyPercent
  CPF-L2 Stall: CommandFetchL2StallPercent
  CPF-UTCL1 Stall: CommandFetchTranslationStallPercent

5.2 Command processor packet processor (CPC):
  CPC Utilization: PacketBusyPercent
  CPC Stall Rate: PacketStallPercent
  CPC Packet Decoding Utilization: PacketDecodePercent
  CPC-Workgroup Manager Utilization: PacketDispatchPercent
  CPC-L2 Utilization: PacketL2BusyPercent
  CPC-UTCL1 Stall: PacketTranslationStallPercent
  CPC-UTCL2 Utilization: PacketTranslationBusyPercent
  CPC SYNC FIFO Full Rate: PacketSyncFullPercent
  CPC CANE Stall Rate: PacketSyncStallPercent
  CPC ADC Utilization: PacketWorkgroupSendPercent

6.1 Workgroup manager utilizations:
  Accelerator Utilization: GPU_UTIL
  Scheduler-Pipe Utilization: PipeBusyPercent
  Workgroup Manager Utilization: WorkgroupManagerBusyPercent
  Shader Engine Utilization: EngineBusyPercent
  SIMD Utilization: ActiveCUsPercent
  Dispatched Workgroups: DispatchedWorkgroups
  Dispatched Wavefronts: DispatchedWaves
  VGPR Writes: VGPRSetupCycles
  SGPR Writes: SGPRSetupCycles
  Schedule-Pipe Wave Occupancy: PipeOccupancy
  Scheduler-Pipe Wave Utilization: PipeWaveBusyPercent

6.2 Workgroup Manager - Resource Allocation:
  Not-scheduled Rate (Workgroup Manager): UnscheduledPercent
  Not-scheduled Rate (Scheduler-Pipe): PipeUnscheduledPercent
  Scheduler-Pipe Stall Rate: LaunchStallPercent
  Scratch Stall Rate: LaunchStallScratchPercent
  Insufficient SIMD Waveslots: LaunchStallWaveSlotsPercent
  Insufficient SIMD VGPRs: LaunchStallVGPRsPercent
  Insufficient SIMD SGPRs: LaunchStallSGPRsPercent
  Insufficient CU LDS: LaunchStallLDSPercent
  Insufficient CU Barriers: LaunchStallBarriersPercent
  Reached CU Workgroup Limit: LaunchStallWorkgroupLimitPercent
  Reached CU Wavefront Limit: LaunchStallWaveLimitPercent
  Scheduler-Pipe FIFO Full Rate: PipeFullPercent

7.1 Wavefront Launch Stats:
  Grid Size: grid_size
  Workgroup Size: workgroup_size
  Total Wavefronts: DispatchedWaves
  Saved Wavefronts: SavedWaves
  Restored Wavefronts: RestoredWaves
  VGPRs: vgprs
  AGPRs: accum_vgprs
  SGPRs: sgprs
  LDS Allocation: lds_bytes
  Scratch Allocation: scratch_bytes

7.2 Wavefront Runtime Stats:
  Kernel Time: duration_ns
  Kernel Time (Cycles): ActiveCycles
  Instructions per wavefront: Instructions_per_wave
  Wave Cycles: WaveCycles
  Dependency Wait Cycles: WaveWaitCycles
  Issue Wait Cycles: WaveIssueWaitCycles
  Active Cycles: WaveExecuteCycles
  Wavefront Occupancy: ResidentWaves

10.1 Overall Instruction Mix:
  VALU: VectorInstructions
  VMEM: VmemInstructions
  LDS: LDSInstructions
  MFMA: MatrixInstructions
  SALU: ScalarInstructions
  SMEM: ScalarMemoryInstructions
  Branch: BranchInstructions

10.2 VALU Arithmetic Instruction Mix:
  INT32: Int32Instructions
  INT64: Int64Instructions
  F16-ADD: F16Adds
  F16-MUL: F16Multiplies
  F16-FMA: F16FMAs
  F16-Trans: F16Transcendentals
  F32-ADD: F32Adds
  F32-MUL: F32Multiplies
  F32-FMA: F32FMAs
  F32-Trans: F32Transcendentals
  F64-ADD: F64Adds
  F64-MUL: F64Multiplies
  F64-FMA: F64FMAs
  F64-Trans: F64Transcendentals
  Conversion: ConversionInstructions

10.3 VMEM Instruction Mix:
  Global/Generic Instr: GlobalInstructions
  Global/Generic Read: GlobalReads
  Global/Generic Write: GlobalWrites
  Global/Generic Atomic: GlobalAtomics
  Spill/Stack Instr: BufferInstructions
  Spill/Stack Read: BufferReads
  Spill/Stack Write: BufferWrites
  Spill/Stack Atomic: BufferAtomics
  Spill/Stack Coalesceable Instr: BufferMergeableInstructions

10.4 MFMA Arithmetic Instruction Mix:
  MFMA-I8: MatrixI8Instructions
  MFMA-F16: MatrixF16Instructions
  MFMA-BF16: MatrixBF16Instructions
  MFMA-F32: MatrixF32Instructions
  MFMA-F64: MatrixF64Instructions
  MFMA-F8: MatrixF8Instructions
  MFMA-F6F4: MatrixF6F4Instructions

11.1 Compute Speed-of-Light:
  VALU FLOPs: VectorFlopRate
  MFMA FLOPs (BF16): MatrixBF16Rate
  MFMA FLOPs (F16): MatrixF16Rate
  MFMA FLOPs (F32): MatrixF32Rate
  MFMA FLOPs (F64): MatrixF64Rate
  MFMA IOPs (INT8): MatrixI8Rate
  MFMA FLOPs (F8): MatrixF8Rate
  MFMA FLOPs (F6F4): MatrixF6F4Rate
  VALU IOPs: VectorIntRate

11.2 Pipeline Statistics:
  IPC: IPC
  IPC (Issued): IssuedIPC
  SALU Utilization: ScalarBusyPercent
  VALU Utilization: VALUBusy
  VMEM Utilization: VmemBusyPercent
  Branch Utilization: BranchBusyPercent
  VALU Active Threads: ActiveLanes
  MFMA Utilization: MfmaUtil
  MFMA Instruction Cycles: MatrixInstructionCycles
  VMEM Latency: VmemLatency
  SMEM Latency: ScalarMemoryLatency
  Dual-issue VALU Utilization: VectorDualIssuePercent
  VALU Co-Issue Efficiency: VectorPairedPercent

11.3 Arithmetic Operations:
  FLOPs (Total): Flops
  IOPs (Total): IntOps
  F16 OPs: F16Flops
  BF16 OPs: MatrixBF16Flops
  F32 OPs: F32Flops
  F64 OPs: F64Flops
  INT8 OPs: MatrixI8Ops
  F8 OPs: MatrixF8Flops
  F6F4 OPs: MatrixF6F4Flops

12.1 LDS Speed-of-Light:
  Utilization: LDSBusyPercent
  Access Rate: LDSIssuePercent
  Theoretical Bandwidth Utilization: LDSBandwidthPercent
  Bank Conflict Rate: LDSConflictsPerAccessPercent

12.2 LDS Statistics:
  LDS Instructions: LDSInstructions
  Theoretical Bandwidth: LDSBandwidth
  LDS Latency: LdsLatency
  Bank Conflicts/Access: LDSConflictsPerAccess
  Index Accesses: LDSBusyCycles
  Atomic Return Cycles: LDSAtomicReturnCycles
  Bank Conflict: LDSConflictCycles
  Addr Conflict: LDSAddressConflictCycles
  Unaligned Stall: LDSUnalignedCycles
  Mem Violations: LDSViolations
  LDS LOAD: LDSReads
  LDS STORE: LDSWrites
  LDS ATOMIC: LDSAtomics
  LDS LOAD Bandwidth: LDSReadBandwidth
  LDS STORE Bandwidth: LDSWriteBandwidth
  LDS ATOMIC Bandwidth: LDSAtomicBandwidth
  LDS Command FIFO Full Rate: LDSCommandQueueFullCycles
  LDS Data FIFO Full Rate: LDSDataQueueFullCycles

13.1 L1I Speed-of-Light:
  Bandwidth Utilization: InstructionCacheBandwidthPercent
  Cache Hit Rate: L1iCacheHitRate
  L1I-L2 Bandwidth Utilization: InstructionFillBandwidthPercent

13.2 L1I cache accesses:
  Req: InstructionCacheRequests
  Hits: InstructionCacheHits
  Misses - Non Duplicated: InstructionCacheMisses
  Misses - Duplicated: InstructionCachePendingMisses
  Cache Hit Rate: L1iCacheHitRate
  Instruction Fetch Latency: InstrFetchLatency

13.3 L1I <-> L2 interface:
  L1I-L2 Bandwidth: InstructionFillBandwidth

14.1 Scalar L1D Speed-of-Light:
  Bandwidth Utilization: ScalarCacheBandwidthPercent
  Cache Hit Rate: sL1dCacheHitRate
  sL1D-L2 BW Utilization: ScalarFillBandwidthPercent

14.2 Scalar L1D cache accesses:
  Req: ScalarCacheRequests
  Hits: ScalarCacheHits
  Misses - Non Duplicated: ScalarCacheMisses
  Misses- Duplicated: ScalarCachePendingMisses
  Cache Hit Rate: sL1dCacheHitRate
  Read Req (Total): ScalarReads
  Atomic Req: ScalarAtomics
  Read Req (1 DWord): ScalarReads4B
  Read Req (2 DWord): ScalarReads8B
  Read Req (4 DWord): ScalarReads16B
  Read Req (8 DWord): ScalarReads32B
  Read Req (16 DWord): ScalarReads64B

14.3 Scalar L1D Cache - L2 Interface:
  sL1D-L2 BW: ScalarFillBandwidth
  Read Req: ScalarToL2Reads
  Write Req: ScalarToL2Writes
  Atomic Req: ScalarToL2Atomics
  Stall Cycles: ScalarToL2StallCycles

15.1 Busy and stall metrics:
  Address Processing Unit Busy: AddressBusyPercent
  Address Stall: AddressStallPercent
  Data Stall: AddressDataStallPercent
  Data-Processor → Address Stall: AddressReturnStallPercent
  Sequencer → TA Address Stall: VmemAddressQueueFullCycles
  Sequencer → TA Command Stall: VmemCommandQueueFullCycles
  Sequencer → TA Data Stall: VmemDataQueueFullCycles

15.2 Instruction counts:
  Total Instructions: AddressInstructions
  Global/Generic Instructions: GlobalInstructions
  Global/Generic Read Instructions: GlobalReads
  Global/Generic Write Instructions: GlobalWrites
  Global/Generic Atomic Instructions: GlobalAtomics
  Spill/Stack Instructions: BufferInstructions
  Spill/Stack Read Instructions: BufferReads
  Spill/Stack Write Instructions: BufferWrites
  Spill/Stack Atomic Instructions: BufferAtomics
  Global/Generic Read Instructions for LDS: GlobalReadsToLDS
  Spill/Stack Read Instructions for LDS: BufferReadsToLDS

15.3 Spill and stack metrics:
  Spill/Stack Total Cycles: BufferCycles
  Spill/Stack Coalesced Read: BufferMergedReadCycles
  Spill/Stack Coalesced Write: BufferMergedWriteCycles

15.4 Vector L1 data-return path or Texture Data (TD):
  Data-Return Busy: DataReturnBusyPercent
  Cache RAM → Data-Return Stall: DataReturnStallPercent
  Workgroup manager → Data-Return Stall: DataReturnLaunchStallPercent
  Coalescable Instructions: DataReturnMergeableInstructions
  Read Instructions: DataReturnReads
  Write Instructions: DataReturnWrites
  Atomic Instructions: DataReturnAtomics
  Write Ack Instructions: DataReturnWriteAcks

16.1 vL1D Speed-of-Light:
  Hit rate: L1CacheHit
  Bandwidth Utilization: L1BandwidthPercent
  Utilization: L1BusyPercent
  Coalescing: AddressMergingPercent

16.2 vL1D cache stall metrics:
  Stalled on L2 Data: L1DataStallPercent
  Stalled on L2 Req: L1RequestStallPercent
  Tag RAM Stall (Read): L1ReadTagStallPercent
  Tag RAM Stall (Write): L1WriteTagStallPercent
  Tag RAM Stall (Atomic): L1AtomicTagStallPercent
  Stalled on Address: L1AddressInputStallPercent
  Stalled on Data: L1DataInputStallPercent
  Stalled on Latency FIFO: L1LatencyQueueStallPercent
  Stalled on Request FIFO: L1RequestQueueStallPercent
  Stalled on Read Return: L1FillStallPercent

16.3 vL1D cache access metrics:
  Total Req: L1Requests
  Read Req: L1Reads
  Write Req: L1Writes
  Atomic Req: L1Atomics
  Cache BW: L1Bandwidth
  Cache Hit Rate: L1CacheHit
  Cache Accesses: L1Accesses
  Cache Hits: L1Hits
  Invalidations: L1Invalidations
  L1-L2 BW: L1ToL2Bandwidth
  L1-L2 Read: L1ToL2Reads
  L1-L2 Write: L1ToL2Writes
  L1-L2 Atomic: L1ToL2Atomics
  L1 Access Latency: L1Latency
  L1-L2 Read Latency: L2ReadLatency
  L1-L2 Write Latency: L2WriteLatency
  Tag RAM 0 Req: L1TagBank0Requests
  Tag RAM 1 Req: L1TagBank1Requests
  Tag RAM 2 Req: L1TagBank2Requests
  Tag RAM 3 Req: L1TagBank3Requests

16.4 L1D - L2 Transactions:
  NC - Read: L1ToL2NCReads
  UC - Read: L1ToL2UCReads
  CC - Read: L1ToL2CCReads
  RW - Read: L1ToL2RWReads
  RW - Write: L1ToL2RWWrites
  NC - Write: L1ToL2NCWrites
  UC - Write: L1ToL2UCWrites
  CC - Write: L1ToL2CCWrites
  NC - Atomic: L1ToL2NCAtomics
  UC - Atomic: L1ToL2UCAtomics
  CC - Atomic: L1ToL2CCAtomics
  RW - Atomic: L1ToL2RWAtomics

16.5 L1 Unified Translation Cache (UTCL1):
  Req: TranslationRequests
  Hit Ratio: L1TranslationHit
  Hits: TranslationHits
  Translation Misses: TranslationMisses
  Permission Misses: TranslationPermissionMisses
  Inflight Req: TranslationCycles
  Misses under Translation Miss: TranslationPendingMisses

16.6 L1D Addr Translation Stalls:
  Cache Full Stall: TranslationLimitStallCycles
  Cache Miss Stall: TranslationMultiMissStallCycles
  Serialization Stall: TranslationSerialStallCycles
  Thrashing Stall: TranslationThrashingStallCycles
  Latency FIFO Stall: TranslationQueueStallCycles
  Resident Page Full Stall: TranslationReplyStallCycles
  UTCL2 Stall: TranslationCreditStallCycles

17.1 L2 Speed-of-Light:
  Utilization: L2BusyPercent
  Peak Bandwidth: L2BandwidthPercent
  Hit Rate: L2CacheHit
  L2-Fabric Read BW: FetchBandwidth
  L2-Fabric Write and Atomic BW: WriteBandwidth
  HBM Bandwidth: MemoryBandwidthPeak

17.2 L2-Fabric interface metrics:
  Read BW: FetchBandwidth
  HBM Read Traffic: LocalReadPercent
  Remote Read Traffic: RemoteReadPercent
  Uncached Read Traffic: UncachedReadPercent
  Write and Atomic BW: WriteBandwidth
  HBM Write and Atomic Traffic: LocalWritePercent
  Remote Write and Atomic Traffic: RemoteWritePercent
  Atomic Traffic: MemoryAtomicPercent
  Uncached Write and Atomic Traffic: UncachedWritePercent
  Read Latency: MemoryReadLatency
  Write and Atomic Latency: MemoryWriteLatency
  Atomic Latency: MemoryAtomicLatency
  Read Stall: FabricReadStallPercent
  Write Stall: MemoryWriteStallPercent

17.3 L2 Cache Accesses:
  Bandwidth: L2Bandwidth
  Req: L2Requests
  Read Req: L2Reads
  Write Req: L2Writes
  Atomic Req: L2Atomics
  Streaming Req: L2StreamingRequests
  Probe Req: L2Probes
  Cache Hit: L2CacheHit
  Hits: L2Hits
  Misses: L2Misses
  Writeback: L2Writebacks
  Writeback (Internal): L2CapacityWritebacks
  Writeback (vL1D Req): L2FlushWritebacks
  Evict (Internal): L2CapacityEvictions
  Evict (vL1D Req): L2FlushEvictions
  NC Req: L2NCRequests
  UC Req: L2UCRequests
  CC Req: L2CCRequests
  RW Req: L2RWRequests
  Read Bandwidth: L2ReadBandwidth
  Write Bandwidth: L2WriteBandwidth
  Atomic Bandwidth: L2AtomicBandwidth
  Bypass Req: L2BypassRequests
  Input Buffer Req: L2InputRequests

17.4 L2 Cache Stalls:
  Stalled on Latency FIFO: L2LatencyQueueStallCycles
  Stalled on Write Data FIFO: L2WriteQueueStallCycles
  Input Buffer Stalled on L2: L2InputStallCycles

17.5 L2 - Fabric Interface stalls:
  Write - Credit Starvation: FabricWriteLimitStallPercent
  Read - PCIe Stall: PCIeReadStallPercent
  Read - Infinity Fabric Stall: PeerReadStallPercent
  Read - HBM Stall: MemoryReadStallPercent
  Write - PCIe Stall: PCIeWriteStallPercent
  Write - Infinity Fabric Stall: PeerWriteStallPercent
  Write - HBM Stall: LocalWriteStallPercent

17.6 L2 - Fabric interface detailed metrics:
  Read (32B): FabricReads32B
  Read (64B): FabricReads64B
  Read (Uncached): UncachedReadSectors
  HBM Read: LocalReads
  Remote Read: RemoteReads
  Write and Atomic (32B): FabricWrites32B
  Write and Atomic (Uncached): UncachedWriteSectors
  Write and Atomic (64B): FabricWrites64B
  HBM Write and Atomic: LocalWrites
  Remote Write and Atomic: RemoteWrites
  Atomic: FabricAtomics
  Read (128B): FabricReads128B
  Read Bandwidth - PCIe: PCIeReadBandwidth
  Read Bandwidth - Infinity Fabric™: PeerReadBandwidth
  Read Bandwidth - HBM: LocalReadBandwidth
  Write Bandwidth - PCIe: PCIeWriteBandwidth
  Write Bandwidth - Infinity Fabric™: PeerWriteBandwidth
  Write Bandwidth - HBM: LocalWriteBandwidth
  Atomic Bandwidth - PCIe: PCIeAtomicBandwidth
  Atomic Bandwidth - Infinity Fabric™: PeerAtomicBandwidth
  Atomic Bandwidth - HBM: LocalAtomicBandwidth

18.1 Aggregate Stats (All channels):
  L2 Cache Hit Rate: L2CacheHit

18.2 L2 Cache Hit Rate:
  L2 Cache Hit Rate: ChannelHitPercent

18.3 L2 Requests:
  L2 Requests: ChannelRequests

18.4 L2 Requests:
  L2 Read: ChannelReads
  L2 Write: ChannelWrites
  L2 Atomic: ChannelAtomics

18.5 L2-Fabric Requests:
  L2-Fabric Read: ChannelFabricReads
  L2-Fabric Write and Atomic: ChannelFabricWrites
  L2-Fabric Atomic: ChannelFabricAtomics

18.6 L2-Fabric Read Latency:
  L2-Fabric Read Latency: ChannelReadLatency

18.7 L2-Fabric Write and Atomic Latency:
  L2-Fabric Write and Atomic Latency: ChannelWriteLatency

18.8 L2-Fabric Atomic Latency:
  L2-Fabric Atomic Latency: ChannelAtomicLatency

18.9 L2-Fabric Read Stall:
  L2-Fabric Read Stall (PCIe): ChannelPCIeReadStallCycles
  L2-Fabric Read Stall (Infinity Fabric™): ChannelPeerReadStallCycles
  L2-Fabric Read Stall (HBM): ChannelLocalReadStallCycles

18.10 L2-Fabric Write and Atomic Stall:
  L2-Fabric Write Stall (PCIe): ChannelPCIeWriteStallCycles
  L2-Fabric Write Stall (Infinity Fabric™): ChannelPeerWriteStallCycles
  L2-Fabric Write Stall (HBM): ChannelLocalWriteStallCycles
  L2-Fabric Write Starve: ChannelWriteLimitStallCycles

18.12 L2-Fabric:
  128B read requests: ChannelFabricReads128B

30.1 L1 Cache:
  L1 Cache - VMEM stalled by L1 Cache: 100 * VmemCommandQueueFullCycles / SQ_BUSY_CYCLES_sum
  L1 Cache - TA coalesce rate: 100 * 4 * BufferInstructions / BufferCycles
  L1 Cache - VL1 coalesce efficiency: AddressMergingPercent
  L1 Cache - TA addr stalled by TCP: 100 * TA_ADDR_STALLED_BY_TC_CYCLES_sum / TA_TA_BUSY_sum
  L1 Cache - TA addr stalled by TD: 100 * TA_ADDR_STALLED_BY_TD_CYCLES_sum / TA_TA_BUSY_sum
  L1 Cache - TA data stalled by TCP: 100 * TA_DATA_STALLED_BY_TC_CYCLES_sum / TA_TA_BUSY_sum
  L1 Cache - TA addresser stalled: 100 * TA_ADDRESSER_STALLED_CYCLES_sum / TA_TA_BUSY_sum
  L1 Cache - TA stalled by TCP (aggregated): 100 * TCP_TCP_TA_ADDR_STALL_CYCLES_sum / TCP_GATE_EN2_sum
  L1 Cache - TCP hit rate: 100 * (L1Accesses - TCP_CACHE_MISS_sum) / L1Accesses
  L1 Cache - TCP miss rate: 100 * TCP_CACHE_MISS_sum / L1Accesses
  L1 Cache - TCP stalled by UTCL1: 100 * TranslationLimitStallCycles / TCP_GATE_EN2_sum
  L1 Cache - TCP stalled by UTCL2: 100 * TranslationReplyStallCycles / TCP_GATE_EN2_sum
  L1 Cache - UTCL1 hit rate: L1TranslationHit
  L1 Cache - UTCL1 miss rate: 100 * TranslationMisses / TranslationRequests
  L1 Cache - TCP stalled by TD: 100 * TCP_TD_TCP_STALL_CYCLES_sum / TCP_GATE_EN2_sum
  L1 Cache - TCP stalled by L2: 100 * TCP_TCR_TCP_STALL_CYCLES_sum / TCP_GATE_EN2_sum
  L1 Cache - Tag RAM 0 Req: L1TagBank0Requests
  L1 Cache - Tag RAM 1 Req: L1TagBank1Requests
  L1 Cache - Tag RAM 2 Req: L1TagBank2Requests
  L1 Cache - Tag RAM 3 Req: L1TagBank3Requests

30.2 L1 Traffic:
  VMEM issue rate: VmemInstructions / SQ_WAVE_CYCLES_sum
  L1 inbound traffic (TA_TOTAL_WAVEFRONTS): AddressInstructions
  TA processing rate: AddressInstructions / TA_TA_BUSY_sum
  CU-L1 throughput: L1Requests / TCP_GATE_EN2_sum
  L1 utilization: L1BusyPercent
  L1 average latency: TCP_TCP_LATENCY_sum / L1Requests
  L1 latency: TCP_TCP_LATENCY_sum / L1Requests
  L1-L2 throughput (reads + writes): (L1ToL2Reads + L1ToL2Writes) / TCP_GATE_EN2_sum
  L1-L2 throughput (total): (L1ToL2Reads + L1ToL2Writes + TCP_TCC_ATOMIC_WITH_RET_REQ_sum +
    TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum) / TCP_GATE_EN2_sum
  L2 read average latency: TCP_TCC_READ_REQ_LATENCY_sum / L1ToL2Reads
  L2 read latency: TCP_TCC_READ_REQ_LATENCY_sum / L1ToL2Reads
  L2 write average latency: TCP_TCC_WRITE_REQ_LATENCY_sum / L1ToL2Writes
  L2 write latency: TCP_TCC_WRITE_REQ_LATENCY_sum / L1ToL2Writes
  UTCL1 average latency: TranslationLatency
  UTCL1 latency: TranslationLatency
  UTCL1 to UTCL2 average latency: TCP_UTCL1_UTCL2_INFLIGHT_sum / TranslationMisses
  UTCL1 to UTCL2 latency: TCP_UTCL1_UTCL2_INFLIGHT_sum / TranslationMisses

30.3 TD Return Path:
  TD - stalled by TCP: 100 * TD_TC_STALL_sum / TD_TD_BUSY_sum
  TD - input FIFO full: 100 * TD_TC_TD_FIFO_FULL_sum / TD_TD_BUSY_sum
  TD - output FIFO full: 100 * TD_OUTPUT_FIFO_FULL_sum / TD_TD_BUSY_sum
  TD - stalled by SPI: 100 * TD_SPI_STALL_sum / TD_TD_BUSY_sum
  TD - L1-CU throughput: TD_LOAD_WAVEFRONT_sum / TD_TD_BUSY_sum
  TD - load wavefronts: TD_LOAD_WAVEFRONT_sum
  TD - atomic wavefronts: DataReturnAtomics
  TD - store wavefronts: DataReturnWrites
  TD - coalescable wavefronts rate: 100 * DataReturnMergeableInstructions / TD_LOAD_WAVEFRONT_sum

30.4 Normalized Stall Metrics (%):
  Normalized L1 Cache - VMEM stalled by L1 Cache: 100 * VmemCommandQueueFullCycles / (ActiveCycles
    * CU_NUM)
  Normalized L1 Cache - TA addr stalled by TCP: AddressStallPercent
  Normalized L1 Cache - TA addr stalled by TD: AddressReturnStallPercent
  Normalized L1 Cache - TA data stalled by TCP: AddressDataStallPercent
  Normalized L1 Cache - TA addresser stalled: 100 * TA_ADDRESSER_STALLED_CYCLES_sum / (ActiveCycles
    * CU_NUM)
  Normalized L1 Cache - TA stalled by TCP (aggregated): 100 * TCP_TCP_TA_ADDR_STALL_CYCLES_sum
    / (ActiveCycles * CU_NUM)
  Normalized L1 Cache - TCP stalled by UTCL1: 100 * TranslationLimitStallCycles / (ActiveCycles
    * CU_NUM)
  Normalized L1 Cache - TCP stalled by UTCL2: 100 * TranslationReplyStallCycles / (ActiveCycles
    * CU_NUM)
  Normalized L1 Cache - TCP stalled by TD: 100 * TCP_TD_TCP_STALL_CYCLES_sum / (ActiveCycles
    * CU_NUM)
  Normalized L1 Cache - TCP stalled by L2: 100 * TCP_TCR_TCP_STALL_CYCLES_sum / (ActiveCycles
    * CU_NUM)
  Normalized TD - stalled by TCP: DataReturnStallPercent
  Normalized TD - input FIFO full: 100 * TD_TC_TD_FIFO_FULL_sum / (ActiveCycles * CU_NUM)
  Normalized TD - output FIFO full: 100 * TD_OUTPUT_FIFO_FULL_sum / (ActiveCycles * CU_NUM)
  Normalized TD - stalled by SPI: DataReturnLaunchStallPercent

30.5 Normalized Throughput Metrics (per Second):
  Normalized TA processing rate: AddressInstructions_per_second
  Normalized CU-L1 throughput: L1Requests_per_second
  Normalized L1-L2 throughput (reads + writes): (L1ToL2Reads + L1ToL2Writes) / (duration_ns
    / 1000000000)
  Normalized L1-L2 throughput (total): L1ToL2Requests_per_second
  Normalized TD - L1-CU throughput: TD_LOAD_WAVEFRONT_sum_per_second

30.6 Raw Counter Value:
  SQ_INSTS_VMEM: VmemInstructions
  SQ_WAVE_CYCLES: SQ_WAVE_CYCLES_sum
  SQ_VMEM_TA_CMD_FIFO_FULL: VmemCommandQueueFullCycles
  SQ_BUSY_CYCLES: SQ_BUSY_CYCLES_sum
  TA_TOTAL_WAVEFRONTS: AddressInstructions
  TA_BUFFER_WAVEFRONTS: BufferInstructions
  TA_BUFFER_TOTAL_CYCLES: BufferCycles
  TA_TA_BUSY: TA_TA_BUSY_sum
  TA_ADDR_STALLED_BY_TC_CYCLES: TA_ADDR_STALLED_BY_TC_CYCLES_sum
  TA_ADDR_STALLED_BY_TD_CYCLES: TA_ADDR_STALLED_BY_TD_CYCLES_sum
  TA_DATA_STALLED_BY_TC_CYCLES: TA_DATA_STALLED_BY_TC_CYCLES_sum
  TA_ADDRESSER_STALLED_CYCLES: TA_ADDRESSER_STALLED_CYCLES_sum
  TCP_GATE_EN1 (free running cycles): TCP_GATE_EN1_sum
  TCP_GATE_EN2 (busy cycles): TCP_GATE_EN2_sum
  TCP_TOTAL_ACCESSES: L1Requests
  TCP_TOTAL_CACHE_ACCESSES: L1Accesses
  TCP_CACHE_MISS: TCP_CACHE_MISS_sum
  TCP_TCP_LATENCY: TCP_TCP_LATENCY_sum
  TCP_TCP_TA_ADDR_STALL_CYCLES: TCP_TCP_TA_ADDR_STALL_CYCLES_sum
  TCP_TD_TCP_STALL_CYCLES: TCP_TD_TCP_STALL_CYCLES_sum
  TCP_TCR_TCP_STALL_CYCLES: TCP_TCR_TCP_STALL_CYCLES_sum
  TCP_TAGRAM0_REQ: L1TagBank0Requests
  TCP_TAGRAM1_REQ: L1TagBank1Requests
  TCP_TAGRAM2_REQ: L1TagBank2Requests
  TCP_TAGRAM3_REQ: L1TagBank3Requests
  TCP_UTCL1_REQUEST: TranslationRequests
  TCP_UTCL1_TRANSLATION_HIT: TranslationHits
  TCP_UTCL1_TRANSLATION_MISS: TranslationMisses
  TCP_UTCL1_STALL_INFLIGHT_MAX: TranslationLimitStallCycles
  TCP_UTCL1_STALL_LFIFO_NO_RES: TranslationReplyStallCycles
  TCP_CLIENT_UTCL1_INFLIGHT: TranslationCycles
  TCP_UTCL1_UTCL2_INFLIGHT: TCP_UTCL1_UTCL2_INFLIGHT_sum
  TCP_TCC_READ_REQ: L1ToL2Reads
  TCP_TCC_WRITE_REQ: L1ToL2Writes
  TCP_TCC_ATOMIC_WITH_RET_REQ: TCP_TCC_ATOMIC_WITH_RET_REQ_sum
  TCP_TCC_ATOMIC_WITHOUT_RET_REQ: TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum
  TCP_TCC_READ_REQ_LATENCY: TCP_TCC_READ_REQ_LATENCY_sum
  TCP_TCC_WRITE_REQ_LATENCY: TCP_TCC_WRITE_REQ_LATENCY_sum
  TD_TD_BUSY: TD_TD_BUSY_sum
  TD_TC_STALL: TD_TC_STALL_sum
  TD_TC_TD_FIFO_FULL: TD_TC_TD_FIFO_FULL_sum
  TD_OUTPUT_FIFO_FULL: TD_OUTPUT_FIFO_FULL_sum
  TD_SPI_STALL: TD_SPI_STALL_sum
  TD_LOAD_WAVEFRONT: TD_LOAD_WAVEFRONT_sum
  TD_ATOMIC_WAVEFRONT: DataReturnAtomics
  TD_STORE_WAVEFRONT: DataReturnWrites
  TD_COALESCABLE_WAVEFRONT: DataReturnMergeableInstructions
  GRBM_GUI_ACTIVE: ActiveCycles
  GRBM_COUNT: GRBM_COUNT_sum
  Num CUs: CU_NUM

30.7 L2 Cache:
  L2 hit rate: L2CacheHit
  L2 utilization: L2BusyPercent
  L2 tag stall rate: L2TagStallPercent
  L2 input buffer stall rate: 100 * L2InputStallCycles / TCC_BUSY_sum
  L2 latency FIFO full rate: 100 * L2LatencyQueueStallCycles / TCC_BUSY_sum
  L2 write data FIFO full rate: 100 * L2WriteQueueStallCycles / TCC_BUSY_sum
  L2 to EA write stall rate: MemoryWriteStallPercent
  L2 to EA too many writes stall: FabricWriteLimitStallPercent
  L2 to EA read credit stall (HBM): MemoryReadStallPercent
  L2 to EA write credit stall (HBM): LocalWriteStallPercent
  L2 to EA read credit stall (GMI): PeerReadStallPercent
  L2 to EA write credit stall (GMI): PeerWriteStallPercent
  L2 to EA read credit stall (IO): PCIeReadStallPercent
  L2 to EA write credit stall (IO): PCIeWriteStallPercent

30.8 L2 Traffic:
  L2 read request rate: L2Reads / TCC_BUSY_sum
  L2 write request rate: L2Writes / TCC_BUSY_sum
  L2 total request rate: L2Requests / TCC_BUSY_sum
  L2 to EA read average latency: MemoryReadLatency
  L2 to EA read latency: MemoryReadLatency
  L2 to EA write average latency: MemoryWriteLatency
  L2 to EA write latency: MemoryWriteLatency
  L2 to EA atomic average latency: MemoryAtomicLatency
  L2 to EA atomic latency: MemoryAtomicLatency
  L2 writeback rate: 100 * L2Writebacks / L2Requests
  L2 eviction rate: 100 * L2CapacityEvictions / L2Requests
  L2 to EA read BW: FetchBandwidth
  L2 to EA write and atomic BW: WriteBandwidth
  HBM read fraction: LocalReadPercent
  HBM write fraction: LocalWritePercent
  Non-coherent request rate: 100 * L2NCRequests / L2Requests
  Uncached request rate: 100 * L2UCRequests / L2Requests
  Coherent cached request rate: 100 * L2CCRequests / L2Requests
  Probe request rate: L2Probes / TCC_BUSY_sum
  Probe eviction rate: 100 * TCC_PROBE_EVICT_sum / L2Probes

30.9 L2 Raw Counter Values:
  TCC_BUSY: TCC_BUSY_sum
  TCC_REQ: L2Requests
  TCC_READ: L2Reads
  TCC_WRITE: L2Writes
  TCC_ATOMIC: L2Atomics
  TCC_HIT: L2Hits
  TCC_MISS: L2Misses
  TCC_TAG_STALL: TCC_TAG_STALL_sum
  TCC_IB_STALL: L2InputStallCycles
  TCC_LATENCY_FIFO_FULL: L2LatencyQueueStallCycles
  TCC_SRC_FIFO_FULL: L2WriteQueueStallCycles
  TCC_WRITEBACK: L2Writebacks
  TCC_NORMAL_EVICT: L2CapacityEvictions
  TCC_EA0_RDREQ: FabricReads
  TCC_EA0_RDREQ_32B: FabricReads32B
  TCC_EA0_RDREQ_64B: FabricReads64B
  TCC_EA0_RDREQ_128B: FabricReads128B
  TCC_EA0_RDREQ_LEVEL: TCC_EA0_RDREQ_LEVEL_sum
  TCC_EA0_RDREQ_DRAM: LocalReads
  TCC_EA0_WRREQ: FabricWrites
  TCC_EA0_WRREQ_64B: FabricWrites64B
  TCC_EA0_WRREQ_STALL: TCC_EA0_WRREQ_STALL_sum
  TCC_EA0_WRREQ_LEVEL: TCC_EA0_WRREQ_LEVEL_sum
  TCC_EA0_WRREQ_DRAM: LocalWrites
  TCC_TOO_MANY_EA_WRREQS_STALL: TCC_TOO_MANY_EA_WRREQS_STALL_sum
  TCC_EA0_ATOMIC: FabricAtomics
  TCC_EA0_ATOMIC_LEVEL: TCC_EA0_ATOMIC_LEVEL_sum
  TCC_EA0_RDREQ_DRAM_CREDIT_STALL: TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum
  TCC_EA0_WRREQ_DRAM_CREDIT_STALL: TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum
  TCC_EA0_RDREQ_GMI_CREDIT_STALL: TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum
  TCC_EA0_WRREQ_GMI_CREDIT_STALL: TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum
  TCC_EA0_RDREQ_IO_CREDIT_STALL: TCC_EA0_RDREQ_IO_CREDIT_STALL_sum
  TCC_EA0_WRREQ_IO_CREDIT_STALL: TCC_EA0_WRREQ_IO_CREDIT_STALL_sum
  TCC_NC_REQ: L2NCRequests
  TCC_UC_REQ: L2UCRequests
  TCC_CC_REQ: L2CCRequests
  TCC_PROBE: L2Probes
  TCC_PROBE_EVICT: TCC_PROBE_EVICT_sum
  Num L2 Channels: l2_channels

30.10 Normalized L2 Stall Metrics (%):
  Normalized L2 - Tag stall: 100 * TCC_TAG_STALL_sum / (ActiveCycles * l2_channels)
  Normalized L2 - Input buffer stall: 100 * L2InputStallCycles / (ActiveCycles * l2_channels)
  Normalized L2 - Latency FIFO full: 100 * L2LatencyQueueStallCycles / (ActiveCycles * l2_channels)
  Normalized L2 - Source FIFO full: 100 * L2WriteQueueStallCycles / (ActiveCycles * l2_channels)
  Normalized L2 to EA - Write stall: 100 * TCC_EA0_WRREQ_STALL_sum / (ActiveCycles * l2_channels)
  Normalized L2 to EA - Too many writes stall: 100 * TCC_TOO_MANY_EA_WRREQS_STALL_sum / (ActiveCycles
    * l2_channels)
  Normalized L2 to EA - Read credit stall (HBM): 100 * TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum /
    (ActiveCycles * l2_channels)
  Normalized L2 to EA - Write credit stall (HBM): 100 * TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum
    / (ActiveCycles * l2_channels)
  Normalized L2 to EA - Read credit stall (GMI): 100 * TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum /
    (ActiveCycles * l2_channels)
  Normalized L2 to EA - Write credit stall (GMI): 100 * TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum /
    (ActiveCycles * l2_channels)
  Normalized L2 to EA - Read credit stall (IO): 100 * TCC_EA0_RDREQ_IO_CREDIT_STALL_sum / (ActiveCycles
    * l2_channels)
  Normalized L2 to EA - Write credit stall (IO): 100 * TCC_EA0_WRREQ_IO_CREDIT_STALL_sum / (ActiveCycles
    * l2_channels)

30.11 Normalized L2 Throughput Metrics (per Second):
  Normalized L2 read requests: L2Reads_per_second
  Normalized L2 write requests: L2Writes_per_second
  Normalized L2 total requests: L2Requests_per_second
  Normalized L2 to EA read requests: FabricReads_per_second
  Normalized L2 to EA write requests: FabricWrites_per_second
  Normalized L2 hits: L2Hits_per_second
  Normalized L2 misses: L2Misses_per_second

30.12 L2 Bottleneck Detection Indicators:
  L2 Back Pressure Indicator: 100 * L2InputStallCycles / TCC_BUSY_sum
  L2 Memory BW Bound - Read Credit Pressure: MemoryReadStallPercent
  L2 Memory BW Bound - Write Credit Pressure: LocalWriteStallPercent
  L2 Memory BW Bound - Combined Credit Pressure: 100 * (TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum
    + TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum) / TCC_BUSY_sum
  L2 Internal Resource Pressure - Latency FIFO: 100 * L2LatencyQueueStallCycles / TCC_BUSY_sum
  L2 Internal Resource Pressure - Source FIFO: 100 * L2WriteQueueStallCycles / TCC_BUSY_sum
  L2 Cache Efficiency: L2CacheHit
  L2 to Memory Traffic Ratio: 100 * (FabricReads + FabricWrites) / L2Requests
  L2 Remote Access Pressure (GMI): 100 * (TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum + TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum)
    / TCC_BUSY_sum

30.13 EA Interface:
  EA utilization: 100 * GRBM_EA_BUSY_sum / GRBM_GUI_ACTIVE_sum
  EA read request fraction - HBM: LocalReadPercent
  EA read BW fraction - HBM: 100 * TCC_EA0_RDREQ_DRAM_32B_sum / (TCC_EA0_RDREQ_DRAM_32B_sum
    + TCC_EA0_RDREQ_GMI_32B_sum + TCC_EA0_RDREQ_IO_32B_sum)
  EA read BW fraction - GMI: 100 * TCC_EA0_RDREQ_GMI_32B_sum / (TCC_EA0_RDREQ_DRAM_32B_sum +
    TCC_EA0_RDREQ_GMI_32B_sum + TCC_EA0_RDREQ_IO_32B_sum)
  EA read BW fraction - IO: 100 * TCC_EA0_RDREQ_IO_32B_sum / (TCC_EA0_RDREQ_DRAM_32B_sum + TCC_EA0_RDREQ_GMI_32B_sum
    + TCC_EA0_RDREQ_IO_32B_sum)
  EA write request fraction - HBM: LocalWritePercent
  EA atomic fraction of writes: MemoryAtomicPercent
  EA HBM write vs atomic split: 100 * TCC_EA0_WRREQ_WRITE_DRAM_sum / LocalWrites
  EA uncached read fraction: UncachedReadPercent
  EA uncached write fraction: UncachedWritePercent

30.14 EA Traffic:
  EA to HBM read BW: LocalReadBandwidth
  EA to HBM write BW: LocalWriteBandwidth
  EA to HBM atomic BW: LocalAtomicBandwidth
  EA to HBM total BW: 32 * (TCC_EA0_RDREQ_DRAM_32B_sum + TCC_EA0_WRREQ_WRITE_DRAM_32B_sum +
    TCC_EA0_WRREQ_ATOMIC_DRAM_32B_sum) / duration_ns
  EA to GMI read BW: PeerReadBandwidth
  EA to GMI write BW: PeerWriteBandwidth
  EA to GMI atomic BW: PeerAtomicBandwidth
  EA to IO read BW: PCIeReadBandwidth
  EA to IO write BW: PCIeWriteBandwidth
  EA to IO atomic BW: PCIeAtomicBandwidth
  EA read average latency: MemoryReadLatency
  EA read latency: MemoryReadLatency
  EA write average latency: MemoryWriteLatency
  EA write latency: MemoryWriteLatency
  EA atomic average latency: MemoryAtomicLatency
  EA atomic latency: MemoryAtomicLatency

30.15 EA Raw Counter Values:
  TCC_BUBBLE: TCC_BUBBLE_sum
  TCC_EA0_RDREQ_DRAM_32B: TCC_EA0_RDREQ_DRAM_32B_sum
  TCC_EA0_RDREQ_GMI_32B: TCC_EA0_RDREQ_GMI_32B_sum
  TCC_EA0_RDREQ_IO_32B: TCC_EA0_RDREQ_IO_32B_sum
  TCC_EA0_WRREQ_WRITE_DRAM: TCC_EA0_WRREQ_WRITE_DRAM_sum
  TCC_EA0_WRREQ_WRITE_DRAM_32B: TCC_EA0_WRREQ_WRITE_DRAM_32B_sum
  TCC_EA0_WRREQ_WRITE_GMI_32B: TCC_EA0_WRREQ_WRITE_GMI_32B_sum
  TCC_EA0_WRREQ_WRITE_IO_32B: TCC_EA0_WRREQ_WRITE_IO_32B_sum
  TCC_EA0_WRREQ_ATOMIC_DRAM: TCC_EA0_WRREQ_ATOMIC_DRAM_sum
  TCC_EA0_WRREQ_ATOMIC_DRAM_32B: TCC_EA0_WRREQ_ATOMIC_DRAM_32B_sum
  TCC_EA0_WRREQ_ATOMIC_GMI_32B: TCC_EA0_WRREQ_ATOMIC_GMI_32B_sum
  TCC_EA0_WRREQ_ATOMIC_IO_32B: TCC_EA0_WRREQ_ATOMIC_IO_32B_sum
  TCC_EA0_RD_UNCACHED_32B: UncachedReadSectors
  TCC_EA0_WR_UNCACHED_32B: UncachedWriteSectors
  GRBM_EA_BUSY: GRBM_EA_BUSY_sum

30.16 Normalized EA Stall Metrics (%):
  Normalized EA - HBM read credit stall: 100 * TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum / ActiveCycles
  Normalized EA - HBM write credit stall: 100 * TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum / ActiveCycles
  Normalized EA - GMI read credit stall: 100 * TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum / ActiveCycles
  Normalized EA - GMI write credit stall: 100 * TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum / ActiveCycles
  Normalized EA - IO read credit stall: 100 * TCC_EA0_RDREQ_IO_CREDIT_STALL_sum / ActiveCycles
  Normalized EA - IO write credit stall: 100 * TCC_EA0_WRREQ_IO_CREDIT_STALL_sum / ActiveCycles
  Normalized EA - Write stall: 100 * TCC_EA0_WRREQ_STALL_sum / ActiveCycles
  Normalized EA - Too many writes stall: 100 * TCC_TOO_MANY_EA_WRREQS_STALL_sum / ActiveCycles

30.17 Normalized EA Throughput Metrics (per Second):
  Normalized EA to HBM read requests: LocalReads_per_second
  Normalized EA to HBM write requests: TCC_EA0_WRREQ_WRITE_DRAM_sum_per_second
  Normalized EA to HBM atomic requests: TCC_EA0_WRREQ_ATOMIC_DRAM_sum_per_second
  Normalized EA to GMI total 32B requests: (TCC_EA0_RDREQ_GMI_32B_sum + TCC_EA0_WRREQ_WRITE_GMI_32B_sum
    + TCC_EA0_WRREQ_ATOMIC_GMI_32B_sum) / (duration_ns / 1000000000)
  Normalized EA to IO total 32B requests: (TCC_EA0_RDREQ_IO_32B_sum + TCC_EA0_WRREQ_WRITE_IO_32B_sum
    + TCC_EA0_WRREQ_ATOMIC_IO_32B_sum) / (duration_ns / 1000000000)

30.18 EA Bottleneck Detection Indicators:
  EA HBM BW Bound - Read Credit Pressure: MemoryReadStallPercent
  EA HBM BW Bound - Write Credit Pressure: LocalWriteStallPercent
  EA HBM BW Bound - Combined: 100 * (TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum)
    / TCC_BUSY_sum
  EA GMI BW Bound - Combined: 100 * (TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum + TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum)
    / TCC_BUSY_sum
  EA IO BW Bound - Combined: 100 * (TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_WRREQ_IO_CREDIT_STALL_sum)
    / TCC_BUSY_sum
  EA Write Backpressure: 100 * (TCC_EA0_WRREQ_STALL_sum + TCC_TOO_MANY_EA_WRREQS_STALL_sum)
    / TCC_BUSY_sum
  EA Read/Write Balance: 100 * FabricReads / (FabricReads + FabricWrites)
  EA HBM Atomic Pressure: 100 * TCC_EA0_WRREQ_ATOMIC_DRAM_sum / LocalWrites
  EA Stall Destination Dominance - HBM: 100 * (TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum)
    / (TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum
    + TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum + TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_WRREQ_IO_CREDIT_STALL_sum)
  EA Stall Destination Dominance - GMI: 100 * (TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum + TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum)
    / (TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum
    + TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum + TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_WRREQ_IO_CREDIT_STALL_sum)
  EA Stall Destination Dominance - IO: 100 * (TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_WRREQ_IO_CREDIT_STALL_sum)
    / (TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum + TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum
    + TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum + TCC_EA0_RDREQ_IO_CREDIT_STALL_sum + TCC_EA0_WRREQ_IO_CREDIT_STALL_sum)
