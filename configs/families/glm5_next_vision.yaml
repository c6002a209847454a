base: glm_ocr_vision
read: {activation: clamped_silu}
defaults: {projection_intermediate_size: 10240}
