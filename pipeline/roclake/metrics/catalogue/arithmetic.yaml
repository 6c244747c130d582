Int32Instructions:
  description: Vector instructions on 32-bit integers.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_INT32_sum

Int64Instructions:
  description: Vector instructions on 64-bit integers.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_INT64_sum

F16Adds:
  description: Vector F16 additions and subtractions.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_ADD_F16_sum

F16Multiplies:
  description: Vector F16 multiplications.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MUL_F16_sum

F16FMAs:
  description: Vector F16 fused multiply-adds.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_FMA_F16_sum

F16Transcendentals:
  description: Vector F16 transcendentals, such as roots.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_TRANS_F16_sum

F32Adds:
  description: Vector F32 additions and subtractions.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_ADD_F32_sum

F32Multiplies:
  description: Vector F32 multiplications.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MUL_F32_sum

F32FMAs:
  description: Vector F32 fused multiply-adds.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_FMA_F32_sum

F32Transcendentals:
  description: Vector F32 transcendentals, such as roots.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_TRANS_F32_sum

F64Adds:
  description: Vector F64 additions and subtractions.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_ADD_F64_sum

F64Multiplies:
  description: Vector F64 multiplications.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MUL_F64_sum

F64FMAs:
  description: Vector F64 fused multiply-adds.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_FMA_F64_sum

F64Transcendentals:
  description: Vector F64 transcendentals, such as roots.
  unit: instructions
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_TRANS_F64_sum

MatrixF64Instructions:
  description: Matrix instructions on F64.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MFMA_F64_sum

MatrixF32Instructions:
  description: Matrix instructions on F32.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MFMA_F32_sum

MatrixF16Instructions:
  description: Matrix instructions on F16.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MFMA_F16_sum

MatrixBF16Instructions:
  description: Matrix instructions on BF16.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MFMA_BF16_sum

MatrixF8Instructions:
  description: Matrix instructions on F8.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx94*/gfx950
  expression: SQ_INSTS_VALU_MFMA_F8_sum

MatrixF6F4Instructions:
  description: Matrix instructions on F6 and F4.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx950
  expression: SQ_INSTS_VALU_MFMA_F6F4_sum

MatrixI8Instructions:
  description: Matrix instructions on 8-bit integers.
  unit: instructions
  range: [0, null]
  detail: true
  architectures: gfx90a/gfx94*/gfx950
  expression: SQ_INSTS_VALU_MFMA_I8_sum
