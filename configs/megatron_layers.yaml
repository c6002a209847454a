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
      mamba2.heads:
        - mamba_num_heads
        - mamba_d_ssm / head_size
        - mamba_expand * hidden_size / head_size
        # Only MindSpeed's spec takes the plain scan, and its --mamba-expand is 1 by default.
        - {if: {key: field.scan_kernel, is: reference}, then: hidden_size / head_size}
      mamba2.state: [mamba_state_dim, mamba_d_state]
      mamba2.groups: [mamba_num_groups, mamba_ngroups]
      mamba2.conv: mamba_d_conv
      mamba2.chunk: mamba_chunk_size
    unmodelled:
      - disable_mamba_mem_eff_path: the convolution's output that the unfused mixer keeps (adds memory)
      # NVIDIA's test of Nemotron 3.5. Its tests of DeepSeek-V3's layers with HybridEP show no such gap.
      - key: moe_flex_dispatcher_backend
        if: {if: {key: moe_flex_dispatcher_backend, is: hybridep}, then: 1 - moe_router_force_load_balancing.stated}
        note: >-
          its routing maps, and the rows that a rank gets beyond an even share. The one measured hybrid with it
          peaked 11% higher, as with dropless_tok_factor=1.55 (adds memory)
  delta_net:
    read:
      delta_net.key_heads: linear_num_key_heads
      delta_net.value_heads: linear_num_value_heads
      delta_net.key_size: linear_key_head_dim
      delta_net.value_size: linear_value_head_dim
      delta_net.conv: [linear_conv_kernel_dim, mamba_d_conv]
      delta_net.plain_steps: {if: full_attention_interval, then: true}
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
    unmodelled:
      - key: use_sparse_flash_attn
        if: use_sparse_flash_attn.stated * (1 - use_fused_lightning_indexer.stated * use_fused_lightning_indexer_loss.stated)
        note: the dense scores of an indexer or of its loss that is not fused too (adds memory)

# Each --spec that is known, as MODULE:NAME, with the fields that it implies.
specs:
  local megatron.core.models.gpt.gpt_layer_specs*: {}
  "*:hybrid_stack_spec *:mamba_stack_spec": {}
  ? >-
    mindspeed_llm.tasks.models.spec.qwen3_spec* mindspeed_llm.tasks.models.spec.qwen2_moe_spec*
    mindspeed_llm.tasks.models.spec.deepseek_spec* mindspeed_llm.tasks.models.spec.phi35_moe_spec*
  : {}
  "slime_plugins.models.glm4:*": {}
  # MindSpeed has no fused scan for Mamba.
  mindspeed_llm.tasks.models.spec.mamba_spec*: {scan_kernel: reference, mamba2.chunk: 256}
  mindspeed_llm.tasks.models.spec.gemma2_spec* mindspeed_llm.tasks.models.spec.grok_spec*: {norms_per_layer: 4}
  mindspeed_llm.tasks.models.spec.qwen3_next_spec*: {attention.output_gate: fused}
