memest_part: 1
description: Hyper-connections (mHC), which mix the residual_streams around each branch of a layer
properties:
  step:
    one_of: read first write collapse
    help: >-
      It reads a branch's input from the streams, does so first in its layer, writes the branch's
      output back, or makes one stream of them after the last layer
  iterations: {default: 20, help: Sinkhorn iterations that balance the streams' mixing matrix}
let:
  elements: stream_tokens * residual_streams * hidden
  streams: elements * stream_bytes
  # Only PyTorch's single operations have these; a fused kernel rebuilds what it needs.
  wide: has_autograd * elements * 4
  is_cast: stream_bytes != 4
  autocasts: stream_bytes > compute_bytes
  is_checkpoint: has_autograd * step.first * recompute.full
  reads: 1 - step.write
  mixes: 1 - step.write - step.collapse
  coefficients: residual_streams * (1 + mixes * (1 + residual_streams))
  mixing_matrix: stream_tokens * residual_streams * residual_streams
  per_stream: stream_tokens * residual_streams
operations:
  - {weights: projection to the streams' coefficients, if: reads, outputs: coefficients * residual_streams * hidden}
  - {weights: biases of the coefficients, if: reads, outputs: coefficients}
  - {weights: scales of the coefficients, if: reads, outputs: 1 + 2 * mixes}
  - kernel: norm of the streams
    if: reads
    saved:
      streams in fp32: wide * max(is_cast, 1 - is_checkpoint)
      norm statistics: stream_tokens * 4
    backward:
      steps of the norm's gradient: 5 * wide
      gradient of the streams: step.collapse * streams
  - kernel: sum of the streams
    if: reads
    flops: 2 * (coefficients + 1) * residual_streams * hidden
    saved:
      streams: streams * max(is_cast, 1 - has_autograd) * (1 - is_checkpoint)
      normalised streams: has_autograd * trains_weights * elements * (4 - autocasts * (4 - compute_bytes))
      the projection's weights, cast: >-
        has_autograd * coefficients * residual_streams * hidden * (4 * is_cast + autocasts * compute_bytes)
      coefficients of the streams: 4 * (stream_tokens * coefficients + (2 + mixes) * per_stream)
      steps of the Sinkhorn iterations: >-
        mixes * 4 * (mixing_matrix + has_autograd * (2 * iterations - 1) * (mixing_matrix + per_stream))
    forward: {weighted streams: wide, their sum: stream_tokens * hidden * 4}
    backward:
      gradients of the weighted streams' two factors: max(2 * wide, streams)
      gradient of their sum: stream_tokens * hidden * 4
  - kernel: mixing of the streams
    if: step.write
    flops: 2 * (residual_streams + 1) * residual_streams * hidden
    saved:
      the branch's output: stream_tokens * hidden * compute_bytes
      coefficients, cast: (mixing_matrix + per_stream) * compute_bytes
      streams, cast: has_autograd * autocasts * elements * compute_bytes
    forward: {the branch's share and the mixed streams: has_autograd * 2 * streams}
    backward: {gradients of the mixed streams and of the branch's share: (1 + has_autograd) * streams}
