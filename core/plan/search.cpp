#include "plan/search.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "plan/explorer.hpp"

namespace memest {
namespace {

constexpr Count kMostThreads = 256;

/// Tells the other threads to stop when an exception leaves its scope.
struct AbandonOnError {
  std::atomic<bool>& is_abandoned;
  int earlier_errors = std::uncaught_exceptions();

  ~AbandonOnError() {
    if (std::uncaught_exceptions() > earlier_errors) is_abandoned = true;
  }
};

struct Abandoned {};

/// Threads, each with an explorer, that share out numbered jobs. The calling thread is the first.
class Crew {
 public:
  Crew(const Model& model, const Space& space, const Goal& goal, const SearchOptions& options)
      : pulse_(options.progress) {
    const Count asked = options.threads > 0 ? options.threads : std::thread::hardware_concurrency();
    const auto layouts = std::ssize(space.layouts());
    for (Count thread = 0; thread < std::clamp<Count>(std::min(asked, layouts), 1, kMostThreads);
         ++thread) {
      explorers_.emplace_back(model, schedules, space, goal, [this, thread] {
        if (is_abandoned_) throw Abandoned();
        if (thread == 0) pulse_.beat(done);
      });
    }
  }

  Explorer& first() { return explorers_.front(); }

  void share_out(std::size_t jobs, const std::function<void(Explorer&, std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    const auto take_jobs = [&](Explorer& explorer) {
      try {
        const AbandonOnError guard{is_abandoned_};
        for (std::size_t job = next++; job < jobs; job = next++) work(explorer, job);
      } catch (const Abandoned&) {
        return;  // The thread that failed first has the cause.
      }
    };
    std::vector<std::future<void>> others;
    const AbandonOnError guard{is_abandoned_};
    for (std::size_t thread = 1; thread < std::min(explorers_.size(), jobs); ++thread)
      others.push_back(std::async(std::launch::async, take_jobs, std::ref(explorers_[thread])));
    take_jobs(first());
    for (std::future<void>& other : others) {
      while (other.wait_for(Pulse::kInterval) == std::future_status::timeout) pulse_.beat(done);
      other.get();
    }
  }

  const std::shared_ptr<ScheduleCache> schedules = std::make_shared<ScheduleCache>();
  double done = 0;

 private:
  Pulse pulse_;
  std::atomic<bool> is_abandoned_ = false;
  std::deque<Explorer> explorers_;
};

/// Takes the layouts in the order of their floors, so that the bar rises early. It rises only
/// between rounds of a fixed size, which keeps the counts the same on any number of threads.
Findings explore_all(Crew& crew, const std::vector<Layout>& layouts, const Goal& goal) {
  constexpr std::size_t kLargestRound = 64;
  std::vector<std::tuple<double, double, std::size_t>> floors(layouts.size());
  crew.share_out(layouts.size(), [&](Explorer& explorer, std::size_t index) {
    const auto [seconds, bytes] = explorer.floor_of_layout(layouts[index]);
    floors[index] = {seconds, bytes, index};
  });
  std::ranges::sort(floors);
  Findings all(goal);
  std::vector<const Layout*> round;
  for (std::size_t next = 0, size = 1; next < floors.size();
       size = std::min(2 * size, kLargestRound)) {
    const Bar bar = all.bar();
    crew.done = static_cast<double>(next) / static_cast<double>(floors.size());
    for (round.clear(); next < floors.size() && round.size() < size; ++next) {
      const auto& [seconds, bytes, index] = floors[next];
      if (crew.first().rules_out(seconds, bytes, bar)) {
        all.pruned += layouts[index].rest->strategies;
      } else {
        round.push_back(&layouts[index]);
      }
    }
    std::deque<Findings> found;
    while (found.size() < round.size()) found.emplace_back(goal);
    crew.share_out(round.size(), [&](Explorer& explorer, std::size_t index) {
      explorer.explore(*round[index], bar, found[index]);
    });
    for (const Findings& part : found) all.add(part);
  }
  return all;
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
  const Space space(base, options.vary, options.cluster);
  const Goal goal{.budget = options.budget,
                  .top = options.top,
                  .lists_tunings = std::ranges::all_of(options.vary, is_tuning),
                  .recommends = options.recommends,
                  .prunes = options.prunes};
  Crew crew(base.model(), space, goal, options);
  const Findings found = explore_all(crew, space.layouts(), goal);
  if (options.progress) options.progress(1);

  SearchResult result{.evaluated = found.evaluated,
                      .pruned = found.pruned,
                      .rejected = {found.rejected.begin(), found.rejected.end()},
                      .least_required = found.least_required};
  if (space.layouts().empty()) {
    for (const std::string_view rule : space.rules_met()) result.rejected.emplace(rule, 0);
  }
  Engine engine(base.model(), crew.schedules);
  Pulse pulse(options.progress);
  FieldChanges changes;
  const auto plan_for = [&](const Found& one) {
    pulse.beat(1);
    space.list_changes(one.strategy, changes);
    return try_plan(engine, as_set(changes));
  };
  for (const Found& one : found.listed()) {
    if (const std::optional<Plan> plan = plan_for(one)) result.plans.add(*plan, changes);
  }
  if (goal.recommends && found.safe.seconds < kNever) result.recommended = plan_for(found.safe);
  return result;
}

}  // namespace memest
