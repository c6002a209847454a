#pragma once

#include <map>

#include "estimate/legs.hpp"
#include "estimate/phases.hpp"
#include "schedule/cache.hpp"
#include "schedule/custom.hpp"

namespace memest {

struct StageCost {
  const StageSchedule* schedule = nullptr;
  const PricedBlock* rank = nullptr;
  bool holds_embedding = false;
  double standing = 0;  ///< Alive through every pass: all that is held, and once per step.
  double in_passes = 0;
  double in_update = 0;
  double resident = 0;
  double on_host = 0;
  double outside_pool = 0;  ///< The libraries' own buffers, without the context and communicators.
  double graph_pool = 0;    ///< What CUDA graphs reserve beyond the peak, and never lend out.
  Churn churn;
  double reserved = 0;
  Spread required{};
  double pass_seconds = 0;  ///< One micro-batch, forward and backward through every chunk.
  double forward_seconds = 0;
  double once_seconds = 0;
  /// In the order of a step, where it has more than training.
  std::vector<Phase> phases;
  double in_phases = 0;

  /// Without the models beside this one.
  double own_peak() const { return std::max(in_passes, in_update); }
  double peak() const { return std::max(own_peak(), in_phases); }
  /// Raises `reserved` and `required` to what a device shows with this pool.
  void allow_for(const Spread& pool, const Overhead& overhead) {
    reserved = std::max(reserved, pool.likely + graph_pool);
    const auto with_rest = [&](double most, double pooled, double outside) {
      return std::max(most, pooled + graph_pool + outside_pool + outside);
    };
    required = Spread::of(with_rest, required, pool, overhead.outside_pool());
  }
};

/// Prices one strategy after another. One thread uses one engine.
class Engine {
 public:
  explicit Engine(const Model& model,
                  std::shared_ptr<ScheduleCache> schedules = std::make_shared<ScheduleCache>());

  /// Prices every stage of `stated`: the model's job, perhaps with another strategy. Names and
  /// notes cost time, so they are kept only on request.
  Check evaluate(const Job& stated, bool keeps_names = false, const Tracer* tracer = nullptr);

  /// The two halves of `evaluate`, so that a caller can reject a job before it is priced.
  Check resolve(const Job& stated, bool keeps_names = false, const Tracer* tracer = nullptr);
  /// It sees each stage as soon as that is priced, and gives true to stop. No result then holds.
  using Veto = std::function<bool(const StageCost&)>;
  Check price(const Veto& veto = {});
  /// Less than `price`: only `all_runs` holds after it.
  void price_blocks();
  /// After an evaluation: prices one stage as if these, one per chunk, were its cells. The other
  /// stages' results no longer hold.
  const StageCost& price_stage_with(std::span<const Cell> cells);

  // The last evaluation's results.

  const Model& model() const { return model_; }
  const std::shared_ptr<ScheduleCache>& schedule_cache() const { return cache_; }
  const Job& job() const { return job_; }
  const Overhead& overhead() const { return overhead_; }
  /// Why the framework would not run the job, which memest prices all the same; null if it would.
  const char* refusal() const;
  /// Null unless the step has other phases than training.
  const Phases* phases() const { return phases_.get(); }
  const Module& decoder() const { return decoder_; }
  /// The modules before the language model, in order.
  const std::deque<Module>& earlier_modules() const { return earlier_; }
  /// The language model's, in model order.
  const std::vector<Cell>& cells() const { return decoder_.cells(); }
  std::size_t cell_index(int stage, int chunk) const;
  std::span<const PlacedRun> runs(int stage, int chunk) const;
  std::span<const PlacedRun> all_runs() const { return runs_; }
  std::span<const ChunkBytes> chunk_bytes(int stage) const;
  const std::vector<StageCost>& stages() const { return stages_; }
  /// The stage with the highest required bytes.
  const StageCost& neediest() const;
  /// The slowest stage's `finishing_seconds`, and the pipeline's bubble.
  double step_seconds() const;
  double bubble() const { return bubble_; }
  double finishing_seconds(const StageCost& stage) const;
  /// A stage's actions; `window` is as for `outline_of`.
  Outline outline(int stage, Count window) const;
  /// Whether the stage's backwards run beside the next forward.
  bool overlaps_passes(int stage) const;

 private:
  void begin_pricing();
  void prepare_schedules();
  void price_cell(std::size_t index);
  void price_stage(int stage);

  const Model& model_;
  Module decoder_;
  const Job& job_;  // the decoder's
  std::deque<Module> earlier_;
  std::unique_ptr<Phases> phases_;
  Overhead overhead_{};
  double bubble_ = 0;
  std::vector<PlacedRun> runs_;
  std::vector<std::pair<std::size_t, std::size_t>> runs_of_cell_;  // the first, and how many
  std::vector<ChunkBytes> chunk_bytes_;                            // by stage, then chunk
  std::vector<StageCost> stages_;
  std::vector<BlockRun> stage_blocks_;
  std::vector<BlockRun> previous_blocks_;
  const PricedBlock* previous_rank_ = nullptr;
  std::shared_ptr<ScheduleCache> cache_;
  std::map<ScheduleShape, const std::vector<StageSchedule>*> schedules_;  // found without a lock
  LegPlanner legs_;
  CustomPipeline custom_;
  std::vector<StageSchedule> own_schedules_;  // those that depend on more than a shape
};

}  // namespace memest
