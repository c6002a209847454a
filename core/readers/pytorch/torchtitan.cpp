// torchtitan's TOML. In 2024 the degrees were under [training] and [experimental]; since then they
// have been under [parallelism].

#include <cmath>

#include "readers/builtin.hpp"
#include "readers/catalog.hpp"
#include "readers/family.hpp"
#include "readers/pytorch/titan_file.hpp"

namespace memest {
namespace {

/// The row that the entry names, or null where an earlier file describes the model.
Value find_titan_row(const Value& table, const Entry& entry, const Job& job) {
  std::vector<std::string> names;
  for (const auto& [name, row] : table.map()) {
    if (fold_key(name) == fold_key(entry.text())) return row;
    names.push_back(name);
  }
  if (job.is_stated(Field::layers)) return {};
  refuse(
      "{}: memest does not know {}{}\n  For a model of your own, pass its config.json or a job "
      "file before this file",
      entry.place(), in_quotes(entry.text()), suggestion_and_list(entry.text(), names));
}

void read_titan_model(const TitanFile& file) {
  const Value table = load_config("torchtitan_flavours.yaml");
  const Entry name = file.model["name"] ? file.model["name"] : Entry{"llama3", "model.name"};
  const Entry flavour = file.model["flavor"];
  const Value model = find_titan_row(table["models"], name, file.spec.job());
  const Value sizes = find_titan_row(model["flavours"], flavour, file.spec.job());
  if (flavour) file.spec.imply(Field::name, name.text(), name.place());
  if (sizes.is_null()) {
    const std::string named =
        flavour ? in_quotes(name.text()) + " " + in_quotes(flavour.text()) : "that of this config";
    file.spec.notes.assumptions.push_back(
        "the model is the earlier file's, as memest does not know " + named);
  } else {
    const Value fields = merged(merged(table["common"], model["fields"]), sizes);
    const Job earlier = file.spec.job();
    for (const auto& [field, value] : fields.map())
      file.spec.set(*find_field(field), value, flavour.place());
    claim_model(earlier, file.spec.files.back(), true, file.spec);
    file.spec.needs[Field::vocab] = "this model takes it from the tokenizer; pass --set vocab=N";
  }
  if (!file.is_from_2024()) return;
  const Entry type = file.model["norm_type"];
  const std::string norm =
      titan_word(type, "rmsnorm fused_rmsnorm compiled_rmsnorm layernorm np_layernorm");
  file.model.set(Field::fused_norm, norm.ends_with("_rmsnorm"), type);
  if (norm.ends_with("layernorm")) file.model.set(Field::norm, "layer", type);
  file.spec.set_format_default(Field::repeat_kv, true, "torchtitan in 2024");
}

void read_titan_expert_split(const TitanFile& file) {
  const Job& stated = file.spec.job();
  const Entry etp = file.parallel({"expert_tensor_parallel_degree"});
  const Count degree = titan_count(etp, 1);
  if (stated.ep() > 1 && degree != 1 && degree != stated.tp())
    refuse("{}: must be 1 or tensor_parallel_degree ({})", etp.place(), stated.tp());
  // Without expert parallelism the experts are split like any other MLP.
  file.follow(
      Field::etp, [degree](const Job& job) { return job.ep() == 1 || degree > 1 ? job.tp() : 1; },
      etp);
}

bool uses_fsdp(const Job& job) { return job.sharding() == Sharding::fsdp; }

void read_titan_sharding(const TitanFile& file) {
  const Section& root = file.root;
  const Entry replicas = file.parallel({"data_parallel_replicate_degree"});
  const Entry shards = file.parallel({"data_parallel_shard_degree", "data_parallel_degree"});
  if (shards.number(-1) == -1) {
    file.spec.needs[Field::devices] = "a torchtitan file does not hold it; pass --devices N";
    root.set(Field::shard_replicas, titan_count(replicas, 1), replicas);
  } else {
    root.set(Field::dp, titan_count(replicas, 1) * titan_count(shards, 1), shards);
    root.set(Field::dp_shard, shards.value, shards);
  }
  const auto sharding = [](const Job& job) {
    const bool has_ranks = job.dp_shard() * job.cp() > job.shard_replicas();
    return index_of(has_ranks ? Sharding::fsdp : Sharding::none);
  };
  file.follow(Field::sharding, sharding, shards);
  if (const Entry offload = file.training["enable_cpu_offload"]; offload.flag(false)) {
    file.follow(Field::offload_params, uses_fsdp, offload);
    file.follow(Field::offload_optimizer, uses_fsdp, offload);
  }
  const Entry reshard = file.parallel({"fsdp_reshard_after_forward"});
  const std::string when = titan_word(reshard, "default always never");
  if (when != "default") return root.set(Field::reshard_after_forward, when == "always", reshard);
  file.follow(
      Field::reshard_after_forward, [](const Job& job) { return job.pp() == 1; }, reshard);
}

void read_titan_precision(const TitanFile& file) {
  const Section& training = file.training;
  const Entry stored = training["dtype"];
  const Entry mixed = training["mixed_precision_param"];
  const Entry reduced = training["mixed_precision_reduce"];
  const double weight = titan_word(stored, "float32 bfloat16") == "float32" ? 4 : 2;
  const double wanted = titan_word(mixed, "bfloat16 float32") == "float32" ? 4 : 2;
  // Without FSDP torchtitan falls back on autocast, but not under tp or pp.
  const auto compute = [=](const Job& job) {
    return uses_fsdp(job) || job.tp() * job.pp() == 1 ? wanted : weight;
  };
  const auto precision = [=](const Job& job) {
    const Precision wide = compute(job) == 2 ? Precision::amp_bf16 : Precision::fp32;
    return index_of(weight == 2 ? Precision::bf16 : wide);
  };
  file.follow(Field::precision, precision, stored ? stored : mixed);
  if (wanted > weight) file.follow(Field::compute_bytes, compute, mixed);
  if (reduced.dtype_bytes(4) != weight) {
    training.unmodelled({reduced.text("float32"), reduced.key},
                        fmt::format("FSDP's reduce-scatter is priced in the weights' type {}",
                                    weight == 4 ? kSaves : kAdds));
  }
}

void read_titan_batch(const TitanFile& file) {
  const Section& training = file.training;
  const Job& stated = file.spec.job();
  const Entry local = training.find({"local_batch_size", "batch_size"});
  const Entry global = training["global_batch_size"];
  const Entry size = file.parallel({"pipeline_parallel_microbatch_size"});
  const Entry count = file.parallel({"pipeline_parallel_microbatches"});
  const Count sequences = titan_count(local, 8);
  const double total = global.number(-1);
  // Older versions state how many micro-batches there are, and newer ones how large.
  const bool by_count = !size && (count || file.is_from_2024());
  const Count given = by_count ? titan_count(count, 0, 0) : titan_count(size, 1);
  const auto divisor = [given](const Job& job) { return given > 0 ? given : job.pp(); };
  const auto divides = [=](const Job& job) {
    return job.pp() == 1 || sequences % divisor(job) == 0;
  };
  if (!divides(stated)) {
    refuse("{}: {} is not a multiple of {} ({}); change one of them", local.place(), sequences,
           (by_count ? count : size).key, divisor(stated));
  }
  const auto micro_batch = [=](const Job& job) -> Count {
    if (job.pp() == 1) return sequences;
    return by_count ? std::max<Count>(sequences / divisor(job), 1) : divisor(job);
  };
  const auto micro_batches = [=](const Job& job) -> Value {
    if (job.pp() == 1) return total >= 0 ? Value() : 1;
    return std::clamp<Count>(sequences / micro_batch(job), 1, kMostMicroBatches);
  };
  file.follow(Field::micro_batch, micro_batch, size && stated.pp() > 1 ? size : local);
  file.follow(Field::micro_batches, micro_batches, local);
  if (total < 0) return;
  const Count whole = titan_count(global, 1);
  file.follow(
      Field::global_batch, [whole](const Job& job) { return job.pp() == 1 ? whole : Value(); },
      global);
  // The pipeline drains after each local batch, so more of them put no more in flight.
  const double stages = std::max(stated.number(Field::pp), file.spec.foreseen(Field::pp).number());
  if (stages > 1 && whole != sequences * stated.dp()) {
    training.unmodelled(
        global,
        fmt::format("one local batch is priced, without earlier ones' gradients {}", kAdds));
  }
}

void read_titan_checkpointing(const Section& table) {
  const Entry mode = table["mode"];
  const Entry option = table["selective_ac_option"];
  const std::string name = titan_word(mode, "selective full none memory_budget");
  if (name == "memory_budget")
    table.unmodelled(mode, fmt::format("priced without recompute {}", kSaves));
  if (name != "selective") return table.set(Field::recompute, name == "full" ? name : "none", mode);
  if (option.text() == "op") {
    table.set(Field::recompute_ops, Value::List{"all_but_matmuls"}, option);
    return table.set(Field::recompute, "selective", option);
  }
  if (option && !to_number(option.value))
    refuse("{}: must be \"op\" or a number, not {}", option.place(), in_quotes(option.text()));
  const Count period = titan_count(option, 2, 0);
  table.set(Field::recompute, period <= 1 ? "full" : "none", option);
  const Value edited = table.spec().foreseen(Field::layers);
  const Count layers =
      edited.is_null() ? table.spec().job().layers() : static_cast<Count>(edited.number());
  Value::List ranges;
  for (Count layer = period - 1; period > 1 && layer < layers; layer += period)
    ranges.emplace_back(Value::Map{{"first", layer}, {"count", 1}, {"mode", "full"}});
  if (!ranges.empty()) table.set(Field::recompute_ranges, ranges, option);
}

void read_titan_optimizer(const TitanFile& file) {
  const Section table = file.root.section("optimizer");
  const Entry kind = table["implementation"];
  const Entry fused = table["fused"];
  titan_word(table["name"], "AdamW Adam");  // both keep the same state
  const std::string kernel = titan_word(kind, "fused foreach for-loop");
  const bool is_foreach = kind ? kernel == "foreach" : !fused.flag(!file.is_from_2024());
  table.set(Field::optimizer, is_foreach ? "adamw_foreach" : "adamw", fused ? fused : kind);
  if (kernel == "for-loop")
    table.unmodelled(kind, fmt::format("the temporaries of one tensor's update {}", kAdds));
}

void read_titan_compile(const TitanFile& file) {
  const Section compile = file.root.section("compile");
  const Entry enabled = compile["enable"] ? file.root["compile.enable"] : file.training["compile"];
  const Entry components = compile["components"];
  const std::vector<std::string> compiled =
      titan_names(components ? components.value : "model,loss");
  if (enabled.flag(false) && contains(compiled, "loss") && !file.is_from_2024())
    compile.set(Field::loss, "compiled", enabled);
  if (enabled.flag(false) && contains(compiled, "model"))
    compile.unmodelled(
        enabled,
        fmt::format("torch.compile fuses kernels; the layers are priced uncompiled {}", kSaves));
}

/// `read_batch` is null where the table's rules give the batch.
void read_titan_job(const Value& table, const Input& input, Spec& spec,
                    void (*read_batch)(const TitanFile&)) {
  const TitanFile file{spec, Section(spec, input.document)};
  const Section checkpointing = file.root.section("activation_checkpoint");
  read_titan_model(file);
  apply_table(table, file.root, input.path);
  read_titan_expert_split(file);
  read_titan_sharding(file);
  read_titan_precision(file);
  if (read_batch != nullptr) read_batch(file);
  read_titan_pipeline(file);
  read_titan_checkpointing(checkpointing);
  read_titan_optimizer(file);
  read_titan_compile(file);
  file.root.warn_of_unknown_keys();
}

}  // namespace

Count titan_count(const Entry& entry, Count fallback, Count least) {
  const double number = entry.number(static_cast<double>(fallback));
  if (number < static_cast<double>(least) || number > 1e9 || number != std::floor(number)) {
    refuse("{}: must be a whole number from {} to 1000000000, not {}", entry.place(), least,
           to_text(entry.value));
  }
  return static_cast<Count>(number);
}

std::string titan_word(const Entry& entry, std::string_view words) {
  const std::vector<std::string> known = split(words);
  for (const std::string& word : known) {
    if (fold_name(word) == fold_name(entry.text(known[0]))) return word;
  }
  refuse("{}: cannot be {}{}", entry.place(), in_quotes(entry.text()),
         suggestion_and_list(entry.text(), known));
}

std::vector<std::string> titan_names(const Value& value) {
  std::vector<std::string> names = split(value.text(), ", ");
  for (const Value& item : value.list()) names.push_back(item.text());
  return names;
}

void read_torchtitan(const Value& table, const Input& input, Spec& spec) {
  read_titan_job(table, input, spec, read_titan_batch);
}

void read_torchtitan_command(const Value& table, const Input& input, Spec& spec) {
  const Entry config{look_up(input.document, "config"), "--config"};
  if (look_up(input.document, "model.flavor").is_null() && !spec.job().is_stated(Field::layers)) {
    std::vector<std::string> stock;
    for (const auto& [name, keys] : table["files"]["config"]["presets"].map()) {
      if (!keys["model"]["flavor"].is_null()) stock.push_back(name);
    }
    refuse(
        "{}: memest does not know the model of {}, and never runs Python{}\n  For another config, "
        "pass the model's config.json too, and give its settings as --SECTION.KEY VALUE",
        config ? config.place() : input.path, in_quotes(config.text()),
        suggestion_and_list(config.text(), stock));
  }
  read_titan_job(table, input, spec, nullptr);
}

}  // namespace memest
