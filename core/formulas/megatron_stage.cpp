// The rest of a Megatron stage: embedding, loss, pipeline tensors, workspaces.

#include "formulas/builtins.hpp"
#include "formulas/shapes.hpp"

namespace memest {
namespace {

double vocabulary_bytes(Call& c) {
  return c.vocab_rows() / c.vocab_ranks() * c.hidden() * c.weight_bytes();
}

bool trains_all_weights(Call& c) { return !c.freeze() && c.lora_rank() == 0; }

void megatron_embedding(Call& c) {
  c.forward({{"embedding output", gathered(c)}});
  if (trains_all_weights(c)) {
    c.backward({{"gradient of the embedding output", gathered(c)},
                {"dense gradient of the embedding", vocabulary_bytes(c)}});
  }
  if (c.hidden_dropout() > 0) {
    c.saved("embedding dropout mask", c.stream_tokens() * c.hidden() * c.mask_bytes());
  }
}

void cross_entropy(Call& c) {
  const double count = logits(c);
  const double narrow = c.compute_bytes() < kFp32 ? count * c.compute_bytes() : 0;
  c.backward({{"gradient of the logits", count * c.compute_bytes()},
              {"gradient of the output layer's input", gathered(c)}});
  if (c.loss() == Loss::in_place) return c.saved("logits", count * c.compute_bytes());
  c.saved("softmax of the logits, fp32", count * kFp32);
  c.forward(
      {{"logits", narrow}, {"logits in fp32", c.loss() == Loss::compiled ? count * kFp32 : 0}});
  c.backward({{"gradient of the logits", narrow}});
}

void megatron_output(Call& c) {
  c.saved("final norm input", stream(c));
  c.saved("output layer input", normed(c));
  for (int depth = 0; depth <= c.mtp_layers(); ++depth) cross_entropy(c);
}

void megatron_inputs(Call& c) {
  if (c.is(Where::is_first_chunk)) c.saved("token and position ids", 2 * c.tokens() * kInt64);
  if (c.is(Where::is_last_chunk)) c.saved("labels and loss mask", c.tokens() * (kInt64 + kFp32));
  if (c.dense_mask() && (c.is(Where::is_first_chunk) || c.is(Where::is_last_chunk))) {
    c.saved("attention mask", c.tokens() * c.seq());
  }
}

void megatron_workspaces(Call& c) {
  c.held("cuBLAS workspaces of the forward and backward threads", 2 * c.device().blas_workspace);
  c.held("Transformer Engine's GEMM workspace", c.device().gemm_workspace);
  double scratch = c.sp() > 1 ? gathered(c) : 0;
  if (c.job().has_experts() && c.moe_dispatcher() == Dispatcher::all_gather &&
      c.ep() * c.etp() > 1) {
    scratch = std::max(scratch, normed(c) * c.etp() * c.ep());
  }
  c.held("shared scratch buffer", scratch);
}

/// Gradients go straight into the main buffer, and autograd is handed a stand-in: one for each
/// distinct shape of matrix.
void megatron_placeholders(Call& c) {
  if (!trains_all_weights(c)) return;
  std::vector<std::pair<double, double>> shapes;
  double bytes = 0;
  for (const BlockRun& run : c.stage()) {
    if (run.block->key.role == Role::output) bytes += vocabulary_bytes(c);
    for (const Parameter& parameter : run.block->parameters) {
      const std::pair shape(parameter.inputs, parameter.outputs);
      if (parameter.kind != Parameter::Kind::matrix || std::ranges::count(shapes, shape) > 0)
        continue;
      shapes.push_back(shape);
      bytes += shape.first * shape.second * c.weight_bytes();
    }
  }
  c.held("placeholder gradients", bytes);
}

}  // namespace

std::span<const Builtin> megatron_stage_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(megatron_embedding, saved), MEMEST_BUILTIN(megatron_output, saved),
      MEMEST_BUILTIN(megatron_inputs, saved), MEMEST_BUILTIN(megatron_workspaces, held),
      MEMEST_BUILTIN(megatron_placeholders, held)};
  return builtins;
}

}  // namespace memest
