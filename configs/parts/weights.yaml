memest_part: 1
description: Weights that are no matrix and keep nothing, such as a learned token or a bias
properties:
  count: {default: hidden, help: Their number}
  unused: {default: false, help: No gradient reaches them}
operations:
  - {weights: weights, outputs: count, detached: unused}
