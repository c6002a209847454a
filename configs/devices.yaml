# Device presets. Each is laid over its `base`, or else over `generic`, which also serves a job that
# names no device. A list of three is a low, a likely and a high figure.
#
# `capacity` is what a framework can have: the "total capacity" of PyTorch's out-of-memory message,
# taken from public logs. It varies by up to 0.2 GiB with the driver. Rates are dense bf16, and links
# are per device in one direction. They are the vendors' figures, as stas00/ml-engineering,
# torchtitan, verl and NVIDIA's aiconfigurator list them; one marked `unconfirmed` is in none of those.
#
# `names` has the words that may stand in a device's name. The first is needed, and so is each part of
# it between `+`. A vendor's name may always be there.
generic:
  # PyTorch's cuBLAS workspace and Transformer Engine's, as their source sets them for Hopper.
  blas_workspace: 32MiB
  gemm_workspace: 32MiB
  fp8_needs_transpose: true
  # When Transformer Engine picks cuDNN's attention over FlashAttention 2. Inferred from the memory
  # of Megatron-LM's functional tests on A100, H100 and GB200.
  cudnn_attention: always
  # The driver's context and loaded kernels. Single-H100 runs in vuiseng9/megatron-tutorials show up
  # to 3.3 GiB beyond live tensors, of which the allocator's slack explains about 1.
  context: [500MiB, 1000MiB, 2400MiB]
  # One NCCL communicator: 500 MiB between one and four H100s in the same runs, and 544 to 688 MB in
  # a public test. The low figure is the A800's below.
  communicator: [300MiB, 500MiB, 688MiB]

  # Speeds, for step_seconds. These are an H100's in a node of eight with 400 Gb/s for each.
  tflops: 989
  fp8_speedup: 2
  fp4_speedup: 2
  memory_gb_per_s: 3350
  host_gb_per_s: 32  # Two devices share a PCIe 5 link.
  node_devices: 8
  node_gb_per_s: 450
  rack_devices: 1  # No fast link joins the nodes.
  rack_gb_per_s: 450
  network_gb_per_s: 50

  # The rest is fitted to 494 measured steps on H100 and Blackwell, which docs/accuracy.md lists, and is
  # carried over to the other devices unchecked. First, the part of each rate that is reached. A
  # matmul also pays for moving its operands, so a small one reaches less than this.
  matmul_efficiency: 0.68
  attention_efficiency: 0.41
  memory_efficiency: 0.65
  link_efficiency: 0.5
  network_efficiency: 0.8
  overlap_efficiency: 0.85
  # For one hop of a collective.
  node_latency_us: 5
  rack_latency_us: 5
  network_latency_us: 55
  # However small a layer is, the host takes this long to launch its kernels.
  layer_launch_ms: 5

# Ampere, Ada and older.
A100-40GB:
  names: a100 40gb sxm4
  capacity: 39.49GiB
  blas_workspace: 8.125MiB
  gemm_workspace: 4MiB
  cudnn_attention: never
  # In liguodongiot/llm-action's logs, an A800 holds 875 MiB outside the pool with one communicator.
  context: [400MiB, 550MiB, 900MiB]
  communicator: [150MiB, 325MiB, 600MiB]
  lacks: fp8
  tflops: 312
  fp8_speedup: 1
  memory_gb_per_s: 1555
  node_gb_per_s: 300
  network_gb_per_s: 25
A100-80GB: {base: A100-40GB, names: a100 80gb sxm4, capacity: 79.25GiB, memory_gb_per_s: 2039}
A100-40GB-PCIe: {base: A100-40GB, names: a100+pcie 40gb, node_gb_per_s: 32}
A100-80GB-PCIe: {base: A100-80GB, names: a100+pcie 80gb, node_gb_per_s: 32}
A800: {base: A100-80GB, names: a800 80gb sxm4, capacity: 79.33GiB, node_gb_per_s: 200}  # link unconfirmed
A10G: {base: A100-40GB-PCIe, names: a10g 24gb, capacity: 22.06GiB, tflops: 70, memory_gb_per_s: 600}
RTX3090: {base: A100-40GB-PCIe, names: 3090 rtx 24gb, capacity: 23.7GiB, tflops: 71, memory_gb_per_s: 936}
RTX-A6000: {base: A100-40GB-PCIe, names: a6000 rtx 48gb, capacity: 47.54GiB, tflops: 155, memory_gb_per_s: 768}
L40S: {base: A100-40GB-PCIe, names: l40s 48gb, capacity: 44.52GiB, lacks: [], tflops: 362, fp8_speedup: 2, memory_gb_per_s: 864}
L4: {base: L40S, names: l4 24gb, capacity: 22.03GiB, tflops: 121, memory_gb_per_s: 300}
RTX4090: {base: L40S, names: 4090 rtx 24gb, capacity: 23.52GiB, tflops: 165, memory_gb_per_s: 1008}
# The rates of these three are for fp16. Their links are unconfirmed.
T4:
  {base: A100-40GB, names: t4 16gb, capacity: 14.74GiB, lacks: [bf16, flash_attention, fp8], tflops: 65,
   memory_gb_per_s: 320, node_gb_per_s: 16}
