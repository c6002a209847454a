description: DeepSpeed
steps: [Engine before forward]
readings:
  - match: "MemAllocated={allocated}, MaxMemAllocated={max_allocated}"
    also: "global_step={iteration}"
  # Max_CA is rounded to whole GiB, and so is left out.
  - {match: "] MA {allocated} Max_MA {max_allocated} CA {reserved}", needs_steps: true}
settings:
  - "world_size .{=}{devices}"
  - '"train_micro_batch_size_per_gpu": {micro_batch}'
  - {match: ZeRO stage 1 optimizer, fields: {sharding: zero1}}
  - {match: ZeRO stage 2 optimizer, fields: {sharding: zero2}}
  - {match: ZeRO stage 3 optimizer, fields: {sharding: zero3}}
notes:
  - match: pytorch allocator cache flushes since last step
    note: the allocator had to empty its cache and try again, so the device was nearly full
