#include "plan/search.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "plan/space.hpp"

namespace memest {
namespace {

constexpr Count kMostThreads = 256;

struct Found {
  double seconds;
  double required;
  Strategy strategy;

  auto operator<=>(const Found&) const = default;
};

/// What one thread has met.
struct Tally {
  Count evaluated = 0;
  std::map<std::string_view, Count> rejected;
  std::vector<Found> fitting;
  double least_required = kLargestSize;
};

/// Tells the other threads to stop when an exception leaves its scope.
struct AbandonOnError {
  std::atomic<bool>& is_abandoned;
  int earlier_errors = std::uncaught_exceptions();

  ~AbandonOnError() {
    if (std::uncaught_exceptions() > earlier_errors) is_abandoned = true;
  }
};

/// Why a candidate is rejected; null if it fits.
const char* judge_candidate(Engine& engine, const Job& job, const Strategy& strategy, Budget budget,
                            Tally& tally) {
  try {
    if (const Check problem = engine.resolve(job)) return problem->reason;
    if (const char* refusal = engine.refusal()) return refusal;
    if (const Check problem = engine.price()) return problem->reason;
  } catch (const InputError&) {
    return "a plugin or a formula cannot price it";
  }
  ++tally.evaluated;
  double required = 0;
  for (const StageCost& stage : engine.stages())
    required = std::max(required, budget.need(stage.required));
  tally.least_required = std::min(tally.least_required, required);
  if (required > budget.bytes) return "does not fit";
  tally.fitting.push_back({engine.step_seconds(), required, strategy});
  return nullptr;
}

void keep_fastest(std::vector<Found>& fitting, std::size_t top) {
  if (top > 0 && fitting.size() > top) {
    std::ranges::nth_element(fitting, fitting.begin() + static_cast<std::ptrdiff_t>(top),
                             std::less<>());
    fitting.resize(top);
  }
  std::ranges::sort(fitting, std::less<>());
}

std::size_t thread_count(int asked, std::size_t layouts) {
  const Count threads = asked > 0 ? asked : static_cast<Count>(std::thread::hardware_concurrency());
  return std::min<std::size_t>(std::min(threads, kMostThreads), layouts);
}

Value::Map as_set(const FieldChanges& changes) {
  Value::Map set;
  set.reserve(changes.size());
  for (const auto& [field, value] : changes)
    set.emplace_back(info(field).name, display_value(field, value));
  return set;
}

}  // namespace

void FoundPlans::add(const Plan& plan, const FieldChanges& changes) {
  for (const auto& [field, value] : changes) {
    fields_.push_back(field);
    values_.push_back(value);
  }
  Plan figures = plan;
  figures.set = Value::Map();
  entries_.push_back({std::move(figures), fields_.size()});
}

Plan FoundPlans::operator[](std::size_t index) const {
  FieldChanges changes;
  const std::size_t first = index == 0 ? 0 : entries_[index - 1].end_of_changes;
  for (std::size_t change = first; change < entries_[index].end_of_changes; ++change)
    changes.emplace_back(fields_[change], values_[change]);
  Plan plan = entries_[index].figures;
  plan.set = as_set(changes);
  return plan;
}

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
  const std::vector<Strategy> layouts = space.layouts();

  const auto schedules = std::make_shared<ScheduleCache>();
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> finished = 0;
  std::atomic<bool> is_abandoned = false;
  Pulse pulse(options.progress);
  const auto done = [&] {
    return static_cast<double>(finished) / static_cast<double>(layouts.size());
  };
  const auto work = [&](bool reports) {
    const AbandonOnError guard{is_abandoned};
    Engine engine(model, schedules);
    Job job;
    FieldChanges changes;
    Tally tally;
    for (std::size_t index = next++; index < layouts.size() && !is_abandoned; index = next++) {
      space.each_within(layouts[index], [&](const Strategy& strategy) {
        if (is_abandoned) return;
        if (reports) pulse.beat(done());
        job = model.stated();
        space.list_changes(strategy, changes);
        for (const auto& [field, value] : changes) job.store(field, value, level::first_option);
        if (const char* reason = judge_candidate(engine, job, strategy, options.budget, tally))
          ++tally.rejected[reason];
      });
      ++finished;
    }
    return tally;
  };
  std::vector<std::future<Tally>> others;
  const AbandonOnError guard{is_abandoned};
  for (std::size_t thread = 1; thread < thread_count(options.threads, layouts.size()); ++thread)
    others.push_back(std::async(std::launch::async, work, false));
  std::vector<Tally> tallies;
  tallies.push_back(work(true));
  for (std::future<Tally>& other : others) {
    while (other.wait_for(Pulse::kInterval) == std::future_status::timeout) pulse.beat(done());
    tallies.push_back(other.get());
  }
  if (options.progress) options.progress(1);

  SearchResult result{.least_required = kLargestSize};
  std::vector<Found> fitting;
  for (Tally& tally : tallies) {
    result.evaluated += tally.evaluated;
    result.least_required = std::min(result.least_required, tally.least_required);
    for (const auto& [reason, count] : tally.rejected)
      result.rejected[std::string(reason)] += count;
    fitting.insert(fitting.end(), tally.fitting.begin(), tally.fitting.end());
    tally = {};
  }
  result.fitting = std::ssize(fitting);
  keep_fastest(fitting, options.top);
  Engine engine(model, schedules);
  FieldChanges changes;
  for (const Found& found : fitting) {
    pulse.beat(1);
    space.list_changes(found.strategy, changes);
    if (const std::optional<Plan> plan = try_plan(engine, as_set(changes)))
      result.plans.add(*plan, changes);
  }
  return result;
}

}  // namespace memest
