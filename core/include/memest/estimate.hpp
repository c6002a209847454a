#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "memest/value.hpp"

// The result of an estimate. Sizes are bytes on one device; docs/output.md defines each figure.

namespace memest {

using Bytes = std::int64_t;
/// Bytes by category, in a fixed order, with every category present.
using Breakdown = std::vector<std::pair<std::string, Bytes>>;

enum class LayerType : std::uint8_t {
  embedding,
  no_recompute,
  selective_recompute,
  full_recompute,
  output
};

/// The blocks of a pipeline, as [stage][chunk] lists.
using Partition = std::vector<std::vector<std::vector<LayerType>>>;

/// The number that a slot gives. For activations it has two parts.
struct SlotValue {
  double each = 0;           ///< Activations: of one micro-batch.
  double all_in_flight = 0;  ///< Those from a formula that read `micro_factor`.
};

/// One layer, embedding or output layer on a stage.
struct LayerEstimate {
  LayerType type = LayerType::no_recompute;
  std::string kind;    ///< embedding, dense, moe, mtp, output, or a plugin's.
  std::string module;  ///< Empty for the language model.
  int chunk = 0;
  int layer = 0;  ///< In model order, from 0.
  int in_flight = 0;
  std::int64_t parameters = 0;
  std::int64_t routed_parameters = 0;  ///< The part of them in routed experts,
  std::int64_t shared_parameters = 0;  ///< and in shared ones.
  Bytes static_bytes = 0;
  Bytes saved_bytes = 0;    ///< Per micro-batch.
  Bytes buffer_bytes = 0;   ///< Communication buffers, gathered weights and caches.
  Bytes dynamic_bytes = 0;  ///< What all micro-batches in flight keep, plus buffer_bytes.
  Bytes working_bytes = 0;  ///< The most that its backward adds to what it kept.
  double flops = 0;         ///< Forward, per micro-batch.
  Breakdown breakdown;      ///< Of static_bytes + dynamic_bytes.
};

/// Tensors of one name that are alive at a stage's peak.
struct Tensor {
  std::string name;
  std::string category;
  std::string hook;  ///< The id of the hook that emitted it, if any.
  std::int64_t count = 0;
  Bytes bytes = 0;  ///< Of them all.
};

struct ChunkEstimate {
  int layers = 0;
  int mtp_layers = 0;
  int full_recompute = 0;
  int selective_recompute = 0;
  int in_flight = 0;
  Bytes saved_bytes = 0;
};

/// When a stage peaks.
struct PeakMoment {
  /// forward, loss, backward or optimizer; or a phase of the step in which another model runs.
  std::string phase;
  int chunk = 0;
  int micro_batch = 0;
  std::string block;  ///< "layer 12", "embedding", "output"; empty in the optimizer step.
};

struct StageEstimate : ChunkEstimate {
  int stage = 0;
  std::vector<ChunkEstimate> chunks;
  std::int64_t parameters = 0;
  Bytes peak_bytes = 0;
  Bytes static_bytes = 0;
  Bytes dynamic_bytes = 0;
  Bytes resident_bytes = 0;
  Bytes reserved_bytes = 0;
  Bytes required_bytes = 0;
  std::array<Bytes, 2> required_range{};
  Bytes host_bytes = 0;
  PeakMoment peak;
  Breakdown breakdown;
  std::vector<Tensor> tensors;  ///< Largest first.
  std::vector<LayerEstimate> layer_log;
};

/// A hook that was applied, and what it changed.
struct AppliedHook {
  std::string id;
  std::string version;
  std::string path;
  std::string module;  ///< Empty for the language model.
  std::vector<std::string> slots;
  std::vector<std::string> fields;
};

enum class Verdict : std::uint8_t { unknown, fits, tight, exceeds };

struct Estimate {
  Value job;  ///< Every field, resolved: a job file that gives the same result.
  std::int64_t parameters = 0;
  std::int64_t trainable_parameters = 0;
  std::int64_t active_parameters = 0;
  Bytes peak_bytes = 0;
  int peak_stage = 0;
  int required_stage = 0;  ///< The stage that needs most.
  Bytes required_bytes = 0;
  std::array<Bytes, 2> required_range{};
  std::optional<Bytes> capacity;
  Verdict verdict = Verdict::unknown;
  Bytes host_bytes = 0;
  std::optional<double> step_seconds;
  std::vector<StageEstimate> stages;
  std::vector<AppliedHook> hooks;
  std::string validation;  ///< How well this runtime has been checked against measurements.
  std::vector<std::string> assumptions;
  std::vector<std::string> unmodelled;
  std::vector<std::string> warnings;
};

}  // namespace memest
