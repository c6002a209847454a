#include "plan/space.hpp"

#include <numeric>

namespace memest {
namespace {

constexpr Count kMostMicroBatch = 64;
constexpr Count kMostContextRanks = 64;

template <class Choices>
std::vector<Count> as_counts(const Choices& choices) {
  std::vector<Count> counts;
  counts.reserve(choices.size());
  for (const auto choice : choices) counts.push_back(static_cast<Count>(choice));
  return counts;
}

std::vector<Count> off_and_on_if(bool may_be_on) {
  return may_be_on ? std::vector<Count>{0, 1} : std::vector<Count>{0};
}

/// Such code may resize the layers to suit the degrees.
bool has_foreign_customizer(const Model& model) {
  return std::ranges::any_of(model.hooks(), [](const Hook& hook) {
    return !hook.customizers.empty() && !hook.is_bundled();
  });
}

}  // namespace

Space::Space(const Engine& base, const std::vector<Field>& vary, Cluster cluster)
    : model_(base.model()), base_(base), job_(base.job()), cluster_(cluster), trial_(job_) {
  if (cluster_.devices == 0) cluster_.devices = job_.devices();
  const Runtime& runtime = job_.runtime();
  for (const Field field : kSearchFields) {
    own_.set(field, job_.get<Count>(field));
    // A framework that shards by its degrees leaves nothing to choose.
    const bool follows = field == Field::sharding && runtime.shardings(job_).size() == 1 &&
                         std::ranges::count(model_.spec().followers, field, &Follower::field) > 0;
    const bool is_of_experts = field == Field::etp || field == Field::overlap_ep;
    const bool is_closed =
        (is_tuning(field) && !runtime.tunes(field)) || (is_of_experts && !job_.has_experts());
    if (std::ranges::count(vary, field) > 0 && !follows && !is_closed) own_.vary(field);
  }
  trial_.store(Field::devices, static_cast<double>(cluster_.devices), level::first_option);
  if (own_.varies(Field::recompute)) {
    for (const Field counts : {Field::full_recompute, Field::selective_recompute})
      trial_.reset(counts);
  }
  Strategy strategy = own_;
  add_layouts(strategy, 0);
}

Count Space::dp_of(const Strategy& strategy) const {
  const Count model_ranks =
      strategy.get(Field::tp) * strategy.get(Field::pp) * strategy.get(Field::cp);
  return cluster_.devices % model_ranks == 0 ? cluster_.devices / model_ranks : 0;
}

const char* Space::uneven_layers() {
  const auto [known, is_new] =
      uneven_.try_emplace({trial_.tp(), trial_.cp(), trial_.etp()}, nullptr);
  if (!is_new || has_foreign_customizer(model_)) return known->second;
  for (const LayerKind* own : base_.decoder().pattern().kinds()) {
    Job job = *own->job;
    for (const Field degree : {Field::tp, Field::cp, Field::etp})
      job.copy(degree, trial_, level::first_option);
    const Check problem = check_heads(*own, job);
    known->second = problem ? problem->reason : uneven_cut(*own, job);
    if (known->second != nullptr) break;
  }
  return known->second;
}

bool Space::take(Field axis, Count value, Strategy& strategy) {
  strategy.set(axis, value);
  trial_.store(axis, static_cast<double>(value), level::first_option);
  const char* refusal = nullptr;
  if (axis == Field::cp) {
    const Count dp = dp_of(strategy);
    rank_batch_ = cluster_.keeps_global_batch ? job_.global_batch() / std::max<Count>(dp, 1)
                                              : job_.micro_batch() * job_.micro_batches();
    if (dp == 0) {
      refusal = "the degrees do not divide the devices";
    } else if (cluster_.keeps_global_batch && job_.global_batch() % dp != 0) {
      refusal = "the global batch does not divide";
    }
  } else if (axis == Field::etp) {
    // Where the search leaves it to the job, it may follow tp.
    if (!strategy.varies(axis)) trial_.store(axis, 1, level::derived);
    refusal = uneven_layers();
  } else if (axis == Field::micro_batch) {
    const Count batches = rank_batch_ / value;
    trial_.store(Field::micro_batches, static_cast<double>(batches), level::derived);
    if (rank_batch_ % value != 0) refusal = "the global batch does not divide";
  }
  // A value that the search does not choose may follow others, so `trial_` need not have it right.
  if (refusal == nullptr && strategy.varies(axis))
    refusal = job_.runtime().refusal_at(axis, trial_);
  if (refusal != nullptr) rules_met_.insert(refusal);
  return refusal == nullptr;
}

void Space::add_layouts(Strategy& strategy, std::size_t axis) {
  const Field field = kSearchFields[axis];
  if (field != Field::micro_batch) {
    for (const Count value : values(field, strategy)) {
      if (take(field, value, strategy)) add_layouts(strategy, axis + 1);
    }
    return;
  }
  const auto [rest, is_new] =
      choices_.try_emplace({strategy.get(Field::pp), rank_batch_, strategy.get(Field::overlap_ep)});
  if (Strategy inner = strategy; is_new) add_choices(inner, axis, rest->second);
  if (rest->second.strategies > 0) layouts_.push_back({strategy, rank_batch_, &rest->second});
}

void Space::add_choices(Strategy& strategy, std::size_t axis, Choice& parent) {
  if (axis == kSearchFields.size()) return;
  parent.strategies = 0;
  for (const Count value : values(kSearchFields[axis], strategy)) {
    if (!take(kSearchFields[axis], value, strategy)) continue;
    Choice choice{value};
    add_choices(strategy, axis + 1, choice);
    parent.strategies += choice.strategies;
    if (choice.strategies > 0) parent.next.push_back(std::move(choice));
  }
}

void Space::list_changes(const Strategy& strategy, FieldChanges& changes) const {
  changes.clear();
  changes.emplace_back(Field::devices, cluster_.devices);
  changes.emplace_back(Field::global_batch,
                       cluster_.keeps_global_batch
                           ? job_.global_batch()
                           : job_.micro_batch() * job_.micro_batches() * dp_of(strategy));
  for (const Field field : kSearchFields) {
    const bool pins_batch = field == Field::micro_batch && !is_set_by_option(model_, field);
    // A tuning that the job has already is not worth a word, but etp may follow another tp.
    const bool is_as_before =
        is_tuning(field) && field != Field::etp && strategy.get(field) == own_.get(field);
    if ((strategy.varies(field) && !is_as_before) || pins_batch)
      changes.emplace_back(field, strategy.get<double>(field));
  }
  const auto chosen = std::ssize(changes);
  job_.runtime().adapt(job_, strategy, changes);
  const auto is_fixed = [&](const auto& change) { return is_set_by_option(model_, change.first); };
  changes.erase(std::remove_if(changes.begin() + chosen, changes.end(), is_fixed), changes.end());
}

std::vector<Count> Space::degrees(Field axis, const Strategy& chosen) const {
  const Count tp = chosen.get(Field::tp);
  const Count in_stage = cluster_.devices / chosen.get(Field::pp);
  const bool is_open = axis == Field::etp || job_.runtime().has_degree(axis);
  if (!is_open)
    return own_.get(axis) > 1 ? std::vector{Count{1}, own_.get(axis)} : std::vector{Count{1}};
  const auto parts_of = [](Count whole, Count most) {
    return divisors(std::max<Count>(whole, 1), most);
  };
  switch (axis) {
    case Field::tp:
      return parts_of(cluster_.devices,
                      job_.is_set(Field::heads) ? job_.heads() : cluster_.devices);
    case Field::pp: return parts_of(cluster_.devices / tp, job_.layers());
    case Field::cp: return parts_of(std::gcd(in_stage / tp, job_.seq()), kMostContextRanks);
    case Field::etp: {
      const Count own = job_.is_stated(Field::etp) && in_stage % job_.etp() == 0 ? job_.etp() : 1;
      std::vector<Count> found = parts_of(tp, tp);
      if (tp % own != 0) found.push_back(own);
      return found;
    }
    default: break;
  }
  Count etp = job_.is_stated(Field::etp) ? job_.etp() : tp;
  if (chosen.varies(Field::etp)) etp = chosen.get(Field::etp);
  const Count experts = job_.has_experts() ? job_.experts() : 1;
  return parts_of(std::gcd(std::max<Count>(in_stage / etp, 1), experts), experts);
}

std::vector<Count> Space::values(Field axis, const Strategy& chosen) const {
  if (!chosen.varies(axis)) return {own_.get(axis)};
  const Runtime& runtime = job_.runtime();
  const Count pp = chosen.get(Field::pp);
  // A placement that the input states holds for as long as the pipeline keeps its shape.
  const bool is_spread =
      pp > 1 && (!has_placement(job_) || pp != job_.pp() || chosen.get(Field::vpp) != job_.vpp());
  switch (axis) {
    case Field::sequence_parallel: return off_and_on_if(chosen.get(Field::tp) > 1);
    case Field::sharding:
      if (cluster_.devices == 1 && job_.sharding() == Sharding::none) return {own_.get(axis)};
      return as_counts(runtime.shardings(job_));
    case Field::overlap_ep: return off_and_on_if(chosen.get(Field::ep) > 1);
    case Field::micro_batch: return divisors(std::max<Count>(rank_batch_, 1), kMostMicroBatch);
    case Field::recompute: return as_counts(runtime.data().recompute_modes);
    case Field::recompute_ops:
      if (chosen.get<Recompute>(Field::recompute) != Recompute::selective) return {own_.get(axis)};
      return recompute_sets();
    case Field::vpp: return chunk_counts(pp);
    case Field::output_takes_slot:
      return is_spread ? off_and_on_if(true) : std::vector{own_.get(axis)};
    case Field::embedding_takes_slot:
      return is_spread ? off_and_on_if(chosen.get<bool>(Field::output_takes_slot))
                       : std::vector{own_.get(axis)};
    default: return degrees(axis, chosen);
  }
}

std::vector<Count> Space::chunk_counts(Count pp) const {
  if (job_.is_v_shaped()) return {2};
  std::vector<Count> counts = {1};
  const Count most = std::min(job_.runtime().data().most_chunks, spread_slots(job_) / pp);
  while (pp > 1 && counts.back() < most) counts.push_back(counts.back() + 1);
  return counts;
}

/// The job's own set, and those of the runtime's, each without what this model lacks.
std::vector<Count> Space::recompute_sets() const {
  Bits present = 0;
  for (const LayerKind* kind : base_.decoder().pattern().kinds()) {
    for (const DescribedPart& part : kind->parts) {
      if (part.part->has_several_readers) present |= op::norm_output;
      for (const Operation& operation : part.operations)
        present |= operation.rerun_by | operation.rebuilt_by;
    }
  }
  std::vector<Count> sets = {own_.get(Field::recompute_ops)};
  for (const Bits ops : job_.runtime().data().recompute_sets) {
    const Count set = ops & present;
    if (set != 0 && std::ranges::count(sets, set) == 0) sets.push_back(set);
  }
  return sets;
}

}  // namespace memest
