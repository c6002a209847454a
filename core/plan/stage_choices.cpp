#include "plan/stage_choices.hpp"

namespace memest {

StageChooser::StageChooser(Engine& engine, RecomputeRule rule, Budget budget,
                           std::function<void(Count)> on_work)
    : engine_(engine), rule_(rule), budget_(budget), on_work_(std::move(on_work)) {
  const Job& job = engine.job();
  const std::span<const LayerKind* const> kinds = engine.decoder().pattern().kinds();
  for (int layer = 0; layer < job.layers() + job.mtp_layers(); ++layer) {
    const auto kind =
        std::ranges::find(kinds, &engine.decoder().pattern().kind_of(layer)) - kinds.begin();
    const bool is_end = layer == 0 || layer == job.layers() - 1;
    kinds_ += static_cast<char32_t>((kind * (kMostKinds + 1) + job.measured_kind(layer)) * 2 +
                                    (is_end ? 1 : 0));
  }
  for (const Cell& cell : engine.cells()) {
    for (const PlacedRun& run : engine.runs(cell.stage, cell.chunk)) {
      if (run.block->key.role != Role::layer) continue;
      on_work_(0);
      for (const Recompute mode : {Recompute::none, Recompute::selective, Recompute::full})
        reads_layer_ |= (run.module->price_as(run, mode).depends_on & bit(Where::layer)) != 0;
    }
  }
}

void StageChooser::apply(const StageChoice& choice, std::span<Cell> cells) const {
  int full = choice.full;
  int selective = choice.selective;
  for (Cell& cell : cells) {
    cell.full =
        std::min(cell.size(), rule_.form == RecomputeRule::Form::same_count ? rule_.count : full);
    cell.selective = rule_.form == RecomputeRule::Form::all_selective
                         ? cell.size()
                         : std::min(cell.size() - cell.full, selective);
    full -= cell.full;
    selective -= cell.selective;
  }
}

StageChoice StageChooser::price(std::span<const Cell> cells, int full, int selective) {
  on_work_(++work_);
  StageChoice choice{full, selective};
  scratch_.assign(cells.begin(), cells.end());
  apply(choice, scratch_);
  const StageCost& cost = engine_.price_stage_with(scratch_);
  choice.required = budget_.need(cost.required);
  choice.resident = cost.resident;
  choice.passes = cost.pass_seconds;
  choice.finishes = engine_.finishing_seconds(cost);
  return choice;
}

/// Recomputing more never takes less time, so each count stops at the first that fits.
StageChoice StageChooser::best_counts(std::span<const Cell> cells) {
  StageChoice best = price(cells, 0, 0);
  if (rule_.form != RecomputeRule::Form::any) return best;
  int layers = 0;
  for (const Cell& cell : cells) layers += cell.size();
  const bool may_select = engine_.job().runtime().has_mode(Recompute::selective);
  for (int full = 0; full <= layers; ++full) {
    for (int selective = 0; selective <= (may_select ? layers - full : 0); ++selective) {
      const StageChoice next = price(cells, full, selective);
      const bool has_fit = best.required <= budget_.bytes;
      if (has_fit && next.passes >= best.passes) {
        if (selective == 0) return best;
        break;
      }
      if (next.required <= budget_.bytes || (!has_fit && next.required < best.required))
        best = next;
      if (next.required <= budget_.bytes) break;
    }
  }
  return best;
}

const StageChoice& StageChooser::choose(std::span<const Cell> cells) {
  // A look-up takes little longer than a reading of the clock.
  constexpr Count kLookUpsPerReport = 64;
  if (++work_ % kLookUpsPerReport == 0) on_work_(work_);
  key_.assign(1, static_cast<char32_t>(cells.front().stage));
  for (const Cell& cell : cells) {
    key_ += static_cast<char32_t>(cell.layers);
    if (reads_layer_) key_ += static_cast<char32_t>(cell.first_layer);
    key_.append(kinds_, cell.first_layer, cell.layers);
  }
  const auto found = known_.find(key_);
  return found != known_.end() ? found->second : known_[key_] = best_counts(cells);
}

}  // namespace memest
