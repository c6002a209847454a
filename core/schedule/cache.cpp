#include "schedule/cache.hpp"

namespace memest {
namespace {

/// A pipeline with more chunks in all is priced too few times to repay finding its moments.
constexpr int kMostCellsForMoments = 1024;

}  // namespace

const std::vector<StageSchedule>& ScheduleCache::stages_of(const ScheduleShape& shape) {
  std::unique_lock finding(mutex_);
  Entry& entry = entries_[shape];
  finding.unlock();
  const std::lock_guard filling(entry.mutex);
  const auto prepare = shape.stages * shape.chunks > kMostCellsForMoments ? keep_outline : reduce;
  for (auto stage = static_cast<int>(entry.stages.size()); stage < shape.stages; ++stage)
    entry.stages.push_back(prepare(outline_of(shape, stage), shape.chunks));
  return entry.stages;
}

}  // namespace memest
