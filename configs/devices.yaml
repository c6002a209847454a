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

  # Speeds, for step_seconds. Rates are the vendors' data sheets': dense bf16, and links per device in
  # one direction. These are an H100's in a node of eight with 400 Gb/s for each; a preset that states
  # none of its own is timed as that.
  tflops: 989
  fp8_speedup: 2
  memory_gb_per_s: 3350
  node_gb_per_s: 450
  network_gb_per_s: 50
  node_devices: 8
  # The part of those rates that is reached. Fitted to 25 B200 runs that Moore Threads published with
  # SimuMax, and carried over to the other devices unchecked.
  matmul_efficiency: 0.46
  attention_efficiency: 0.4
  link_efficiency: 0.5
  # However small a layer is, the host takes this long to launch its kernels. From the same runs at tp 8.
  layer_launch_ms: 4.8

A100-40GB: &ampere
  capacity: 40960MiB
  blas_workspace: 8.125MiB
  gemm_workspace: 4MiB
  cudnn_attention: never
  tflops: 312
  fp8_speedup: 1
  memory_gb_per_s: 1555
  node_gb_per_s: 300
  network_gb_per_s: 25
A100-80GB: {<<: *ampere, capacity: 81920MiB, memory_gb_per_s: 2039}
RTX4090: {<<: *ampere, capacity: 24564MiB, tflops: 165, memory_gb_per_s: 1008, node_gb_per_s: 32}
H100: {capacity: 81559MiB}
H800: {capacity: 81559MiB, node_gb_per_s: 200}
H200: {capacity: 143771MiB, memory_gb_per_s: 4800}
GB200: &blackwell
  capacity: 189471MiB
  fp8_needs_transpose: false
  cudnn_attention: unless_deterministic
  tflops: 2500
  memory_gb_per_s: 8000
  node_gb_per_s: 900
  node_devices: 72
# The workspace is that of the PyTorch in the measured B200 runs; since May 2026 it is 32 MiB.
B200: {<<: *blackwell, capacity: 183359MiB, blas_workspace: 8.125MiB, tflops: 2250, node_devices: 8}

# No measurement covers these two. They take the generic overheads.
MI300X: {capacity: 196288MiB, tflops: 1307, memory_gb_per_s: 5300, node_gb_per_s: 448}
Ascend-910B: {capacity: 64GiB}

# Tensors only.
cpu:
  blas_workspace: 0
  gemm_workspace: 0
  context: 0
  communicator: 0
  is_accelerator: false
