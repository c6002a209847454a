// A plan as the flags of a launch script.

#include "runtimes/megatron/megatron.hpp"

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

constexpr std::string_view kOverlapFlag = "--overlap-moe-expert-parallel-comm";
constexpr std::string_view kBatchSchedule = "--step-batch-size-schedule";

/// Flags that Megatron refuses without a setting that the plan turns off.
void add_dependent_flags(const Job& before, const Job& job, std::vector<std::string>& remove) {
  if (before.overlap_tp() && !job.overlap_tp()) remove.emplace_back("--tp-comm-overlap");
  if (before.split_checkpoints() && !job.split_checkpoints())
    remove.emplace_back("--distribute-saved-activations");
  if (before.overlap_ep() && !job.overlap_ep()) {
    remove.emplace_back(kOverlapFlag);
    remove.emplace_back("--ep-overlap-early-attn-memory-release");
  }
  if (!before.overlap_ep() && job.overlap_ep()) remove.emplace_back("--moe-shared-expert-overlap");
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

/// A hybrid model's chunks are marked in its pattern. The MTP depths follow the last.
std::string hybrid_pattern(const std::string& stated, const std::vector<Cell>& cells) {
  const std::size_t depths = std::min(stated.find('/'), stated.size());
  std::string symbols = stated.substr(0, depths);
  std::erase(symbols, '|');
  std::vector<std::string> chunks;
  std::size_t layer = 0;
  for (const Cell& cell : cells) {
    std::string& chunk = chunks.emplace_back();
    while (std::ssize(chunk) < cell.layers) chunk += symbols[layer++ % symbols.size()];
  }
  return join(chunks, "|") + stated.substr(depths);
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

}  // namespace

std::optional<Paste> Megatron::own_paste(const PasteInput& plan) const {
  if (plan.dialect != Dialect::megatron) return {};
  const Job& job = plan.job;
  const std::vector<Cell>& cells = plan.cells;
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
  // Megatron takes a schedule of batch sizes or one size, and never both.
  const bool keeps_schedule =
      plan.input.origin(Field::global_batch).ends_with(fmt::format("({})", kBatchSchedule)) &&
      plan.stated.global_batch() == job.global_batch();
  if (!keeps_schedule) add("global-batch-size", job.global_batch());
  if (job.sequence_parallel()) flags.emplace_back("--sequence-parallel");
  if (job.overlap_ep()) flags.emplace_back(kOverlapFlag);
  if (job.sharding() == Sharding::zero1) flags.emplace_back("--use-distributed-optimizer");
  const bool is_even = std::ranges::all_of(cells, [&](const Cell& cell) {
    return cell.layers == cells[0].layers && (cell.mtp_layers == 0 || &cell == &cells.back());
  });
  std::vector<std::string> remove = split(kReplacedFlags);
  const std::string& symbols = plan.input.layer_symbols;
  // Older forks know no bars, so a pattern that needs none stays as the script has it.
  const bool needs_bars = !is_even || job.vpp() > 1 || symbols.find('|') != std::string::npos;
  if (!symbols.empty() && needs_bars) {
    flags.push_back(fmt::format("--hybrid-layer-pattern '{}'", hybrid_pattern(symbols, cells)));
    remove.insert(remove.end(),
                  {"--hybrid-override-pattern", "--hybrid-attention-ratio", "--hybrid-mlp-ratio"});
  } else if (!is_even) {
    flags.push_back(fmt::format("--pipeline-model-parallel-layout '{}'", megatron_layout(cells)));
  } else if (job.vpp() > 1) {
    add("num-virtual-stages-per-pipeline-rank", job.vpp());
  }
  add_megatron_recompute(job, cells, flags);
  if (!keeps_schedule && plan.stated.level_of(Field::global_batch) >= level::first_option)
    remove.emplace_back(kBatchSchedule);
  add_dependent_flags(plan.stated, job, remove);
  std::vector<std::string> stated = strategy_fields();
  stated.insert(stated.end(), {"etp", "overlap_ep", "recompute_ops", "recompute_group"});
  if (job.sharding() == Sharding::none || job.sharding() == Sharding::zero1)
    stated.emplace_back("sharding");
  return Paste{"megatron", remove, join(flags, " \\\n") + "\n", stated};
}

}  // namespace memest
