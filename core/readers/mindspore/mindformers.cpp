// MindFormers YAML, legacy and mcore: includes, the strategy and recompute.

#include "readers/mindspore/mindformers.hpp"

#include <filesystem>

#include "readers/builtin.hpp"
#include "readers/catalog.hpp"
#include "readers/mindspore/common.hpp"

namespace memest {
namespace {

namespace fs = std::filesystem;

constexpr int kMostIncludes = 64;

struct Includes {
  Warnings& warnings;
  std::vector<fs::path> chain = {};
  int count = 0;
};

/// Later bases replace earlier ones' top-level keys whole; the file itself is merged on top.
Value with_bases(const Value& document, const fs::path& path, Includes& includes) {
  const Value& named = look_up(document, "base_config");
  if (named.is_null()) return document;
  std::error_code error;
  const fs::path identity = fs::weakly_canonical(path, error);
  if (std::ranges::count(includes.chain, identity) > 0) {
    refuse("{}: base_config leads back to this file; remove the cycle", named.place());
  }
  includes.chain.push_back(identity);
  std::map<std::string, Value> bases;
  for (const Value& item : named.is_list() ? named.list() : Value::List{named}) {
    const fs::path included = (path.parent_path() / item.text()).lexically_normal();
    if (++includes.count > kMostIncludes) {
      refuse("{}: base_config includes more than the limit of {} files", item.place(),
             kMostIncludes);
    }
    if (!fs::is_regular_file(included, error)) {
      refuse("{}: base_config names {}, which is not a file; the path is relative to this file",
             item.place(), in_quotes(included.string()));
    }
    const Value base = with_bases(parse_document(read_source(included.string()), includes.warnings),
                                  included, includes);
    for (const auto& [key, value] : base.map()) bases[key] = value;
  }
  includes.chain.pop_back();
  return merged(Value::Map(bases.begin(), bases.end()), document);
}

void read_splits(const MindFormersFile& file, const Section& degrees) {
  const Job& job = file.spec.job();
  const Entry algorithm = degrees["context_parallel_algo"];
  if (!find_choice(kCpAlgorithms, algorithm.text("ring"))) {
    if (job.cp() > 1) degrees.unmodelled(algorithm, "priced as an all-gather of keys and values");
  } else if (algorithm && !file.model["use_ring_attention"].flag(false)) {
    degrees.set(Field::cp_algorithm, algorithm.value, algorithm);
  }
  const Entry whole_vocabulary = degrees["vocab_emb_dp"];
  const auto is_whole = [is_legacy = file.is_legacy,
                         is_wanted = whole_vocabulary.flag(true)](const Job& each) {
    return is_legacy && ((is_wanted && each.pp() == 1) || each.vocab() % each.tp() != 0);
  };
  file.spec.follow(Field::replicate_vocab, is_whole, whole_vocabulary.place());
}

void read_schedule(const MindFormersFile& file, const Section& degrees) {
  const Section pipeline = file.root.section("parallel.pipeline_config");
  const Entry pieces = degrees["seq_split_num"];
  const bool interleaves = pipeline["pipeline_interleave"].flag(false) && file.spec.job().pp() > 1;
  const Entry scheduler = pipeline["pipeline_scheduler"];
  pipeline.set(Field::schedule, file.spec.job().pp() > 1 ? scheduler.text("1f1b") : "1f1b",
               scheduler);
  const Entry chunks = file.model["pp_interleave_num"];
  pipeline.set(Field::vpp, interleaves ? chunks.number(1) : 1, chunks);
  if (const Job& job = file.spec.job(); job.pp() == 1) {
    // An option or a plan may bring the pipeline that these keys wait for.
    const Value own = scheduler.text("1f1b");
    const double own_chunks = pipeline["pipeline_interleave"].flag(false) ? chunks.number(1) : 1;
    const auto follow = [&](Field field, const Value& value, const Entry& from) {
      const auto rule = [value](const Job& each) { return each.pp() > 1 ? value : Value(); };
      if (from) file.spec.follow(field, rule, from.place());
    };
    follow(Field::schedule, own, scheduler);
    if (own_chunks > 1) follow(Field::vpp, check_value(Field::vpp, own_chunks), chunks);
  } else if (job.vpp() > 1) {
    const auto rule = [](const Job& each) { return each.pp() == 1 ? 1 : Value(); };
    file.spec.follow(Field::vpp, rule, chunks.place());
  }
  if (interleaves && pieces) degrees.set(Field::seq_split, pieces.value, pieces);
}

/// A pipeline has one key for its micro-batches, and a single stage another.
void follow_micro_batches(const MindFormersFile& file, const Section& degrees) {
  const bool has_pipeline = file.spec.job().pp() > 1;
  const Entry other = has_pipeline ? file.root["runner_config.gradient_accumulation_steps"]
                                   : degrees["micro_batch_num"];
  const double count = std::clamp<double>(std::floor(other.number(1)), 1, kMostMicroBatches);
  const auto rule = [=](const Job& job) {
    return (job.pp() > 1) == has_pipeline ? Value() : count;
  };
  file.spec.follow(Field::micro_batches, rule, std::string(file.spec.origin(Field::micro_batches)));
}

/// MindFormers writes each chunk's row in model order, which under a V schedule runs backwards.
Value by_stage(const Job& job, const Value& grid) {
  if (!job.is_v_shaped() || grid.list().size() != 2 || !grid.list()[1].is_list()) return grid;
  const Value::List& second = grid.list()[1].list();
  return Value::List{grid.list()[0], Value::List(second.rbegin(), second.rend())};
}

void read_placement(const MindFormersFile& file) {
  const Job& job = file.spec.job();
  const Entry entry = file.model["offset"];
  if (file.model.is_empty() || job.pp() == 1 || job.pp() * job.vpp() > kMostLayers) return;
  Value offset = entry ? entry.value : 0;
  if (!offset.is_list()) offset = Value::List(job.pp(), offset);
  if (offset.list().empty() || !offset.list().front().is_list())
    offset = Value::List(job.vpp(), offset);
  file.model.set(Field::offset, by_stage(job, offset), entry);
  if (file.is_legacy || !job.is_set(Field::layers)) return;
  // mcore leaves the MTP layers out of the share, and puts them with the last layer.
  const Count share = job.layers() / (job.pp() * job.vpp());
  Value::List rows;
  for (const Value& row : job.offset().list()) {
    Value::List counts;
    for (const Value& cell : row.list())
      counts.emplace_back(static_cast<double>(share) + cell.number());
    rows.emplace_back(counts);
  }
  file.model.set(Field::offset, {}, entry);
  file.model.set(Field::layers_per_chunk, rows, {entry.value, "offset, added to an even share"});
}

/// What recomputing the operators that a pattern names saves; nothing for an unknown one.
std::optional<Bits> ops_of_pattern(const std::string& pattern, bool is_communication) {
  if (is_communication || matches_any("*allgather*", pattern)) return op::gather;
  if (matches_any("*reshape *add *transpose", pattern)) return 0;
  if (matches_any("*norm*", pattern)) return op::norm_input;
  if (matches_any("*softmax*", pattern)) return op::softmax;
  if (matches_any("*flash_attention *core_attention *batch_matmul*", pattern)) return op::core_attn;
  if (matches_any("*.mul *silu *swiglu *gelu *activation *activation_func", pattern))
    return op::ffn_act;
  if (matches_any("*feed_forward *mlp", pattern)) return op::mlp | op::moe;
  return std::nullopt;
}

void add_rules(const MindFormersFile& file, const Section& section, const Entry& entry,
               bool is_communication, std::vector<SelectiveRule>& rules) {
  const auto add = [&](std::optional<Bits> ops, const Value& counts) {
    if (ops.value_or(0) == 0 || to_flag(counts) == false) return;
    rules.push_back({ops.value_or(0), by_stage(file.spec.job(), counts), entry});
  };
  const auto add_pattern = [&](const std::string& pattern, const Value& counts) {
    const std::optional<Bits> ops = ops_of_pattern(fold_key(pattern), is_communication);
    if (!ops)
      section.unmodelled({pattern, entry.key},
                         fmt::format("its tensors are priced as kept {}", kSaves));
    add(ops, counts);
  };
  const Value::List& items = entry.value.list();
  if (!entry || (entry.value.is_list() && items.empty())) return;
  if (entry.value.is_map()) {
    for (const auto& [pattern, counts] : entry.value.map()) add_pattern(pattern, counts);
  } else if (!items.empty() && items[0].is_text() && !to_number(items[0]) && !to_flag(items[0])) {
    for (const Value& pattern : items) add_pattern(pattern.text(), true);
  } else {
    add(is_communication ? op::gather : op::ffn_act, entry.value);
  }
}

void read_recompute(const MindFormersFile& file) {
  const Section section = file.root.section("recompute_config");
  Entry full = section["recompute"];
  std::vector<SelectiveRule> rules;
  add_rules(file, section, section["select_recompute"], false, rules);
  add_rules(file, section, section["select_comm_recompute"], true, rules);
  if (const Entry swap = file.root["swap_config.swap"]; swap.flag(false)) {
    // With swap on, the lists hold layer indices, not counts.
    section.unmodelled(
        swap, fmt::format("swapped tensors, and layers listed for recompute, are priced as kept {}",
                          kSaves));
    rules.clear();
    if (full.value.is_list()) full.value = false;
  }
  if (file.spec.job().is_v_shaped()) full.value = by_stage(file.spec.job(), full.value);
  state_recompute(file.spec, full, rules);
  const Entry redo_collectives = section["mp_comm_recompute"];
  if (!redo_collectives.flag(true) && file.spec.job().tp() > 1 && full &&
      to_flag(full.value) != false) {
    section.unmodelled(
        redo_collectives,
        fmt::format("fully recomputed layers also keep what their collectives return {}", kAdds));
  }
}

void read_optimizer(const MindFormersFile& file, const Section& degrees) {
  const Section sharding = file.root.section("parallel.parallel_optimizer_config");
  const Entry enabled = file.root["parallel.enable_parallel_optimizer"];
  if (const Entry old = degrees["optimizer_shard"]; old.flag(false) && !enabled) {
    file.spec.notes.warnings.push_back(
        old.place() + ": MindFormers ignores this key; set parallel.enable_parallel_optimizer");
  }
  read_parallel_optimizer(sharding, enabled, false, sharding["optimizer_weight_shard_size"],
                          sharding["gradient_accumulation_shard"]);
}

}  // namespace

void read_mindformers(const Value& table, const Input& input, Spec& spec) {
  Includes includes{spec.notes.warnings};
  const Value document = spec.documents.back() = with_bases(input.document, input.path, includes);
  const Section whole(spec, document);
  const std::string mode = fold_key(whole["parallel.parallel_mode"].text());
  const bool is_split = whole["use_parallel"].flag(true) && mode != "0" && mode != "data_parallel";
  Value::Map in_force = document.map();
  if (!is_split)
    std::erase_if(in_force,
                  [](const auto& item) { return fold_key(item.first) == "parallel_config"; });
  const Section root(spec, in_force);
  root.count_as_known("parallel.parallel_mode");
  const MindFormersFile file{spec, root, root.section("model.model_config"),
                             root["use_legacy"].flag(true)};
  spec.dialect = file.is_legacy ? Dialect::mindformers_legacy : Dialect::mindformers_mcore;
  if (!file.model.is_empty()) read_mindformers_family(file);
  apply_table(table, root, input.path);
  if (!file.model.is_empty()) read_mindformers_model(file);
  if (!is_split) {
    spec.notes.assumptions.emplace_back(
        "use_parallel is off or the mode is data-parallel, so parallel_config does not apply");
  }
  const Section degrees = root.section("parallel_config");
  read_splits(file, degrees);
  read_schedule(file, degrees);
  follow_micro_batches(file, degrees);
  read_placement(file);
  read_recompute(file);
  read_optimizer(file, degrees);
  root.warn_of_unknown_keys();

  // The default, 1024GB, means no cap.
  const Entry cap = root["context.max_device_memory"];
  if (cap && parse_size(cap.text()) != 1024 * kGiB) root.set(Field::capacity, cap.value, cap);
  if (const Entry run = root["run_mode"]; matches_any("predict eval", run.text("train"))) {
    spec.notes.warnings.push_back(run.place() +
                                  ": memest prices a training step, whatever run_mode says");
  }
  if (const Entry folder = root["pretrained_model_dir"]; !folder.text().empty()) {
    for (const Field field : {Field::layers, Field::hidden}) {
      spec.needs[field] = "pass the config.json of pretrained_model_dir before this file";
    }
  }
}

}  // namespace memest
