#pragma once

#include "pricing/call.hpp"

// Sizes that the formulas of every runtime are written in. All are for one device.

namespace memest {

constexpr double kFp32 = 4;
constexpr double kInt32 = 4;
constexpr double kInt64 = 8;

/// Bytes of the residual stream.
inline double stream(Call& c) { return c.stream_tokens() * c.hidden() * c.stream_bytes(); }
/// Bytes of all that passes from one layer to the next.
inline double between_layers(Call& c) { return c.residual_streams() * stream(c); }
/// Bytes of a norm's output: the stream in the compute type.
inline double normed(Call& c) { return c.stream_tokens() * c.hidden() * c.compute_bytes(); }
/// The same for every token, once sequence parallelism has gathered it.
inline double gathered(Call& c) { return c.tokens() * c.hidden() * c.compute_bytes(); }
/// Bytes of a projection's output of this width, split over tp.
inline double split_output(Call& c, double width) {
  return c.tokens() * width / c.tp() * c.compute_bytes();
}
/// Of a row that goes to an expert.
inline double routed_width(Call& c) {
  return c.kind().routed_width > 0 ? c.kind().routed_width : c.hidden();
}
/// Logits, as a count.
inline double logits(Call& c) { return c.tokens() * c.vocab_rows() / c.vocab_ranks(); }
inline bool is_quantized(Call& c, bool is_routed) {
  return c.quantize() != Quantization::none && (!is_routed || c.quantize_experts());
}

/// The recipe of the block being priced. MTP layers always follow the job's.
inline Fp8 fp8_of_block(Call& c) {
  const Fp8 recipe = c.fp8();
  if (recipe == Fp8::none || !c.job().is_set(Field::fp8_layers) || c.key().role != Role::layer ||
      c.key().mtp) {
    return recipe;
  }
  c.read(Field::fp8_layers);
  const Value::List& marks = c.job().fp8_layers().list();
  return marks[c.at(Where::layer) % marks.size()].number() != 0 ? recipe : Fp8::none;
}

/// Bytes per element of an FP8 or FP4 tensor, with its share of the scales.
inline double fp8_bytes(Call& c) {
  if (c.fp8() == Fp8::nvfp4) return 0.5 + 1.0 / 16;
  if (c.fp8() == Fp8::blockwise) return 1 + kFp32 / 128;
  return c.fp8() == Fp8::mxfp8 ? 1 + 1.0 / 32 : 1;
}

inline double blas_workspace(Call& c) {
  return c.job().is_set(Field::blas_workspace) ? c.blas_workspace() : c.device().blas_workspace;
}

inline double embedding_width(Call& c) {
  return c.embedding_width() > 0 ? c.embedding_width() : c.hidden();
}
/// Elements of the embedding's or the output layer's matrix on this device.
inline double table_size(Call& c) { return c.vocab_rows() / c.vocab_ranks() * embedding_width(c); }

/// The weights that a block's matmuls read; a tied output matrix is not among its parameters.
inline double multiplied_weights(Call& c) {
  if (c.key().role == Role::output) return table_size(c);
  double weights = 0;
  for (const Parameter& parameter : c.parameters()) weights += parameter.local;
  return weights;
}

inline bool has_adapter(Call& c, const Operation& operation) {
  if (c.lora_rank() == 0 || operation.targets == 0) return false;
  if (c.key().role != Role::layer)
    return (c.lora_targets() & operation.targets & (target::lm_head | target::embed_tokens)) != 0;
  const Bits names =
      operation.is_routed() ? target::experts : operation.targets | target::all_linear;
  return (c.lora_targets() & names) != 0;
}
inline bool trains_all_weights(Call& c) {
  return !c.freeze() && c.lora_rank() == 0 && c.job().trains_all_weights();
}
/// Under autocast the weights and the stream stay fp32, and each matmul casts its own operands.
inline bool autocasts(Call& c) {
  return c.weight_bytes() > c.compute_bytes() && !c.scheme().traits.casts_whole_model;
}
/// MemEst's `n_attMM`, as a factor.
inline double attention_scale(Call& c) { return c.attention_matmuls() / 4; }

/// An operation's shape on one device. Of the experts, the widths are one expert's.
struct Shape {
  double rows;
  double inputs;
  double outputs;
  double copies = 1;  ///< The experts on this device.

