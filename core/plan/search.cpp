#include "plan/search.hpp"

#include <atomic>
#include <future>
#include <thread>

namespace memest {
namespace {

constexpr Count kMostThreads = 256;
constexpr Count kMostChunks = 8;
constexpr Count kMostMicroBatch = 64;
constexpr Count kMostContextRanks = 64;
/// The first of `kSearchFields`, which cut up the devices. Threads share out their combinations.
constexpr std::size_t kDegrees = 4;

/// A value for each of `kSearchFields`.
using Choice = std::array<Count, kSearchFields.size()>;

consteval std::size_t axis_of(Field field) {
  return std::ranges::find(kSearchFields, field) - kSearchFields.begin();
}

/// vpp changes fastest, since the pricer keeps its blocks from one vpp to the next.
constexpr std::array kLoopOrder = {
    axis_of(Field::tp),       axis_of(Field::pp),          axis_of(Field::cp),
    axis_of(Field::ep),       axis_of(Field::micro_batch), axis_of(Field::sequence_parallel),
    axis_of(Field::sharding), axis_of(Field::recompute),   axis_of(Field::vpp)};

struct Found {
  double seconds;
  double required;
  Choice choice;

  auto operator<=>(const Found&) const = default;
};

/// What one thread has met.
struct Tally {
  Count evaluated = 0;
  std::map<std::string_view, Count> rejected;
  std::vector<Found> fitting;
  double least_required = kLargestSize;
};

std::vector<Count> shardings(const Job& job) {
  const auto of = [](std::initializer_list<Sharding> modes) {
    std::vector<Count> values;
    for (const Sharding mode : modes) values.push_back(static_cast<Count>(mode));
    return values;
  };
  if (uses_deepspeed(job)) return of({Sharding::zero1, Sharding::zero2, Sharding::zero3});
  if (job.runtime() == Runtime::transformers) return of({Sharding::none, Sharding::fsdp});
  if (job.runtime() == Runtime::torchtitan) return of({job.sharding()});
  const Sharding usual = job.runtime() == Runtime::megatron ? Sharding::zero1 : Sharding::zero3;
  return job.sharding() == Sharding::none || job.sharding() == usual ? of({Sharding::none, usual})
                                                                     : of({job.sharding()});
}

/// The strategies of one job. Only values that divide what they must are generated.
class Space {
 public:
  Space(const Engine& base, const std::vector<Field>& vary)
      : model_(base.model()), job_(base.job()) {
    for (std::size_t axis = 0; axis < kSearchFields.size(); ++axis)
      varies_[axis] = std::ranges::count(vary, kSearchFields[axis]) > 0;
  }

  /// Calls `visit` with each way to fill the axes of `kLoopOrder` from `depth` up to `end`.
  template <class Visit>
  void each(Choice& choice, std::size_t depth, std::size_t end, const Visit& visit) const {
    if (depth == end) return visit();
    const std::size_t axis = kLoopOrder[depth];
    if (!varies_[axis]) {
      choice[axis] = job_.get<Count>(kSearchFields[axis]);
      return each(choice, depth + 1, end, visit);
    }
    for (const Count value : values(kSearchFields[axis], choice)) {
      choice[axis] = value;
      each(choice, depth + 1, end, visit);
    }
  }

  /// Calls `state(field, number)` for each field that a choice sets.
  template <class State>
  void state(const Choice& choice, const State& state) const {
    state(Field::devices, job_.number(Field::devices));
    state(Field::global_batch, job_.number(Field::global_batch));
    if (!is_set_by_option(model_, Field::micro_batch) && !varies_[axis_of(Field::micro_batch)])
      state(Field::micro_batch, job_.number(Field::micro_batch));
    for (std::size_t axis = 0; axis < kSearchFields.size(); ++axis) {
      if (varies_[axis]) state(kSearchFields[axis], static_cast<double>(choice[axis]));
    }
    const auto [tp, pp, cp, ep, vpp, micro_batch, splits_stream, sharding, recompute] = choice;
    const auto drop = [&](Field field, double off, bool applies) {
      if (!applies && job_.number(field) != off && !is_set_by_option(model_, field))
        state(field, off);
    };
    drop(Field::seq_split, 1, pp > 1);
    drop(Field::overlap_tp, 0, splits_stream != 0 || !job_.sequence_parallel());
    if (job_.runtime() == Runtime::megatron) {
      drop(Field::split_checkpoints, 0,
           tp > 1 && splits_stream == 0 &&
               (!varies_[axis_of(Field::recompute)] ||
                static_cast<Recompute>(recompute) == Recompute::full));
    }
    if (job_.runtime() != Runtime::mindspore) return;
    // MindFormers splits the vocabulary in a pipeline, and its sharding leaves gradients alone.
    if (job_.replicate_vocab() && job_.pp() == 1 && pp > 1 && job_.vocab() % tp == 0)
      state(Field::replicate_vocab, 0);
    if (varies_[axis_of(Field::sharding)] && !is_set_by_option(model_, Field::shard_gradients))
      state(Field::shard_gradients, sharding != 0 && job_.shard_gradients() ? 1 : 0);
  }

