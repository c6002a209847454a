#pragma once

#include "diagnosis/logged_job.hpp"

namespace memest {

/// A setting with which the job would have used what a log shows.
struct Suspect {
  Value::Map set;
  double peak = 0;
  std::vector<std::string> tensors;  ///< That then have the size of the failed request.
};

/// What a log shows of one stage's peak, or of the highest stage's.
struct Evidence {
  std::optional<int> stage;
  double least = 0;
  double most = kLargestSize;
  const Failure* failure = nullptr;
};

double peak_of(const Engine& engine, std::optional<int> stage);
/// The likeliest first: those under which a tensor has the request's size, and then the nearest.
std::vector<Suspect> find_suspects(const Engine& base, const Evidence& evidence,
                                   const std::vector<Difference>& differences);

}  // namespace memest
