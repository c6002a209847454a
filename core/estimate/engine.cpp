#include "estimate/engine.hpp"

#include "estimate/graph_pool.hpp"
#include "job/closed_form.hpp"
#include "job/quantities.hpp"

namespace memest {

Engine::Engine(const Model& model, std::shared_ptr<ScheduleCache> schedules)
    : model_(model), decoder_(model), job_(decoder_.job()), cache_(std::move(schedules)) {
  for (const Model& module : model.modules()) earlier_.emplace_back(module);
}

Check Engine::resolve(const Job& stated, bool keeps_names, const Tracer* tracer) {
  decoder_.keep_record(keeps_names, tracer);
  if (Check problem = decoder_.resolve(stated)) return problem;
  std::size_t home = 0;
  bool trains_earlier = false;
  for (Module& module : earlier_) {
    module.keep_record(keeps_names, tracer);
    if (Check problem = module.resolve_before(job_, home)) {
      problem->message =
          fmt::format("in module {}: {}", module.model().spec().module_name, problem->message);
      return problem;
    }
    module.start(home, trains_earlier);
    home = module.last_cell();
    trains_earlier = trains_earlier || !module.job().freeze();
  }
  decoder_.start(home, trains_earlier);
  if (!scores_tokens(job_.objective()) || job_.only_infers || job_.is_critic) {
    phases_.reset();
    return {};
  }
  if (!phases_) phases_ = std::make_unique<Phases>(*this);
  return phases_->resolve(stated, keeps_names);
}

const char* Engine::refusal() const {
  const char* refusal = decoder_.refusal();
  for (const Module& module : earlier_) {
    if (refusal == nullptr) refusal = module.refusal();
  }
  return refusal;
}

void Engine::price_cell(std::size_t index) {
  const Cell& cell = cells()[index];
  Position position{cell.stage, cell.chunk, 0,
                    stages_[cell.stage].schedule->chunk_in_flight[cell.chunk]};
  position[index_of(Where::is_first_chunk)] = index == 0 ? 1 : 0;
  position[index_of(Where::is_last_chunk)] = index + 1 == cells().size() ? 1 : 0;
  const std::size_t first = runs_.size();
  runs_.push_back(
      {&decoder_.pricer().price({.role = Role::inputs}, position), 1, position, &decoder_});
  bool& holds_embedding = stages_[cell.stage].holds_embedding;
  for (Module& module : earlier_) module.add_runs(index, position, holds_embedding, runs_);
  decoder_.add_runs(index, position, holds_embedding, runs_);
  runs_of_cell_[index] = {first, runs_.size() - first};
}

Check Engine::evaluate(const Job& stated, bool keeps_names, const Tracer* tracer) {
  if (Check problem = resolve(stated, keeps_names, tracer)) return problem;
  return price();
}

void Engine::begin_pricing() {
  if (job_.schedule().actions) custom_ = run_custom_schedule(job_);
  bubble_ = job_.schedule().actions ? custom_.bubble : bubble_share(job_);
  stages_.assign(job_.pp(), {});
  chunk_bytes_.resize(cells().size());
  runs_.clear();
  runs_of_cell_.resize(cells().size());
  prepare_schedules();
  legs_.forget_blocks();
  previous_blocks_.clear();
}

void Engine::price_blocks() {
  begin_pricing();
  for (std::size_t index = 0; index < cells().size(); ++index) price_cell(index);
}

Check Engine::price(const Veto& veto) {
  begin_pricing();
  if (stages_.front().schedule->in_flight == kTooManyInFlight) {
    return Problem{Field::seq_split, "too large",
                   "a stage would hold over 2^31 pieces at once; lower seq_split or "
                   "micro_batch_group"};
  }
  for (std::size_t index = 0; !veto && index < cells().size(); ++index) price_cell(index);
  overhead_ = overhead_of(model_, job_);
  if (Check problem = phases_ ? phases_->price() : Check()) return problem;
  const auto stages = static_cast<int>(job_.pp());
  for (int turn = 0; turn < stages; ++turn) {
    // The first stage is most often the fullest, and the last the slowest.
    const int stage = !veto || turn == 0 ? turn : (turn == 1 ? stages : turn) - 1;
    for (int chunk = 0; veto && chunk < job_.vpp(); ++chunk) price_cell(cell_index(stage, chunk));
    price_stage(stage);
    if (veto && veto(stages_[stage])) return {};
  }
  if (!(neediest().required.high < kLargestSize)) {
    return Problem{Field::hidden, "too large",
                   "the estimate overflows the limit of 2^53 bytes; check the model's sizes"};
  }
  return {};
}

const StageCost& Engine::price_stage_with(std::span<const Cell> cells) {
  const int stage = cells.front().stage;
  stages_[stage] = {.schedule = stages_[stage].schedule};
  runs_.clear();
  previous_blocks_.clear();
  legs_.forget_blocks();
  decoder_.pricer().release_unshared();
  for (Module& module : earlier_) module.pricer().release_unshared();
  for (const Cell& cell : cells) {
    const std::size_t index = cell_index(stage, cell.chunk);
    decoder_.replace_cell(index, cell);
    price_cell(index);
  }
  price_stage(stage);
  return stages_[stage];
}

double Engine::finishing_seconds(const StageCost& stage) const {
  const double passes = job_.number(Field::micro_batches) * seq_chunks(job_);
  return (passes - bubble_) * stage.pass_seconds + stage.once_seconds;
}

double Engine::step_seconds() const {
  double slowest = 0;
  double through = 0;
  for (const StageCost& stage : stages_) {
    slowest = std::max(slowest, finishing_seconds(stage));
    through += stage.pass_seconds;
  }
  return slowest + bubble_ * through;
}

Outline Engine::outline(int stage, Count window) const {
  if (job_.schedule().actions) return outline_of(custom_.stages[stage]);
  return outline_of(shape_of(job_, model_.runtime().data().even_rounds), stage, window);
}

bool Engine::overlaps_passes(int stage) const {
  if (!job_.overlap_ep() || job_.schedule().actions) return false;
  // A stage whose warm-up takes every forward has none left to overlap.
  const double passes =
      job_.number(Field::micro_batches) * seq_chunks(job_) * job_.number(Field::vpp);
  return job_.schedule().order == Schedule::Order::one_f_one_b &&
         stages_[stage].schedule->in_flight < passes;
}

void Engine::prepare_schedules() {
  const auto stages = static_cast<int>(job_.pp());
  const auto chunks = static_cast<int>(job_.vpp());
  const bool is_custom = static_cast<bool>(job_.schedule().actions);
  const bool closed = job_.in_flight_rule() == InFlightRule::closed_form;
  const std::vector<StageSchedule>* shared = nullptr;
  if (!is_custom && !closed) {
    const ScheduleShape shape = shortened(shape_of(job_, model_.runtime().data().even_rounds));
    const std::vector<StageSchedule>*& known = schedules_[shape];
    if (known == nullptr) known = &cache_->stages_of(shape);
    shared = known;
  }
  const bool may_override = !model_.bindings()[Slot::micro_factor].empty();
  if (!is_custom && !closed && !may_override) {
    for (int stage = 0; stage < stages; ++stage) stages_[stage].schedule = &(*shared)[stage];
    return;
  }
  own_schedules_.resize(stages);
  for (int stage = 0; stage < stages; ++stage) {
    StageSchedule& own = own_schedules_[stage];
    bool is_fixed = closed && !is_custom;
    if (!is_fixed) own = is_custom ? reduce(outline(stage, kWholeStep), chunks) : (*shared)[stage];
    std::vector<int> counts(chunks);
    bool overridden = false;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const int count =
          is_fixed ? closed_form_in_flight(job_, stage, chunk) : own.chunk_in_flight[chunk];
      const std::optional<int> formula = decoder_.pricer().micro_factor({stage, chunk, 0, count});
      counts[chunk] = formula.value_or(count);
      overridden = overridden || formula.has_value();
    }
    if (is_fixed || overridden) own = fixed_in_flight(std::move(counts), job_.micro_batches() > 1);
    stages_[stage].schedule = &own;
  }
}

