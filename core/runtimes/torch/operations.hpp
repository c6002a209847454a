#pragma once

#include "pricing/shapes.hpp"

// The pieces that eager PyTorch models are built from, and what autograd keeps for each. The
// transformers and torchtitan runtimes share them.

namespace memest::torch {

/// Under autocast the weights and the stream stay fp32, and each matmul casts its own operands.
inline bool autocasts(Call& c) {
  return c.weight_bytes() > c.compute_bytes() && c.sharding() != Sharding::fsdp;
}

/// Bytes for each activation of the routed experts. Autocast does not reach the grouped matmul
/// of transformers, which runs in its weights' type.
inline double expert_bytes(Call& c) {
  const bool escapes = c.runtime() == Runtime::transformers && c.moe_kernel() == MoeKernel::grouped;
  return autocasts(c) && escapes ? c.weight_bytes() : c.compute_bytes();
}

/// Elements of the embedding's or the output layer's matrix on this device.
inline double table_size(Call& c) { return c.vocab_rows() / c.vocab_ranks() * embedding_width(c); }

/// Nothing before the first layer is trained, so its input needs no gradient.
inline bool starts_the_graph(Call& c) {
  return !trains_all_weights(c) && !c.job().input_needs_gradient &&
         c.key().recompute != Recompute::full && c.is(Where::is_first_layer);
}

/// One matmul's operands on this device.
struct Linear {
  const char* input_name;
  double rows;
  double inputs;
  double outputs;
  Bits targets = 0;
  bool reads_stream = false;   ///< Its input is a norm's output, in the stream's type.
  bool input_is_kept = false;  ///< Another operation keeps the same tensor.
  double pending = 0;          ///< Bytes of other gradients that wait while its backward runs.
  double copies = 1;           ///< Matrices in a grouped matmul.
  bool writes_stream = false;  ///< Its output's gradient is the stream's, which is counted already.
  bool is_routed = false;
};
void linear(Call& c, const Linear& layer);

/// Marks where backward makes the gradient of this many weights, beside these temporaries.
void backward_with_gradient(Call& c, double weights, std::initializer_list<Temp> temps);
/// The same for a share of the output matrix. A tied one's gradient waits for the embedding's.
void backward_with_output_gradient(Call& c, double share, std::initializer_list<Temp> temps);

struct NormInput {
  double rows;
  double width;
  double bytes;            ///< Per element.
  bool is_kept = false;    ///< Another operation keeps the input.
  bool is_stream = false;  ///< Its output's gradient is the stream's.
};
void norm(Call& c, const NormInput& input);

struct Mlp {
  double rows;
  double width;
  bool fused_gate;
  bool input_is_kept = false;
  double experts = 0;  ///< Above 0, a grouped matmul over this many.
  double pending = 0;
};
void mlp(Call& c, const Mlp& mlp);

}  // namespace memest::torch
