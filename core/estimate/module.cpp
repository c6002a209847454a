#include "estimate/module.hpp"

namespace memest {
namespace {

int& at(Position& position, Where where) { return position[index_of(where)]; }

/// The job of a block that is trained whole in a model that is not. Without a master copy, its
/// gradients and moments are as wide as its weights.
Job trained_whole(Job job) {
  const double bytes = job.is_set(Field::trained_bytes) ? job.trained_bytes() : job.weight_bytes();
  if (job.master_bytes() == 0 && (job.lora_rank() > 0 || job.is_set(Field::trained_bytes))) {
    for (const Field field : {Field::weight_bytes, Field::gradient_bytes, Field::moment_bytes})
      job.store(field, bytes, level::derived);
  }
  for (const Field field :
       {Field::freeze, Field::lora_rank, Field::quantize, Field::trained_layers})
    job.reset(field);
  return job;
}

}  // namespace

bool is_inherited(const Job& module, Field field) {
  switch (field) {
    case Field::pp:
    case Field::vpp:
    case Field::schedule:
    case Field::micro_batches:
    case Field::runtime: return true;
    case Field::optimizer:
    case Field::recompute:
    case Field::recompute_ops:
    case Field::comm_expr:
    case Field::images:
    case Field::image_tokens: return !module.is_stated(field);
    case Field::seq:
    case Field::global_batch:
    case Field::dp:
    case Field::dp_shard:
    case Field::freeze:
    case Field::lora_rank:
    case Field::trained_layers:
    case Field::trained_ends:
    case Field::quantize: return false;
    default: break;
  }
  const Group group = info(field).group;
  const bool is_its_own = group == Group::model || group == Group::experts ||
                          group == Group::images || group == Group::recompute;
  return !is_tree(field) && !module.is_stated(field) && !is_its_own;
}

Module::Module(const Model& model)
    : model_(model), pricer_(model.spec().origin(Field::comm_expr)), pattern_(model.extensions()) {}

void Module::keep_record(bool keeps, const Tracer* tracer) {
  if (keeps) record_ = {.names = std::move(record_.names)};
  resolution_.record = keeps ? &record_ : nullptr;
  tracer_ = tracer;
}

const char* Module::refusal() const {
  if (resolution_.refusal != nullptr) return resolution_.refusal;
  for (const LayerKind* kind : pattern_.kinds()) {
    if (const char* uneven = uneven_cut(*kind, *kind->job)) return uneven;
  }
  for (const Demand& demand : model_.spec().demands) {
    if (!demand.is_met(job_)) return demand.refusal.c_str();
  }
  return is_decoder() ? job_.runtime().refusal(job_) : nullptr;
}

Check Module::resolve(const Job& stated) {
  job_ = stated;
  if (Check problem = model_.resolve(job_, resolution_, pattern_, tracer_ != nullptr))
    return problem;
  if (Check problem = place_layers(job_, cells_)) return problem;
  first_cell_ = resolution_.ends ? resolution_.ends->embedding : 0;
  last_cell_ = resolution_.ends ? resolution_.ends->output : cells_.size() - 1;
  return {};
}

void Module::inherit(const Job& decoder) {
  job_ = model_.stated();
  for (const Field field : all_fields()) {
    // A stated width stands for another norm kernel, so one that only followed must follow again.
    if (field == Field::norm_bytes && decoder.level_of(field) == level::derived) continue;
    if (decoder.is_set(field) && is_inherited(job_, field))
      job_.copy(field, decoder, level::format);
  }
  const auto fall_back = [&](Field field, double value) {
    if (!job_.is_stated(field)) job_.store(field, value, level::format);
  };
  if (job_.tp() == decoder.tp() && job_.cp() == decoder.cp())
    fall_back(Field::dp_shard, decoder.number(Field::dp_shard));
  // Adapters on the language model leave all else frozen.
  if ((decoder.lora_rank() > 0 || decoder.is_set(Field::trained_layers)) && job_.lora_rank() == 0)
    fall_back(Field::freeze, 1);
  job_.only_infers = decoder.only_infers;
  fall_back(Field::projected_width, decoder.number(Field::hidden));
  const double cp = job_.number(Field::cp);
  fall_back(
      Field::seq,
      std::ceil(std::round(job_.number(Field::image_tokens) * job_.patches_per_token()) / cp) * cp);
  // An image's patches are never padded.
  if (decoder.has_autograd && !model_.stated().is_stated(Field::dense_mask))
    job_.reset(Field::dense_mask);
  // Each image is a sequence of its own.
  job_.store(Field::micro_batch, job_.number(Field::micro_batch) * job_.number(Field::images),
             level::format);
}

Check Module::resolve_before(const Job& decoder, std::size_t home) {
  inherit(decoder);
  if (Check problem = model_.resolve(job_, resolution_, pattern_, tracer_ != nullptr))
    return problem;
  if (!has_placement(job_)) {
    lay_out_cells(job_, cells_);
    cells_[home].layers = static_cast<int>(job_.layers());
    job_.store_tree(Field::layers_per_chunk, to_grid(job_, cells_, &Cell::layers), level::format);
  }
  if (Check problem = place_layers(job_, cells_)) return problem;
  first_cell_ = last_cell_ = home;
  for (std::size_t index = cells_.size(), used = 0; index > 0; --index) {
    if (cells_[index - 1].size() == 0) continue;
    first_cell_ = index - 1;
    if (used++ == 0) last_cell_ = first_cell_;
  }
  return {};
}

void Module::start(std::size_t first_cell, bool input_needs_gradient) {
  // The language model's embedding meets the images where they are ready, or at its first layer.
  while (is_decoder() && first_cell_ < first_cell && cells_[first_cell_].size() == 0) ++first_cell_;
  job_.input_needs_gradient = input_needs_gradient;
  ranges_ = parse_ranges(job_);
  has_patterns_ = !ranges_.empty() || job_.recompute_group() > 1 || !job_.measured_kinds.empty() ||
                  job_.is_set(Field::trained_layers) || job_.unread_layers() > 0;
  make_trained_jobs();
  for (std::size_t index = 1; index < cells_.size(); ++index)
    cells_[index].first_layer = cells_[index - 1].first_layer + cells_[index - 1].size();
  is_pricer_due_ = true;
}

void Module::make_trained_jobs() {
  if (job_.is_set(Field::trained_layers)) {
    for (const LayerKind* kind : pattern_.kinds())
      trained_kinds_.insert_or_assign(kind, trained_whole(*kind->job));
  }
  for (const Bits end : {ends::embedding, ends::output}) {
    if (job_.trained_ends() == 0) break;
    Job& own = trained_ends_.insert_or_assign(end, trained_whole(job_)).first->second;
    if (job_.lora_rank() == 0) continue;
    // PEFT trains a copy of each, and a tied original is the embedding's.
    own.original_bytes = end == ends::output && job_.tie_embeddings() ? 0 : job_.weight_bytes();
    own.store(Field::tie_embeddings, 0, level::derived);
  }
}

const Job* Module::trained_end(Bits end) const {
  if (job_.trained_ends() == 0 || job_.trains_all_weights()) return nullptr;
  const bool is_one_matrix = job_.tie_embeddings() && job_.lora_rank() == 0;
  return is_one_matrix || (job_.trained_ends() & end) != 0 ? &trained_ends_.at(end) : nullptr;
}

void Module::start_pricer() {
  const Runtime& runtime = job_.runtime();
  pricer_.start({.job = &job_,
                 .pattern = &pattern_,
                 .rules = &runtime,
                 .scheme = &runtime.scheme(job_),
                 .device = &model_.device(),
                 .bindings = &model_.bindings(),
                 .extensions = &model_.extensions(),
                 .record = resolution_.record,
                 .tracer = tracer_});
  is_pricer_due_ = false;
}

BlockKey Module::layer_key(const Cell& cell, int offset, int layer) const {
  BlockKey key{.kind = &pattern_.kind_of(layer), .mtp = offset >= cell.layers};
  if (!key.mtp) key.measured = job_.measured_kind(layer);
  if (job_.is_set(Field::trained_layers) && layer >= job_.layers() - job_.trained_layers())
    key.trained = &trained_kinds_.at(key.kind);
  key.is_unread = !is_decoder() && layer >= job_.layers() - job_.unread_layers();
  Bits ops = key.kind->job->recompute_ops();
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
    ops = range.ops.value_or(key.kind->job->recompute_ops());
  }
  if (key.recompute == Recompute::selective) key.ops = ops;
  return key;
}

