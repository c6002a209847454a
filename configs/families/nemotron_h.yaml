# Each layer is a norm and one part.
base: transformer
fields:
  tie_embeddings: false
  gated_mlp: false
  norm: rms
  rotary_fraction: 0
  router_fp32: true
  routing_weight_bytes: 4
read:
  layers: {if: has_letters, then: [hybrid_override_pattern.count, num_hidden_layers], else: [layers_block_type.count, 4]}
  tie_embeddings: null  # the class ties nothing, whatever the file says
  activation: mlp_hidden_act
  mlp_bias: mlp_bias
  experts: {if: may_route, then: n_routed_experts}
  top_k: {if: may_route, then: num_experts_per_tok}
  moe_ffn: moe_intermediate_size
  shared_experts: {if: may_route, then: moe_shared_expert_intermediate_size / moe_intermediate_size}
  normalize_top_k: {if: may_route, then: norm_topk_prob}
  moe_layers: {if: may_route, then: is_moe}
  experts.latent: moe_latent_size
  mamba2.heads: mamba_num_heads
  mamba2.head_size: mamba_head_dim
  mamba2.state: ssm_state_size
  mamba2.groups: n_groups
  mamba2.conv: conv_kernel
  mamba2.chunk: chunk_size
  mamba2.conv_bias: use_conv_bias
  mamba2.bias: use_bias
layer:
  parts:
    - norm
    - {if: {key: block, is: M mamba linear_attention}, then: mamba2}
    - {if: {key: block, is: "* attention full_attention"}, then: attention}
    - {if: {key: block, is: "- mlp"}, then: mlp}
    - {if: is_moe, then: experts}
    # Beside routed experts, which never have biases, the other matrices still do.
    - {if: is_moe * mlp_bias, then: {weights: {count: moe_shared_expert_intermediate_size + hidden_size + latent_biases}}}
  mlp_bias: {if: is_moe * mlp_bias, then: false}
derived:
  layers_block_type: {word: "ME*-"}
  has_letters: hybrid_override_pattern.stated > layers_block_type.stated
  block: {if: has_letters, then: hybrid_override_pattern.item, else: layers_block_type.item}
  is_moe: {key: block, is: E moe}
  may_route: {if: has_letters, then: {key: hybrid_override_pattern, is: "*E*"}, else: true}
  latent_biases: [moe_latent_size + hidden_size, 0]
aliases:
  layers_block_type: [layer_types]
  n_routed_experts: [num_local_experts]
  n_groups: [mamba_n_groups]
  conv_kernel: [mamba_d_conv]
  use_conv_bias: [mamba_conv_bias]
  chunk_size: [mamba_chunk_size]
defaults:
  hidden_size: 4096
  intermediate_size: 21504
  num_attention_heads: 32
  num_key_value_heads: 8
  head_dim: 128
  vocab_size: 131072
  mlp_hidden_act: relu2
  mamba_num_heads: 128
  n_routed_experts: 8
  num_experts_per_tok: 2
  moe_intermediate_size: 7688
  moe_shared_expert_intermediate_size: 7688
  norm_topk_prob: true
