// HyperParallel YAML, in its first spelling (train.accelerator) and its later one (accelerator).

#include <cmath>

#include "readers/builtin.hpp"
#include "readers/family.hpp"
#include "readers/mindspore/common.hpp"

namespace memest {
namespace {

/// HyperParallel's policy for a selective layer.
constexpr Bits kSelectiveOps =
    op::softmax | op::score_cast | op::dropout | op::norm_input | op::ffn_act | op::gather;

void read_named_family(const Entry& name, Spec& spec) {
  const Family* family = spec.registry().families.find(name.text());
  if (family != nullptr) spec.set(Field::model_type, family->name, name.place());
  apply_family(family != nullptr ? *family : *spec.registry().families.find("llama"), spec);
}

void read_data_parallel(const Section& root, const Section& accelerator) {
  const Entry replicas = accelerator["dp_replicate"];
  const Entry shards =
      accelerator["dp_shard"] ? accelerator["dp_shard"] : root["fsdp_config.dp_shard_size"];
  if (!root["context.device_num"])
    accelerator.set(Field::dp, replicas.number(1) * shards.number(1), replicas ? replicas : shards);
  read_parallel_optimizer(accelerator, accelerator["enable_parallel_optimizer"], true,
                          accelerator["optimizer_weight_shard_size"],
                          accelerator["gradient_accumulation_shard"]);
}

void read_batch_sizes(const Section& root, Spec& spec) {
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
}

}  // namespace

void read_hyperparallel(const Value& table, const Input& input, Spec& spec) {
  const Section root(spec, input.document);
  const Section model = root.section("model.config_overrides");
  if (!model.is_empty()) read_named_family(root["model.name"], spec);
  spec.set_format_default(Field::seq, 4096, "the default of data.max_seq_len");
  spec.set_format_default(Field::capacity, "64GB", "the default of context.max_device_memory");
  const Entry mixed = root["train.mixed_precision.enabled"];
  const Entry weights = root.find({"model.param_init_type", "model_init_dtype"});
  const Entry compute = root.find({"model.compute_dtype", "train.mixed_precision.param_dtype",
                                   "fsdp_config.mix_precision.param_dtype"});
  read_dtypes(root, weights,
              mixed.flag(true) ? compute : Entry{weights.text("float32"), mixed.place()});
  apply_table(table, root, input.path);
  read_data_parallel(root, root.section(root["accelerator"] ? "accelerator" : "train.accelerator"));
  read_batch_sizes(root, spec);
  read_offset(model, spec.job());
  read_checkpointing(root, model, spec);
  if (const Entry master = root["optimizer.fp32_main_params"];
      master.flag(false) && spec.job().precision() == Precision::bf16) {
    root.set(Field::master_bytes, 4, master);
  }
  root.warn_of_unknown_keys();
}

}  // namespace memest
