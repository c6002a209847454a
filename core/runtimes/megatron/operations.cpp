#include "runtimes/megatron/operations.hpp"

#include "runtimes/megatron/megatron.hpp"

namespace memest::megatron {
namespace {

/// Elements of the gradients that one backward matmul makes.
double made_at_once(Call& c, const Shape& shape) {
  return c.moe_kernel() == MoeKernel::grouped ? shape.weights() : shape.inputs * shape.outputs;
}

void part_input(Call& c, const Operation& matrix) {
  const Shape shape = shape_of(c, matrix);
  offloadable(c, matrix.offloaded_by, [&] {
    if (matrix.is_routed())
      return c.saved(matrix.input_name,
                     kept_input(c, shape.rows * shape.inputs * c.compute_bytes()), matrix.rerun_by);
    // A fused norm lies inside the part, and is recomputed with it.
    const bool is_fused =
        c.priced_part() != nullptr && !norm_stands_alone(c, c.priced_part()->part);
    c.saved(matrix.input_name, kept_input(c, normed(c)),
            is_fused ? matrix.rerun_by : Bits{op::norm_output});
  });
}

/// Bytes of the operands that a matrix holds for its delayed weight gradient.
double delayed_operands(Call& c, const Operation& matrix, bool with_input) {
  if (!c.delayed_wgrad() || !(matrix.is_routed() || c.overlap_ep()) || !trains_all_weights(c))
    return 0;
  const Shape shape = shape_of(c, matrix);
  return kept_input(
      c, shape.rows * (shape.outputs + (with_input ? shape.inputs : 0)) * c.compute_bytes());
}

constexpr const char* kDelayedOperands = "operands of delayed weight gradients";

/// The weight gradients of an MLP or of the experts follow their own backward. The rest wait for
/// the layer's.
bool waits_for_layer(Call& c, const Operation& matrix) {
  return !matrix.is_routed() &&
         (c.priced_part() == nullptr || c.priced_part()->part->slots != Part::Slots::mlp);
}

void hold_for_layer(Call& c, const Operation& matrix, bool with_input) {
  const double bytes = delayed_operands(c, matrix, with_input);
  if (bytes > 0 && waits_for_layer(c, matrix))
    c.emit(kDelayedOperands, Life::until_block_end, bytes);
}

/// What the matrices among these later operations hold while backward goes through the earlier.
Temp held_by(Call& c, Operations later) {
  Temp held{kDelayedOperands, 0};
  if (!c.delayed_wgrad()) return held;
  for (const Operation& matrix : later) {
    if (matrix.type == Operation::Type::linear && !waits_for_layer(c, matrix))
      held.bytes += delayed_operands(c, matrix, true);
  }
  return held;
}

/// The matrices that read a part's input run as one.
void first_matrix(Call& c, const Operation& matrix, Temp beside) {
  const Shape shape = shape_of(c, matrix);
  hold_for_layer(c, matrix, false);
  c.backward(
      {{"gradient of the first matrix's output", shape.rows * shape.outputs * c.compute_bytes()},
       {"gradient of the first matrix's input", shape.rows * shape.inputs * c.compute_bytes()},
       weight_gradient(c, made_at_once(c, shape)),
       beside});
}

void later_matrix(Call& c, const Operation& matrix) {
  const Shape shape = shape_of(c, matrix);
  const double input = shape.rows * shape.inputs * c.compute_bytes();
  // The attention kernel keeps the same tensor, but under delayed scaling one of its own.
  const bool is_shared =
      matrix.source == Operation::Source::attention && fp8_of_block(c) != Fp8::delayed;
  hold_for_layer(c, matrix, !is_shared);
  if (!matrix.input_is_kept)
    c.saved(matrix.input_name, is_shared ? input : kept_input(c, input), matrix.rebuilt_by);
  c.forward({{"a matrix's output", shape.rows * shape.outputs * c.compute_bytes()}});
  c.backward({{"gradient of a matrix's input", input}, weight_gradient(c, made_at_once(c, shape))});
}

void activation(Call& c, const Operation& operation, Temp beside) {
  const Shape shape = shape_of(c, operation);
  const double input = shape.rows * shape.inputs * c.compute_bytes();
  const double output = shape.rows * shape.outputs * c.compute_bytes();
  const bool is_fused = operation.is_gated()
                            ? c.fused_activation()
                            : !operation.is_routed() || c.fused_expert_activation();
  // The routing weights scale the activation's output, so the experts' own output is not kept.
  const double steps = (operation.is_gated() ? 1 : 0) + (operation.is_routed() ? 1 : 0);
  offloadable(c, operation.offloaded_by, [&] { c.saved(operation.input_name, input); });
  c.saved("steps of an unfused activation", is_fused ? 0 : steps * output, operation.rebuilt_by);
  c.backward({{"gradients of the activation's output and input", output + input}, beside});
}

void inner_norm(Call& c, const Operation& norm) {
  const Shape shape = shape_of(c, norm);
  const double elements = shape.rows * shape.outputs;
  c.saved(norm.input_name, elements * c.compute_bytes(), op::norm_input);
  c.saved("norm statistics", elements / std::min(norm.inputs, shape.outputs) * kFp32,
          op::norm_input);
  c.backward({{"gradients of the norm's output and input", 2 * elements * c.compute_bytes()}});
}

void score_matrices(Call& c, const AttentionSizes& size) {
  const double scores = size.scores * c.compute_bytes();
  const double softmax_bytes =
      c.seq() <= c.fused_softmax_seq() ? c.compute_bytes() : c.softmax_bytes();
  const Bits core = op::core_attn;
  c.saved("attention probabilities", size.scores * softmax_bytes, core | op::softmax);
  c.forward({{"attention scores", scores}});
  c.backward({{"gradients of the probabilities and the scores", 2 * scores}});
  if (softmax_bytes != c.compute_bytes() && c.attention_dropout() == 0) {
    c.saved("probabilities in the compute type", scores, core | op::score_cast);
  }
  if (c.attention_dropout() > 0) {
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), core | op::dropout);
    c.saved("probabilities after dropout", scores, core | op::dropout);
  }
  c.backward({{"gradient of the probabilities", scores},
              {"gradients of the attention output and the values", size.output + size.value}});
}

