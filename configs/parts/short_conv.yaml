memest_part: 1
description: A short convolution over the tokens, with a gate before it and one after
properties:
  conv: {default: 3, help: Tokens that the convolution spans}
  bias: {default: false, help: The convolution and both projections have biases}
let:
  token: hidden / tp * compute_bytes
  channels: tokens * token
  # PyTorch's own convolution pads both ends, and the result is a view of all that it made.
  padding: has_autograd * scan_kernel.reference * micro_batch * max(conv - 1, 0) * token
operations:
  - {linear: convolution's input projection, inputs: hidden, outputs: 3 * hidden, cut: outputs, bias: bias, lora_target: in_proj}
  - {weights: convolution weights, outputs: conv * hidden, cut: outputs}
  - {weights: convolution bias, if: bias, outputs: hidden, cut: outputs}
  - kernel: split into input and gates
    backward: {"gradients of the input and both gates, apart and joined": 6 * channels}
  - kernel: first gate
    saved: {convolution's input and both gates: 3 * channels}
    backward: {gradients of the gated input and of all three parts: 4 * channels}
  - kernel: short convolution
    cut: outputs
    flops: 2 * conv * hidden
    saved: {gated input of the convolution: channels, convolution output: channels + padding}
    backward: {gradients of the gated output and its factors: 3 * channels}
  - {linear: convolution's output projection, inputs: hidden, outputs: hidden, cut: inputs, bias: bias, lora_target: out_proj}
