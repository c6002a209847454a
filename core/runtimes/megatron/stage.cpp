// The rest of a Megatron stage: embedding, loss, pipeline tensors, workspaces.

#include "pricing/builtins.hpp"
#include "pricing/optimizer.hpp"
#include "pricing/shapes.hpp"
#include "pricing/state.hpp"
#include "runtimes/megatron/megatron.hpp"
#include "runtimes/megatron/operations.hpp"

namespace memest {
namespace {

double vocabulary_bytes(Call& c) {
  return c.vocab_rows() / c.vocab_ranks() * c.hidden() * c.weight_bytes();
}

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
              {"gradient of the output layer's input", gathered(c)},
              {"its part on this rank", c.sp() > 1 ? normed(c) : 0},
              {"gradient of the output matrix",
               c.fused_wgrad() ? megatron::fsdp_table_gradient(c) : vocabulary_bytes(c)}});
  if (!copies_logits(c.loss())) return c.saved("logits", count * c.compute_bytes());
  c.saved("softmax of the logits, fp32", count * kFp32);
  c.forward(
      {{"logits", narrow}, {"logits in fp32", c.loss() == Loss::compiled ? count * kFp32 : 0}});
  c.backward({{"gradient of the logits", narrow}});
}

void megatron_output(Call& c) {
  c.saved("final norm input", stream(c));
  c.saved("output layer input", normed(c));
  for (int depth = 0; depth <= c.mtp_layers(); ++depth) cross_entropy(c);
  const double deferred = c.pp() > 1 ? std::min(c.deferred_output_grads(), c.micro_batches()) : 0;
  c.emit("inputs and gradients of the output layer, deferred", Life::during_passes,
         deferred * (logits(c) * c.compute_bytes() + normed(c)));
}

void megatron_inputs(Call& c) {
  if (c.is(Where::is_first_chunk)) c.saved("token and position ids", 2 * c.tokens() * kInt64);
  if (c.is(Where::is_last_chunk)) c.saved("labels and loss mask", c.tokens() * (kInt64 + kFp32));
  if (c.dense_mask() && (c.is(Where::is_first_chunk) || c.is(Where::is_last_chunk))) {
    c.saved("attention mask", c.tokens() * c.seq());
  }
}

/// One buffer that several operations share. It grows to the largest need, and never shrinks.
double scratch_buffer(Call& c, bool has_experts) {
  double bytes = c.sp() > 1 ? gathered(c) : 0;
  if (!c.transformer_engine() && c.attention() == Attention::eager) {
    for (const BlockRun& run : c.stage()) {
      if (run.block->key.kind == nullptr || !run.block->key.in_decoder) continue;
      run.block->key.kind->for_each(Operation::Type::attention, [&](const Operation& core) {
        bytes = std::max(bytes, attention_sizes(c, core.heads).scores * c.compute_bytes());
      });
    }
  }
  if (has_experts && c.moe_dispatcher() == Dispatcher::all_gather && c.ep() * c.etp() > 1) {
    bytes = std::max(bytes, normed(c) * c.etp() * c.ep());
  }
  return bytes;
}

/// The overlap makes each layer's input a leaf. The dispatcher keeps its last probabilities, whose
/// graph keeps that leaf and its gradient.
void inputs_left_by_overlap(Call& c) {
  if (!c.overlap_ep() || c.moe_dispatcher() != Dispatcher::all_to_all) return;
  double layers = 0;
  for (const BlockRun& run : c.stage()) layers += run.block->key.has_experts() ? run.count : 0;
  c.emit("each expert layer's last input and its gradient", Life::between_steps,
         2 * layers * stream(c), Category::pipeline);
}

