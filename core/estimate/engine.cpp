#include "estimate/engine.hpp"

namespace memest {
namespace {

int& at(Position& position, Where where) { return position[index_of(where)]; }

/// A plugin's schedule must finish each micro-batch that it starts, in an order that can run.
void check_actions(const CustomSchedule& schedule, const Job& job, int stage,
                   const Actions& actions) {
  const auto broken = [&](std::string_view cause) {
    return PluginError(fmt::format("{}: schedule {} on stage {} {}", schedule.plugin_path,
                                   schedule.name, stage, cause));
  };
  std::vector<std::array<Count, 3>> done(job.vpp());
  for (const auto [pass, chunk] : actions) {
    if (chunk < 0 || chunk >= job.vpp()) throw broken(fmt::format("names chunk {}", chunk));
    auto& [forwards, inputs, weights] = done[chunk];
    forwards += pass == Pass::forward ? 1 : 0;
    inputs += pass == Pass::backward || pass == Pass::backward_input ? 1 : 0;
    weights += pass == Pass::backward || pass == Pass::backward_weight ? 1 : 0;
    if (weights > inputs || inputs > forwards) throw broken("runs a backward before its forward");
  }
  for (const auto& [forwards, inputs, weights] : done) {
    if (forwards != job.micro_batches() || weights != forwards) {
      throw broken("does not run each micro-batch forward and backward once in each chunk");
    }
  }
}

}  // namespace

Check Engine::evaluate(const Job& stated, bool keeps_names, const Tracer* tracer) {
  job_ = stated;
  if (Check problem = model_.resolve(job_, changes_)) return problem;
  if (Check problem = place_layers(job_, cells_)) return problem;
  ranges_ = parse_ranges(job_);
  pricer_.start(job_, tracer, keeps_names);
  stages_.assign(job_.pp(), {});
  holds_embedding_.assign(job_.pp(), 0);
  chunk_bytes_.resize(cells_.size());
  runs_.clear();
  first_run_.assign(1, 0);
  prepare_schedules();
  int first_layer = 0;
  for (const Cell& cell : cells_) {
    price_cell(cell, first_layer);
    first_layer += cell.size();
  }
  previous_blocks_.clear();
  overhead_ = overhead_of(model_, job_);
  for (int stage = 0; stage < job_.pp(); ++stage) price_stage(stage);
  if (!(neediest().required[2] < kLargestSize)) {
    return Problem{Field::hidden, "too large",
                   "the estimate overflows the limit of 2^53 bytes; check the model's sizes"};
  }
  return {};
}

Actions Engine::actions(int stage) const {
  if (const CustomSchedule* custom = model_.custom_schedule(job_.schedule().text())) {
    Actions actions = custom->actions(job_, stage);
    check_actions(*custom, job_, stage, actions);
    return actions;
  }
  return actions_of(shape_of(job_, model_.runtime().even_rounds).value_or(ScheduleShape{}), stage);
}

void Engine::prepare_schedules() {
  const auto stages = static_cast<int>(job_.pp());
  const auto chunks = static_cast<int>(job_.vpp());
  const bool is_custom = model_.custom_schedule(job_.schedule().text()) != nullptr;
  const bool closed = job_.in_flight_rule() == InFlightRule::closed_form;
  const std::vector<StageSchedule>* shared = nullptr;
  if (!is_custom) {
    const ScheduleShape shape =
        shortened(shape_of(job_, model_.runtime().even_rounds).value_or(ScheduleShape{}));
    std::vector<StageSchedule>& cached = schedules_[shape];
    for (auto stage = static_cast<int>(cached.size()); stage < stages && !closed; ++stage) {
      cached.push_back(reduce(actions_of(shape, stage), chunks));
    }
    shared = &cached;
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
    if (!is_fixed) own = is_custom ? reduce(actions(stage), chunks) : (*shared)[stage];
    std::vector<int> counts(chunks);
    bool overridden = false;
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const int count =
          is_fixed ? closed_form_in_flight(job_, stage, chunk) : own.chunk_in_flight[chunk];
      const std::optional<int> formula = pricer_.micro_factor({stage, chunk, 0, count});
      counts[chunk] = formula.value_or(count);
      overridden = overridden || formula.has_value();
    }
    if (is_fixed || overridden) own = fixed_in_flight(std::move(counts), job_.micro_batches() > 1);
    stages_[stage].schedule = &own;
  }
}

BlockKey Engine::layer_key(const Cell& cell, int offset, int layer) const {
  BlockKey key{.moe = job_.is_moe_layer(layer),
               .windowed = job_.is_windowed_layer(layer),
               .mtp = offset >= cell.layers};
  if (layer < std::ssize(job_.layer_kinds)) key.kind = job_.layer_kinds[layer];
  Bits ops = job_.recompute_ops();
  if (offset < cell.full) {
    key.recompute = Recompute::full;
    if (!key.mtp) key.rebuilt_before = static_cast<std::uint16_t>(offset % job_.recompute_group());
  } else if (offset < cell.full + cell.selective) {
    key.recompute = Recompute::selective;
  }
  for (const RecomputeRange& range : ranges_) {
    if (layer < range.first || layer >= range.first + range.count) continue;
    key.recompute = range.mode;
    const bool is_grouped = range.mode == Recompute::full && !key.mtp;
    key.rebuilt_before =
        is_grouped ? std::min(offset, layer - range.first) % job_.recompute_group() : 0;
    ops = range.ops.value_or(job_.recompute_ops());
  }
  if (key.recompute == Recompute::selective) key.ops = ops;
  return key;
}

