memest_part: 1
description: A projector's norm and its one or two matrices, over patches side by side
properties:
  inputs: {default: hidden * merged_patches, help: Its input's width}
  inner: {default: ffn, help: Width between its two matrices; 0 for one matrix}
  outputs: {default: projected_width, help: Its output's width}
  normed: {one_of: none each_patch joined, help: What a first norm runs over}
  gated: {default: false, help: Its activation has a gate}
  bias: {default: mlp_bias, help: Its matrices have biases}
  times: {default: 1, help: "Such mergers, each with an input of its own"}
let:
  first_outputs: (1 + gated) * inner
operations:
  - {norm: projector norm, if: normed.each_patch, times: times, inputs: hidden, outputs: inputs}
  - {norm: projector norm, if: normed.joined, times: times, inputs: inputs, outputs: inputs}
  - linear: projector's first matrix
    if: inner > 0
    times: times
    inputs: inputs
    outputs: first_outputs
    bias: bias
  - {activation: projector's activation, if: inner > 0, times: times, inputs: first_outputs, outputs: inner}
  - linear: projector
    times: times
    inputs: inner + (inner == 0) * inputs
    outputs: outputs
    bias: bias
