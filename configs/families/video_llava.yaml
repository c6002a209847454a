base: llava
parts:
  vision_config: {if_absent: {image_size: 224}}
read: {tie_embeddings: tie_word_embeddings}
ends:
  vision.output:
    - weights: {count: tower_ends + vision_config.num_hidden_layers * tower_layer, unused: true}
derived:
  width:  # only CLIP's weights are known here
    key: vision_config.model_type
    default: clip_vision_model
    cases: {clip_vision_model: [vision_config.hidden_size]}
  patch_values: vision_config.num_channels * vision_config.patch_size ** 2
  # The patch matrix, the position table, the class token and two norms.
  tower_ends: (patch_values + (vision_config.patches + 1) + 1 + 4) * width
  # Attention, the MLP and two norms.
  tower_layer: 4 * (width + 1) * width + (2 * width + 1) * vision_config.intermediate_size + width + 4 * width
assumptions:
  1: sequences hold images and no videos, so the second tower has weights but no gradients
