# NeMo Automodel: models in eager PyTorch, split by DTensor and PyTorch's own pipeline schedules.
base: transformers
rules: automodel
degrees: [tp, pp, cp, ep]
recompute_modes: [none, selective, full]
unmeasured: null
validation: indicative only; priced as transformers' models, and no run of Automodel is measured; see docs/accuracy.md

defaults:
  recompute_ops: [all_but_matmuls]
