description: torchtitan
ignored: ["validate step:"]
readings:
  - "step: {iteration} loss:{*}memory: {max_reserved}({percent}%)"
settings:
  - "capacity: {device_name} with {capacity} memory"
  - "device mesh with [{mesh_names}], [{mesh_sizes}]"
  - "size: {parameters} total parameters"
  - match: "local batch size {micro_batch},"
    also: ["global batch size {global_batch}", "sequence length {seq}"]
  - {match: Applied full activation checkpointing, fields: {recompute: full}}
notes:
  - match: memory allocation retries
    note: the allocator had to empty its cache and try again, so the device was nearly full
phases:
  - {phase: loss, match: [self.loss_fn(, self.output(h)]}
