memest_part: 1
description: Norms the residual streams and mixes them into one through a low-rank gate, or adds a part's output to each
properties:
  step: {one_of: read write merge, help: "Before a part, after it, or after the last layer"}
  rank: {default: 320, help: Rank of the gate's two matrices}
let:
  mixes: 1 - step.write
  width: residual_streams * hidden
  elements: stream_tokens * width
operations:
  - {weights: weight of the streams' norm, if: mixes, outputs: width}
  - kernel: norm of the streams
    if: mixes
    saved:
      streams before their norm: elements * (has_autograd * 4 + (1 - has_autograd) * stream_bytes)
      norm statistics: stream_tokens * residual_streams * 4
    backward: {steps of the norm's gradient: elements * (has_autograd * 5 * 4 + (1 - has_autograd) * 2 * stream_bytes)}
  - kernel: scaling of the normed streams
    if: mixes
    saved:
      normalised streams, fp32: has_autograd * trains_weights * elements * 4
      norm weight, fp32: has_autograd * width * 4
      normed streams: elements * stream_bytes
  - {linear: gate down projection, if: mixes, reads: input, inputs: width, outputs: rank, input_is_kept: true}
  - kernel: gate activation
    if: mixes
    saved: {low-rank gate: stream_tokens * rank * compute_bytes}
  - {linear: gate up projection, if: mixes, inputs: rank, outputs: width}
  - kernel: mean of the gated streams
    if: mixes
    saved: {gate of each stream: elements * compute_bytes}
    backward: {gradients of the gated streams and their factors: 3 * elements * stream_bytes}
  - {linear: projection to each stream's share, if: step.read, reads: input, inputs: width, outputs: residual_streams, input_is_kept: true}
  - kernel: sum into the streams
    if: step.write
    saved:
      each stream's share, and its sigmoid: 2 * stream_tokens * residual_streams * compute_bytes
      output that the streams share: stream_tokens * hidden * compute_bytes
    backward: {gradients of the output and the shares before their sums: 2 * elements * compute_bytes}
