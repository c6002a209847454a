#include "schedule/custom.hpp"

#include "job/placement.hpp"
#include "job/quantities.hpp"

namespace memest {
namespace {

[[noreturn]] void fail_stage(const Job& job, int stage, std::string_view cause) {
  throw PluginError(fmt::format("{}: schedule {} on stage {} {}", job.schedule().plugin_path,
                                job.text(Field::schedule), stage, cause));
}

void check_stage(const Job& job, int stage, const Actions& actions, Count passes) {
  std::vector<std::array<Count, 3>> done(job.vpp());
  for (const auto [pass, chunk] : actions) {
    if (chunk < 0 || chunk >= job.vpp())
      fail_stage(job, stage, fmt::format("names chunk {}", chunk));
    auto& [forwards, inputs, weights] = done[chunk];
    forwards += pass == Pass::forward ? 1 : 0;
    inputs += pass == Pass::backward || pass == Pass::backward_input ? 1 : 0;
    weights += pass == Pass::backward || pass == Pass::backward_weight ? 1 : 0;
    if (weights > inputs || inputs > forwards)
      fail_stage(job, stage, "runs a backward before its forward");
  }
  for (const auto& [forwards, inputs, weights] : done) {
    if (forwards != passes || weights != forwards)
      fail_stage(job, stage,
                 "does not run each micro-batch forward and backward once in each chunk");
  }
}

/// Runs the stages' actions as their inputs arrive. Forward and each half of backward take one
/// tick.
class Clockwork {
 public:
  Clockwork(const Job& job, const std::vector<Actions>& stages)
      : job_(job), stages_(stages), progress_(stages.size()) {
    lay_out_cells(job, cells_);
    sent_.resize(cells_.size());
    for (std::size_t index = 0; index < cells_.size(); ++index)
      progress_[cells_[index].stage].cells.push_back(index);
  }

  /// The tick at which the last stage ends.
  int run() {
    for (bool moved = true; std::exchange(moved, false);) {
      for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
        while (advance(stage)) moved = true;
      }
    }
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      const std::size_t next = progress_[stage].next;
      if (next == stages_[stage].size()) continue;
      fail_stage(
          job_, static_cast<int>(stage),
          fmt::format("deadlocks: its action {} waits for a stage that is waiting too", next));
    }
    return std::ranges::max(progress_, {}, &Progress::tick).tick;
  }

 private:
  struct Progress {
    std::size_t next = 0;
    int tick = 0;
    std::vector<std::size_t> cells;  // by chunk
  };
  /// When each micro-batch left a cell.
  struct Sent {
    std::vector<int> activations;
    std::vector<int> gradients;
  };

  bool advance(std::size_t stage) {
    Progress& own = progress_[stage];
    if (own.next == stages_[stage].size()) return false;
    const auto [pass, chunk] = stages_[stage][own.next];
    if (pass == Pass::backward_weight) {
      ++own.tick;
    } else {
      const bool is_forward = pass == Pass::forward;
      const auto direction = is_forward ? &Sent::activations : &Sent::gradients;
      const std::size_t cell = own.cells[chunk];
      std::vector<int>& sent = sent_[cell].*direction;
      if (cell != (is_forward ? 0 : cells_.size() - 1)) {
        const std::vector<int>& arrived = sent_[is_forward ? cell - 1 : cell + 1].*direction;
        if (arrived.size() <= sent.size()) return false;
        own.tick = std::max(own.tick, arrived[sent.size()]);
      }
      own.tick += pass == Pass::backward ? 2 : 1;
      sent.push_back(own.tick);
    }
    ++own.next;
    return true;
  }

  const Job& job_;
  const std::vector<Actions>& stages_;
  std::vector<Cell> cells_;
  std::vector<Progress> progress_;
  std::vector<Sent> sent_;
};

}  // namespace

CustomPipeline run_custom_schedule(const Job& job) {
  const double passes = job.number(Field::micro_batches) * seq_chunks(job);
  CustomPipeline pipeline;
  for (int stage = 0; stage < job.pp(); ++stage) {
    pipeline.stages.push_back(job.schedule().actions(job, stage));
    check_stage(job, stage, pipeline.stages.back(), static_cast<Count>(passes));
  }
  const double rounds = Clockwork(job, pipeline.stages).run() / (3 * job.number(Field::vpp));
  if (job.pp() > 1) pipeline.bubble = (rounds - passes) / (job.number(Field::pp) - 1);
  return pipeline;
}

}  // namespace memest
