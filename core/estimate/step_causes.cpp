#include <numeric>

#include "estimate/summary.hpp"
#include "job/quantities.hpp"

namespace memest {

std::vector<std::pair<CauseInfo, double>> step_by_cause(const Engine& engine) {
  const Job& job = engine.job();
  const auto slowest = std::ranges::max_element(
      engine.stages(), {}, [&](const StageCost& cost) { return engine.finishing_seconds(cost); });
  const auto stage = static_cast<int>(slowest - engine.stages().begin());
  const double passes = job.number(Field::micro_batches) * seq_chunks(job);
  TimeParts parts{};
  for (int chunk = 0; chunk < job.vpp(); ++chunk) {
    for (const PlacedRun& run : engine.runs(stage, chunk)) {
      BlockTimeParts block;
      time_of(*run.block, job_of(run.block->key, run.module->job()), engine.model().device().speeds,
              0, &block);
      for (std::size_t cause = 0; cause < parts.size(); ++cause)
        parts[cause] += run.count * (passes * block.pass[cause] + block.once[cause]);
    }
  }
  const double busy = passes * slowest->pass_seconds + slowest->once_seconds;
  const double own = std::reduce(parts.begin(), parts.end());
  parts[index_of(Cause::bubble)] = engine.step_seconds() - busy;
  if (engine.phases() != nullptr) parts[index_of(Cause::other_models)] = busy - own;

  constexpr double kRoundingShare = 1e-9;
  std::vector<std::pair<CauseInfo, double>> causes;
  for (std::size_t cause = 0; cause < parts.size(); ++cause) {
    if (parts[cause] > busy * kRoundingShare) causes.emplace_back(kCauses[cause], parts[cause]);
  }
  return causes;
}

}  // namespace memest