 private:
  std::vector<Count> values(Field field, const Choice& choice) const {
    const Count tp = choice[axis_of(Field::tp)];
    const Count pp = choice[axis_of(Field::pp)];
    const Count cp = choice[axis_of(Field::cp)];
    const Count devices = job_.devices();
    const bool splits_model = job_.runtime() != Runtime::transformers;
    const auto degrees = [&](Count whole, Count most) {
      return divisors(std::max<Count>(whole, 1), splits_model ? most : 1);
    };
    switch (field) {
      case Field::tp: return degrees(devices, job_.heads());
      case Field::pp: return degrees(devices / tp, job_.layers());
      case Field::cp: return degrees(devices / tp / pp, kMostContextRanks);
      case Field::ep: {
        const Count etp = job_.is_stated(Field::etp) ? job_.etp() : tp;
        return degrees(devices / pp / etp, job_.has_experts() ? job_.experts() : 1);
      }
      case Field::vpp: return chunk_counts(pp);
      case Field::micro_batch: {
        const Count dp = std::max<Count>(devices / tp / pp / cp, 1);
        return divisors(std::max<Count>(job_.global_batch() / dp, 1), kMostMicroBatch);
      }
      case Field::sequence_parallel:
        return tp > 1 ? std::vector<Count>{0, 1} : std::vector<Count>{0};
      case Field::sharding: return shardings(job_);
      default:  // recompute: none, selective, full
        return splits_model ? std::vector<Count>{0, 1, 2} : std::vector<Count>{0, 2};
    }
  }

  std::vector<Count> chunk_counts(Count pp) const {
    if (job_.is_v_shaped()) return {2};
    std::vector<Count> counts = {1};
    while (pp > 1 && counts.back() < std::min(kMostChunks, spread_slots(job_) / pp))
      counts.push_back(counts.back() + 1);
    return counts;
  }

  const Model& model_;
  const Job& job_;
  std::array<bool, kSearchFields.size()> varies_{};
};

/// Why a candidate is rejected; null if it fits.
const char* judge_candidate(Engine& engine, const Job& job, const Choice& choice, double budget,
                            Tally& tally) {
  try {
    if (const Check problem = engine.resolve(job)) return problem->reason;
    if (const char* refusal = framework_refusal(engine)) return refusal;
    if (const Check problem = engine.price()) return problem->reason;
  } catch (const InputError&) {
    return "a plugin or a formula cannot price it";
  }
  ++tally.evaluated;
  const double required = std::floor(engine.neediest().required[1]);
  tally.least_required = std::min(tally.least_required, required);
  if (required > budget) return "does not fit";
  tally.fitting.push_back({engine.step_seconds(), required, choice});
  return nullptr;
}

}  // namespace

std::vector<Field> varied_fields(const Model& model, const std::vector<std::string>& names) {
  std::vector<Field> fields;
  std::vector<std::string> known;
  for (const Field field : kSearchFields) {
    known.emplace_back(info(field).name);
    if (names.empty() && !is_set_by_option(model, field)) fields.push_back(field);
  }
  for (const std::string& name : names) {
    const std::optional<Field> field = find_field(name);
    if (!field || std::ranges::count(kSearchFields, *field) == 0)
      refuse("--vary cannot take {}{}", in_quotes(name), suggestion_and_list(name, known));
    if (is_set_by_option(model, *field))
      refuse("{} is set by an option and named by --vary; leave one out", info(*field).name);
    fields.push_back(*field);
  }
  return fields;
}

SearchResult search(const Engine& base, const SearchOptions& options) {
  const Model& model = base.model();
  const Space space(base, options.vary);
  std::vector<Choice> layouts;
  Choice layout{};
  space.each(layout, 0, kDegrees, [&] { layouts.push_back(layout); });

  const auto schedules = std::make_shared<ScheduleCache>();
  std::atomic<std::size_t> next = 0;
  const auto work = [&](bool reports) {
    // A thread that throws leaves no layouts for the others.
    const struct Finish {
      std::atomic<std::size_t>& next;
      std::size_t end;
      ~Finish() { next = end; }
    } finish{next, layouts.size()};
    Engine engine(model, schedules);
    Job job;
    Tally tally;
    for (std::size_t index = next++; index < layouts.size(); index = next++) {
      Choice choice = layouts[index];
      space.each(choice, kDegrees, choice.size(), [&] {
        job = model.stated();
        space.state(choice, [&](Field field, double value) {
          job.store(field, value, level::first_option);
        });
        if (const char* reason = judge_candidate(engine, job, choice, options.budget, tally))
          ++tally.rejected[reason];
      });
      if (reports && options.progress)
        options.progress(static_cast<double>(index + 1) / static_cast<double>(layouts.size()));
    }
    return tally;
  };
  std::vector<std::future<Tally>> others;
  const Count threads = options.threads > 0
                            ? options.threads
                            : static_cast<Count>(std::thread::hardware_concurrency());
  for (Count thread = 1; thread < std::min({threads, kMostThreads, Count{std::ssize(layouts)}});
       ++thread)
    others.push_back(std::async(std::launch::async, work, false));
  std::vector<Tally> tallies = {work(true)};
  for (std::future<Tally>& other : others) tallies.push_back(other.get());

  SearchResult result{.least_required = kLargestSize};
  std::vector<Found> fitting;
  for (const Tally& tally : tallies) {
    result.evaluated += tally.evaluated;
    result.least_required = std::min(result.least_required, tally.least_required);
    for (const auto& [reason, count] : tally.rejected)
      result.rejected[std::string(reason)] += count;
    fitting.insert(fitting.end(), tally.fitting.begin(), tally.fitting.end());
  }
  result.fitting = std::ssize(fitting);
  std::ranges::sort(fitting, std::less<>());
  if (options.top > 0 && fitting.size() > options.top) fitting.resize(options.top);
  Engine engine(model, schedules);
  for (const Found& found : fitting) {
    Value::Map set;
    space.state(found.choice, [&](Field field, double value) {
      set.emplace_back(info(field).name, display_value(field, value));
    });
    if (std::optional<Plan> plan = try_plan(engine, std::move(set)))
      result.plans.push_back(std::move(*plan));
  }
  return result;
}

}  // namespace memest
