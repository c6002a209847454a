# Device presets. Each is laid over `generic`, which also serves a job that names no device.
# A list is a low, a likely and a high figure. Capacities are what the vendor's monitoring tool
# reports as the total.
generic:
  # PyTorch's cuBLAS workspace and Transformer Engine's, as their source sets them for Hopper.
  blas_workspace: 32MiB
  gemm_workspace: 32MiB
  fp8_needs_transpose: true
  # When Transformer Engine picks cuDNN's attention over FlashAttention 2. Inferred from the memory
  # of Megatron-LM's functional tests on A100, H100 and GB200.
  cudnn_attention: always
  # The driver's context and loaded kernels. Single-H100 runs in vuiseng9/megatron-tutorials show
  # 3.2 to 3.4 GiB beyond live tensors, of which the allocator's slack explains about 2.
  context: [500MiB, 1200MiB, 2000MiB]
  # One NCCL communicator: 500 MiB between one and four H100s in the same runs, and 544 to 688 MB in
  # a public test.
  communicator: [500MiB, 600MiB, 688MiB]

A100-40GB: &ampere
  capacity: 40960MiB
  blas_workspace: 8.125MiB
  gemm_workspace: 4MiB
  cudnn_attention: never
A100-80GB: {<<: *ampere, capacity: 81920MiB}
RTX4090: {<<: *ampere, capacity: 24564MiB}
H100: {capacity: 81559MiB}
H800: {capacity: 81559MiB}
H200: {capacity: 143771MiB}
GB200: &blackwell
  capacity: 189471MiB
  fp8_needs_transpose: false
  cudnn_attention: unless_deterministic
# The workspace is that of the PyTorch in the measured B200 runs; since May 2026 it is 32 MiB.
B200: {<<: *blackwell, capacity: 183359MiB, blas_workspace: 8.125MiB}

# No measurement covers these two. They take the generic overheads.
MI300X: {capacity: 196288MiB}
Ascend-910B: {capacity: 64GiB}

# Tensors only.
cpu:
  blas_workspace: 0
  gemm_workspace: 0
  context: 0
  communicator: 0
  is_accelerator: false
