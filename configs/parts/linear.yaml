memest_part: 1
description: One matrix, whole on every rank
properties:
  inputs: {default: hidden, help: Its input's width}
  outputs: {default: hidden, help: Its output's width}
  bias: {default: false, help: It has a bias}
  times: {default: 1, help: Such matrices in a row}
operations:
  - {linear: matrix, inputs: inputs, outputs: outputs, bias: bias, times: times}
