// The model of a MindFormers file: model.model_config and moe_config.

#include <cmath>

#include "readers/family.hpp"
#include "readers/mindspore/common.hpp"
#include "readers/mindspore/mindformers.hpp"

namespace memest {
namespace {

/// Keys for inference, initialisation, the loss's weighting, or kernels of equal memory.
constexpr std::string_view kHarmlessModelKeys =
    "*_token_id *_token *eps *epsilon *theta rope_* rotary_* *scaling* *mscale* beta_* *_factor "
    "*_coeff *_coef *_rate auto_register batch_size checkpoint_name_or_path do_sample top_k top_p "
    "temperature repetition_penalty max_decode_length max_new_tokens max_length min_length "
    "max_position_embedding* use_past* block_size num_blocks is_dynamic extend_method "
    "pretrain_seqlen init* mean sigma net_name layers_group fine_grain_interleave compute_in_2d "
    "input_sliced_sig eod_reset parallel_optimizer return_extra_loss *_fusion use_fused_* "
    "use_rope_slice use_contiguous_* mla_qkv_concat npu_nums_per_device post_layer_norm "
    "apply_residual_connection_post_layernorm prefix_projection dropout_prob emb_dropout_prob "
    "embed_dropout_prob embedding_size n_group topk_group scoring_func moe_router_* "
    "moe_token_drop_policy use_pad_tokens moe_grouped_gemm position_embedding_type "
    "calculate_per_token_loss use_cache multiple_of ffn_dim_multiplier expand_ratio";
constexpr std::string_view kHarmlessExpertKeys =
    "*_factor *_factors *_types *_rate balance_via_topk_bias callback_moe_droprate comp_comm_* "
    "enable_gmm_safe_tokens enable_sdrop expert_group_size group_wise_a2a n_group topk_* "
    "routing_policy use_fused_ops_* use_gating_sigmoid npu_nums_per_device";

void read_family(const MindFormersFile& file) {
  const Entry stated = file.model.find({"model_type", "architectures", "type"});
  const Entry architecture = file.root["model.arch.type"];
  file.root.read(Field::name, {"trainer.model_name"});
  const Shelf<Family>& families = file.spec.registry().families;
  const Family* family = nullptr;
  std::string type;
  for (const Entry& entry : {stated, architecture}) {
    if (!entry) continue;
    std::string name =
        entry.value.list().empty() ? entry.text() : entry.value.list().front().text();
    for (const std::string_view suffix :
         {"Config", "ForCausalLM", "ForConditionalGeneration", "LMHeadModel"}) {
      if (name.ends_with(suffix)) name.erase(name.size() - suffix.size());
    }
    // The architecture is the more exact: Mixtral runs on a LlamaConfig.
    if (const Family* known = families.find(name)) family = known;
    if (type.empty()) type = fold_key(name);
  }
  if (!type.empty())
    file.model.set(Field::model_type, family != nullptr ? family->name : type, stated);
  if (family == nullptr) {
    file.spec.notes.assumptions.push_back(fmt::format(
        "the model type {} is read from its sizes as a Llama-like block", in_quotes(type)));
    family = families.find("llama");
  }
  apply_family(*family, file.spec);
}

void read_ffn_width(const MindFormersFile& file) {
  const Section& model = file.model;
  if (model.read(Field::ffn, {"intermediate_size", "ffn_hidden_size"})) return;
  const Job& job = file.spec.job();
  if (!job.is_set(Field::hidden) || !file.is_legacy) return;
  const double hidden = job.number(Field::hidden);
  if (!job.gated_mlp()) {
    return model.set(Field::ffn, hidden * model["expand_ratio"].number(4), model["expand_ratio"]);
  }
  const Entry multiplier = model["ffn_dim_multiplier"];
  const double wide =
      multiplier ? std::floor((multiplier.number(0) + 0.01) * 4 * hidden) : 4 * hidden;
  const double multiple = model["multiple_of"].number(256);
  model.set(Field::ffn, std::ceil(std::floor(2 * wide / 3) / multiple) * multiple,
            model["multiple_of"]);
}

void read_shape(const MindFormersFile& file) {
  const Section& model = file.model;
  model.read(Field::layers, {"num_layers", "num_hidden_layers", "n_layer"});
  if (model["hidden_size"] || file.is_legacy)
    model.read(Field::hidden, {"hidden_size", "embedding_size"});
  model.read(Field::heads, {"num_heads", "num_attention_heads", "n_head"});
  model.read(Field::kv_heads, {"n_kv_heads", "num_key_value_heads", "num_query_groups"});
  const Entry groups = model["multi_query_group_num"];
  if (model["multi_query_attention"].flag(false) && groups)
    model.set(Field::kv_heads, groups.value, groups);
  model.read(Field::head_dim, {"head_dim", "kv_channels"});
  model.read(Field::vocab, {"vocab_size", "padded_vocab_size"});
  if (!model.read(Field::seq, {"seq_length"})) {
    file.root.read(Field::seq, {"train_dataset.data_loader.config.seq_length"});
  }
  if (!file.is_legacy) file.spec.set_format_default(Field::seq, 4096, "the default of seq_length");
  const Entry mtp =
      model.read(Field::mtp_layers, {"mtp_depth", "num_nextn_predict_layers", "mtp_num_layers"});
  if (!mtp && file.is_legacy) model.set(Field::mtp_layers, 0, mtp);
  model.read(Field::kv_lora_rank, {"kv_lora_rank"});
  model.read(Field::q_lora_rank, {"q_lora_rank"});
  model.read(Field::qk_nope_head_dim, {"qk_nope_head_dim", "qk_head_dim"});
  model.read(Field::qk_rope_head_dim, {"qk_rope_head_dim", "qk_pos_emb_head_dim"});
  model.read(Field::v_head_dim, {"v_head_dim"});
  const Entry latent = model["multi_latent_attention"];
  if (!latent.flag(true)) model.set(Field::kv_lora_rank, 0, latent);
  if (file.spec.job().learned_positions() > 0) model.read(Field::learned_positions, {"seq_length"});
}

void read_block(const MindFormersFile& file) {
  const Section& model = file.model;
  model.read(Field::tie_embeddings, {"tie_word_embeddings"});
  model.read(Field::gated_mlp, {"gated_linear_unit"});
  model.read(Field::qkv_bias,
             {"qkv_has_bias", "add_qkv_bias", "attention_bias", "add_bias_linear"});
  model.read(Field::proj_bias, {"out_proj_has_bias", "attn_proj_has_bias", "add_bias_linear"});
  model.read(Field::mlp_bias, {"add_bias_linear"});
  model.read(Field::fused_qkv, {"qkv_concat"});
  model.read(Field::fused_gate, {"mlp_concat", "qkv_concat"});
  model.read(Field::hidden_dropout, {"hidden_dropout", "hidden_dropout_prob"});
  model.read(Field::attention_dropout,
             {"attention_dropout", "attention_dropout_prob", "attention_probs_dropout_prob"});
  if (const Entry name = model["hidden_act"]; find_choice(kActivations, name.text())) {
    model.set(Field::activation, name.value, name);
  }
  if (const Entry rms = model["rmsnorm"])
    model.set(Field::norm, rms.flag(true) ? "rms" : "layer", rms);
  if (const Entry normed = model["qk_layernorm"]) {
    model.set(Field::latent_norm, normed.flag(true), normed);
    model.set(Field::qk_norm, normed.flag(true) ? "head" : "none", normed);
  }
  const Entry flash = model["use_flash_attention"];
  model.set(Field::attention, flash.flag(!file.is_legacy) ? "flash" : "eager", flash);
  const Entry ring = model["use_ring_attention"];
  if (ring.flag(false)) model.set(Field::cp_algorithm, "ring", ring);
  const Entry compressed =
      model.find({"use_attn_mask_compression", "use_eod_attn_mask_compression"});
  model.set(Field::dense_mask, !compressed.flag(false) && !ring.flag(false), compressed);
  for (const char* key : {"quantization_bit", "pre_seq_len", "sliding_window"}) {
    if (model[key].number(0) != 0) model.unmodelled(model[key], "priced as if it were not set");
  }
}

void read_types(const MindFormersFile& file) {
  const Section& model = file.model;
  const Entry weights = model.find({"param_init_type", "params_dtype"});
  read_dtypes(model, weights, model["compute_dtype"]);
  const Entry softmax =
      model.find({"softmax_compute_type", "softmax_compute_dtype", "softmax_dtype"});
  const bool wide_softmax = model["attention_softmax_in_fp32"].flag(true);
  model.set(Field::softmax_bytes, softmax.dtype_bytes(wide_softmax ? 4 : 2), softmax);
  const Entry norm =
      model.find({"layernorm_compute_type", "layernorm_compute_dtype", "layernorm_dtype"});
  model.set(Field::norm_bytes, norm.dtype_bytes(4), norm);
  const Entry stream = model.find({"res_dtype", "residual_dtype"});
  if (stream) model.set(Field::stream_bytes, stream.dtype_bytes(2), stream);
  const Entry wide_stream = model["fp32_residual_connection"];
  if (wide_stream.flag(false)) model.set(Field::stream_bytes, 4, wide_stream);
  const Entry table = model["embedding_init_type"];
  if (table && table.dtype_bytes(0) != weights.dtype_bytes(4)) {
    model.unmodelled(table, "the embedding is priced in the other weights' type");
  }
}

void read_expert_sizes(const Section& keys) {
  keys.read(Field::experts, {"expert_num", "n_routed_experts", "num_experts", "num_moe_experts"});
  keys.read(Field::top_k, {"num_experts_chosen", "num_experts_per_tok", "moe_router_topk"});
  keys.read(Field::moe_ffn, {"moe_intermediate_size", "moe_ffn_hidden_size"});
  keys.read(Field::shared_experts, {"shared_expert_num", "n_shared_experts"});
  keys.read(Field::dense_layers, {"first_k_dense_replace"});
  keys.read(Field::normalize_top_k, {"norm_topk_prob"});
  const Entry router = keys.find({"router_dense_type", "moe_router_dtype"});
  if (router) keys.set(Field::router_fp32, router.dtype_bytes(4) == 4, router);
}

void read_experts(const MindFormersFile& file) {
  const Section& model = file.model;
  const Section moe = file.root.section("moe_config");
  file.spec.set_format_default(Field::router_fp32, true, "the default of router_dense_type");
  read_expert_sizes(model);
  read_expert_sizes(moe);
  const Job& job = file.spec.job();
  const Entry shared = model["moe_shared_expert_intermediate_size"];
  if (shared && job.is_set(Field::moe_ffn)) {
    model.set(Field::shared_experts, shared.number(0) / job.number(Field::moe_ffn), shared);
  }
  if (const Entry every = model["moe_layer_freq"]; every.value.is_list()) {
    model.set(Field::moe_layers, every.value, every);
  } else if (every.number(1) > 1 && every.number(1) <= kMostLayers) {
    Value::List pattern(static_cast<std::size_t>(every.number(1)), 0);
    pattern.front() = 1;
    model.set(Field::moe_layers, pattern, every);
  }
  const Entry dispatcher = model["moe_token_dispatcher_type"];
  if (dispatcher.text("alltoall") != "alltoall") model.unmodelled(dispatcher, "priced as alltoall");

  const bool grouped = moe["use_gmm"].flag(!file.is_legacy);
  const Entry capacity = grouped ? model["moe_expert_capacity_factor"] : moe["capacity_factor"];
  model.set(Field::capacity_factor, std::max(0.0, capacity.number(grouped ? 0 : 1.1)), capacity);
  if (!moe.read(Field::etp, {"expert_model_parallel"}) && grouped)
    moe.set(Field::etp, 1, moe["use_gmm"]);
  if (moe["ep_extend_tp"].flag(false) && !grouped) {
    file.spec.notes.assumptions.emplace_back(
        "ep_extend_tp is priced as experts that tp splits, which hold as many weights");
  }
  moe.warn_of_unknown_keys(kHarmlessExpertKeys);
}

void read_adapters(const MindFormersFile& file) {
  const Section pet = file.model.section("pet_config");
  if (pet.is_empty()) return;
  if (fold_key(pet["pet_type"].text("lora")) != "lora") {
    return pet.unmodelled(pet["pet_type"], "priced as full training");
  }
  pet.set(Field::lora_rank, pet["lora_rank"].number(8), pet["lora_rank"]);
  const Entry modules = pet["target_modules"];
  Value::List targets;
  for (const std::string& name : split(modules.text(), "|.*()\\^$[], \"")) {
    if (find_choice(kLoraTargets, name)) {
      targets.emplace_back(name);
    } else if (!matches_any("attention feed_forward self_attention mlp", name)) {
      pet.unmodelled(modules, fmt::format("adapters on {} are not counted", in_quotes(name)));
    }
  }
  if (targets.empty()) targets.emplace_back("all_linear");  // such as `.*`
  if (modules) pet.set(Field::lora_targets, targets, modules);
}

}  // namespace

void read_mindformers_model(const MindFormersFile& file) {
  if (file.model.is_empty()) return;
  read_family(file);
  read_block(file);
  read_shape(file);
  read_ffn_width(file);
  read_types(file);
  read_experts(file);
  read_adapters(file);
  file.model.find({"offset", "pp_interleave_num"});
  file.model.warn_of_unknown_keys(kHarmlessModelKeys);
}

}  // namespace memest
