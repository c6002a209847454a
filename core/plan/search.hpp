#pragma once

#include <functional>

#include "plan/plan.hpp"

namespace memest {

struct SearchOptions {
  std::vector<Field> vary;  ///< Of `kSearchFields`.
  double budget = 0;
  std::size_t top = 0;  ///< 0 for all.
  int threads = 1;      ///< 0 for one on each core.
  /// Called on the calling thread with the part that is done.
  std::function<void(double)> progress;
};

struct SearchResult {
  Count evaluated = 0;  ///< Priced in full, on every stage.
  Count fitting = 0;
  std::map<std::string, Count> rejected;
  std::vector<Plan> plans;    ///< Fastest first.
  double least_required = 0;  ///< Of all that were priced.
};

/// The fields of these names; without names, all that no option sets.
std::vector<Field> varied_fields(const Model& model, const std::vector<std::string>& names);

/// Prices every strategy for the devices and the global batch of the job that `base` holds.
SearchResult search(const Engine& base, const SearchOptions& options);

}  // namespace memest
