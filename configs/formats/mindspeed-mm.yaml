# The degrees other than pp, and the batch, are in the launch script.
description: MindSpeed-MM's model JSON
runtime: megatron
read: {name: model_id}
sections:
  decoder:
    at: text_decoder
    defaults: {disable_bias_linear: false, untie_embeddings_and_output_weights: false}
    read:
      <<: &layers
        model_type: model_id
        layers: num_layers
        hidden: hidden_size
        heads: num_attention_heads
        kv_heads: [{if: {key: group_query_attention, default: true}, then: num_query_groups}, num_attention_heads]
        head_dim: kv_channels
        ffn: {key: [ffn_hidden_size, intermediate_size], default: 4 * hidden_size}
        gated_mlp: {key: gated_linear_unit, default: false}
        proj_bias: &bias {key: add_bias_linear, default: 1 - disable_bias_linear}
        mlp_bias: *bias
        qkv_bias: {if: add_qkv_bias, then: true, else: *bias}
        qk_norm: qk_layernorm
        hidden_dropout: hidden_dropout
        attention_dropout: attention_dropout
        softmax_bytes: {if: attention_softmax_in_fp32, then: 4}
        norm: &norm {key: normalization, default: layer}
        freeze: &freeze {key: freeze, default: false}
      vocab: vocab_size
      seq: seq_length
      tie_embeddings: 1 - untie_embeddings_and_output_weights
      learned_positions:
        {if: {key: position_embedding_type, is: learned_absolute}, then: [max_position_embeddings, seq_length]}
      experts: [num_moe_experts, num_experts]
      top_k: moe_router_topk
      moe_ffn: [moe_ffn_hidden_size, moe_intermediate_size]
      shared_experts: n_shared_experts
      dense_layers: first_k_dense_replace
      precision: {if: fp16, then: mixed_fp16, else: {if: bf16, then: mixed_bf16}}
    harmless: &harmless >-
      model_id *_epsilon *_eps *_std rope_* rotary_* mrope_section use_fused_* *_fusion bf16 fp16
      params_dtype max_position_embeddings parallel_output attention_mask_type tokens_per_second
      window_attn_size fullatt_block_indexes position_embedding_type *_token_id *_path
  encoder:
    if: image_encoder.vision_encoder
    at: image_encoder.vision_encoder
    module: vision
    defaults:
      {disable_bias_linear: false, patch_size: 14, in_channels: 3, temporal_patch_size: 1, spatial_merge_size: 1,
       add_class_token: false}
    read:
      <<: *layers
      role: encoder
      final_norm: {key: post_layer_norm, default: false}
      class_token: add_class_token
      patch_inputs: patch_size ** 2 * in_channels * temporal_patch_size
      patches_per_token: spatial_merge_size ** 2
      # An encoder for one size of image learns its positions.
      learned_positions: {if: patch_size > 0, then: (image_size // patch_size) ** 2 + add_class_token}
    unmodelled: [{if: use_vit_dp, note: "use_vit_dp: the encoder is priced under the language model's strategy"}]
    harmless: *harmless
  projector:
    if: image_encoder.vision_projector
    at: image_encoder.vision_projector
    module: projector
    read:
      role: projector
      model_type: model_id
      hidden: [input_size, top.image_encoder.vision_encoder.hidden_size]
      merged_patches: {key: top.image_encoder.vision_encoder.spatial_merge_size ** 2, default: 1}
      ffn: ffn_hidden_size
      projected_width: hidden_size
      norms_per_layer: {if: {key: model_id, is: lnmlp}, then: 1, else: 0}
      mlp_bias: {key: add_bias_linear, default: true}
      norm: *norm
      freeze: *freeze
    unmodelled: [{if: gated_linear_unit, note: "gated_linear_unit: the projector is priced without a gate (adds memory)"}]
    harmless: *harmless
  others:
    unmodelled:
      - {if: text_encoder, note: "text_encoder: this sub-model is not counted (adds memory)"}
      - {if: video_encoder, note: "video_encoder: this sub-model is not counted (adds memory)"}
      - {if: audio_encoder, note: "audio_encoder: this sub-model is not counted (adds memory)"}
    harmless: {image_encoder.vision_projector: num_layers context_parallel_size}
assumptions: {1: MindSpeed-MM is priced by the rules of Megatron}
harmless: *harmless
