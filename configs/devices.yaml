# Device presets. Each is laid over `generic`, which also serves a job that names no device.
generic:
  blas_workspace: 32MiB
  gemm_workspace: 32MiB
H100: {capacity: 81559MiB}
Ascend-910B: {capacity: 58GiB}
cpu: {blas_workspace: 0, gemm_workspace: 0}
H800: {capacity: 81559MiB}