void Engine::add_run(const BlockKey& key, int count, Position position) {
  const int last_layer = static_cast<int>(job_.layers()) - 1;
  while (count > 0) {
    const int layer = at(position, Where::layer);
    const bool is_layer = key.role == Role::layer;
    at(position, Where::is_first_layer) = is_layer && layer == 0 ? 1 : 0;
    at(position, Where::is_last_layer) = is_layer && layer == last_layer ? 1 : 0;
    const PricedBlock& block = pricer_.price(key, position);
    const auto asks = [&](Where where) { return (block.depends_on & bit(where)) != 0; };
    int equal = count;
    if (asks(Where::is_last_layer) && layer < last_layer)
      equal = std::min(count, last_layer - layer);
    if (asks(Where::layer) || (asks(Where::is_first_layer) && layer == 0)) equal = 1;
    runs_.push_back({&block, equal, position});
    count -= equal;
    at(position, Where::layer) += equal;
  }
}

/// Adds the cell's layers from offset `from` up to `to`; `position` is that of its first layer.
void Engine::price_layers(const Cell& cell, int from, int to, Position position) {
  const int first_layer = at(position, Where::layer);
  while (from < to) {
    const BlockKey key = layer_key(cell, from, first_layer + from);
    int end = from + 1;
    while (end < to && layer_key(cell, end, first_layer + end) == key) ++end;
    at(position, Where::layer) = first_layer + from;
    add_run(key, end - from, position);
    from = end;
  }
}

void Engine::price_cell(const Cell& cell, int first_layer) {
  const bool is_first = &cell == &cells_.front();
  const bool is_last = &cell == &cells_.back();
  Position position{cell.stage, cell.chunk, first_layer,
                    stages_[cell.stage].schedule->chunk_in_flight[cell.chunk]};
  at(position, Where::is_first_chunk) = is_first ? 1 : 0;
  at(position, Where::is_last_chunk) = is_last ? 1 : 0;
  char& holds_embedding = holds_embedding_[cell.stage];
  const auto add_embedding = [&](bool for_mtp) {
    add_run({.role = Role::embedding, .mtp = for_mtp, .shares_embedding = holds_embedding != 0}, 1,
            position);
    holds_embedding = 1;
  };
  add_run({.role = Role::inputs}, 1, position);
  if (is_first) add_embedding(false);
  price_layers(cell, 0, cell.layers, position);
  if (cell.mtp_layers > 0) add_embedding(true);
  price_layers(cell, cell.layers, cell.size(), position);
  at(position, Where::layer) += cell.size();
  if (is_last)
    add_run({.role = Role::output, .shares_embedding = holds_embedding != 0}, 1, position);
  first_run_.push_back(runs_.size());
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
  };
  stage_blocks_.clear();
  for (int chunk = 0; chunk < job_.vpp(); ++chunk) {
    const std::span<const PlacedRun> placed = runs(stage, chunk);
    Profile forward;
    Profile first_backward;
    Profile backward;
    double saved = 0;
    double chunk_gradients = 0;
    for (const auto& [block, count, position] : placed) {
      add_standing(*block, count);
      forward.append(block->forward, count);
      saved += count * block->saved;
      chunk_gradients += count * block->gradients;
      cost.on_host += count * block->offloaded * cost.schedule->chunk_in_flight[chunk];
      stage_blocks_.push_back({block, count});
    }
    for (auto run = placed.rbegin(); run != placed.rend(); ++run) {
      first_backward.append(run->block->first_backward, run->count);
      backward.append(run->block->backward, run->count);
    }
    chunk_bytes_[stage * job_.vpp() + chunk] = {saved, chunk_gradients, forward.peak,
                                                first_backward.peak, backward.peak};
    gradients += chunk_gradients;
  }
  const Position position{stage, 0, 0, cost.schedule->in_flight};
  const bool repeats =
      stage_blocks_ == previous_blocks_ && holds_at(*stages_[stage - 1].rank, position);
  cost.rank = repeats ? stages_[stage - 1].rank : &pricer_.price_rank(position, stage_blocks_);
  previous_blocks_.swap(stage_blocks_);
  add_standing(*cost.rank, 1);
  cost.resident = held + between_steps;
  cost.in_update = cost.resident + gradients + update_temp;
  cost.in_passes = cost.standing + highest(*cost.schedule, chunk_bytes(stage), nullptr);
  cost.reserved = overhead_.reserved(cost.peak(), 1);
  cost.required = overhead_.required(cost.peak());
}

std::size_t Engine::cell_index(int stage, int chunk) const {
  const auto stages = static_cast<std::size_t>(job_.pp());
  const std::size_t row = chunk * stages;
  return row + (cells_[row].stage == 0 ? stage : stages - 1 - stage);
}

std::span<const PlacedRun> Engine::runs(int stage, int chunk) const {
  const std::size_t cell = cell_index(stage, chunk);
  return std::span(runs_).subspan(first_run_[cell], first_run_[cell + 1] - first_run_[cell]);
}

std::span<const ChunkBytes> Engine::chunk_bytes(int stage) const {
  return std::span(chunk_bytes_).subspan(stage * job_.vpp(), job_.vpp());
}

const StageCost& Engine::neediest() const {
  return *std::ranges::max_element(stages_, {},
                                   [](const StageCost& cost) { return cost.required[1]; });
}

const PricedBlock& Engine::price_as(const PlacedRun& run, Recompute mode) {
  BlockKey key = run.block->key;
  if (key.role != Role::layer) return pricer_.price(key, run.position);
  if (key.recompute != mode) key.ops = mode == Recompute::selective ? job_.recompute_ops() : 0;
  key.recompute = mode;
  key.rebuilt_before = 0;
  return pricer_.price(key, run.position);
}

}  // namespace memest
