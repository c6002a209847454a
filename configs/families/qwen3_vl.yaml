base: qwen2_5_vl
parts:
  text_config: {family: qwen3_vl_text, or_top_level: false}
  vision_config: {family: qwen3_vl_vision}
read: {tie_embeddings: tie_word_embeddings, projector.norm: layer}
ends:
  projector.output:
    # Some inner layers of the tower feed the language model too, each through a merger of its own.
    - if: vision_config.deepstack_visual_indexes.count
      then: {patch_merger: {normed: joined, times: vision_config.deepstack_visual_indexes.count}}
    - patch_merger: {normed: each_patch}