void Module::add_run(BlockKey key, int count, Position position, std::vector<PlacedRun>& runs) {
  key.in_decoder = is_decoder();
  const int last_layer = static_cast<int>(job_.layers()) - 1;
  while (count > 0) {
    const int layer = at(position, Where::layer);
    const bool is_layer = key.role == Role::layer;
    at(position, Where::is_first_layer) = is_layer && layer == 0 ? 1 : 0;
    at(position, Where::is_last_layer) = is_layer && layer == last_layer ? 1 : 0;
    const PricedBlock& block = pricer().price(key, position);
    const auto asks = [&](Where where) { return (block.depends_on & bit(where)) != 0; };
    int equal = count;
    if (asks(Where::is_last_layer) && layer < last_layer)
      equal = std::min(count, last_layer - layer);
    if (asks(Where::layer) || (asks(Where::is_first_layer) && layer == 0)) equal = 1;
    runs.push_back({&block, equal, position, this});
    count -= equal;
    at(position, Where::layer) += equal;
  }
}

/// Where no pattern tells layers apart, the first offset after `from` at which the key may change.
int Module::next_boundary(const Cell& cell, int from, int to) const {
  for (const int boundary : {cell.full, cell.full + cell.selective}) {
    if (boundary > from) to = std::min(to, boundary);
  }
  return pattern_.end_of_run(cell.first_layer + from, cell.first_layer + to) - cell.first_layer;
}

