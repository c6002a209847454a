// The model that Megatron's flags describe.

#include <cmath>

#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

void read_sizes(const Section& flags, Spec& spec) {
  flags.read(Field::layers, {"num-layers"});
  flags.read(Field::heads, {"num-attention-heads"});
  flags.read(Field::seq, {"seq-length", "encoder-seq-length"});
  const Entry hidden = flags.read(Field::hidden, {"hidden-size"});
  const Entry groups = flags["num-query-groups"];
  if (flags["group-query-attention"]) {
    flags.set(Field::kv_heads, groups.number(1), groups);
  } else {
    flags.read(Field::kv_heads, {"num-attention-heads"});
  }
  if (!flags.read(Field::ffn, {"ffn-hidden-size"}) && hidden) {
    const double width = 4 * hidden.number(0);
    flags.set(Field::ffn, flags["swiglu"] ? std::floor(width * 2 / 3 / 64) * 64 : width,
              flags["ffn-hidden-size"]);
  }
  if (const Entry vocab = flags.find({"vocab-size", "padded-vocab-size"})) {
    const double extra = flags["padded-vocab-size"] ? 0 : flags["extra-vocab-size"].number(0);
    flags.set(Field::vocab, vocab.number(0) + extra, vocab);
  } else {
    spec.needs.emplace(Field::vocab,
                       "Megatron takes it from the tokenizer; pass its size as --set vocab=N");
    if (const Entry extra = flags["extra-vocab-size"]) {
      spec.needs[Field::vocab] += ", with --extra-vocab-size added";
      spec.notes.assumptions.push_back("vocab includes the " + extra.text() +
                                       " of --extra-vocab-size");
    }
  }
  flags.read(Field::padded_vocab, {"padded-vocab-size"});
  flags.read_or(Field::vocab_multiple, "make-vocab-size-divisible-by", 128);
  const bool learned =
      flags["position-embedding-type"].text("learned_absolute") == "learned_absolute" &&
      !flags["use-rotary-position-embeddings"] && !flags["no-position-embedding"];
  if (learned) flags.read(Field::learned_positions, {"max-position-embeddings", "seq-length"});
  flags.read_or(Field::mtp_layers, "mtp-num-layers", 0);
  flags.read(Field::mtp_shares_weights, {"mtp-use-repeated-layer"});
}

void read_layer(const Section& flags) {
  const Entry gate = flags.find({"swiglu", "quick-geglu"});
  flags.set(Field::gated_mlp, static_cast<bool>(gate), gate);
  const char* ungated = flags["squared-relu"] ? "squared_relu" : "gelu";
  flags.set(Field::activation, flags["swiglu"] ? "silu" : ungated,
            gate ? gate : flags["squared-relu"]);
  flags.read_or(Field::norm, "normalization", "layer");
  const Entry untied = flags["untie-embeddings-and-output-weights"];
  flags.set(Field::tie_embeddings, !untied, untied);
  const Entry no_bias = flags["disable-bias-linear"];
  for (const Field field :
       {Field::qkv_bias, Field::proj_bias, Field::mlp_bias, Field::router_bias}) {
    flags.set(field, !no_bias, no_bias);
  }
  flags.read(Field::qkv_bias, {"add-qkv-bias"});
  flags.read_or(Field::qk_norm, "qk-layernorm", false);
  flags.read_or(Field::hidden_dropout, "hidden-dropout", 0.1);
  flags.read_or(Field::attention_dropout, "attention-dropout", 0.1);
  // These only say how the same layer is built.
  const Entry layer_spec = flags["spec"];
  if (layer_spec &&
      !matches_any("[local] [megatron.core.models.gpt.* [mindspeed_llm.tasks.models.spec.*",
                   to_text(layer_spec.value))) {
    flags.unmodelled(layer_spec, "priced as Megatron's standard layer");
  }
}

