# A kernel is in the first category with a pattern that fits its function's name. If none does, the
# patterns are tried on its whole name, since some libraries put the kind of work in a template.

# The compiler's names list every operator nearby, but the prefix says what the kernel does.
compiled_normalisation:
  category: normalisation
  kernels: ['^triton_(red|per)_.*(layer|batch|group|rms)_?norm']

compiled_reduction:
  category: reduction
  kernels: [^triton_(red|per|spl)_]

compiled_elementwise:
  category: elementwise
  kernels: [^triton_(poi|for)_]

compiled_gemm:
  category: GEMM
  kernels: ['^triton_tem_.*mm(_|$)']

communication:
  category: communication
  kernels:
    - nccl|rccl|msccl
    - cross_device_reduce|all_?reduce|all_?gather|reduce_?scatter|all_?to_?all|quick_?reduce
    - 'rocshmem|nvshmem|deep_ep::|mori::'

copy_or_fill:
  category: copy or fill
  kernels: [^__amd_rocclr_(copy|fill), ^MEMORY_COPY_]

attention:
  category: attention
  kernels: ['attention|attn|attend|fmha|flash_(fwd|bwd)|(^|_|::)f?mla_|sage_fwd', ^bwd_kernel_(fuse|dk_dv|dq)]

convolution:
  category: convolution
  kernels:
    - conv(olution|[123]d|[^e]|$)|winograd|^igemm_(fwd|bwd|wrw)|im(2d|3d)?2col|col2im
    - fprop|dgrad|wgrad|xdlops_bwd_weight
    # MIOpen and cuDNN change a tensor's layout around a convolution.
    - ^batched_transpose_|(nchw|nhwc|cnhw)(2|to)(nchw|nhwc|cnhw)

gemm:
  category: GEMM
  kernels: ['^(Custom_)?Cijk_|(^|[^b])gem[mv]|mat_?mul|mul_mat|matrix_mul|nvjet|wvSpl', '^b?mm(_|$)', 'fused_moe|fmoe']

normalisation:
  category: normalisation
  kernels:
    - (layer|batch|group|instance|rms)_?norm
    - GammaBeta|RowwiseMoments|Compute(Backward)?FusedParams|ComputeInternalGradients

elementwise:
  category: elementwise
  kernels:
    - elementwise|multi_tensor_apply|dropout|CatArrayBatchedCopy|SubTensorOp|OpTensor
    - act_and_mul|gelu|silu|relu|rotary_emb|(^|_)rope_|unary_|bin_bcast

reduction:
  category: reduction
  kernels: ['reduc(e|tion)|soft_?max|(^|_|::)(arg(max|min)|sum|topk)(_|$)']
