memest_part: 1
description: The model's activation function
properties:
  width: {default: hidden, help: Its output's width}
  gated: {default: false, help: "Its input is twice as wide, and half of that is a gate"}
operations:
  - {activation: activation, inputs: (1 + gated) * width, outputs: width}
