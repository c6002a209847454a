// Counts parameters, tensor by tensor. Every runtime shares these.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

using Kind = Parameter::Kind;

/// Which side of a matrix tensor parallelism cuts.
enum class Cut : std::uint8_t { outputs, inputs, none };

struct Linear {
  const char* name;
  double inputs;
  double outputs;
  Cut cut;
  Bits targets = 0;
  bool bias = false;
};

void whole_vector(Call& c, const char* name, double size) {
  c.parameter({name, size, size, Life::replicated, Kind::vector});
}

void norm_vectors(Call& c, const char* name, double size) {
  whole_vector(c, name, size);
  if (c.norm() == Norm::layer) whole_vector(c, "norm bias", size);
}

void linear(Call& c, const Linear& layer, Life split = Life::dense) {
  const bool routed = split == Life::routed;
  const double ranks = routed ? c.etp() : c.tp();
  const double copies = routed ? c.experts() : 1;
  const double local_copies = routed ? copies / c.ep() : 1;
  const double inputs = layer.cut == Cut::inputs ? layer.inputs / ranks : layer.inputs;
  const double outputs = layer.cut == Cut::outputs ? layer.outputs / ranks : layer.outputs;
  if (layer.cut == Cut::none) split = Life::replicated;
  c.parameter({layer.name, copies * layer.inputs * layer.outputs, local_copies * inputs * outputs,
               split, Kind::matrix, true, layer.targets, inputs, outputs});
  if (layer.bias) {
    c.parameter({"bias", copies * layer.outputs, local_copies * outputs, split, Kind::vector});
  }
  if (routed || !has_adapter(c, layer.targets)) return;
  const double rank = c.lora_rank();
  c.parameter(
      {"LoRA A", rank * layer.inputs, rank * inputs, split, Kind::adapter, true, 0, inputs, rank});
  c.parameter({"LoRA B", rank * layer.outputs, rank * outputs, split, Kind::adapter, true, 0, rank,
               outputs});
}

void mlp_matrices(Call& c, double width, Life split) {
  const double hidden = c.hidden();
  const bool bias = c.mlp_bias();
  if (c.gated_mlp() && (split == Life::routed ? c.fused_expert_gate() : c.fused_gate())) {
    const Bits both = target::gate_proj | target::up_proj;
    linear(c, {"gate and up projection", hidden, 2 * width, Cut::outputs, both, bias}, split);
  } else {
    if (c.gated_mlp()) {
      linear(c, {"gate projection", hidden, width, Cut::outputs, target::gate_proj, bias}, split);
    }
    linear(c, {"up projection", hidden, width, Cut::outputs, target::up_proj, bias}, split);
  }
  linear(c, {"down projection", width, hidden, Cut::inputs, target::down_proj, bias}, split);
}

void grouped_attention(Call& c, const AttentionWidths& width) {
  const double hidden = c.hidden();
  const bool bias = c.qkv_bias();
  if (c.fused_qkv()) {
    linear(c, {"query, key and value projection", hidden, width.query + width.key + width.value,
               Cut::outputs, target::q_proj | target::k_proj | target::v_proj, bias});
  } else {
    linear(c, {"query projection", hidden, width.query, Cut::outputs, target::q_proj, bias});
    linear(c, {"key projection", hidden, width.key, Cut::outputs, target::k_proj, bias});
    linear(c, {"value projection", hidden, width.value, Cut::outputs, target::v_proj, bias});
  }
  if (c.qk_norm() == QkNorm::none) return;
  const bool per_head = c.qk_norm() == QkNorm::head;
  norm_vectors(c, "query norm", per_head ? c.head_dim() : width.query);
  norm_vectors(c, "key norm", per_head ? c.head_dim() : width.key);
}

void latent_attention(Call& c, const AttentionWidths& width) {
  const double hidden = c.hidden();
  const double query_latent = c.q_lora_rank();
  const Cut down = c.transformer_engine() ? Cut::none : Cut::outputs;
  if (query_latent > 0) {
    linear(c, {"query down projection", hidden, query_latent, down, target::q_proj, c.qkv_bias()});
    if (c.latent_norm()) norm_vectors(c, "query latent norm", query_latent);
  }
  linear(c, {"query projection", query_latent > 0 ? query_latent : hidden, width.query,
             Cut::outputs, target::q_proj});
  linear(c, {"key-value down projection", hidden, c.kv_lora_rank() + c.qk_rope_head_dim(), down,
             target::k_proj, c.qkv_bias()});
  if (c.latent_norm()) norm_vectors(c, "key-value latent norm", c.kv_lora_rank());
  linear(c, {"key-value up projection", c.kv_lora_rank(),
             c.heads() * c.qk_nope_head_dim() + width.value, Cut::outputs, target::v_proj});
}