void read_attention(const Section& flags) {
  const Entry latent = flags.find({"multi-latent-attention", "multi-head-latent-attention"});
  if (!latent) {
    flags.read(Field::head_dim, {"kv-channels"});
    return flags.set(Field::kv_lora_rank, 0, latent);
  }
  flags.read_or(Field::q_lora_rank, "q-lora-rank", 0);
  flags.read_or(Field::kv_lora_rank, "kv-lora-rank", 32);
  flags.read_or(Field::qk_nope_head_dim, "qk-head-dim", flags["qk-nope-head-dim"].number(128));
  flags.read_or(Field::qk_rope_head_dim, "qk-pos-emb-head-dim",
                flags["qk-rope-head-dim"].number(64));
  flags.read_or(Field::v_head_dim, "v-head-dim", 128);
  flags.read_or(Field::latent_norm, "qk-layernorm", false);
  flags.set(Field::qkv_bias, false, latent);
}

void read_expert_layers(const Section& flags) {
  const Entry dense = flags["first-k-dense-replace"];
  flags.set(Field::dense_layers, std::max(0.0, dense.number(0)),
            dense);  // MindSpeed writes -1 for none
  const Entry frequency = flags["moe-layer-freq"];
  const std::optional<double> every = to_number(frequency.value);
  if (!frequency || (every && *every <= 1)) return;
  std::vector<int> pattern;
  try {
    pattern = expand_list(every ? fmt::format("[1]+[0]*{}", *every - 1) : frequency.text());
  } catch (const InputError& error) {
    refuse("{}: {}; write a number, or a list like [0]*3+[1]*11", frequency.place(), error.what());
  }
  const double layers = flags["num-layers"].number(0);
  if (!every && layers != 0 && static_cast<double>(pattern.size()) != layers) {
    refuse("{}: the list has {} entries for {} layers; give one for each", frequency.place(),
           pattern.size(), layers);
  }
  flags.set(Field::moe_layers, Value::list_of(pattern), frequency);
}

void read_routing(const Section& flags, const Job& job) {
  flags.read_or(Field::experts, "num-experts", 1);
  if (!job.has_experts()) return;
  flags.read_or(Field::top_k, "moe-router-topk", 2);
  flags.read(Field::moe_ffn, {"moe-ffn-hidden-size", "moe-intermediate-size", "ffn-hidden-size"});
  read_expert_layers(flags);
  flags.read_or(Field::shared_experts, "n-shared-experts", 0);
  const Entry shared = flags["moe-shared-expert-intermediate-size"];
  const double width = job.number(job.is_set(Field::moe_ffn) ? Field::moe_ffn : Field::ffn);
  if (shared && width > 0) flags.set(Field::shared_experts, shared.number(0) / width, shared);
  flags.read(Field::shared_expert_gate, {"moe-shared-expert-gate", "shared-expert-gate"});
}

void read_dispatch(const Section& flags) {
  const Entry dispatcher = flags["moe-token-dispatcher-type"];
  flags.set(Field::moe_dispatcher,
            dispatcher.text() == "alltoall_seq" ? "alltoall" : dispatcher.text("allgather"),
            dispatcher);
  flags.set(Field::moe_kernel, flags["moe-grouped-gemm"] ? "grouped" : "loop",
            flags["moe-grouped-gemm"]);
  flags.read_or(Field::fused_permute, "moe-permute-fusion", false);
  flags.read(Field::balanced_routing, {"moe-router-force-load-balancing", "fix-router"});
  const Entry wide_router = flags.find({"moe-router-dtype", "router-gating-in-fp32"});
  flags.set(Field::router_fp32, static_cast<bool>(wide_router), wide_router);
  const Entry capacity = flags["moe-expert-capacity-factor"];
  flags.set(Field::capacity_factor, std::max(0.0, capacity.number(0)), capacity);
  // Without padding, a capacity above an even share is only a cap.
  if (capacity.number(0) > 1 && !flags["moe-pad-expert-input-to-capacity"])
    flags.set(Field::dropless, true, capacity);
}

}  // namespace

void read_megatron_model(const Section& flags, Spec& spec) {
  // Flags without a model change only what they state of the one that an earlier file gave.
  const bool is_overlay = !flags["hidden-size"] && spec.job().is_set(Field::hidden);
  const Section model = is_overlay ? flags.without_defaults() : flags;
  read_sizes(model, spec);
  read_layer(model);
  read_attention(model);
  read_routing(model, spec.job());
  read_dispatch(flags);
}

}  // namespace memest
