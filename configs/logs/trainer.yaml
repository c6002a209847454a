description: The Trainer of transformers, ms-swift and Axolotl
settings:
  - "Instantaneous batch size per device = {micro_batch}"
  - "Instantaneous batch size per GPU = {micro_batch}"
  - "Total train batch size (w. parallel, distributed & accumulation) = {global_batch}"
  - "Gradient Accumulation steps = {micro_batches}"
  - "Number of trainable parameters = {trainable_parameters}"
# With skip_memory_metrics=False: MB in the table, and bytes in the JSON.
peak_parts:
  - "before_init_mem_gpu{=}{max_allocated:B}"
  - "init_mem_gpu_alloc_delta{=}{max_allocated:B}"
  - "train_mem_gpu_alloc_delta{=}{max_allocated:B}"
  - "train_mem_gpu_peaked_delta{=}{max_allocated:B}"
readings:
  - match: "memory(GiB){=}{max_reserved:GiB}"
    also: ["global_step/max_steps{=}{iteration}/", "iteration{=}{iteration}/"]
  - match: "memory/max_allocated (GiB){=}{max_allocated:GiB}"
    also: "memory/device_reserved (GiB){=}{reserved:GiB}"
  - match: "memory/max_mem_allocated(gib){=}{max_allocated:GiB}"
    also: "memory/device_mem_reserved(gib){=}{reserved:GiB}"
  - match: "memory usage while training: {allocated}"
    also: ["+{unallocated} cache", "+{outside} misc"]
