// What a MindFormers model keeps for backward. Its graph is built from single operators, so it
// keeps the casts and all-gathers that fused libraries redo.

#include "pricing/shapes.hpp"
#include "runtimes/mindspore/mindspore.hpp"

namespace memest {
namespace {

/// Ascend's flash attention writes each row's maximum and sum eight times over, in fp32.
constexpr double kFlashRowBytes = 2 * 8 * kFp32;

/// The input of a matrix that tp splits. Recomputing the gather keeps this rank's part instead.
void column_input(Call& c, const char* name, double width) {
  const double own = c.stream_tokens() * width * c.compute_bytes();
  if (c.sp() == 1) return c.saved(name, own, op::norm_output);
  if (c.recomputes(op::gather))
    c.saved("this rank's part of a gathered input", own, op::norm_output);
  c.saved(name, c.tokens() * width * c.compute_bytes(), op::gather | op::norm_output);
}

void attention_operators(Call& c, const Operation& core) {
  const bool eager = c.attention() == Attention::eager;
  const AttentionSizes size = attention_sizes(c, core.heads, eager);
  const double ranks = c.cp_algorithm() == CpAlgorithm::all_gather ? c.cp() : 1;
  c.scaled(attention_scale(c), [&] {
    c.saved("queries", size.query, core.rebuilt_by);
    c.saved("keys and values", (size.key + size.value) * ranks, core.rebuilt_by);
  });
  if (!eager) {
    c.saved("attention row statistics", size.rows * kFlashRowBytes, op::core_attn);
    if (c.attention_dropout() > 0) {
      c.saved("attention dropout mask, one bit each", size.scores / 8, op::core_attn | op::dropout);
    }
    return c.backward({{"the attention output and its gradient", 2 * size.output},
                       {"gradient of queries, keys and values", size.inputs()}});
  }
  const double wide = size.scores * c.softmax_bytes();
  c.saved("attention probabilities", wide, op::core_attn | op::softmax);
  c.forward({{"attention scores", wide}});
  c.backward({{"gradients of the probabilities and the scores", 2 * wide}});
  if (c.attention_dropout() > 0) {
    c.saved("attention dropout mask", size.scores * c.mask_bytes(), op::core_attn | op::dropout);
  }
  if (c.attention_dropout() > 0 || c.softmax_bytes() != c.compute_bytes()) {
    c.saved("probabilities, cast or dropped", size.scores * c.compute_bytes(),
            op::core_attn | op::score_cast);
  }
}

void matrix_operator(Call& c, const Operation& matrix) {
  const Shape shape = shape_of(c, matrix);
  const double input = shape.rows * shape.inputs * c.compute_bytes();
  const double output = shape.rows * shape.outputs * c.compute_bytes();
  if (matrix.reads_part_input())
    return c.backward({{"gradient of the first matrix's output", output},
                       {"gradient of the first matrix's input", input}});
  if (!matrix.input_is_kept) c.saved(matrix.input_name, input, matrix.rebuilt_by);
  c.forward({{"a matrix's output", output}});
  c.backward({{"gradient of a matrix's input", input}});
}

void keep_operator(Call& c, const Operation& operation) {
  const Shape shape = shape_of(c, operation);
  switch (operation.type) {
    case Operation::Type::linear:
      if (!operation.reads_part_input()) matrix_operator(c, operation);
      break;
    case Operation::Type::activation:
      c.saved(operation.input_name, shape.rows * shape.inputs * c.compute_bytes());
      if (operation.is_gated())
        c.saved("activated gate", shape.rows * shape.outputs * c.compute_bytes(),
                operation.rebuilt_by);
      break;
    case Operation::Type::norm:
      c.saved(operation.input_name, shape.rows * shape.outputs * c.norm_bytes(), op::norm_input);
      break;
    case Operation::Type::gate: gate_and_gated(c, operation); break;
    case Operation::Type::attention: attention_operators(c, operation); break;
    default: break;
  }
  c.own_tensors(operation);
}

void keep_operators(Call& c, Operations operations) {
  for (bool input_is_kept = false; !operations.empty();) {
    const Operation& first = operations.front();
    const std::size_t parallel = parallel_matrices(operations);
    if (parallel > 0 && !std::exchange(input_is_kept, true) && !first.input_is_kept) {
      first.is_routed()
          ? c.saved(first.input_name, c.expert_rows() * first.inputs * c.compute_bytes())
          : column_input(c, first.input_name, first.inputs);
    }
    if (parallel > 0) matrix_operator(c, as_one_matrix(operations.first(parallel)));
    const std::size_t count = std::max<std::size_t>(parallel, 1);
    for (const Operation& operation : operations.first(count))
      c.dropped_if(c.recomputes(operation.rerun_by), [&] { keep_operator(c, operation); });
    operations = operations.subspan(count);
  }
}

void mindspore_norms(Call& c) {
  const double elements = c.stream_tokens() * c.hidden();
  const bool casts = c.norm_bytes() != c.stream_bytes();
  for_each_norm(c, [&](const LayerNorm& norm) {
    const bool is_first = norm.reads_layer_input;
    const bool has_checkpoint = is_first && input_is_checkpoint(c);
    if (!has_checkpoint && (!casts || c.recomputes(op::norm_input))) {
      c.saved("norm input", stream(c), is_first ? 0 : Bits{op::norm_input});
    }
    if (casts) c.saved("norm input, cast", elements * c.norm_bytes(), op::norm_input);
    c.saved("norm statistics", c.stream_tokens() * kFp32 * (subtracts_mean(norm.type) ? 2 : 1));
    c.backward({{"gradients of the norm's output and input", 2 * elements * c.norm_bytes()}});
  });
}

/// The latents of queries and of keys and values are gathered as one tensor.
void mindspore_qkv(Call& c) {
  const DescribedPart& part = c.part(Part::Slots::attention);
  const Heads& heads = core_of(part).heads;
  const AttentionSizes size = attention_sizes(c, heads);
  const bool has_norms = part.find(Operation::Type::norm) != nullptr;
  c.scaled(attention_scale(c), [&] {
    if (heads.is_latent()) {
      c.saved("attention input", normed(c), op::norm_output);
      if (has_norms)
        c.saved("latent norm inputs", c.stream_tokens() * heads.latents * c.norm_bytes(),
                op::norm_input);
      column_input(c, "latents", heads.latents);
    } else {
      column_input(c, "attention input", c.hidden());
    }
    c.backward({{"gradient of queries, keys and values", size.inputs()},
                {"gradient of the attention input", gathered(c)}});
    if (heads.is_latent() || !has_norms) return;
    c.saved("inputs of the query and key norms",
            (size.query + size.key) / c.compute_bytes() * c.norm_bytes(), op::norm_input);
  });
  for (const Operation& step : part.stretch(Stretch::qkv)) c.own_tensors(step);
}

void mindspore_attention(Call& c) {
  keep_operators(c, c.part(Part::Slots::attention).stretch(Stretch::core));
}

void mindspore_projection(Call& c) {
  c.scaled(attention_scale(c),
           [&] { keep_operators(c, c.part(Part::Slots::attention).stretch(Stretch::projection)); });
  hidden_dropout_mask(c);
}

void mindspore_mlp(Call& c) {
  keep_operators(c, c.part(Part::Slots::mlp).operations);
  hidden_dropout_mask(c);
}

void router_operators(Call& c, const Operation& route) {
  const double rows = c.stream_tokens();
  const double width = c.router_fp32() ? kFp32 : c.compute_bytes();
  c.saved("router input", rows * route.inputs * width);
  c.saved("router scores", rows * route.outputs * width);
  c.saved("chosen experts and their weights", rows * c.top_k() * (kInt32 + width));
  if (c.normalize_top_k()) c.saved("chosen scores and their sum", rows * (c.top_k() + 1) * width);
}

void mindspore_moe(Call& c) {
  const DescribedPart& part = c.part(Part::Slots::experts);
  if (c.recomputes(op::moe)) c.saved("input of the expert layer", normed(c));
  c.dropped_if(c.recomputes(op::moe), [&] {
    router_operators(c, *part.find(Operation::Type::route));
    keep_operators(c, part.stretch(Stretch::routed));
    c.saved("expert output, before weighting",
            c.top_k() * normed(c) * routed_width(c) / c.hidden());
    for (const Operation& matrix : part.stretch(Stretch::from_latent))
      c.saved(matrix.input_name, c.stream_tokens() * matrix.inputs * c.compute_bytes());
    keep_operators(c, part.stretch(Stretch::shared));
  });
  hidden_dropout_mask(c);
}

}  // namespace

void MindSpore::keep(Call& c, Operations operations) const { keep_operators(c, operations); }

std::span<const Builtin> mindspore_layer_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(mindspore_norms, saved),     MEMEST_BUILTIN(mindspore_qkv, saved),
      MEMEST_BUILTIN(mindspore_attention, saved), MEMEST_BUILTIN(mindspore_projection, saved),
      MEMEST_BUILTIN(mindspore_mlp, saved),       MEMEST_BUILTIN(mindspore_moe, saved)};
  return builtins;
}

}  // namespace memest