V100-16GB: {base: T4, names: v100 16gb sxm2 pcie, capacity: 15.78GiB, tflops: 125, memory_gb_per_s: 900, node_gb_per_s: 150}
V100-32GB: {base: V100-16GB, names: v100 32gb sxm2 sxm3 pcie, capacity: 31.75GiB}

# Hopper.
H100: {names: h100 80gb hbm3 sxm5, capacity: 79.19GiB}
H100-PCIe: {names: h100+pcie 80gb, capacity: 79.11GiB, tflops: 756, memory_gb_per_s: 2000, node_gb_per_s: 64}
H100-NVL:  # memory's rate unconfirmed
  {names: h100+nvl 94gb, capacity: 93.09GiB, tflops: 835, memory_gb_per_s: 3900, node_gb_per_s: 300, node_devices: 2}
H800: {names: h800 80gb sxm5, capacity: 79.19GiB, node_gb_per_s: 200}  # capacity and link unconfirmed
H20: {names: h20 96gb, capacity: 95GiB, tflops: 148, memory_gb_per_s: 4000}
H200: {names: h200 141gb hbm3e sxm5, capacity: 139.8GiB, memory_gb_per_s: 4800}
# Its name gives the Grace processor's memory. Link and node unconfirmed.
GH200: {names: gh200 96gb 120gb 480gb, capacity: 94.5GiB, memory_gb_per_s: 4000, host_gb_per_s: 450, node_devices: 4}

# Blackwell.
B200:
  names: b200 180gb 192gb sxm6
  capacity: 178.35GiB
  blas_workspace: 8.125MiB  # That of the PyTorch in the measured runs; since May 2026 it is 32 MiB.
  fp8_needs_transpose: false
  cudnn_attention: unless_deterministic
  tflops: 2250
  fp4_speedup: 4
  memory_gb_per_s: 8000
  node_gb_per_s: 900
  matmul_efficiency: 0.52
  attention_efficiency: 0.39
B300:
  {base: B200, names: b300 288gb sxm6 ac, capacity: 267.69GiB, blas_workspace: 32MiB, fp4_speedup: 6,
   network_gb_per_s: 100, matmul_efficiency: 0.67, attention_efficiency: 0.6}
# Two devices share a Grace processor's link of 450 GB/s.
GB200:
  {base: B200, names: gb200 nvl72, capacity: 184.31GiB, blas_workspace: 32MiB, tflops: 2500, host_gb_per_s: 225,
   node_devices: 4, rack_devices: 72, rack_gb_per_s: 900, matmul_efficiency: 0.67}
GB300:
  {base: GB200, names: gb300 nvl72 288gb, capacity: 276.5GiB, fp4_speedup: 6, network_gb_per_s: 100,
   matmul_efficiency: 0.88, attention_efficiency: 0.6}
RTX-PRO-6000:
  {base: B300, names: pro+6000 rtx blackwell server workstation edition 96gb, capacity: 94.97GiB, tflops: 468,
   fp4_speedup: 4, attention_efficiency: 0.39, memory_gb_per_s: 1792, node_gb_per_s: 64, network_gb_per_s: 25}
RTX5090: {base: RTX-PRO-6000, names: 5090 rtx 32gb, capacity: 31.37GiB, tflops: 209.5}  # FP8 and link unconfirmed

# No measurement covers the rest, which take the generic overheads. An MI250X and an Ascend 910C each
# show as two devices, and the figures are for one.
MI250X:
  {names: [mi250x mi250 oam, mi250 oam], capacity: 63.98GiB, lacks: fp8, tflops: 191.5, fp8_speedup: 1, memory_gb_per_s: 1640,
   node_gb_per_s: 50, network_gb_per_s: 12.5}
MI300X: {names: mi300x 192gb oam vf, capacity: 191.69GiB, tflops: 1307, memory_gb_per_s: 5300, node_gb_per_s: 448}
MI325X: {base: MI300X, names: mi325x 256gb oam, capacity: 255.98GiB, memory_gb_per_s: 6000}
MI355X: {names: mi355x 288gb oam, capacity: 287.98GiB, tflops: 2500, memory_gb_per_s: 8000, node_gb_per_s: 535}
# The 910B4 has half the memory, and so is not among these. FP8, memory's rate and links unconfirmed.
Ascend-910B:
  {names: [910b ascend 64gb, 910b1 ascend, 910b2 ascend, 910b3 ascend], capacity: 60.96GiB, lacks: fp8, tflops: 354,
   fp8_speedup: 1, memory_gb_per_s: 1600, node_gb_per_s: 196, network_gb_per_s: 25}
Ascend-910C: {base: Ascend-910B, names: 910c ascend, capacity: 61.27GiB, tflops: 390, node_devices: 16}
Gaudi2: {names: [gaudi2, hl225], capacity: 94.62GiB, tflops: 432, memory_gb_per_s: 2460, node_gb_per_s: 300}
# No log gave its usable size, so this is the nominal 128 GiB less the share that a Gaudi 2 keeps.
Gaudi3: {names: [gaudi3, hl325], capacity: 126.16GiB, tflops: 1677, fp8_speedup: 1, memory_gb_per_s: 3700, node_gb_per_s: 600}

# Tensors only.
cpu:
  blas_workspace: 0
  gemm_workspace: 0
  context: 0
  communicator: 0
  is_accelerator: false
