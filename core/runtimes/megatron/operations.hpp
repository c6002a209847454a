#pragma once

#include "pricing/shapes.hpp"

// What each operation keeps under Megatron-Core and Transformer Engine.

namespace memest::megatron {

void keep(Call& c, Operations operations);
/// The same, where another operation keeps the part's input.
void keep_but_input(Call& c, Operations operations);

template <class Body>
void offloadable(Call& c, Bits parts, Body body) {
  c.offloaded_if((c.offload_ops() & parts) != 0, body);
}

/// What a matmul keeps of an input of these bytes: under FP8, its quantised copy.
inline double kept_input(Call& c, double bytes) {
  return fp8_of_block(c) == Fp8::none ? bytes : bytes / c.compute_bytes() * fp8_bytes(c);
}

/// A matrix's gradient, where no fused kernel adds it straight into the buffer.
inline Temp weight_gradient(Call& c, double elements) {
  return {"one weight's gradient", c.fused_wgrad() ? 0 : elements * c.weight_bytes()};
}

/// Transformer Engine fuses the norm before a part into its first matrix, unless several read the
/// norm's output. A fused norm can be neither recomputed nor offloaded alone.
inline bool norm_stands_alone(Call& c, const Part* before) {
  return !c.transformer_engine() || before == nullptr || before->has_several_readers;
}

// CUDA graphs.

/// Whether any of these parts of the layer being priced is captured.
bool is_graphed(Call& c, Bits parts);
/// The name under which this whole part of the layer is captured.
Bits graph_of(Call& c, const Part* part);
/// In a `rank` slot: the tensors that graphs read their inputs from.
void static_inputs(Call& c);

// Megatron-FSDP.

/// A block's `comm.dp` slot, and `rank.buckets`.
void fsdp_block_buffers(Call& c);
void fsdp_double_buffers(Call& c);
/// Bytes of the bucket in which a vocabulary matrix's whole gradient is reduced; 0 without one.
double fsdp_table_gradient(Call& c);

/// In a `rank` slot: what communication libraries allocate for themselves.
void outside_buffers(Call& c);

}  // namespace memest::megatron
