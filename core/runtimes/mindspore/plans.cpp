// Which plans MindFormers runs, and how its YAML states them.

#include "job/quantities.hpp"
#include "runtimes/mindspore/mindspore.hpp"

namespace memest {
namespace {

/// MindFormers lists each chunk's cells in model order.
template <class Number>
std::string mindformers_grid(const Job& job, const std::vector<Cell>& cells, Number number) {
  std::vector<Value::List> rows(job.vpp());
  for (const Cell& cell : cells) rows[cell.chunk].emplace_back(number(cell));
  return to_text(job.vpp() == 1 ? Value(rows.front()) : Value::list_of(rows));
}

}  // namespace

std::optional<Paste> MindSpore::own_paste(const PasteInput& plan) const {
  const Job& job = plan.job;
  const std::vector<Cell>& cells = plan.cells;
  const bool is_legacy = plan.dialect == Dialect::mindformers_legacy;
  if (!is_legacy && plan.dialect != Dialect::mindformers_mcore) return {};
  const bool selects = std::ranges::max(cells, {}, &Cell::selective).selective > 0;
  if (selects && job.recompute_ops() != op::ffn_act) return {};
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
  std::vector<std::string> stated = strategy_fields();
  stated.insert(stated.end(), {"replicate_vocab", "shard_gradients"});
  if (job.sharding() == Sharding::none || job.sharding() == Sharding::zero3)
    stated.emplace_back("sharding");
  return Paste{"mindformers", {}, text, stated};
}

const char* MindSpore::refusal_at(Field axis, const Job& job) const {
  if (axis == Field::micro_batch && job.micro_batches() < job.pp())
    return "fewer micro-batches than stages";
  return Runtime::refusal_at(axis, job);
}

/// MindFormers splits the vocabulary in a pipeline, and its sharding leaves gradients alone.
void MindSpore::adapt(const Job& base, const Strategy& next, FieldChanges& changes) const {
  Runtime::adapt(base, next, changes);
  if (base.replicate_vocab() && base.pp() == 1 && next.get(Field::pp) > 1 &&
      base.vocab() % next.get(Field::tp) == 0)
    changes.emplace_back(Field::replicate_vocab, 0);
  if (!next.varies(Field::sharding)) return;
  const bool shards = next.get<Sharding>(Field::sharding) != Sharding::none;
  changes.emplace_back(Field::shard_gradients, shards && base.shard_gradients() ? 1 : 0);
}

}  // namespace memest
