# The counters count instructions, so they see neither idle lanes nor the second half of a packed
# one.
VectorF16Flops:
  description: F16 operations of the vector ALUs, counting all 64 lanes and an FMA as two.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    64 * (SQ_INSTS_VALU_ADD_F16_sum + SQ_INSTS_VALU_MUL_F16_sum + SQ_INSTS_VALU_TRANS_F16_sum + 2 *
    SQ_INSTS_VALU_FMA_F16_sum)

VectorF16Rate:
  description: Rate of F16 operations on the vector ALUs.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(VectorF16Flops, duration_ns)

VectorF32Flops:
  description: F32 operations of the vector ALUs, counting all 64 lanes and an FMA as two.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    64 * (SQ_INSTS_VALU_ADD_F32_sum + SQ_INSTS_VALU_MUL_F32_sum + SQ_INSTS_VALU_TRANS_F32_sum + 2 *
    SQ_INSTS_VALU_FMA_F32_sum)

VectorF32Rate:
  description: Rate of F32 operations on the vector ALUs.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(VectorF32Flops, duration_ns)

VectorF64Flops:
  description: F64 operations of the vector ALUs, counting all 64 lanes and an FMA as two.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: >-
    64 * (SQ_INSTS_VALU_ADD_F64_sum + SQ_INSTS_VALU_MUL_F64_sum + SQ_INSTS_VALU_TRANS_F64_sum + 2 *
    SQ_INSTS_VALU_FMA_F64_sum)

VectorF64Rate:
  description: Rate of F64 operations on the vector ALUs.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(VectorF64Flops, duration_ns)

VectorFlops:
  description: Floating-point operations of the vector ALUs.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: VectorF16Flops + VectorF32Flops + VectorF64Flops

VectorFlopRate:
  description: Rate of floating-point operations on the vector ALUs.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(VectorFlops, duration_ns)

VectorFlopRatePeak:
  description: Most that the vector ALUs can do at the highest clock, with unpacked FMAs.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 128 * cu_count * max_engine_clk_fcompute / 1000

VectorFlopRatePercent:
  description: VectorFlopRate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(VectorFlopRate, VectorFlopRatePeak)

VectorIntOps:
  description: 32-bit and 64-bit integer operations of the vector ALUs, counting all 64 lanes.
  unit: OP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: 64 * (SQ_INSTS_VALU_INT32_sum + SQ_INSTS_VALU_INT64_sum)

VectorIntRate:
  description: Rate of integer operations on the vector ALUs.
  unit: GOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(VectorIntOps, duration_ns)

VectorIntRatePeak:
  description: Most that the vector ALUs can do at the highest clock, with multiply-adds.
  unit: GOP/s
  range: [0, null]
  architectures: gfx908/gfx90a/gfx94*/gfx950
  expression: 128 * cu_count * max_engine_clk_fcompute / 1000

VectorIntRatePercent:
  description: VectorIntRate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(VectorIntRate, VectorIntRatePeak)

# A MOPS counter ticks once in 512 operations. A peak is operations a CU and clock, times both.
MatrixF64Flops:
  description: F64 operations of the matrix units.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_F64_sum

MatrixF64Rate:
  description: Rate of F64 operations on the matrix units.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(MatrixF64Flops, duration_ns)

MatrixF64RatePeak:
  description: Most that the matrix units can do in dense F64 at the highest clock.
  unit: GFLOP/s
  range: [0, null]
  architectures:
    gfx90a/gfx94*:
      expression: 256 * cu_count * max_engine_clk_fcompute / 1000
    gfx950:
      expression: 128 * cu_count * max_engine_clk_fcompute / 1000

MatrixF64RatePercent:
  description: MatrixF64Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(MatrixF64Rate, MatrixF64RatePeak)

MatrixF32Flops:
  description: F32 operations of the matrix units.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_F32_sum

MatrixF32Rate:
  description: Rate of F32 operations on the matrix units.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(MatrixF32Flops, duration_ns)

MatrixF32RatePeak:
  description: Most that the matrix units can do in dense F32 at the highest clock.
  unit: GFLOP/s
  range: [0, null]
  architectures:
    gfx908/gfx90a/gfx94*/gfx950:
      expression: 256 * cu_count * max_engine_clk_fcompute / 1000

MatrixF32RatePercent:
  description: MatrixF32Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(MatrixF32Rate, MatrixF32RatePeak)

MatrixF16Flops:
  description: F16 operations of the matrix units.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_F16_sum

MatrixF16Rate:
  description: Rate of F16 operations on the matrix units.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(MatrixF16Flops, duration_ns)

MatrixF16RatePeak:
  description: Most that the matrix units can do in dense F16 at the highest clock.
  unit: GFLOP/s
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: 1024 * cu_count * max_engine_clk_fcompute / 1000
    gfx94*:
      expression: 2048 * cu_count * max_engine_clk_fcompute / 1000
    gfx950:
      expression: 4096 * cu_count * max_engine_clk_fcompute / 1000

MatrixF16RatePercent:
  description: MatrixF16Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(MatrixF16Rate, MatrixF16RatePeak)

MatrixBF16Flops:
  description: BF16 operations of the matrix units.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_BF16_sum

MatrixBF16Rate:
  description: Rate of BF16 operations on the matrix units.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(MatrixBF16Flops, duration_ns)

MatrixBF16RatePeak:
  description: Most that the matrix units can do in dense BF16 at the highest clock.
  unit: GFLOP/s
  range: [0, null]
  architectures:
    gfx908:
      expression: 512 * cu_count * max_engine_clk_fcompute / 1000
    gfx90a:
      expression: 1024 * cu_count * max_engine_clk_fcompute / 1000
    gfx94*:
      expression: 2048 * cu_count * max_engine_clk_fcompute / 1000
    gfx950:
      expression: 4096 * cu_count * max_engine_clk_fcompute / 1000

