memest_part: 1
description: A low-rank branch with a norm, beside the part that follows it (LAuReL)
properties:
  rank: {default: 64, help: Its inner width}
operations:
  - {linear: LAuReL down projection, inputs: hidden, outputs: rank, reads: input, input_is_kept: 1}
  - {linear: LAuReL up projection, inputs: rank, outputs: hidden}
  - {norm: LAuReL norm, inputs: hidden}
