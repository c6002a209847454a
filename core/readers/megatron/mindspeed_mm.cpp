// MindSpeed-MM's model JSON: a language model, a vision encoder and a projector, each with
// Megatron's keys. The degrees other than pp, and the batch, are in the launch script.

#include <cmath>
#include <utility>

#include "readers/formats.hpp"
#include "readers/section.hpp"

namespace memest {
namespace {

constexpr std::string_view kHarmlessSubModelKeys =
    "model_id *_epsilon *_eps *_std rope_* rotary_* mrope_section use_fused_* *_fusion bf16 fp16 "
    "params_dtype max_position_embeddings parallel_output attention_mask_type tokens_per_second "
    "window_attn_size fullatt_block_indexes position_embedding_type *_token_id *_path";

/// A false flag or a zero is off; anything else is on.
bool is_switched_on(const Entry& entry) {
  return entry && to_flag(entry.value) != false && to_number(entry.value) != 0;
}

void read_sub_model_kinds(const Section& keys, Spec& spec) {
  keys.read_or(Field::norm, "normalization", "layer");
  keys.read_or(Field::freeze, "freeze", false);
  const Entry activation = keys["activation_func"];
  const std::string name = fold_key(activation.text("gelu"));
  if (find_choice(info(Field::activation).type.choices, name)) {
    keys.set(Field::activation, name, activation);
  } else {
    spec.imply(Field::activation, "gelu", activation.place());
  }
}

void read_sub_model_layers(const Section& keys, Spec& spec) {
  keys.read(Field::layers, {"num_layers"});
  keys.read(Field::hidden, {"hidden_size"});
  keys.read(Field::heads, {"num_attention_heads"});
  const bool is_grouped = keys["group_query_attention"].flag(true);
  if (const Entry groups = keys["num_query_groups"]; groups && is_grouped) {
    keys.set(Field::kv_heads, groups.value, groups);
  } else {
    keys.read(Field::kv_heads, {"num_attention_heads"});
  }
  keys.read(Field::head_dim, {"kv_channels"});
  if (!keys.read(Field::ffn, {"ffn_hidden_size", "intermediate_size"}) && keys["hidden_size"]) {
    keys.set(Field::ffn, 4 * keys["hidden_size"].number(0), keys["ffn_hidden_size"]);
  }
  keys.read_or(Field::gated_mlp, "gated_linear_unit", false);
  const Entry bias = keys["add_bias_linear"];
  const bool has_bias = bias.flag(!keys["disable_bias_linear"].flag(false));
  for (const Field field : {Field::qkv_bias, Field::proj_bias, Field::mlp_bias}) {
    keys.set(field, has_bias, bias);
  }
  if (const Entry qkv = keys["add_qkv_bias"]; qkv.flag(false)) keys.set(Field::qkv_bias, true, qkv);
  keys.read(Field::qk_norm, {"qk_layernorm"});
  keys.read(Field::hidden_dropout, {"hidden_dropout"});
  keys.read(Field::attention_dropout, {"attention_dropout"});
  const Entry softmax = keys["attention_softmax_in_fp32"];
  if (softmax.flag(false)) keys.set(Field::softmax_bytes, 4, softmax);
  read_sub_model_kinds(keys, spec);
}

/// `pipeline_num_layers` holds a count for each stage, or such a list for each chunk.
Entry read_sub_model_placement(const Section& keys) {
  Entry entry = keys["pipeline_num_layers"];
  if (!entry) return entry;
  if (entry.value.list().empty()) {
    refuse("{}: must be a list of the layers on each stage, such as [16, 16]", entry.place());
  }
  if (!entry.value.list().front().is_list()) {
    entry = {Value::List{entry.value}, entry.place()};
  }
  keys.set(Field::layers_per_chunk, entry.value, entry);
  return entry;
}

void read_text_decoder(const Section& keys, Spec& spec) {
  keys.read(Field::model_type, {"model_id"});
  read_sub_model_layers(keys, spec);
  keys.read(Field::vocab, {"vocab_size"});
  keys.read(Field::seq, {"seq_length"});
  const Entry untied = keys["untie_embeddings_and_output_weights"];
  keys.set(Field::tie_embeddings, !untied.flag(false), untied);
  if (keys["position_embedding_type"].text() == "learned_absolute") {
    keys.read(Field::learned_positions, {"max_position_embeddings", "seq_length"});
  }
  keys.read(Field::experts, {"num_moe_experts", "num_experts"});
  keys.read(Field::top_k, {"moe_router_topk"});
  keys.read(Field::moe_ffn, {"moe_ffn_hidden_size", "moe_intermediate_size"});
  keys.read(Field::shared_experts, {"n_shared_experts"});
  keys.read(Field::dense_layers, {"first_k_dense_replace"});
  if (const Entry half = keys["fp16"]; half.flag(false)) {
    keys.set(Field::precision, "mixed_fp16", half);
  } else if (const Entry brain = keys["bf16"]; brain.flag(false)) {
    keys.set(Field::precision, "mixed_bf16", brain);
  }
  if (const Entry placement = read_sub_model_placement(keys)) {
    const Value::List& chunks = placement.value.list();
    keys.set(Field::pp, chunks.front().list().size(), placement);
    keys.set(Field::vpp, chunks.size(), placement);
  }
  keys.warn_of_unknown_keys(kHarmlessSubModelKeys);
}

void read_vision_encoder(const Section& keys, Spec& vision) {
  keys.set(Field::role, "encoder", keys["num_layers"]);
  keys.read(Field::model_type, {"model_id"});
  read_sub_model_layers(keys, vision);
  read_sub_model_placement(keys);
  keys.read_or(Field::final_norm, "post_layer_norm", false);
  keys.read_or(Field::class_token, "add_class_token", false);
  const Entry patch = keys["patch_size"];
  const double side = patch.number(14);
  const double depth = keys["in_channels"].number(3) * keys["temporal_patch_size"].number(1);
  keys.set(Field::patch_inputs, depth * side * side, patch);
  const Entry merge = keys["spatial_merge_size"];
  keys.set(Field::patches_per_token, merge.number(1) * merge.number(1), merge);
  // An encoder for one size of image learns its positions.
  if (const Entry image = keys["image_size"]; image && side > 0) {
    const double across = std::floor(image.number(0) / side);
    keys.set(Field::learned_positions, across * across + (vision.job().class_token() ? 1 : 0),
             image);
  }
  keys.warn_of_unknown_keys(std::string(kHarmlessSubModelKeys) + " use_vit_dp");
}

void read_vision_projector(const Section& keys, const Section& encoder, Spec& projector) {
  keys.set(Field::role, "projector", keys["model_id"]);
  const Entry kind = keys.read(Field::model_type, {"model_id"});
  if (!keys.read(Field::hidden, {"input_size"})) {
    keys.set(Field::hidden, encoder["hidden_size"].value, encoder["hidden_size"]);
  }
  const Entry merge = encoder["spatial_merge_size"];
  keys.set(Field::merged_patches, merge.number(1) * merge.number(1), merge);
  keys.read(Field::ffn, {"ffn_hidden_size"});
  keys.read(Field::projected_width, {"hidden_size"});
  keys.set(Field::norms_per_layer, fold_key(kind.text()) == "lnmlp" ? 1 : 0, kind);
  keys.read_or(Field::mlp_bias, "add_bias_linear", true);
  read_sub_model_kinds(keys, projector);
  keys.warn_of_unknown_keys(std::string(kHarmlessSubModelKeys) +
                            " num_layers context_parallel_size gated_linear_unit");
}

}  // namespace

void read_mindspeed_mm(const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  if (!root["text_decoder"]) {
    refuse("{}: the model has no text_decoder; memest prices models that end in a language model",
           input.path);
  }
  spec.set(Field::runtime, "megatron", input.path);
  spec.notes.assumptions.emplace_back("MindSpeed-MM is priced by the rules of Megatron");
  root.read(Field::name, {"model_id"});
  read_text_decoder(root.section("text_decoder"), spec);

  const Section image = root.section("image_encoder");
  const Section encoder = image.section("vision_encoder");
  const Section projector = image.section("vision_projector");
  if (!encoder.is_empty()) {
    Spec& vision = spec.module("vision");
    read_vision_encoder({vision, encoder.value()}, vision);
  }
  if (!projector.is_empty()) {
    Spec& module = spec.module("projector");
    read_vision_projector({module, projector.value()}, encoder, module);
  }
  // Only the main job's notes are reported.
  for (Spec& module : spec.modules) {
    for (std::string& warning : std::exchange(module.notes.warnings, {})) {
      spec.notes.warnings.push_back(std::move(warning));
    }
  }
  const std::array<std::pair<Entry, const char*>, 5> unpriced = {{
      {encoder["use_vit_dp"], "the encoder is priced under the language model's strategy"},
      {projector["gated_linear_unit"], "the projector is priced without a gate"},
      {root["text_encoder"], "this sub-model is not counted"},
      {root["video_encoder"], "this sub-model is not counted"},
      {root["audio_encoder"], "this sub-model is not counted"},
  }};
  for (const auto& [entry, what] : unpriced) {
    if (is_switched_on(entry)) spec.notes.unmodelled.push_back(entry.key + ": " + what);
  }
  image.warn_of_unknown_keys("");
  root.warn_of_unknown_keys(kHarmlessSubModelKeys);
}

}  // namespace memest
