#pragma once

#include <map>

#include "estimate/overhead.hpp"
#include "estimate/pricer.hpp"
#include "job/placement.hpp"
#include "schedule/moments.hpp"

namespace memest {

/// Equal blocks in a row, and where the first of them stands.
struct PlacedRun {
  const PricedBlock* block;
  int count;
  Position position;
};

struct StageCost {
  const StageSchedule* schedule = nullptr;
  const PricedBlock* rank = nullptr;
  double standing = 0;  ///< Alive through every pass: all that is held, and once per step.
  double in_passes = 0;
  double in_update = 0;
  double resident = 0;
  double on_host = 0;
  double reserved = 0;
  Spread required{};

  double peak() const { return std::max(in_passes, in_update); }
};

/// Prices one strategy after another. One thread uses one engine.
class Engine {
 public:
  explicit Engine(const Model& model) : model_(model), pricer_(model) {}

  /// Prices every stage of `stated`: the model's job, perhaps with another strategy. Names cost
  /// time, so they are kept only on request.
  Check evaluate(const Job& stated, bool keeps_names = false, const Tracer* tracer = nullptr);

  // The last evaluation's results.

  const Model& model() const { return model_; }
  const Job& job() const { return job_; }
  const HookChanges& hook_changes() const { return changes_; }
  /// In model order.
  const std::vector<Cell>& cells() const { return cells_; }
  std::size_t cell_index(int stage, int chunk) const;
  std::span<const PlacedRun> runs(int stage, int chunk) const;
  std::span<const ChunkBytes> chunk_bytes(int stage) const;
  const std::vector<StageCost>& stages() const { return stages_; }
  /// The stage with the highest required bytes.
  const StageCost& neediest() const;
  /// Every action of a stage, in order.
  Actions actions(int stage) const;

  /// Prices a run's block as if it were recomputed another way.
  const PricedBlock& price_as(const PlacedRun& run, Recompute mode);

 private:
  void prepare_schedules();
  void price_cell(const Cell& cell, int first_layer);
  void price_layers(const Cell& cell, int from, int to, Position position);
  BlockKey layer_key(const Cell& cell, int offset, int layer) const;
  void add_run(const BlockKey& key, int count, Position position);
  void price_stage(int stage);

  const Model& model_;
  Pricer pricer_;
  Job job_;
  HookChanges changes_;
  Overhead overhead_{};
  std::vector<Cell> cells_;
  std::vector<RecomputeRange> ranges_;
  std::vector<PlacedRun> runs_;
  std::vector<std::size_t> first_run_;   // by cell, and one past the end
  std::vector<ChunkBytes> chunk_bytes_;  // by stage, then chunk
  std::vector<StageCost> stages_;
  std::vector<char> holds_embedding_;  // by stage
  std::vector<BlockRun> stage_blocks_;
  std::vector<BlockRun> previous_blocks_;
  std::map<ScheduleShape, std::vector<StageSchedule>> schedules_;
  std::vector<StageSchedule> own_schedules_;  // those that depend on more than a shape
};

}  // namespace memest
