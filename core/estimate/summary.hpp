#pragma once

#include "estimate/engine.hpp"
#include "memest/estimate.hpp"

namespace memest {

/// The whole result of an engine's last evaluation, which must have kept its names.
Estimate summarize(const Engine& engine);

/// One phase of a step that has several.
struct PhaseEstimate {
  std::string name;
  Bytes peak_bytes = 0;                    ///< On the stage where it is highest.
  std::optional<double> cached_sequences;  ///< Of a rollout.
};
/// What the fullest node's devices offload together.
struct HostLoad {
  Bytes bytes = 0;
  Count devices = 0;
};
/// These lie beside `Estimate`, whose size programs were built with.
struct Details {
  std::vector<PhaseEstimate> phases;
  std::vector<Breakdown> overheads;  ///< By stage: what lies between its peak and its need.
  HostLoad node;
};
Details details_of(const Engine& engine);

/// The seconds of a step by their cause, on the slowest stage. They add up to the step.
std::vector<std::pair<CauseInfo, double>> step_by_cause(const Engine& engine);

/// One block's record, were it to stand where `run` does.
LayerEstimate describe_block(const PricedBlock& block, const PlacedRun& run);

/// The resolved job, as a job file.
Value job_document(const Engine& engine, const std::vector<std::string>& unmodelled);

/// Whether a field's plugin has a say in a module: it applies, or the job uses something that it
/// added to the registry.
bool is_in_use(const Extensions::OwnField& field, const Module& module);
/// Adds what plugins noted, and what they leave unpriced. Throws where two of them disagree.
void note_plugins(const Engine& engine, Notes& notes);

/// Adds a note for each stated field that changes nothing, and that has none yet.
void note_idle_fields(const Engine& engine, Notes& notes);

/// How the warning starts that a framework would refuse the job.
constexpr std::string_view kCannotRun = "the framework cannot run this strategy: ";

/// Which way the true figures lie from those of an estimate that left settings out.
enum class Bound : std::uint8_t { none, upper, lower, unknown };
Bound bound_of(const Estimate& estimate);

/// What measurements say about a job like this one.
std::string validation_of(const Engine& engine);

/// The input's own notes, and those that the job gives rise to.
Notes gather_notes(const Engine& engine);

}  // namespace memest
