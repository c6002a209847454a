#include "plan/paste.hpp"

#include "job/quantities.hpp"
#include "plan/balance.hpp"

namespace memest {
namespace {

constexpr std::string_view kReplacedFlags =
    "--pipeline-model-parallel-layout --num-layers-per-virtual-pipeline-stage "
    "--num-virtual-stages-per-pipeline-rank --decoder-first-pipeline-num-layers "
    "--decoder-last-pipeline-num-layers --account-for-embedding-in-pipeline-split "
    "--account-for-loss-in-pipeline-split --num-layer-list --recompute-granularity "
    "--recompute-method --recompute-num-layers --recompute-activations --checkpoint-activations "
    "--moe-layer-recompute --recompute-modules --sequence-parallel "
    "--moe-tp-extend-ep";

/// Both formats state these; the launcher and the cluster give the last four.
constexpr std::string_view kStatedFields =
    "tp pp vpp cp ep dp sequence_parallel micro_batch micro_batches global_batch offset "
    "layers_per_chunk mtp_per_chunk chunk_size recompute full_recompute selective_recompute "
    "devices device capacity capacity_caps_pool";

/// What options set, less the fields that a format's text states.
Value::Map unstated_options(const Model& model, const std::string& also_stated) {
  const std::vector<std::string> stated = split(fmt::format("{} {}", kStatedFields, also_stated));
  Value::Map left;
  for (const Field field : all_fields()) {
    if (is_set_by_option(model, field) && !contains(stated, info(field).name))
      left.emplace_back(info(field).name, model.stated().value(field));
  }
  return left;
}

/// Flags that Megatron refuses without a setting that the plan turns off.
void add_dependent_flags(const Job& before, const Job& job, std::vector<std::string>& remove) {
  if (before.overlap_tp() && !job.overlap_tp()) remove.emplace_back("--tp-comm-overlap");
  if (before.split_checkpoints() && !job.split_checkpoints())
    remove.emplace_back("--distribute-saved-activations");
  if (job.sharding() != Sharding::none) return;
  remove.insert(remove.end(), {"--use-distributed-optimizer", "--overlap-param-gather",
                               "--overlap-param-gather-with-optimizer-step",
                               "--num-distributed-optimizer-instances"});
}

std::string megatron_layout(const std::vector<Cell>& cells) {
  std::vector<std::string> chunks;
  for (const Cell& cell : cells) {
    const std::string layers =
        cell.layers > 1 ? fmt::format("t*{}", cell.layers) : std::string(cell.layers, 't');
    chunks.push_back(layers + std::string(cell.mtp_layers, 'm'));
  }
  return "E" + join(chunks, "|") + "L";
}

void add_megatron_recompute(const Job& job, const std::vector<Cell>& cells,
                            std::vector<std::string>& flags) {
  const int full = std::ranges::max(cells, {}, &Cell::full).full;
  const bool is_uniform =
      std::ranges::all_of(cells, [](const Cell& cell) { return cell.full == cell.size(); });
  if (full > 0) {
    flags.emplace_back("--recompute-granularity full");
    flags.push_back(fmt::format("--recompute-method {} --recompute-num-layers {}",
                                is_uniform ? "uniform" : "block",
                                is_uniform ? job.recompute_group() : full));
  } else if (std::ranges::max(cells, {}, &Cell::selective).selective > 0) {
    flags.emplace_back("--recompute-granularity selective");
    std::vector<std::string> modules;
    const Value ops = job.value(Field::recompute_ops);
    for (const Value& name : ops.list())
      modules.push_back(name.text() == "norm_output" ? "layernorm" : name.text());
    flags.push_back("--recompute-modules " + join(modules, " "));
  }
}

Paste megatron_flags(const Model& model, const Job& job, const std::vector<Cell>& cells) {
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, Count value) {
    flags.push_back(fmt::format("--{} {}", flag, value));
  };
  add("tensor-model-parallel-size", job.tp());
  add("pipeline-model-parallel-size", job.pp());
  add("context-parallel-size", job.cp());
  if (job.has_experts()) {
    add("expert-model-parallel-size", job.ep());
    add("expert-tensor-parallel-size", job.etp());
  }
  add("micro-batch-size", job.micro_batch());
  add("global-batch-size", job.global_batch());
  if (job.sequence_parallel()) flags.emplace_back("--sequence-parallel");
  if (job.sharding() == Sharding::zero1) flags.emplace_back("--use-distributed-optimizer");
  const bool is_even = std::ranges::all_of(cells, [&](const Cell& cell) {
    return cell.layers == cells[0].layers && (cell.mtp_layers == 0 || &cell == &cells.back());
  });
  if (!is_even) {
    flags.push_back(fmt::format("--pipeline-model-parallel-layout '{}'", megatron_layout(cells)));
  } else if (job.vpp() > 1) {
    add("num-virtual-stages-per-pipeline-rank", job.vpp());
  }
  add_megatron_recompute(job, cells, flags);
  std::vector<std::string> remove = split(kReplacedFlags);
  add_dependent_flags(model.stated(), job, remove);
  const std::string sharding = job.sharding() <= Sharding::zero1 ? " sharding" : "";
  return {"megatron", remove, join(flags, " \\\n") + "\n",
          unstated_options(model, "etp recompute_ops recompute_group" + sharding)};
}

/// MindFormers lists each chunk's cells in model order.
template <class Number>
std::string mindformers_grid(const Job& job, const std::vector<Cell>& cells, Number number) {
  std::vector<Value::List> rows(job.vpp());
  for (const Cell& cell : cells) rows[cell.chunk].emplace_back(number(cell));
  return to_text(job.vpp() == 1 ? Value(rows.front()) : Value::list_of(rows));
}

Paste mindformers_yaml(const Model& model, const Job& job, const std::vector<Cell>& cells) {
  const bool is_legacy = model.spec().dialect == Dialect::mindformers_legacy;
  const Count share = (job.layers() + (is_legacy ? job.mtp_layers() : 0)) / std::ssize(cells);
  const bool is_pipelined = job.pp() > 1;
  const std::string offset = mindformers_grid(job, cells, [&](const Cell& cell) {
    return (is_legacy ? cell.size() : cell.layers) - share;
  });
  std::string text = fmt::format(
      "parallel_config:\n  data_parallel: {}\n  model_parallel: {}\n  pipeline_stage: {}\n"
      "  context_parallel: {}\n  expert_parallel: {}\n  use_seq_parallel: {}\n"
      "  micro_batch_num: {}\n  vocab_emb_dp: {}\n",
      job.dp(), job.tp(), job.pp(), job.cp(), job.ep(), job.sequence_parallel(),
      is_pipelined ? job.micro_batches() : 1, job.replicate_vocab());
  text += fmt::format(
      "micro_batch_interleave_num: 1\nrunner_config:\n  batch_size: {}\n"
      "  gradient_accumulation_steps: {}\n",
      job.micro_batch(), is_pipelined ? 1 : job.micro_batches());
  text += fmt::format(
      "parallel:\n  enable_parallel_optimizer: {}\n  parallel_optimizer_config:\n"
      "    gradient_accumulation_shard: {}\n  pipeline_config:\n    pipeline_interleave: {}\n",
      job.sharding() != Sharding::none, job.shard_gradients(),
      job.vpp() > 1 || seq_chunks(job) > 1);
  text += fmt::format("model:\n  model_config:\n    pp_interleave_num: {}\n    offset: {}\n",
                      job.vpp(), is_pipelined ? offset : "0");
  // A selective count starts at the first layer too, where full recompute wins.
  text += fmt::format(
      "recompute_config:\n  recompute: {}\n  select_recompute: {}\n  select_comm_recompute: "
      "false\n",
      mindformers_grid(job, cells, [](const Cell& cell) { return cell.full; }),
      mindformers_grid(job, cells, [](const Cell& cell) {
        return cell.selective > 0 ? cell.full + cell.selective : 0;
      }));
  const bool is_usual = job.sharding() == Sharding::none || job.sharding() == Sharding::zero3;
  const std::string sharding = is_usual ? " sharding" : "";
  return {"mindformers",
          {},
          text,
          unstated_options(model, "replicate_vocab shard_gradients" + sharding)};
}

}  // namespace

std::string set_options(const Value::Map& set) {
  std::vector<std::string> options;
  for (const auto& [name, value] : set) {
    const char* quote = value.is_list() ? "'" : "";
    options.push_back(fmt::format("--set {0}{1}={2}{0}", quote, name, to_text(value)));
  }
  return join(options, " ");
}

Paste paste_of(const Model& model, const Plan& plan) {
  Engine engine(model);
  const Dialect dialect = model.spec().dialect;
  const bool is_plain = try_plan(engine, plan.set) && engine.earlier_modules().empty() &&
                        !engine.job().is_set(Field::recompute_ranges);
  const Job& job = engine.job();
  const std::vector<Cell>& cells = engine.cells();
  if (is_plain && dialect == Dialect::megatron && can_express(job, cells))
    return megatron_flags(model, job, cells);
  if (is_plain && dialect >= Dialect::mindformers_legacy) {
    const bool selects = std::ranges::max(cells, {}, &Cell::selective).selective > 0;
    if (!selects || job.recompute_ops() == op::ffn_act) return mindformers_yaml(model, job, cells);
  }
  return {"options", {}, set_options(plan.set) + "\n"};
}

}  // namespace memest
