#include "schedule/cache.hpp"

namespace memest {

const std::vector<StageSchedule>& ScheduleCache::stages_of(const ScheduleShape& shape) {
  std::unique_lock finding(mutex_);
  Entry& entry = entries_[shape];
  finding.unlock();
  const std::lock_guard filling(entry.mutex);
  for (auto stage = static_cast<int>(entry.stages.size()); stage < shape.stages; ++stage)
    entry.stages.push_back(reduce(outline_of(shape, stage), shape.chunks));
  return entry.stages;
}

}  // namespace memest
