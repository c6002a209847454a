// HyperParallel YAML, in its first spelling (train.accelerator) and its later one (accelerator).

#include <cmath>

#include "readers/family.hpp"
#include "readers/formats.hpp"
#include "readers/mindspore/common.hpp"

namespace memest {
namespace {

/// HyperParallel's policy for a selective layer.
constexpr Bits kSelectiveOps =
    op::softmax | op::score_cast | op::dropout | op::norm_input | op::ffn_act | op::gather;

void read_overrides(const Section& root, const Section& model, Spec& spec) {
  const Entry name = root.read(Field::name, {"model.name"});
  if (model.is_empty()) return;
  const Family* family = spec.registry().families.find(name.text());
  if (family != nullptr) root.set(Field::model_type, family->name, name);
  if (family == nullptr) family = spec.registry().families.find("llama");
  apply_family(*family, spec);
  model.read(Field::layers, {"num_hidden_layers"});
  model.read(Field::hidden, {"hidden_size"});
  model.read(Field::heads, {"num_attention_heads"});
  model.read(Field::kv_heads, {"num_key_value_heads", "num_attention_heads"});
  model.read(Field::head_dim, {"head_dim"});
  model.read(Field::ffn, {"intermediate_size"});
  model.read(Field::vocab, {"vocab_size"});
  model.read(Field::tie_embeddings, {"tie_word_embeddings"});
  model.read(Field::qk_nope_head_dim, {"qk_nope_head_dim"});
  model.read(Field::qk_rope_head_dim, {"qk_rope_head_dim"});
  model.read(Field::v_head_dim, {"v_head_dim"});
  model.read(Field::moe_ffn, {"moe_intermediate_size", "intermediate_size"});
  // In this format an absent key means none, whatever the model's name.
  const std::array<std::tuple<Field, const char*, double>, 7> counted = {{
      {Field::kv_lora_rank, "kv_lora_rank", 0},
      {Field::q_lora_rank, "q_lora_rank", 0},
      {Field::mtp_layers, "mtp_depth", 0},
      {Field::experts, "num_experts", 1},
      {Field::top_k, "num_experts_per_tok", 1},
      {Field::shared_experts, "num_shared_experts", 0},
      {Field::dense_layers, "first_k_dense_replace", 0},
  }};
  for (const auto& [field, key, fallback] : counted)
    model.set(field, model[key].number(fallback), model[key]);
  const Entry capacity = model.find({"capacity_factor", "cap_fact"});
  const bool dropless = model.find({"use_gmm", "gmm"}).flag(false);
  model.set(Field::capacity_factor, dropless ? 0 : std::max(1.0, capacity.number(1)), capacity);
}

void read_strategy(const Section& root, const Section& accelerator, Spec& spec) {
  const auto degree = [&](Field field, Keys keys) {
    const Entry entry = accelerator.find(keys);
    accelerator.set(field, entry.number(1), entry);
  };
  const Entry replicas = accelerator["dp_replicate"];
  const Entry shards =
      accelerator["dp_shard"] ? accelerator["dp_shard"] : root["fsdp_config.dp_shard_size"];
  if (!root.read(Field::devices, {"context.device_num"})) {
    accelerator.set(Field::dp, replicas.number(1) * shards.number(1), replicas ? replicas : shards);
  }
  degree(Field::tp, {"tp_degree", "tp_size"});
  degree(Field::pp, {"pipeline_parallel_degree", "pp_size"});
  degree(Field::cp, {"context_parallel_degree", "cp_size"});
  degree(Field::ep, {"expert_parallel_degree", "ep_size"});
  degree(Field::etp, {"expert_tensor_parallel_degree"});
  degree(Field::vpp, {"pp_interleave_num"});
  const Entry scheduler = accelerator["pipeline_scheduler"];
  accelerator.set(Field::schedule, scheduler.text("1f1b"), scheduler);
  const Entry sequence = accelerator.find({"use_seq_parallel", "sequence_parallel"});
  accelerator.set(Field::sequence_parallel, sequence.flag(false), sequence);
  const Entry algorithm = accelerator["context_parallel_algo"];
  const bool is_ulysses = algorithm.text() == "ulysses_cp";
  accelerator.set(Field::cp_algorithm, is_ulysses ? "all_to_all" : "ring", algorithm);
  if (!is_ulysses && algorithm.text("colossalai_cp") != "colossalai_cp" && spec.job().cp() > 1) {
    accelerator.unmodelled(algorithm, "priced as a ring");
  }
  read_parallel_optimizer(accelerator, accelerator["enable_parallel_optimizer"], true,
                          accelerator["optimizer_weight_shard_size"],
                          accelerator["gradient_accumulation_shard"]);
  root.read(Field::reshard_after_forward, {"fsdp_config.reshard_after_forward"});
  accelerator.warn_of_unknown_keys("");
}

void read_batch_sizes(const Section& root, Spec& spec) {
  const Entry size = root.find({"train.micro_batch_size", "training.micro_batch_size"});
  root.set(Field::micro_batch, size.number(1), size);
  const Entry count =
      root.read(Field::micro_batches, {"train.micro_batch_num", "training.micro_batch_num"});
  const Entry global = root.find({"train.global_batch_size", "training.global_batch_size"});
  const Job& job = spec.job();
  const double per_count = job.number(Field::micro_batch) * job.number(Field::dp);
  if (!count && global && !root["training"].value.is_null())
    return root.set(Field::global_batch, global.value, global);
  if (!count) root.set(Field::micro_batches, job.pp(), count);
  const double product = per_count * job.number(Field::micro_batches);
  if (global && job.is_stated(Field::dp) && global.number(0) != product) {
    spec.notes.warnings.push_back(
        fmt::format("{}: micro_batch_size x micro_batch_num x dp is {}, and memest prices that",
                    global.place(), product));
  }
}

/// A stage's offset is dealt over its chunks, the last taking the remainder.
void read_offset(const Section& model, const Job& job) {
  const Entry entry = model["offset"];
  if (!entry || to_flag(entry.value) == false || job.pp() * job.vpp() > kMostLayers) return;
  model.set(Field::offset, entry.value.is_list() ? entry.value : Value::List(job.pp(), entry.value),
            entry);
  if (job.vpp() == 1 || job.offset().list().front().is_list()) return;
  std::vector<Value::List> rows(job.vpp());
  for (const Value& stage : job.offset().list()) {
    const double each = std::floor(stage.number() / job.number(Field::vpp));
    for (Value::List& row : rows) row.emplace_back(each);
    rows.back().back() = stage.number() - each * (job.number(Field::vpp) - 1);
  }
  model.set(Field::offset, Value::list_of(rows), entry);
}

void read_checkpointing(const Section& root, const Section& model, Spec& spec) {
  const Entry mode = root.find(
      {"train.gradient_checkpointing.activation_checkpoint", "activation_checkpoint.mode"});
  const std::string name = fold_key(mode.text("none"));
  if (!matches_any("none off false selective full", name)) {
    refuse("{}: cannot be {}{}", mode.place(), in_quotes(name),
           suggestion_and_list(name, choice_names(kRecomputeModes)));
  }
  const Entry full = model["full_rec"] ? model["full_rec"] : Entry{name == "full", mode.place()};
  const Entry selective =
      model["sel_rec"] ? model["sel_rec"] : Entry{name == "selective", mode.place()};
  std::vector<SelectiveRule> rules;
  const Value::List& items = selective.value.list();
  if (!items.empty() && find_choice(kRecomputeOps, items.front().text())) {
    model.set(Field::recompute_ops, selective.value, selective);
    rules.push_back({spec.job().recompute_ops(), true, selective});
  } else if (to_flag(selective.value) != false) {
    rules.push_back({kSelectiveOps, selective.value, selective});
  }
  state_recompute(spec, full, rules);
  root.read(Field::split_checkpoints, {"train.gradient_checkpointing.recompute_slice_activation"});
}

void warn_of_unknown_sections(const Section& root) {
  root.section("model").warn_of_unknown_keys("name config_overrides *_type *_dtype *_path");
  root.section("train").warn_of_unknown_keys(
      "accelerator optimizer mixed_precision gradient_checkpointing *_batch_size micro_batch_num "
      "max_steps *_epochs seed backend init_device checkpoint logging debug eval* profil*");
  root.section("train.gradient_checkpointing")
      .warn_of_unknown_keys("activation_checkpoint recompute_slice_activation");
  root.section("train.optimizer")
      .warn_of_unknown_keys("type lr* betas eps max_grad_norm weight_decay loss_*");
}

}  // namespace

void read_hyperparallel(const Input& input, Spec& spec) {
  const Value& document = input.document;
  const std::string& path = input.path;
  const Section root(spec, document);
  const Section model = root.section("model.config_overrides");
  spec.set(Field::runtime, "mindspore", path);
  read_overrides(root, model, spec);
  const Entry fallback_seq = model.read(Field::seq, {"max_position_embeddings", "seq_length"});
  if (!root.read(Field::seq, {"data.max_seq_len", "dataset.data_transform.max_seq_len",
                              "dataset.data_config.seq_length"}) &&
      !fallback_seq) {
    spec.set_format_default(Field::seq, 4096, "the default of data.max_seq_len");
  }
  const Entry mixed = root["train.mixed_precision.enabled"];
  const Entry weights = root.find({"model.param_init_type", "model_init_dtype"});
  const Entry compute = root.find({"model.compute_dtype", "train.mixed_precision.param_dtype",
                                   "fsdp_config.mix_precision.param_dtype"});
  read_dtypes(root, weights,
              mixed.flag(true) ? compute : Entry{weights.text("float32"), mixed.place()});
  const Entry softmax = root["model.softmax_compute_type"];
  root.set(Field::softmax_bytes, softmax.dtype_bytes(4), softmax);
  spec.set_format_default(Field::norm_bytes, 4, path);
  spec.set_format_default(Field::attention, "flash", path);
  spec.set_format_default(Field::dense_mask, false, path);
  read_strategy(root, root.section(root["accelerator"] ? "accelerator" : "train.accelerator"),
                spec);
  read_batch_sizes(root, spec);
  read_offset(model, spec.job());
  read_checkpointing(root, model, spec);
  read_optimizer_type(root, root.find({"train.optimizer.type", "optimizer._target_"}));
  if (const Entry master = root["optimizer.fp32_main_params"];
      master.flag(false) && spec.job().precision() == Precision::bf16) {
    root.set(Field::master_bytes, 4, master);
  }
  if (!root.read(Field::capacity, {"context.max_device_memory"})) {
    spec.set_format_default(Field::capacity, "64GB", "the default of context.max_device_memory");
  }
  warn_of_unknown_sections(root);
  model.warn_of_unknown_keys(
      "multiple_of ffn_dim_multiplier *eps *theta *_token_id rope_* use_cache");
}

}  // namespace memest
