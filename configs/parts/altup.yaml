memest_part: 1
description: Runs a layer on one of residual_streams, and predicts the others from it (AltUp)
properties:
  step:
    one_of: predict correct update
    help: Before the layer's work; after it; or last, when the per-layer input joins the streams
  scaled: {default: true, help: A learned scale follows the correction}
let:
  one: stream_tokens * hidden * stream_bytes
  all: residual_streams * one
  routes: 1 - step.update
operations:
  - kernel: streams
    if: step.predict
    saved: {streams before the prediction: (1 - recompute.full) * all}
  # Both steps run the same router, whose weights count once.
  - {norm: AltUp router's norm, if: step.predict, inputs: hidden}
  - {linear: AltUp router, if: step.predict, inputs: hidden, outputs: residual_streams}
  - norm: AltUp router's norm
    if: step.correct
    type: rms_plain
    inputs: hidden
    saved:
      norm weight, fp32: has_autograd * 4 * hidden
      normalised input: has_autograd * trains_weights * 4 * stream_tokens * hidden
      input of AltUp router: trains_weights * stream_tokens * hidden * compute_bytes
  - kernel: tanh
    if: routes
    saved: {AltUp router's output: 4 * stream_tokens * residual_streams}
  - linear: prediction coefficients
    if: step.predict
    inputs: residual_streams
    outputs: residual_streams ** 2
  - kernel: prediction
    if: step.predict
    flops: 2 * residual_streams ** 2 * hidden
    saved: {coefficients: stream_tokens * residual_streams ** 2 * compute_bytes}
    backward: {gradients of the predictions and of the streams: 2 * all}
  - linear: correction coefficients
    if: step.correct
    inputs: residual_streams
    outputs: residual_streams
  - kernel: correction
    if: step.correct
    flops: 2 * residual_streams * hidden
    saved:
      error of the prediction, for each stream: all
      coefficients: stream_tokens * residual_streams * compute_bytes
    backward: {gradients of the correction's two factors: 2 * all}
  - weights: scale of the corrected stream
    if: step.correct
    outputs: hidden
    detached: 1 - scaled
    saved: {corrected stream before its scale: scaled * trains_weights * one}
  - kernel: update
    if: step.update
    forward:
      predicted and corrected streams: 2 * all
      outputs of the layer's branches, and their sums: has_autograd * 8 * one
      gradient that waits for the rerun, fp32: has_autograd * recompute.full * 4 * stream_tokens * hidden