/// FlashAttention wants the batch first and Megatron the sequence, which for one sequence is the
/// same. cuDNN takes either.
bool transposes_output(Call& c) {
  const CudnnAttention cudnn = c.device().cudnn_attention;
  return c.micro_batch() > 1 &&
         (c.flash_attn_library() || cudnn == CudnnAttention::never ||
          (cudnn == CudnnAttention::unless_deterministic && c.deterministic()));
}

void fused_attention(Call& c, const AttentionSizes& size) {
  c.saved("attention log-sum-exp", size.rows * kFp32, op::core_attn);
  // The projection reads a copy when the output must be exchanged, quantised or transposed.
  const bool is_exchanged = c.cp() > 1 && c.cp_algorithm() == CpAlgorithm::all_to_all;
  const bool keeps_own_output =
      is_exchanged || fp8_of_block(c) == Fp8::delayed || transposes_output(c);
  if (keeps_own_output) c.saved("the attention kernel's own output", size.output, op::core_attn);
  if (c.cp() > 1 && c.cp_algorithm() == CpAlgorithm::ring) {
    c.forward({{"partial outputs of the ring", c.cp() * size.output},
               {"keys and values received", (c.cp() - 1) * (size.key + size.value)}});
  }
  c.backward({{"the attention output and its gradient", (keeps_own_output ? 1 : 2) * size.output},
              {"gradient of queries, keys and values", size.inputs()}});
}

