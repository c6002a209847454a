#include "plan/space.hpp"

namespace memest {
namespace {

constexpr Count kMostChunks = 8;
constexpr Count kMostMicroBatch = 64;
constexpr Count kMostContextRanks = 64;

template <class Choices>
std::vector<Count> as_counts(const Choices& choices) {
  std::vector<Count> counts;
  counts.reserve(choices.size());
  for (const auto choice : choices) counts.push_back(static_cast<Count>(choice));
  return counts;
}

}  // namespace

Space::Space(const Engine& base, const std::vector<Field>& vary)
    : model_(base.model()), job_(base.job()) {
  for (std::size_t axis = 0; axis < kSearchFields.size(); ++axis) {
    const Field field = kSearchFields[axis];
    own_.set(field, job_.get<Count>(field));
    // A framework that shards by its degrees leaves nothing to choose.
    const bool follows = field == Field::sharding && job_.runtime().shardings(job_).size() == 1 &&
                         std::ranges::count(model_.spec().followers, field, &Follower::field) > 0;
    if (std::ranges::count(vary, field) == 0 || follows) continue;
    own_.vary(field);
    (axis < kDegrees ? degrees_ : inner_axes_).push_back(field);
  }
  // Any order gives the same plans. This one lets the pricer keep its blocks most often.
  std::ranges::stable_partition(inner_axes_, [](Field field) { return field != kCarriedField; });
}

std::vector<Strategy> Space::layouts() const {
  std::vector<Strategy> layouts;
  Strategy strategy = own_;
  each(strategy, degrees_, [&](const Strategy& layout) { layouts.push_back(layout); });
  return layouts;
}

void Space::each_within(Strategy layout, const std::function<void(const Strategy&)>& visit) const {
  each(layout, inner_axes_, visit);
}

void Space::each(Strategy& strategy, std::span<const Field> axes,
                 const std::function<void(const Strategy&)>& visit) const {
  if (axes.empty()) return visit(strategy);
  for (const Count value : values(axes.front(), strategy)) {
    strategy.set(axes.front(), value);
    each(strategy, axes.subspan(1), visit);
  }
}

void Space::list_changes(const Strategy& strategy, FieldChanges& changes) const {
  changes.clear();
  for (const Field kept : {Field::devices, Field::global_batch})
    changes.emplace_back(kept, job_.number(kept));
  if (!is_set_by_option(model_, Field::micro_batch) && !strategy.varies(Field::micro_batch))
    changes.emplace_back(Field::micro_batch, job_.number(Field::micro_batch));
  for (const Field field : kSearchFields) {
    if (strategy.varies(field)) changes.emplace_back(field, strategy.get<double>(field));
  }
  const auto chosen = std::ssize(changes);
  job_.runtime().adapt(job_, strategy, changes);
  const auto is_fixed = [&](const auto& change) { return is_set_by_option(model_, change.first); };
  changes.erase(std::remove_if(changes.begin() + chosen, changes.end(), is_fixed), changes.end());
}

std::vector<Count> Space::values(Field axis, const Strategy& chosen) const {
  const Runtime& runtime = job_.runtime();
  const Count tp = chosen.get(Field::tp);
  const Count pp = chosen.get(Field::pp);
  const Count devices = job_.devices();
  const auto degrees = [&](Count whole, Count most) {
    if (!runtime.has_degree(axis) && own_.get(axis) > 1)
      return std::vector<Count>{1, own_.get(axis)};
    return divisors(std::max<Count>(whole, 1), runtime.has_degree(axis) ? most : 1);
  };
  switch (axis) {
    case Field::tp: return degrees(devices, job_.is_set(Field::heads) ? job_.heads() : devices);
    case Field::pp: return degrees(devices / tp, job_.layers());
    case Field::cp: return degrees(devices / tp / pp, kMostContextRanks);
    case Field::ep: {
      const Count etp = job_.is_stated(Field::etp) ? job_.etp() : tp;
      return degrees(devices / pp / etp, job_.has_experts() ? job_.experts() : 1);
    }
    case Field::vpp: return chunk_counts(pp);
    case Field::micro_batch: {
      const Count dp = std::max<Count>(devices / tp / pp / chosen.get(Field::cp), 1);
      return divisors(std::max<Count>(job_.global_batch() / dp, 1), kMostMicroBatch);
    }
    case Field::sequence_parallel:
      return tp > 1 ? as_counts(std::array{false, true}) : as_counts(std::array{false});
    case Field::sharding:
      if (devices == 1 && job_.sharding() == Sharding::none) return {own_.get(axis)};
      return as_counts(runtime.shardings(job_));
    default: return as_counts(runtime.data().recompute_modes);
  }
}

std::vector<Count> Space::chunk_counts(Count pp) const {
  if (job_.is_v_shaped()) return {2};
  std::vector<Count> counts = {1};
  while (pp > 1 && counts.back() < std::min(kMostChunks, spread_slots(job_) / pp))
    counts.push_back(counts.back() + 1);
  return counts;
}

}  // namespace memest
