description: The failures of PyTorch's allocators and of the libraries beside them, and its frames
failures:
  - match: CUDA out of memory. Tried to allocate
    backend: cuda
    until: &last [reserved, unallocated]
    also: &figures
      - "Tried to allocate {requested}"
      - "{allowed} allowed"
      # Up to 2.0, and on an NPU.
      - "PU {device};"
      - "{capacity} total capacity"
      - "{allocated} already allocated"
      - "{free} free;"
      - "{unallocated} cached"
      - "{reserved} reserved in total"
      # Since 2.1.
      - "PU {device} has a"
      - "total capacity of {capacity}"
      - "total capacty of {capacity}"
      - "of which {free} is free"
      - "this process has {own_process} memory"
      - "Process {#} has {process} memory"
      - "{allocated} is allocated by"
      - "{unallocated} is reserved by"
  - {match: HIP out of memory. Tried to allocate, backend: hip, until: *last, also: *figures}
  - {match: NPU out of memory. Tried to allocate, backend: npu, until: *last, also: *figures}
  - {match: XPU out of memory. Tried to allocate, backend: xpu, until: *last, also: *figures}
  - {match: can NOT allocate memory block with size larger than, backend: xpu, until: *last, also: *figures}
  - match:
      - "Cuda failure 'out of memory'"
      - "Cuda failure {#} 'out of memory'"
      - "Failed to CUDA calloc {requested}"
      - "Failed to CUDA calloc async {requested}"
    backend: nccl
    outside_pool: true
  - {match: CUBLAS_STATUS_ALLOC_FAILED, backend: cublas, outside_pool: true}
  - match:
      - "CUDA error: out of memory"
      - "CUDA Error: out of memory"  # vLLM, as it wakes up
      - "CUDA driver error: out of memory"
      - "cuda runtime error (2) : out of memory"
      - "Triton Error [CUDA]: out of memory"
    backend: cuda
    outside_pool: true
  - {match: "HIP error: out of memory", backend: hip, outside_pool: true}
  - {match: ["reason=[driver error:out of memory]", allocate device memory failed], backend: npu, outside_pool: true}
# NCCL's lines start with host:pid:thread [device].
prefixes: [":{#}:{#} [{device}] "]
host_kills:
  - {match: Failed to CUDA host alloc, note: NCCL could not pin memory on the host}
  - {match: cudaHostAlloc failed, note: memory could not be pinned on the host}
notes:
  - match: than 1EB memory
    note: PyTorch refused a request for more than an exabyte. Such a size is corrupt, so look for an earlier error, such as a collective that timed out
phases:
  - phase: forward
    match: [in forward, in _call_impl, in compute_loss, in Module._call_impl]
  - phase: loss
    match: [ForCausalLMLoss, cross_entropy, logits.float(), logits.to(, shift_logits, lm_head(, loss_fct(, log_softmax, logprobs_from_logits, entropy_from_logits]
  - phase: rollout
    match: [in generate, in _generate, in wake_up]
  - phase: backward
    match: [in backward, .backward(, run_backward]
  - phase: optimizer
    match: [torch/optim/, torch\optim\, optimizer.step(, optimizers.step(, engine.step(, exp_avg, clip_grad_norm]
  - phase: start-up
    match: [from_pretrained, deepspeed.initialize(, in prepare_model, accelerator.prepare(, in load_checkpoint, in load_state_dict, in _load_from_checkpoint, module._apply(, in to_empty, _move_model_to_device]
  - phase: evaluation
    match: [in evaluate, in evaluation_loop, in prediction_step, in validation_step]
  - phase: saving
    match: [in save_checkpoint, in _save_checkpoint, in save_model, in save_pretrained]
ignored:
  - in forward_backward  # Megatron's schedules, which are no phase yet
  - CUDA out of memory. Tried to allocate more  # than 1EB; see the note
settings:
  # A shell's trace. The same words without the plus are the advice of every failure.
  - match: ["+ PYTORCH_ALLOC_CONF=expandable_segments:True", "+ PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"]
    fields: {allocator: expandable}