void megatron_workspaces(Call& c) {
  const bool has_experts = std::ranges::any_of(
      c.stage(), [](const BlockRun& run) { return run.block->key.has_experts(); });
  c.held("cuBLAS workspaces of the forward and backward threads", 2 * blas_workspace(c));
  const double workspace = c.device().gemm_workspace;
  // The router multiplies through Transformer Engine among local layers too.
  if (c.transformer_engine() || has_experts)
    c.held("Transformer Engine's GEMM workspace", workspace);
  if (c.transformer_engine()) {
    if (has_experts && c.moe_kernel() == MoeKernel::grouped) {
      c.held("workspaces of the grouped GEMM's four streams", 4 * workspace);
    }
    if (c.overlap_tp() && c.sp() > 1)
      c.held("workspaces of the overlap's three streams", 3 * workspace);
  }
  c.held("shared scratch buffer", scratch_buffer(c, has_experts));
  megatron::static_inputs(c);
  if (has_experts) inputs_left_by_overlap(c);
  if (c.pp() == 1) return;
  // During the passes an input is a live activation too, and with interleaving so is the gradient.
  c.emit("each chunk's last input", Life::between_steps, c.vpp() * between_layers(c),
         Category::pipeline);
  c.emit("its gradient", c.vpp() > 1 ? Life::between_steps : Life::held,
         c.vpp() * between_layers(c), Category::pipeline);
}

/// Gradients go straight into the main buffer, and autograd is handed a stand-in: one for each
/// distinct shape of matrix.
void megatron_placeholders(Call& c) {
  if (!trains_all_weights(c) || !c.fused_wgrad()) return;
  std::vector<std::pair<double, double>> shapes;
  constexpr std::size_t kUsualShapes = 16;
  shapes.reserve(kUsualShapes);
  double bytes = 0;
  for (const BlockRun& run : c.stage()) {
    if (&*std::ranges::find(c.stage(), run.block, &BlockRun::block) != &run) continue;
    if (run.block->key.role == Role::output && run.block->key.in_decoder)
      bytes += vocabulary_bytes(c);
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

/// Since February 2026, Transformer Engine's Adam reads two bf16 moments as they are. A job does
/// not say which release it runs on, but a graph of dropless experts needs the fused ones of a
/// later release.
bool updates_moments_in_place(Call& c) {
  return (c.cuda_graphs() & graph::full_iteration) != 0 && c.job().has_experts() && c.dropless() &&
         c.moment_bytes() == 2;
}

/// Otherwise it works in fp32, and widens the narrow moments of a whole parameter group before it
/// starts. The experts have an optimizer of their own.
void megatron_optimizer_step(Call& c) {
  optimizer_temporaries(c);
  if (c.master_bytes() == 0 || c.moment_bytes() >= kFp32 || c.offload_optimizer()) return;
  if (updates_moments_in_place(c)) return;
  const auto [dense, experts] = updated_on_stage(c);
  const double replicas = c.optimizer_spans_replicas() ? c.shard_replicas() : 1;
  c.emit("Adam moments, widened to fp32", Life::update_temp,
         2 * kFp32 * std::max(dense, experts) / replicas);
}

void megatron_state_buffers(Call& c) {
  if (c.megatron_fsdp() == MegatronFsdp::none) return weight_buffers(c, c.compute_bytes());
  megatron::fsdp_block_buffers(c);
}

void megatron_buckets(Call& c) {
  megatron::fsdp_double_buffers(c);
  megatron::outside_buffers(c);
}

}  // namespace

std::span<const Builtin> megatron_stage_builtins() {
  static constexpr std::array builtins = {MEMEST_BUILTIN(megatron_embedding, saved),
                                          MEMEST_BUILTIN(megatron_output, saved),
                                          MEMEST_BUILTIN(megatron_inputs, saved),
                                          MEMEST_BUILTIN(megatron_workspaces, held),
                                          MEMEST_BUILTIN(megatron_placeholders, held),
                                          MEMEST_BUILTIN(megatron_state_buffers, buffer),
                                          MEMEST_BUILTIN(megatron_buckets, held),
                                          MEMEST_BUILTIN(megatron_optimizer_step, update_temp)};
  return builtins;
}

}  // namespace memest
