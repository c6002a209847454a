#pragma once

#include "job/job.hpp"

namespace memest {

/// The micro-batches that one chunk holds, by MemEst's closed form for `schedule`.
int closed_form_in_flight(const Job& job, const Schedule& schedule, int stage, int chunk);

inline int closed_form_in_flight(const Job& job, int stage, int chunk) {
  return closed_form_in_flight(job, job.schedule(), stage, chunk);
}

}  // namespace memest
