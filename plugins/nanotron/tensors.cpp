// What nanotron holds where it differs from Megatron without Transformer Engine.

#include "nanotron.hpp"

namespace nanotron {
namespace {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kFp32 = 4;

struct Fields {
  explicit Fields(Registry& all) : registry(&all) {}

  Registry* registry;  // only for the lines below
  FieldId async_tp = registry->declare_field(
      "async_tp", 0, "1 where nanotron's matmuls overlap their collectives");
  FieldId regather_inputs = registry->declare_field(
      "regather_inputs", 1,
      "0 where a matmul of nanotron keeps its gathered input, and does not gather it again");
  FieldId z_loss = registry->declare_field("z_loss", 0, "1 where nanotron's loss has a z-loss");
  FieldId model_type = registry->field("model_type");
  FieldId hidden = registry->field("hidden");
  FieldId heads = registry->field("heads");
  FieldId kv_heads = registry->field("kv_heads");
  FieldId head_dim = registry->field("head_dim");
  FieldId vocab_rows = registry->field("padded_vocab");
  FieldId tokens = registry->field("tokens");
  FieldId stream_tokens = registry->field("stream_tokens");
  FieldId dp = registry->field("dp");
  FieldId tp = registry->field("tp");
  FieldId pp = registry->field("pp");
  FieldId cp = registry->field("cp");
  FieldId sp = registry->field("sp");
  FieldId stage = registry->field("stage");
  FieldId sharding = registry->field("sharding");
  FieldId overlap_dp = registry->field("overlap_dp");
  FieldId trained = registry->field("trainable_params");
  FieldId weight_bytes = registry->field("weight_bytes");
  FieldId gradient_bytes = registry->field("gradient_bytes");
  FieldId compute_bytes = registry->field("compute_bytes");
  FieldId blas_workspace = registry->field("blas_workspace");
};

double stream(const Fields& f, Call& c) {
  return c[f.stream_tokens] * c[f.hidden] * c[f.compute_bytes];
}
double gathered(const Fields& f, Call& c) { return c[f.tokens] * c[f.hidden] * c[f.compute_bytes]; }
bool is_qwen2(const Fields& f, Call& c) { return c.text(f.model_type) == "qwen2"; }

/// Gradients are added to their fp32 buffer only when the stage's whole backward has ended.
void new_gradients(const Fields& f, Call& c, double weights) {
  const bool waits = c[f.gradient_bytes] > c[f.weight_bytes];
  c.emit("gradients in the weights' type", waits ? MEMEST_BWD_KEPT : MEMEST_BWD_TEMP,
         weights * c[f.weight_bytes]);
}

void gradients(const Fields& f, Call& c) {
  c.call_overridden();
  // ZeRO with an fp32 buffer reduces that buffer itself.
  const bool has_own_reduction =
      c.text(f.sharding) != "none" && c[f.gradient_bytes] > c[f.weight_bytes];
  if (c[f.dp] * c[f.cp] > 1 && !has_own_reduction)
    c.emit("DDP's buckets", MEMEST_HELD, c[f.trained] * c[f.weight_bytes]);
}

void optimizer(const Fields& f, Call& c) {
  c.call_overridden();
  if (c.text(f.sharding) == "none" || c[f.dp] == 1) return;
  const double weights = c[f.trained] * c[f.weight_bytes];
  c.emit("updated weights, flattened to be gathered", MEMEST_STEP_TEMP, weights / c[f.dp]);
  c.emit("gathered weights, and PyTorch's staging copy", MEMEST_STEP_TEMP, 2 * weights);
}

void layer(const Fields& f, Call& c) {
  c.call_overridden();
  new_gradients(f, c, c[f.trained]);
}

void norms(const Fields& f, Call& c) {
  c.call_overridden();
  if (c[f.regather_inputs] == 0)
    c.emit("other ranks' parts of both norms' outputs", MEMEST_SAVED,
           2 * (gathered(f, c) - stream(f, c)));
  // Qwen2's first norm is never the fused one.
  if (is_qwen2(f, c))
    c.emit("first norm's input in fp32", MEMEST_SAVED, c[f.stream_tokens] * c[f.hidden] * kFp32);
}

void attention(const Fields& f, Call& c) {
  const double head = c[f.tokens] * c[f.head_dim] / c[f.tp] * c[f.compute_bytes];
  const double queries = c[f.heads] * head;
  const double keys_and_values = 2 * c[f.kv_heads] * head;
  c.emit("queries, keys and values", MEMEST_SAVED, queries + keys_and_values);
  // The queries are a view that pins all three, and the kernel takes a packed copy of the others.
  if (c[f.kv_heads] == c[f.heads] && !is_qwen2(f, c))
    c.emit("keys and values, packed", MEMEST_SAVED, keys_and_values);
  c.emit("attention log-sum-exp", MEMEST_SAVED, c[f.tokens] * c[f.heads] / c[f.tp] * kFp32);
  c.emit("the attention output and its gradient", MEMEST_BWD_TEMP, 2 * queries);
  c.emit("gradient of queries, keys and values", MEMEST_BWD_TEMP, queries + keys_and_values);
}

void output(const Fields& f, Call& c) {
  const double logits = c[f.tokens] * c[f.vocab_rows] / c[f.tp];
  const double narrow = logits * c[f.compute_bytes];
  c.emit("final norm input", MEMEST_SAVED, stream(f, c));
  c.emit("output layer input", MEMEST_SAVED,
         c[f.regather_inputs] == 0 ? gathered(f, c) : stream(f, c));
  new_gradients(f, c, c[f.vocab_rows] / c[f.tp] * c[f.hidden]);
  c.end_operation();
  c.emit("gradient of the logits", MEMEST_BWD_TEMP, narrow);
  c.emit("gradient of the output layer's input", MEMEST_BWD_TEMP, gathered(f, c));
  c.emit("softmax of the logits, fp32", MEMEST_SAVED, logits * kFp32);
  c.emit("logits in fp32", MEMEST_FWD_TEMP, logits * kFp32);
  if (c[f.z_loss] == 0) return c.emit("gradient of the logits", MEMEST_BWD_TEMP, narrow);
  c.emit("the gradients of both losses, and their sum", MEMEST_BWD_TEMP, 3 * logits * kFp32);
}

void inputs(const Fields& f, Call& c) {
  c.call_overridden();
  if (c[f.pp] > 1 && c[f.stage] + 1 < c[f.pp])
    c.emit("activations sent to the next stage", MEMEST_SAVED, stream(f, c));
}

void workspaces(const Fields& f, Call& c) {
  c.emit("cuBLAS workspaces of the forward and backward threads", MEMEST_HELD,
         2 * c[f.blas_workspace]);
  if (c[f.sp] == 1) return;
  c.emit("buffer for gathered inputs", MEMEST_HELD, c[f.regather_inputs] * gathered(f, c));
  c.emit("buffer for gathered gradients", MEMEST_HELD, c[f.async_tp] * gathered(f, c));
}

}  // namespace

void add_tensors(Registry& registry) {
  const Fields fields(registry);
  const auto bind = [&](const char* slot, void (*formula)(const Fields&, Call&)) {
    registry.bind(slot, [=](Call& call) {
      formula(fields, call);
      return MEMEST_OK;
    });
  };
  for (const char* slot : {"embedding.grads", "layer.grads", "output.grads"}) bind(slot, gradients);
  for (const char* slot : {"embedding.optimizer", "layer.optimizer", "output.optimizer"})
    bind(slot, optimizer);
  bind("layer.activations", layer);
  bind("norm.activations", norms);
  bind("attn.score", attention);
  bind("output.activations", output);
  bind("pipeline.inputs", inputs);
  bind("rank.workspace", workspaces);
  registry.customize([=](Call& call) {
    for (const FieldId flag : {fields.async_tp, fields.regather_inputs, fields.z_loss}) {
      if (call[flag] != 0 && call[flag] != 1)
        return call.reject("async_tp, regather_inputs and z_loss are switches; set each to 0 or 1");
    }
    // async_tp is no overlap_tp: a gather hides only behind the matmul of the rank's own shard.
    if (call.text(fields.sharding) == "none") call.set_default(fields.overlap_dp, 1);
    return MEMEST_OK;
  });
}

}  // namespace nanotron