void attention_params(Call& c) {
  c.scaled(attention_scale(c), [&] {
    const AttentionWidths width = attention_widths(c);
    if (c.attention_sinks()) whole_vector(c, "attention sinks", c.heads());
    is_latent(c) ? latent_attention(c, width) : grouped_attention(c, width);
    linear(c, {"attention output projection", width.output, c.hidden(), Cut::inputs, target::o_proj,
               c.proj_bias()});
  });
}

void norm_params(Call& c) {
  for (int index = 0; index < c.norms_per_layer(); ++index) norm_vectors(c, "norm", c.hidden());
}

void mlp_params(Call& c) { mlp_matrices(c, c.ffn(), Life::dense); }

void expert_params(Call& c) {
  const double router = c.experts() * c.hidden();
  c.parameter(
      {"router", router, router, Life::replicated, Kind::router, true, 0, c.hidden(), c.experts()});
  if (c.router_bias()) whole_vector(c, "router bias", c.experts());
  mlp_matrices(c, c.moe_ffn(), Life::routed);
}

void shared_expert_params(Call& c) {
  if (shared_ffn(c) == 0) return;
  mlp_matrices(c, shared_ffn(c), Life::shared);
  if (c.shared_expert_gate()) whole_vector(c, "shared expert gate", c.hidden());
}

void mtp_params(Call& c) {
  norm_vectors(c, "MTP embedding norm", c.hidden());
  norm_vectors(c, "MTP hidden norm", c.hidden());
  linear(c, {"MTP projection", 2 * c.hidden(), c.hidden(), Cut::outputs});
  norm_vectors(c, "MTP final norm", c.hidden());
}

void layer_params(Call& c) {
  if (c.key().mtp && c.mtp_shares_weights() && c.at(Where::layer) > c.layers()) return;
  if (c.key().mtp) c.include(Slot::mtp_params);
  c.include(Slot::norm_params);
  c.include(Slot::attn_params);
  if (!c.key().moe) return c.include(Slot::ffn_params);
  c.include(Slot::ffn_routed_params);
  c.include(Slot::ffn_shared_params);
}

Parameter vocabulary_matrix(Call& c, const char* name) {
  const double rows = c.vocab_rows() / c.vocab_ranks();
  const double width = embedding_width(c);
  return {name, c.vocab() * width, rows * width, Life::dense, Kind::table, true, 0, width, rows};
}

void encoder_inputs(Call& c) {
  linear(c, {"patch embedding", c.patch_inputs(), c.hidden(), Cut::none, 0, c.patch_bias()});
  if (!c.class_token()) return;
  whole_vector(c, "class token", c.hidden());
  norm_vectors(c, "norm before the layers", c.hidden());
}

void projector_params(Call& c) {
  if (c.norms_per_layer() > 0) norm_vectors(c, "projector norm", c.hidden());
  const double input = c.hidden() * c.merged_patches();
  if (c.ffn() > 0)
    linear(c, {"projector's first matrix", input, c.ffn(), Cut::none, 0, c.mlp_bias()});
  linear(c, {"projector", c.ffn() > 0 ? c.ffn() : input, c.projected_width(), Cut::none, 0,
             c.mlp_bias()});
}

void embedding_params(Call& c) {
  if (c.role() == ModuleRole::encoder) {
    encoder_inputs(c);
  } else {
    c.parameter(vocabulary_matrix(c, "embedding"));
  }
  const double positions = c.learned_positions() * c.hidden();
  c.parameter({"position table", positions, positions, Life::replicated, Kind::table});
  if (embedding_width(c) != c.hidden())
    linear(c, {"projection from the embedding", embedding_width(c), c.hidden(), Cut::none});
}

void output_params(Call& c) {
  if (c.role() == ModuleRole::projector) return projector_params(c);
  if (c.final_norm()) norm_vectors(c, "final norm", c.hidden());
  if (c.role() == ModuleRole::encoder) return;
  if (embedding_width(c) != c.hidden())
    linear(c, {"projection to the embedding", c.hidden(), embedding_width(c), Cut::none});
  if (c.output_bias())
    c.parameter(
        {"output bias", c.vocab(), c.vocab_rows() / c.vocab_ranks(), Life::dense, Kind::vector});
  Parameter matrix = vocabulary_matrix(c, "output matrix");
  if (c.tie_embeddings()) {
    // Counted with the embedding; a stage without that holds a copy of its own.
    matrix.count = 0;
    if (c.key().shares_embedding) return;
  }
  c.parameter(matrix);
}

}  // namespace

std::span<const Builtin> parameter_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(embedding_params, dense), MEMEST_BUILTIN(layer_params, dense),
      MEMEST_BUILTIN(output_params, dense),    MEMEST_BUILTIN(attention_params, dense),
      MEMEST_BUILTIN(norm_params, replicated), MEMEST_BUILTIN(mlp_params, dense),
      MEMEST_BUILTIN(expert_params, routed),   MEMEST_BUILTIN(shared_expert_params, shared),
      MEMEST_BUILTIN(mtp_params, dense)};
  return builtins;
}

}  // namespace memest
