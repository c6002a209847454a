base: mistral
read:
  experts: num_local_experts
  top_k: num_experts_per_tok
  moe_ffn: intermediate_size
  router_jitter: router_jitter_noise
  router_aux_loss: output_router_logits
aliases: {num_local_experts: [num_experts]}
defaults: {sliding_window: null, num_local_experts: 8, num_experts_per_tok: 2}
unmodelled: {output_router_logits: null, router_jitter_noise: null}
