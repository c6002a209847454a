#pragma once

#include <map>
#include <mutex>

#include "schedule/moments.hpp"

namespace memest {

/// Each shape's stages, reduced once. The threads of a search share one.
class ScheduleCache {
 public:
  /// The result holds for as long as the cache does.
  const std::vector<StageSchedule>& stages_of(const ScheduleShape& shape);

 private:
  struct Entry {
    std::mutex mutex;
    std::vector<StageSchedule> stages;
  };

  std::mutex mutex_;
  std::map<ScheduleShape, Entry> entries_;
};

}  // namespace memest
