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

/// Why a candidate is rejected; null if it fits.
const char* judge_candidate(Engine& engine, const Job& job, const Strategy& strategy, double budget,
                            Tally& tally) {
  try {
    if (const Check problem = engine.resolve(job)) return problem->reason;
    if (const char* refusal = engine.refusal()) return refusal;
    if (const Check problem = engine.price()) return problem->reason;
  } catch (const InputError&) {
    return "a plugin or a formula cannot price it";
  }
  ++tally.evaluated;
  const double required = std::floor(engine.neediest().required.likely);
  tally.least_required = std::min(tally.least_required, required);
  if (required > budget) return "does not fit";
  tally.fitting.push_back({engine.step_seconds(), required, strategy});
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
  const std::vector<Strategy> layouts = space.layouts();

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
    FieldChanges changes;
    Tally tally;
    for (std::size_t index = next++; index < layouts.size(); index = next++) {
      space.each_within(layouts[index], [&](const Strategy& strategy) {
        job = model.stated();
        space.list_changes(strategy, changes);
        for (const auto& [field, value] : changes) job.store(field, value, level::first_option);
        if (const char* reason = judge_candidate(engine, job, strategy, options.budget, tally))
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
    FieldChanges changes;
    space.list_changes(found.strategy, changes);
    for (const auto& [field, value] : changes)
      set.emplace_back(info(field).name, display_value(field, value));
    if (std::optional<Plan> plan = try_plan(engine, std::move(set)))
      result.plans.push_back(std::move(*plan));
  }
  return result;
}

}  // namespace memest
