memest_part: 1
description: A fixed table that gives each token id its experts
operations:
  - kernel: lookup of the experts
    held: {experts of each token id: vocab * top_k * 8}
