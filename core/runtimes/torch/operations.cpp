#include "runtimes/torch/operations.hpp"

#include "runtimes/torch/torch.hpp"

namespace memest::torch {
namespace {

using Type = Operation::Type;

/// Whether a matrix's output is added to the stream as it is. Its gradient is then the stream's,
/// which is counted already.
bool writes_stream(Call& c, const Operation& matrix) {
  if (matrix.cut != Cut::inputs || matrix.is_routed() || c.hidden_dropout() > 0) return false;
  const std::vector<DescribedPart>& parts = c.kind().parts;
  return parts.empty() || parts.back().part->slots != Part::Slots::norm;
}

/// Bytes of the input that a norm keeps. A stated width stands for another kernel.
double kept_norm_input(Call& c, const NormInput& input, double own_bytes) {
  return input.rows * input.width *
         (c.job().is_stated(Field::norm_bytes) ? c.norm_bytes() : own_bytes);
}

/// A norm written out in single operations, in fp32.
void norm_steps(Call& c, const NormInput& input) {
  const double wide = input.rows * input.width * kFp32;
  const double narrow = input.rows * input.width * input.bytes;
  const bool upcasts = input.bytes != kFp32;
  if (subtracts_mean(input.type)) {
    c.saved("norm input less its mean, twice", 2 * wide, op::norm_input);
  } else if (upcasts || !input.is_kept) {
    c.saved("norm input, fp32", kept_norm_input(c, input, kFp32), op::norm_input);
  }
  // The gradient through the mean of squares takes four steps, while the direct one waits.
  c.backward({{"steps of the norm's gradient",
               (upcasts || input.is_kept || !input.is_stream ? 5 : 4) * wide}});
  c.saved("norm statistics", input.rows * kFp32, op::norm_input);
  if (!has_weight(input.type)) return;
  const bool scales_wide = input.type != Norm::rms;
  if (scales_wide) c.saved("norm weight, fp32", input.width * kFp32);
  if (trains_all_weights(c))
    c.saved("normalised input", scales_wide ? wide : narrow, op::norm_input);
  c.backward(
      {{"gradients of the norm's output, input and weight", 3 * (scales_wide ? wide : narrow)}});
}

/// Tensors of the MLP's width that the activation keeps, its output aside.
double activation_keeps(Activation activation) {
  switch (activation) {
    case Activation::relu: return 0;  // it keeps its output
    case Activation::quick_gelu: return 2;
    case Activation::clamped_silu: return 3;
    case Activation::clamped_quick_gelu:
    case Activation::xielu:
    case Activation::gelu_new: return 4;
    case Activation::gelu_fast: return 7;
    default: return 1;
  }
}

double output_bytes(Call& c, const Operation& operation) {
  const Shape shape = shape_of(c, operation);
  return shape.rows * shape.outputs * element_bytes(c, operation.is_routed());
}

/// Whether the operation at this index is a gated activation with a matrix for each half.
bool has_two_matrices(Operations operations, std::size_t index) {
  if (index < 2 || index >= operations.size()) return false;
  const Operation& gated = operations[index];
  const auto is_half = [&](const Operation& matrix) {
    return matrix.type == Type::linear && matrix.outputs == gated.outputs;
  };
  return gated.type == Type::activation && gated.is_gated() && is_half(operations[index - 2]) &&
         is_half(operations[index - 1]);
}

/// With `keeps_halves`, the two matrices before it have kept their outputs.
void activation(Call& c, const Operation& operation, bool keeps_halves) {
  const double output = output_bytes(c, operation);
  const double steps = activation_keeps(c.activation());
  if (c.activation() == Activation::xielu && !operation.is_gated()) {
    c.saved(operation.input_name, steps * output);
    c.backward({{"gradients in the activation's two branches", 5 * output}});
    return c.saved("signs of the activation's input",
                   output / element_bytes(c, operation.is_routed()));
  }
  if (!operation.is_gated()) {
    c.saved(operation.input_name, steps > 0 || trains_all_weights(c) ? steps * output : output);
    return c.backward({{"gradients in the activation", (steps > 1 ? 3 : 2) * output}});
  }
  if (!keeps_halves) {
    c.backward({{"gradients of the gate and up halves, and both joined", 4 * output}});
    c.saved(operation.input_name, (steps + 1) * output);
  }
  c.saved("activated gate", output, operation.rebuilt_by);
  c.backward({{"gradients of the product and its two factors", 3 * output}});
}

void inner_norm(Call& c, const Operation& operation) {
  const Shape shape = shape_of(c, operation);
  const double width = operation.inputs == operation.outputs ? shape.outputs : operation.inputs;
  norm(c, {.type = operation.norm,
           .rows = shape.rows * shape.outputs / width,
           .width = width,
           .bytes = c.compute_bytes()});
}

void gate(Call& c, const Operation& operation, bool input_is_kept) {
  const Shape shape = shape_of(c, operation);
  const double output = output_bytes(c, operation);
  if (!input_is_kept) c.saved("output before its gate", output);
  c.saved(operation.name, shape.rows * shape.inputs * c.compute_bytes());
  c.backward({{"gradients of the gated output and its factors", 3 * output}});
}

void table(Call& c, const Operation& operation) {
  const Shape shape = shape_of(c, operation);
  if (!trains_all_weights(c)) return;
  backward_with_gradient(c, shape.weights(),
                         {{"gradient of a table's output", output_bytes(c, operation)}});
}

/// Each matrix that reads the part's input starts a branch, and backward takes the last one first.
/// Meanwhile the gradients of the earlier branches' outputs wait, and so does the input's own.
class Branches {
 public:
  Branches(Operations operations, bool input_is_kept)
      : operations_(operations), input_is_kept_(input_is_kept) {}

