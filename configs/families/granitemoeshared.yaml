base: granitemoe
fields: {fused_gate: true}
read:
  shared_experts: shared_intermediate_size / intermediate_size