/// Adds the cell's layers from offset `from` up to `to`; `position` is that of its first layer.
void Module::add_layers(const Cell& cell, int from, int to, Position position,
                        std::vector<PlacedRun>& runs) {
  const int first_layer = at(position, Where::layer);
  while (from < to) {
    const BlockKey key = layer_key(cell, from, first_layer + from);
    int end = has_patterns_ ? from + 1 : next_boundary(cell, from, to);
    while (end < to && layer_key(cell, end, first_layer + end) == key) ++end;
    at(position, Where::layer) = first_layer + from;
    add_run(key, end - from, position, runs);
    from = end;
  }
}

void Module::add_runs(std::size_t cell_index, Position position, bool& holds_embedding,
                      std::vector<PlacedRun>& runs) {
  const Cell& cell = cells_[cell_index];
  at(position, Where::layer) = cell.first_layer;
  const auto add_embedding = [&](bool for_mtp) {
    add_run({.trained = trained_end(ends::embedding),
             .role = Role::embedding,
             .mtp = for_mtp,
             .shares_embedding = holds_embedding},
            1, position, runs);
    holds_embedding = holds_embedding || is_decoder();
  };
  if (cell_index == first_cell_ && job_.role() != ModuleRole::projector) add_embedding(false);
  add_layers(cell, 0, cell.layers, position, runs);
  if (cell.mtp_layers > 0) add_embedding(true);
  add_layers(cell, cell.layers, cell.size(), position, runs);
  at(position, Where::layer) += cell.size();
  if (cell_index == last_cell_)
    add_run({.trained = trained_end(ends::output),
             .role = Role::output,
             .shares_embedding = holds_embedding},
            1, position, runs);
}

const PricedBlock& Module::price_as(const PlacedRun& run, Recompute mode) {
  BlockKey key = run.block->key;
  if (key.role != Role::layer) return pricer().price(key, run.position);
  if (key.recompute != mode)
    key.ops = mode == Recompute::selective ? key.kind->job->recompute_ops() : 0;
  key.recompute = mode;
  key.rebuilt_before = 0;
  return pricer().price(key, run.position);
}

}  // namespace memest
