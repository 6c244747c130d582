# An instruction counts once for each wave that issues it.
Instructions:
  description: Instructions of every kind.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: SQ_INSTS_sum
    gfx115*:
      detail: true
      expression: SQ_INSTS_ALL_sum

VectorInstructions:
  description: Vector ALU instructions. On CDNA, matrix ones are left out.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: SQ_INSTS_VALU_sum - SQ_INSTS_MFMA_sum
    gfx10*/gfx11*/gfx12/gfx120*:
      expression: SQ_INSTS_VALU_sum

MatrixInstructions:
  description: Matrix instructions.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_MFMA_sum

VmemInstructions:
  description: Vector memory instructions.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: SQ_INSTS_VMEM_sum - SQ_INSTS_FLAT_LDS_ONLY_sum
    gfx94*/gfx950:
      expression: SQ_INSTS_VMEM_sum
    gfx115*:
      expression: GlobalInstructions + BufferInstructions

LDSInstructions:
  description: Local data share instructions.
  unit: instructions
  range: [0, null]
  expression: SQ_INSTS_LDS_sum

ScalarInstructions:
  description: Scalar ALU instructions.
  unit: instructions
  range: [0, null]
  expression: SQ_INSTS_SALU_sum

ScalarMemoryInstructions:
  description: Scalar memory instructions.
  unit: instructions
  range: [0, null]
  expression: SQ_INSTS_SMEM_sum

BranchInstructions:
  description: Branches.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_BRANCH_sum

IntegerInstructions:
  description: Vector instructions on 32-bit and 64-bit integers.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_INT32_sum + SQ_INSTS_VALU_INT64_sum

F16Instructions:
  description: Vector F16 additions, multiplications, FMAs and transcendentals.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    SQ_INSTS_VALU_ADD_F16_sum + SQ_INSTS_VALU_MUL_F16_sum + SQ_INSTS_VALU_FMA_F16_sum +
    SQ_INSTS_VALU_TRANS_F16_sum

F32Instructions:
  description: Vector F32 additions, multiplications, FMAs and transcendentals.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    SQ_INSTS_VALU_ADD_F32_sum + SQ_INSTS_VALU_MUL_F32_sum + SQ_INSTS_VALU_FMA_F32_sum +
    SQ_INSTS_VALU_TRANS_F32_sum

F64Instructions:
  description: Vector F64 additions, multiplications, FMAs and transcendentals.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    SQ_INSTS_VALU_ADD_F64_sum + SQ_INSTS_VALU_MUL_F64_sum + SQ_INSTS_VALU_FMA_F64_sum +
    SQ_INSTS_VALU_TRANS_F64_sum

ConversionInstructions:
  description: Vector instructions that convert between types.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_CVT_sum

GlobalReads:
  description: Vector memory instructions that read from global, generic or scratch addresses.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TA_FLAT_READ_WAVEFRONTS_sum
    gfx115*:
      detail: true
      expression: SQ_INSTS_FLAT_LOAD_sum

GlobalWrites:
  description: Vector memory instructions that write to global, generic or scratch addresses.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TA_FLAT_WRITE_WAVEFRONTS_sum
    gfx115*:
      detail: true
      expression: SQ_INSTS_FLAT_STORE_sum

GlobalAtomics:
  description: Vector memory instructions that do an atomic on global, generic or scratch addresses.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TA_FLAT_ATOMIC_WAVEFRONTS_sum

BufferReads:
  description: Vector memory instructions that read from buffers, as register spills may.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TA_BUFFER_READ_WAVEFRONTS_sum
    gfx115*:
      detail: true
      description: Vector memory instructions that read from buffers and images.
      expression: SQ_INSTS_TEX_LOAD_sum

BufferWrites:
  description: Vector memory instructions that write to buffers, as register spills may.
  unit: instructions
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TA_BUFFER_WRITE_WAVEFRONTS_sum
    gfx115*:
      detail: true
      description: Vector memory instructions that write to buffers and images.
      expression: SQ_INSTS_TEX_STORE_sum

BufferAtomics:
  description: Vector memory instructions that do an atomic on buffers, as register spills may.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: TA_BUFFER_ATOMIC_WAVEFRONTS_sum

InternalInstructions:
  description: Instructions that need no execution unit, such as waits and no-ops.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INSTS_INTERNAL_sum

VectorAndMatrixInstructions:
  description: Vector ALU instructions, matrix ones included.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_sum

TranscendentalInstructions:
  description: Vector instructions such as reciprocals, roots and logarithms.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INSTS_VALU_TRANS_sum

DualVectorInstructions:
  description: Vector instructions that do two operations at once (VOPD).
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: SQ_INSTS_DUAL_VALU_WAVE32_sum

GDSInstructions:
  description: Global data share and global wave sync instructions.
  unit: instructions
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_GDS_sum

GlobalInstructions:
  description: Vector memory instructions on global, generic or scratch addresses.
  unit: instructions
  range: [0, null]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TA_FLAT_WAVEFRONTS_sum
    gfx115*:
      expression: SQ_INSTS_FLAT_sum

BufferInstructions:
  description: Vector memory instructions on buffers, as register spills may be.
  unit: instructions
  range: [0, null]
  detail: true
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: TA_BUFFER_WAVEFRONTS_sum
    gfx115*:
      description: Vector memory instructions on buffers and images.
      expression: SQ_INSTS_TEX_sum

GlobalReadsToLDS:
  description: GlobalReads that put their data straight into the local data share.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TA_FLAT_READ_LDS_WAVEFRONTS_sum

BufferReadsToLDS:
  description: BufferReads that put their data straight into the local data share.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: TA_BUFFER_READ_LDS_WAVEFRONTS_sum
