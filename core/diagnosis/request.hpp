#pragma once

#include "estimate/engine.hpp"
#include "logs/log.hpp"

namespace memest {

/// The stage that failed; nothing if the log does not tell, or if the job has no such stage.
std::optional<int> failed_stage(const Failure& failure, const Engine& engine);

/// The names of the job's tensors that have the size of the failed request and are made in its
/// phase, the likeliest first. The engine must have kept its names.
std::vector<std::string> tensors_like(const Failure& failure, const Engine& engine);

}  // namespace memest
