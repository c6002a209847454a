// The model of a MindFormers file: model.model_config and moe_config.

#include <cmath>

#include "readers/family.hpp"
#include "readers/mindspore/common.hpp"
#include "readers/mindspore/mindformers.hpp"

namespace memest {
namespace {

void read_ffn_width(const MindFormersFile& file) {
  const Section& model = file.model;
  if (model.read(Field::ffn, {"intermediate_size", "ffn_hidden_size"})) return;
  const Job& job = file.spec.job();
  if (!job.is_set(Field::hidden) || !file.is_legacy) return;
  const Value edited = file.spec.foreseen(Field::hidden);
  const double hidden = edited.is_null() ? job.number(Field::hidden) : edited.number();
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

void read_types(const MindFormersFile& file) {
  const Section& model = file.model;
  const Entry weights = model.find({"param_init_type", "params_dtype"});
  read_dtypes(model, weights, model["compute_dtype"]);
  const Entry table = model["embedding_init_type"];
  if (table && table.dtype_bytes(0) != weights.dtype_bytes(4)) {
    model.unmodelled(table, "the embedding is priced in the other weights' type");
  }
}

void read_experts(const MindFormersFile& file) {
  const Section& model = file.model;
  const Section moe = file.root.section("moe_config");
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

  const bool grouped = moe["use_gmm"].flag(!file.is_legacy);
  const Entry capacity = grouped ? model["moe_expert_capacity_factor"] : moe["capacity_factor"];
  model.set(Field::capacity_factor, std::max(0.0, capacity.number(grouped ? 0 : 1.1)), capacity);
  if (!moe.read(Field::etp, {"expert_model_parallel"}) && grouped)
    moe.set(Field::etp, 1, moe["use_gmm"]);
  if (moe["ep_extend_tp"].flag(false) && !grouped) {
    file.spec.notes.assumptions.emplace_back(
        "ep_extend_tp is priced as experts that tp splits, which hold as many weights");
  }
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

void read_mindformers_family(const MindFormersFile& file) {
  const Entry stated = file.model.find({"model_type", "architectures", "type"});
  const Entry architecture = file.root["model.arch.type"];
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
  if (type.empty() && !file.spec.model_source.empty()) return;
  if (family == nullptr) {
    file.spec.notes.assumptions.push_back(fmt::format(
        "the model type {} is read from its sizes as a Llama-like block", in_quotes(type)));
    family = families.find("llama");
  }
  apply_family(*family, file.spec);
}

void read_mindformers_model(const MindFormersFile& file) {
  if (!file.is_legacy) file.spec.set_format_default(Field::seq, 4096, "the default of seq_length");
  if (const Entry name = file.model["hidden_act"]; find_choice(kActivations, name.text()))
    file.model.set(Field::activation, name.value, name);
  read_ffn_width(file);
  read_types(file);
  read_experts(file);
  read_adapters(file);
  file.model.count_as_known("offset");
}

}  // namespace memest