  double weights() const { return copies * inputs * outputs; }
};
inline Shape shape_of(Call& c, const Operation& operation) {
  Shape shape{c.tokens(), operation.inputs, operation.outputs};
  if (operation.is_routed()) {
    shape.copies = c.experts() / c.ep();
    shape.rows = operation.takes_all_rows ? c.tokens() * shape.copies : c.expert_rows();
  }
  if (operation.cut == Cut::none) return shape;
  const double ranks = operation.is_routed() ? c.etp() : c.tp();
  // Only a matrix is cut on one side alone.
  const bool is_matrix =
      operation.type == Operation::Type::linear || operation.type == Operation::Type::table;
  if (!is_matrix || operation.cut == Cut::inputs) shape.inputs /= ranks;
  if (!is_matrix || operation.cut == Cut::outputs) shape.outputs /= ranks;
  return shape;
}

/// How many matrices in a row, from the first of these operations on, read the part's input.
inline std::size_t parallel_matrices(Operations operations) {
  return std::ranges::find_if_not(operations,
                                  [&](const Operation& operation) {
                                    return operation.type == Operation::Type::linear &&
                                           operation.reads_part_input() &&
                                           operation.split == operations.front().split;
                                  }) -
         operations.begin();
}
/// Those matrices as one.
inline Operation as_one_matrix(Operations matrices) {
  Operation fused = matrices.front();
  for (const Operation& matrix : matrices.subspan(1)) fused.outputs += matrix.outputs;
  return fused;
}

/// Bytes of attention's tensors, and two counts.
struct AttentionSizes {
  double query, key, value, output;
  double rows;    ///< One for each token and head.
  double scores;  ///< The whole score matrix.

  double inputs() const { return query + key + value; }
};
/// With `repeat_kv`, keys and values are repeated to one for each query head.
inline AttentionSizes attention_sizes(Call& c, const Heads& heads, bool repeat_kv = false) {
  const double groups = std::max(heads.key_value_count, repeat_kv ? heads.count : c.tp());
  const double rows = c.tokens() * heads.count / c.tp();
  return {.query = split_output(c, heads.count * heads.key_size),
          .key = split_output(c, groups * heads.key_size),
          .value = split_output(c, groups * heads.value_size),
          .output = split_output(c, heads.count * heads.value_size),
          .rows = rows,
          .scores = rows * c.seq()};
}
inline const Operation& core_of(const DescribedPart& attention) {
  return *attention.find(Operation::Type::attention);
}

/// Under full recompute the layer's input is kept already, as the checkpoint.
inline bool input_is_checkpoint(Call& c) {
  return c.key().recompute == Recompute::full || c.recomputes(op::all_but_matmuls);
}

/// The usual layer has the norms' slots even with no norm, so that a formula can add its own.
inline bool prices_norms(Call& c) {
  return c.kind().name.empty() || c.kind().find(Part::Slots::norm) != nullptr;
}

/// One of a layer's norms.
struct LayerNorm {
  Norm type;
  bool reads_layer_input;
  const Part* serves;  ///< The next part that is no norm, else the last one; null if there is none.
};

/// Calls `price` for each of a layer's norms, at its place in the layer.
template <class Price>
void for_each_norm(Call& c, Price price) {
  const std::vector<DescribedPart>& parts = c.kind().parts;
  const auto is_norm = [](const DescribedPart& part) {
    return part.part->slots == Part::Slots::norm;
  };
  const Part* last = nullptr;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (!is_norm(*part)) {
      last = part->part;
      continue;
    }
    const auto next = std::find_if_not(part, parts.end(), is_norm);
    const Operation& norm = part->operations.front();
    c.at_part(part - parts.begin(), [&] {
      c.scaled(norm.outputs / c.hidden(), [&] {
        price(LayerNorm{norm.norm, part == parts.begin(), next != parts.end() ? next->part : last});
      });
    });
  }
}

/// What a runtime with fused kernels keeps of a gate.
inline void gate_and_gated(Call& c, const Operation& gate) {
  const Shape shape = shape_of(c, gate);
  const double gated = shape.rows * shape.outputs * c.compute_bytes();
  c.saved("output before its gate", gated);
  c.saved(gate.name, shape.rows * shape.inputs * c.compute_bytes());
  c.backward({{"gradients of the gated output and its factors", 3 * gated}});
}

inline void hidden_dropout_mask(Call& c) {
  if (c.hidden_dropout() == 0) return;
  c.saved("hidden dropout mask", c.stream_tokens() * c.hidden() * c.mask_bytes(), op::dropout);
}

/// Parameters of a block that shard alike.
struct ParameterGroup {
  double local = 0;
  double trainable = 0;
  double shard = 1;
};
struct ParameterGroups {
  ParameterGroup dense;
  ParameterGroup experts;
};
/// FSDP cuts each tensor along its first dimension, padded to a multiple of the ranks.
inline double padded_for_fsdp(const Parameter& parameter, double ranks) {
  const double rows = parameter.outputs > 0 ? parameter.outputs : parameter.local;
  return parameter.local / rows * std::ceil(rows / ranks) * ranks;
}

inline ParameterGroups parameter_groups(Call& c, const std::vector<Parameter>& parameters) {
  ParameterGroups groups{{.shard = c.dense_shard()}, {.shard = c.expert_shard()}};
  const bool pads = c.sharding() == Sharding::fsdp;
  for (const Parameter& parameter : parameters) {
    ParameterGroup& group = parameter.is_routed() ? groups.experts : groups.dense;
    const double local = pads ? padded_for_fsdp(parameter, group.shard) : parameter.local;
    group.local += local;
    if (parameter.trainable) group.trainable += local;
  }
  return groups;
}

}  // namespace memest
