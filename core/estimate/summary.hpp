#pragma once

#include "estimate/engine.hpp"
#include "memest/estimate.hpp"

namespace memest {

/// The whole result of an engine's last evaluation, which must have kept its names.
Estimate summarize(const Engine& engine);

/// One block's record, were it to stand where `run` does.
LayerEstimate describe_block(const PricedBlock& block, const PlacedRun& run);

/// The resolved job, as a job file.
Value job_document(const Engine& engine, const std::vector<std::string>& unmodelled);

/// The input's own notes, and those that the job gives rise to.
Notes gather_notes(const Engine& engine);

}  // namespace memest
