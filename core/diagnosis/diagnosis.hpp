#pragma once

#include "diagnosis/occupancy.hpp"
#include "diagnosis/suspects.hpp"
#include "plan/plan.hpp"

namespace memest {

enum class FailureCause : std::uint8_t {
  none,
  too_large,
  fragmentation,
  other_process,
  outside_allocator,
  host_memory,
  unexplained,
};

struct Diagnosis {
  Log log;
  FailureCause cause = FailureCause::none;
  /// The failure that the cause is of: the first that shows the allocator's state, else the first.
  std::size_t chief = 0;
  std::optional<Occupancy> occupancy;

  // The rest needs a job.

  bool has_job = false;
  std::string why_no_job;                         ///< Where the log states one that memest refuses.
  std::vector<std::vector<std::string>> tensors;  ///< For each failure, those of its size.
  std::vector<Difference> differences;
  std::vector<Comparison> comparisons;
  /// What the log shows of the peak, where that is more than the job would use.
  std::optional<double> excess_peak;
  std::vector<Suspect> suspects;
  std::optional<Budget> budget;  ///< What a change must fit in, where one is called for.

  const Failure* failure() const { return log.failures.empty() ? nullptr : &log.failures[chief]; }
};

/// The evaluator's job is the run's; it may have none. It is left holding that job, or the log's
/// own, with the log's capacity.
Diagnosis diagnose(Evaluator& evaluator, const std::string& log_path);

/// Puts the capacity, overhead and slack of a run of the evaluator's job in place of the presets'.
void calibrate(Evaluator& evaluator, const std::string& log_path);

}  // namespace memest