void Engine::price_stage(int stage) {
  StageCost& cost = stages_[stage];
  double held = 0;
  double gradients = 0;
  double between_steps = 0;
  double update_temp = 0;
  const auto add_standing = [&](const PricedBlock& block, int count) {
    held += count * block.held;
    cost.standing += count * (block.held + block.during_passes);
    between_steps += count * block.between_steps;
    update_temp += count * block.update_temp;
    cost.on_host += count * block.on_host;
    cost.outside_pool += count * block.outside_pool;
  };
  const bool overlaps = overlaps_passes(stage);
  stage_blocks_.clear();
  for (int chunk = 0; chunk < job_.vpp(); ++chunk) {
    const std::span<const PlacedRun> placed = runs(stage, chunk);
    Profile forward;
    Profile first_backward;
    Profile backward;
    double saved = 0;
    double chunk_gradients = 0;
    double offloaded = 0;
    for (const auto& [block, count, position, module] : placed) {
      add_standing(*block, count);
      cost.churn.add(block->churn, count);
      forward.append(block->forward, count);
      saved += count * block->saved;
      cost.pass_seconds += count * (block->time.forward + block->time.backward);
      cost.forward_seconds += count * block->time.forward;
      cost.once_seconds += count * block->time.once;
      chunk_gradients += count * block->gradients;
      offloaded += count * block->offloaded;
      stage_blocks_.push_back({block, count});
    }
    for (auto run = placed.rbegin(); run != placed.rend(); ++run) {
      first_backward.append(run->block->first_backward, run->count);
      backward.append(run->block->backward, run->count);
    }
    ChunkBytes& bytes = chunk_bytes_[stage * job_.vpp() + chunk];
    bytes = {saved, chunk_gradients, forward.peak, first_backward.peak, backward.peak};
    // Only then does a block's peak depend on another block.
    if (overlaps || offloaded > 0) legs_.find_peaks(placed, overlaps, bytes);
    cost.on_host += offloaded * cost.schedule->chunk_in_flight[chunk];
    gradients += chunk_gradients;
  }
  const Position position{stage, 0, 0, cost.schedule->in_flight};
  if (stage_blocks_ != previous_blocks_ || !holds_at(*previous_rank_, position))
    previous_rank_ = &decoder_.pricer().price_rank(position, stage_blocks_);
  cost.rank = previous_rank_;
  previous_blocks_.swap(stage_blocks_);
  add_standing(*cost.rank, 1);
  cost.resident = held + between_steps;
  cost.in_update = cost.resident + gradients + update_temp;
  cost.in_passes = cost.standing + highest(*cost.schedule, chunk_bytes(stage), nullptr);
  cost.graph_pool = graph_pool_of(*this, stage);
  cost.churn.update = std::min(update_temp, cost.in_passes - cost.standing);
  cost.allow_for(overhead_.reserved(cost.peak(), cost.churn), overhead_);
  if (phases_) phases_->add_to(stage, overhead_, cost);
}

std::size_t Engine::cell_index(int stage, int chunk) const {
  const auto stages = static_cast<std::size_t>(job_.pp());
  const std::size_t row = chunk * stages;
  return row + (cells()[row].stage == 0 ? stage : stages - 1 - stage);
}

std::span<const PlacedRun> Engine::runs(int stage, int chunk) const {
  const auto [first, count] = runs_of_cell_[cell_index(stage, chunk)];
  return std::span(runs_).subspan(first, count);
}

std::span<const ChunkBytes> Engine::chunk_bytes(int stage) const {
  return std::span(chunk_bytes_).subspan(stage * job_.vpp(), job_.vpp());
}

const StageCost& Engine::neediest() const {
  return *std::ranges::max_element(stages_, {},
                                   [](const StageCost& cost) { return cost.required.likely; });
}

}  // namespace memest