  /// Call it for each matrix in turn.
  Surroundings around(Call& c, std::size_t index) {
    const Operation& matrix = operations_[index];
    Surroundings around;
    if (matrix.reads_part_input() || index == 0)
      around.input_is_kept = std::exchange(input_is_kept_, true);
    if (matrix.reads_part_input()) earlier_outputs_ += last_output_;
    last_output_ = output_bytes(c, matrix);
    around.waiting = earlier_outputs_;
    if (std::ranges::any_of(operations_.subspan(index + 1), &Operation::reads_part_input))
      around.waiting += shape_of(c, matrix).rows * c.hidden() * c.stream_bytes();
    return around;
  }
  void join() { earlier_outputs_ = last_output_ = 0; }

 private:
  Operations operations_;
  bool input_is_kept_;
  double earlier_outputs_ = 0;
  double last_output_ = 0;
};

void matrix_in_part(Call& c, Operations operations, std::size_t index, Branches& branches) {
  const Operation& matrix = operations[index];
  Surroundings around = branches.around(c, index);
  if (index > 0 && operations[index - 1].type == Type::attention)
    around.input_is_kept = keeps_attention_output(c, operations[index - 1].heads);
  around.input_is_kept = around.input_is_kept || matrix.input_is_kept;
  linear(c, matrix, around);
  if (has_two_matrices(operations, index + 2))
    c.saved(matrix.name, activation_keeps(c.activation()) * output_bytes(c, matrix));
  if (has_two_matrices(operations, index + 1)) c.saved(matrix.name, output_bytes(c, matrix));
}

}  // namespace

void keep(Call& c, Operations operations, bool input_is_kept) {
  Branches branches(operations, input_is_kept);
  for (std::size_t index = 0; index < operations.size(); ++index) {
    const Operation& operation = operations[index];
    if (operation.is_detached) {
      c.own_tensors(operation);
      continue;
    }
    c.dropped_if(c.recomputes(operation.rerun_by), [&] {
      if (operation.type == Type::gate) gate(c, operation, index == 0 && input_is_kept);
      if (operation.type == Type::table) table(c, operation);
      if (operation.type == Type::linear) matrix_in_part(c, operations, index, branches);
      if (operation.type == Type::norm) inner_norm(c, operation);
      if (operation.type == Type::activation)
        activation(c, operation, has_two_matrices(operations, index));
      if (operation.type == Type::attention) attention(c, operation);
      c.own_tensors(operation);
    });
    if (operation.type == Type::activation || operation.type == Type::attention ||
        operation.type == Type::kernel)
      branches.join();
  }
}

void linear(Call& c, const Operation& matrix, Surroundings around) {
  const Shape shape = shape_of(c, matrix);
  const double bytes = element_bytes(c, matrix.is_routed());
  const double input = shape.rows * shape.inputs * bytes;
  const double output =
      writes_stream(c, matrix) && !autocasts(c) ? 0 : shape.rows * shape.outputs * bytes;
  const bool trains = trains_all_weights(c);
  const bool is_packed = c.key().role == Role::layer && is_quantized(c, matrix.is_routed());
  const bool casts_weights = autocasts(c) && bytes < c.weight_bytes() && !is_packed;
  const double narrow_weights = shape.weights() * c.compute_bytes();
  const Temp uncast{"a weight's gradient, before its cast",
                    trains && casts_weights ? narrow_weights : 0};
  // A grouped matmul keeps its whole operand, where a quantised linear layer unpacks it again.
  const bool is_stacked = matrix.is_routed() && c.moe_kernel() == MoeKernel::grouped;
  const Temp unpacked{"one matrix, dequantised",
                      is_packed && !is_stacked ? narrow_weights / shape.copies : 0};
  if (is_packed && is_stacked && !has_adapter(c, matrix))
    c.saved("the experts' weights, dequantised", narrow_weights);

  if (trains && casts_weights)
    backward_with_gradient(c, shape.weights(),
                           {uncast, {"gradients that wait", around.waiting + input}});
  if (casts_weights) c.saved("weights, cast", narrow_weights);
  if (trains && (!around.input_is_kept || (autocasts(c) && reads_norm(matrix)))) {
    const bool is_scattered = reads_norm(matrix) && matrix.cut != Cut::inputs;
    c.saved(matrix.input_name, input / (is_scattered ? c.sp() : 1),
            reads_norm(matrix) ? Bits{op::norm_output} : 0);
  }
  c.forward({unpacked});
  backward_with_gradient(c, trains && !casts_weights ? shape.weights() : 0,
                         {{"gradients of a matmul's output and input", output + input},
                          {"gradients that wait", around.waiting},
                          uncast,
                          unpacked});
  if (has_adapter(c, matrix)) adapter(c, matrix, shape, around);
}

void norm(Call& c, const NormInput& input) {
  const bool is_one_kernel = subtracts_mean(input.type) && input.type != Norm::layer_fp32;
  if (!is_one_kernel && !c.fused_norm()) return norm_steps(c, input);
  const double size = input.rows * input.width * input.bytes;
  // The CPU's kernel keeps its statistics in the input's type.
  const double statistic = input.rows * (c.device().is_accelerator ? kFp32 : input.bytes);
  if (!input.is_kept) c.saved("norm input", kept_norm_input(c, input, input.bytes), op::norm_input);
  c.saved("norm statistics", (subtracts_mean(input.type) ? 2 : 1) * statistic, op::norm_input);
  c.backward({{"gradients of the norm's output and input", 2 * size}});
}

void backward_with_gradient(Call& c, double weights, std::initializer_list<Temp> temps) {
  c.together([&] {
    c.backward(temps);
    c.scheme().new_gradient(c, weights);
  });
}

void backward_with_output_gradient(Call& c, double share, std::initializer_list<Temp> temps) {
  const double weights = trains_all_weights(c) ? share * table_size(c) : 0;
  if (!c.tie_embeddings() || !c.key().shares_embedding)
    return backward_with_gradient(c, weights, temps);
  c.together([&] {
    c.backward(temps);
    c.emit("the output layer's part of the tied gradient", Life::until_chunk_end,
           weights * c.scheme().new_gradient_bytes(c), Category::output);
  });
}

}  // namespace memest::torch

namespace memest {

void Torch::keep(Call& c, Operations operations) const { torch::keep(c, operations); }

void Torch::make_gradients(Call& c, double share, Temp beside) const {
  if (c.key().role == Role::output) return torch::backward_with_output_gradient(c, share, {beside});
  torch::backward_with_gradient(c, trains_all_weights(c) ? share * multiplied_weights(c) : 0,
                                {beside});
}

}  // namespace memest