MatrixBF16RatePercent:
  description: MatrixBF16Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(MatrixBF16Rate, MatrixBF16RatePeak)

MatrixF8Flops:
  description: F8 operations of the matrix units.
  unit: FLOP
  range: [0, null]
  architectures: gfx94*/gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_F8_sum

MatrixF8Rate:
  description: Rate of F8 operations on the matrix units.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx94*/gfx950
  expression: ratio(MatrixF8Flops, duration_ns)

MatrixF8RatePeak:
  description: Most that the matrix units can do in dense F8 at the highest clock.
  unit: GFLOP/s
  range: [0, null]
  architectures:
    gfx94*:
      expression: 4096 * cu_count * max_engine_clk_fcompute / 1000
    gfx950:
      expression: 8192 * cu_count * max_engine_clk_fcompute / 1000

MatrixF8RatePercent:
  description: MatrixF8Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx94*/gfx950
  expression: 100 * ratio(MatrixF8Rate, MatrixF8RatePeak)

MatrixF6F4Flops:
  description: F6 and F4 operations of the matrix units.
  unit: FLOP
  range: [0, null]
  architectures: gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_F6F4_sum

MatrixF6F4Rate:
  description: Rate of F6 and F4 operations on the matrix units.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx950
  expression: ratio(MatrixF6F4Flops, duration_ns)

MatrixF6F4RatePeak:
  description: Most that the matrix units can do in dense F6 and F4 at the highest clock.
  unit: GFLOP/s
  range: [0, null]
  architectures:
    gfx950:
      expression: 16384 * cu_count * max_engine_clk_fcompute / 1000

MatrixF6F4RatePercent:
  description: MatrixF6F4Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx950
  expression: 100 * ratio(MatrixF6F4Rate, MatrixF6F4RatePeak)

MatrixI8Ops:
  description: I8 operations of the matrix units.
  unit: OP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: 512 * SQ_INSTS_VALU_MFMA_MOPS_I8_sum

MatrixI8Rate:
  description: Rate of I8 operations on the matrix units.
  unit: GOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(MatrixI8Ops, duration_ns)

MatrixI8RatePeak:
  description: Most that the matrix units can do in dense I8 at the highest clock.
  unit: GOP/s
  range: [0, null]
  architectures:
    gfx908/gfx90a:
      expression: 1024 * cu_count * max_engine_clk_fcompute / 1000
    gfx94*:
      expression: 4096 * cu_count * max_engine_clk_fcompute / 1000
    gfx950:
      expression: 8192 * cu_count * max_engine_clk_fcompute / 1000

MatrixI8RatePercent:
  description: MatrixI8Rate as a share of its peak.
  unit: "%"
  range: [0, 100]
  architectures: gfx90a/gfx94*/gfx950
  expression: 100 * ratio(MatrixI8Rate, MatrixI8RatePeak)

# gfx940 to gfx942 can work in XF32, and AMD lists no counter for it there.
MatrixFlops:
  description: Floating-point operations of the matrix units, other than XF32.
  unit: FLOP
  range: [0, null]
  architectures:
    gfx90a:
      expression: MatrixF64Flops + MatrixF32Flops + MatrixF16Flops + MatrixBF16Flops
    gfx94*:
      expression: MatrixF64Flops + MatrixF32Flops + MatrixF16Flops + MatrixBF16Flops + MatrixF8Flops
    gfx950:
      expression: >-
        MatrixF64Flops + MatrixF32Flops + MatrixF16Flops + MatrixBF16Flops + MatrixF8Flops +
        MatrixF6F4Flops

Flops:
  description: Floating-point operations, vector and matrix, in every precision but XF32.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: VectorFlops + MatrixFlops

FlopRate:
  description: Rate of floating-point operations, vector and matrix.
  unit: GFLOP/s
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: ratio(Flops, duration_ns)

IntOps:
  description: Integer operations, vector and matrix.
  unit: OP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: VectorIntOps + MatrixI8Ops

F16Flops:
  description: F16 operations of the vector and matrix units together.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: VectorF16Flops + MatrixF16Flops

F32Flops:
  description: F32 operations of the vector and matrix units together.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: VectorF32Flops + MatrixF32Flops

F64Flops:
  description: F64 operations of the vector and matrix units together.
  unit: FLOP
  range: [0, null]
  architectures: gfx90a/gfx94*/gfx950
  expression: VectorF64Flops + MatrixF64Flops

# RDNA does not count vector instructions by kind, so integer ones are included and an FMA is one.
VectorLaneOps:
  description: Vector instructions of every kind, times the lanes of a wave.
  unit: OP
  range: [0, null]
  architectures: gfx10*/gfx11*/gfx12/gfx120*
  expression: MAX_WAVE_SIZE * SQ_INSTS_VALU_sum

VectorLaneRate:
  description: Rate of VectorLaneOps.
  unit: GOP/s
  range: [0, null]
  architectures: gfx10*/gfx11*/gfx12/gfx120*
  expression: ratio(VectorLaneOps, duration_ns)

VectorF64LaneRate:
  description: Rate of vector F64 instructions, times the lanes of a wave.
  unit: GOP/s
  range: [0, null]
  detail: true
  architectures: gfx115*
  expression: ratio(MAX_WAVE_SIZE * SQ_INSTS_VALU_DP_sum, duration_ns)
