#pragma once

#include "evaluator/session.hpp"
#include "logs/log.hpp"

// A log beside the job that it is said to be of.

namespace memest {

/// With the formats of the session's plugins and data files.
Log read_log_for(Session& session, const std::string& path);

/// The log's capacity, and its settings for those that the job leaves open.
Observed observed_in(const Log& log, const Spec& spec);
/// Where the job cannot run with the implied settings, they are left out.
void observe_or_fall_back(Session& session, Observed observed, const Value& document = {});

/// Gives each failure and reading the stage of its rank, where that can be told.
void assign_stages(Log& log, const Job* job);

struct Difference {
  std::string name;
  Value in_log;
  Value in_job;
};
std::vector<Difference> differences_of(const Log& log, const Job& job, const Estimate& estimate);
/// The fields that would make the job that of the log.
Value::Map as_logged(const std::vector<Difference>& differences);
/// "seq 8192 (the job has 2048), ...".
std::string differences_text(const std::vector<Difference>& differences);

/// How far a measured peak may lie from this estimate, and still be of the same job.
double agreed_error(double peak);

/// One stage's highest readings, and the estimate for the same point of the run.
struct Comparison {
  int stage = 0;
  bool lacks_moments = false;  ///< The readings are all from before the optimizer had its state.
  std::optional<double> measured_peak;
  std::optional<double> measured_pool;
  std::optional<double> measured_outside;
  double peak = 0;
  Spread pool;
  bool agrees = true;
};
std::vector<Comparison> compare_stages(const Log& log, const Engine& engine);

}  // namespace memest
