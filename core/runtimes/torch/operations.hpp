#pragma once

#include "pricing/shapes.hpp"

// What autograd keeps for each operation of an eager PyTorch model.

namespace memest::torch {

/// With `input_is_kept`, another operation keeps the tensor that the first of these reads.
void keep(Call& c, Operations operations, bool input_is_kept = false);

/// What lies around a matmul as its backward runs.
struct Surroundings {
  bool input_is_kept = false;
  double waiting = 0;  ///< Bytes of the gradients of other branches.
};
void linear(Call& c, const Operation& matrix, Surroundings around = {});
/// What LoRA adds to such a matmul.
void adapter(Call& c, const Operation& matrix, const Shape& shape, Surroundings around);
/// A norm's output has the stream's type, which a matmul under autocast must cast.
inline bool reads_norm(const Operation& matrix) {
  return matrix.source == Operation::Source::norm ||
         (matrix.reads_part_input() && !matrix.is_routed());
}

/// From the final norm's output to the loss, for any objective.
void loss(Call& c);

struct NormInput {
  Norm type;
  double rows;
  double width;
  double bytes;            ///< Per element.
  bool is_kept = false;    ///< Another operation keeps the input.
  bool is_stream = false;  ///< Its output's gradient is the stream's.
};
void norm(Call& c, const NormInput& input);

/// Bytes of one table of rotary cosines and sines.
double rotary_table(Call& c, Rotary rotary);
void attention(Call& c, const Operation& core);
/// Whether that keeps the very tensor that the next matrix reads.
bool keeps_attention_output(Call& c, const Heads& heads);

/// Marks where backward makes the gradient of this many weights, beside these temporaries.
void backward_with_gradient(Call& c, double weights, std::initializer_list<Temp> temps);
/// The same for a share of the output matrix. A tied one's gradient waits for the embedding's.
void backward_with_output_gradient(Call& c, double share, std::initializer_list<Temp> temps);

/// Bytes for each element that an operation works on.
inline double element_bytes(Call& c, bool is_routed) {
  const bool escapes =
      is_routed && c.rules().experts_escape_autocast() && c.moe_kernel() == MoeKernel::grouped;
  return escapes && autocasts(c) ? c.weight_bytes() : c.compute_bytes();
}

}  // namespace memest::torch
