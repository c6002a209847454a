base: vision_language
parts:
  text_config: {family: llama4_text}
  vision_config: {module: vision, family: llama4_vision_model}
read:
  tie_embeddings: text_config.tie_word_embeddings
  image_tokens: vision_config.patches * vision_config.pixel_shuffle_ratio ** 2 // 1
  projector.ffn: null
ends:
  projector.output:
    - linear: {inputs: vision_config.intermediate_size, outputs: vision_config.projector_input_dim}
    - activation: {width: vision_config.projector_input_dim}
    - linear: {inputs: vision_config.projector_output_dim, outputs: vision_config.projector_output_dim}
    - activation: {width: vision_config.projector_output_dim}
    - linear: {inputs: vision_config.vision_output_dim, outputs: text_config.hidden_size}
