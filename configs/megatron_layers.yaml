# The layers that the flags of Megatron-LM, MindSpeed-LLM and Pai-Megatron-Patch can ask for.

# In a hybrid pattern each symbol is one layer, with one norm and one part.
symbols: {M: mamba2, G: delta_net, "*": attention, +: latent_attention, D: indexed_attention, "-": mlp, E: experts}
symbols_of_pai: {M: delta_net, "-": experts}
fields_of_pai: {attention.output_gate: fused, shared_expert_gate: true}

kinds:
  mamba2: {parts: [norm, mamba2]}
  delta_net: {parts: [norm, delta_net]}
  attention: {parts: [norm, attention]}
  latent_attention: {parts: [norm, {latent_attention: {chosen_keys: 0}}]}
  indexed_attention: {parts: [norm, indexer, latent_attention]}
  sparse_attention: {parts: [norm, latent_attention]}
  mlp: {parts: [norm, mlp]}
  experts: {parts: [norm, experts]}
  attention_layer: {parts: [norm, attention, norm, ffn]}
  linear_layer: {parts: [norm, delta_net, norm, ffn]}
  indexed_layer: {parts: [norm, indexer, latent_attention, norm, ffn]}
  sparse_layer: {parts: [norm, latent_attention, norm, ffn]}

# A table of rules for each part, which applies if a layer has that part.
parts:
  mamba2:
    derived: {head_size: [mamba_head_dim, mamba_headdim, 64]}
    read:
      mamba2.head_size: head_size
      mamba2.heads: [mamba_num_heads, mamba_d_ssm / head_size, mamba_expand * hidden_size / head_size]
      mamba2.state: [mamba_state_dim, mamba_d_state]
      mamba2.groups: [mamba_num_groups, mamba_ngroups]
      mamba2.conv: mamba_d_conv
      mamba2.chunk: mamba_chunk_size
    unmodelled:
      disable_mamba_mem_eff_path: the convolution's output that the unfused mixer keeps (adds memory)
  delta_net:
    read:
      delta_net.key_heads: linear_num_key_heads
      delta_net.value_heads: linear_num_value_heads
      delta_net.key_size: linear_key_head_dim
      delta_net.value_size: linear_value_head_dim
      delta_net.conv: linear_conv_kernel_dim
      # MindSpeed takes the plain path unless it is told otherwise.
      scan_kernel: {if: full_attention_interval, then: {if: use_triton_gdn, else: reference}}
  indexer:
    derived: {chosen: [dsa_indexer_topk, index_topk, 2048]}
    read:
      indexer.heads: [dsa_indexer_n_heads, index_n_heads]
      indexer.head_size: [dsa_indexer_head_dim, index_head_dim]
      indexer.chosen_keys: chosen
      indexer.trained: [dsa_indexer_loss_coeff > 0, indexer_loss_coeff > 0, enable_dsa_indexer.stated]
      latent_attention.chosen_keys: chosen

# Each --spec that is known, as MODULE:NAME, with the fields that it implies.
specs:
  local megatron.core.models.gpt.gpt_layer_specs*: {}
  "*:hybrid_stack_spec *:mamba_stack_spec": {}
  ? >-
    mindspeed_llm.tasks.models.spec.qwen3_spec* mindspeed_llm.tasks.models.spec.qwen2_moe_spec*
    mindspeed_llm.tasks.models.spec.deepseek_spec* mindspeed_llm.tasks.models.spec.phi35_moe_spec*
    mindspeed_llm.tasks.models.spec.mamba_spec*
  : {}
  mindspeed_llm.tasks.models.spec.gemma2_spec* mindspeed_llm.tasks.models.spec.grok_spec*: {norms_per_layer: 4}
  mindspeed_llm.tasks.models.spec.qwen3_next_spec*: {attention.output_gate: fused}