/// Sparse latent attention works on the latent itself: the keys' matrix is folded into the queries,
/// and one key of the whole sequence serves all heads, as their value too.
void absorbed_attention(Call& c, const Operation& core) {
  const Heads& heads = core.heads;
  const double key_size = heads.key_latent + heads.key_size - heads.plain_size;
  AttentionSizes size = attention_sizes(c, heads);
  size.query = split_output(c, heads.count * key_size);
  size.key = c.tokens() * c.cp() * key_size * c.compute_bytes();
  size.value = 0;
  size.output = split_output(c, heads.count * heads.key_latent);
  c.saved("queries before they absorb the keys' matrix",
          split_output(c, heads.count * heads.key_size), core.rebuilt_by);
  c.saved("absorbed queries", size.query, core.rebuilt_by);
  c.saved("latent keys of the whole sequence", size.key, core.rebuilt_by);
  if (c.attention() == Attention::eager) {
    c.saved("attention probabilities, fp32 and cast", size.scores * (kFp32 + c.compute_bytes()),
            op::core_attn);
    c.forward({{"attention scores", size.scores * kFp32}});
    c.backward({{"gradients of the probabilities and the scores", 2 * size.scores * kFp32}});
  } else {
    c.saved("attention log-sum-exp", size.rows * kFp32, op::core_attn);
    c.backward({{"gradients of the latent output, queries and keys", size.output + size.inputs()}});
  }
  c.saved("latent attention output", size.output);
}

void attention(Call& c, const Operation& core) {
  if (core.heads.chosen > 0 && core.heads.is_latent()) return absorbed_attention(c, core);
  const bool eager = c.attention() == Attention::eager;
  const AttentionSizes size = attention_sizes(c, core.heads, eager);
  c.scaled(attention_scale(c), [&] {
    c.saved("queries", size.query, core.rebuilt_by);
    if (!core.heads.borrows_keys)
      c.saved("keys and values", size.key + size.value, core.rebuilt_by);
    // Latent attention's values are a view of the up projection's output, and so keep all of it.
    c.saved("keys before their rotated part is joined",
            split_output(c, core.heads.count * core.heads.plain_size), core.rebuilt_by);
  });
  eager ? score_matrices(c, size) : fused_attention(c, size);
}

void keep_one(Call& c, const Operation& operation, Temp beside) {
  // Of an activation, only the input can wait on the host.
  if (operation.type == Operation::Type::activation) activation(c, operation, beside);
  offloadable(c, operation.offloaded_by, [&] {
    if (operation.type == Operation::Type::linear && !operation.reads_part_input())
      later_matrix(c, operation);
    if (operation.type == Operation::Type::norm) inner_norm(c, operation);
    if (operation.type == Operation::Type::gate) gate_and_gated(c, operation);
    if (operation.type == Operation::Type::attention) attention(c, operation);
    c.own_tensors(operation);
  });
}

void keep_all(Call& c, Operations operations, bool input_is_kept) {
  while (!operations.empty()) {
    const std::size_t parallel = parallel_matrices(operations);
    const std::size_t count = std::max<std::size_t>(parallel, 1);
    const Temp beside = held_by(c, operations.subspan(count));
    if (parallel > 0) {
      if (!std::exchange(input_is_kept, true) && !operations.front().input_is_kept)
        part_input(c, operations.front());
      first_matrix(c, as_one_matrix(operations.first(parallel)), beside);
    }
    for (const Operation& operation : operations.first(count))
      c.dropped_if(c.recomputes(operation.rerun_by), [&] { keep_one(c, operation, beside); });
    operations = operations.subspan(count);
  }
}

}  // namespace

void keep(Call& c, Operations operations) { keep_all(c, operations, false); }
void keep_but_input(Call& c, Operations operations) { keep_all(c, operations, true); }

}  // namespace memest::megatron

void memest::Megatron::keep(Call& c, Operations operations) const {
  const Part* part = c.priced_part() != nullptr ? c.priced_part()->part : nullptr;
  c.graphed_if(megatron::is_graphed(c, megatron::graph_of(c, part)),
               [&] { megatron::keep(c, operations); });
}
