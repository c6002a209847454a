description: Megatron-LM and its forks
dump_starts: ["- arguments -"]
dump_ends: [end of arguments]
readings:
  - match:
      - "[Rank {rank}] (after {iteration} iterations) memory (MB) | allocated: {allocated:MiB} | max allocated: {max_allocated:MiB} | reserved: {reserved:MiB} | max reserved: {max_reserved:MiB}"
      - "[Rank {rank}] ({*}save_checkpoint{*}) memory (MB) | allocated: {allocated:MiB} | max allocated: {max_allocated:MiB} | reserved: {reserved:MiB} | max reserved: {max_reserved:MiB}"
      # Before 2021.
      - "after {iteration} iterations memory (MB) | allocated: {allocated:MiB} | max allocated: {max_allocated:MiB} | reserved: {reserved:MiB} | max reserved: {max_reserved:MiB}"
      - "after {iteration} iterations memory (MB) | allocated: {allocated:MiB} | max allocated: {max_allocated:MiB} | cached: {reserved:MiB} | max cached: {max_reserved:MiB}"
    also: "total device memory used: {device_used:MiB}"
settings:
  - match: "using world size: {devices}"
    also: ["tensor-model-parallel size: {tp}", "pipeline-model-parallel size: {pp}", "context-parallel size: {cp}"]
  - "padded vocab (size: {vocab}) with {#} dummy tokens (new size: {padded_vocab})"
phases:
  - {phase: loss, match: [self.output_layer(, compute_language_model_loss, post_language_model_processing, in loss_func]}
  - {phase: start-up, match: [setup_model_and_optimizer, initialize_megatron]}
