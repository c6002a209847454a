#include "plan/remedies.hpp"

#include <bit>

#include "plan/largest.hpp"
#include "plan/search.hpp"

namespace memest {
namespace {

/// Each of 2^n sets may be priced.
constexpr std::size_t kMostLevers = 12;
constexpr std::size_t kSetsForEachTraining = 2;

/// For a name that is known to be one.
Field field_called(const std::string& name) { return find_field(name).value_or(Field::name); }

class Remedies {
 public:
  Remedies(const Engine& base, Budget budget, const Editor& editor)
      : base_(base), job_(base.job()), budget_(budget), editor_(editor), engine_(base.model()) {}

  std::vector<Remedy> find() {
    for (const Field field : kSearchFields) {
      if (is_tuning(field) && !job_.runtime().tunes(field)) continue;
      for (Plan& plan : search(base_, {.vary = {field}, .budget = budget_, .top = 1}).plans)
        add(with_fewest_fields(engine_, std::move(plan)), false);
    }
    for (Value::Map& change : savings()) add(fitting(std::move(change)), false);
    std::ranges::stable_sort(found_, {}, [](const Remedy& each) { return each.plan.seconds; });
    const bool has_single =
        std::ranges::any_of(found_, [](const Remedy& each) { return each.plan.caveat == nullptr; });
    if (!has_single) add_smallest_sets({});
    add(fitting({{"devices", 2 * job_.devices()}}), false);
    add(find_largest(base_, Field::seq, budget_).plan, true);
    if (!has_single) add_lighter_trainings();
    return std::move(found_);
  }

 private:
  std::optional<Plan> fitting(Value::Map set) {
    std::optional<Plan> plan = try_plan(engine_, std::move(set));
    if (!plan || !budget_.admits(*plan) || new_refusal(base_, engine_) != nullptr) return {};
    plan->caveat = job_.runtime().caveat(job_, engine_.job());
    return plan;
  }

  bool add(const std::optional<Plan>& plan, bool changes_training) {
    if (!plan) return false;
    const std::optional<Remedy> restated = editor_.restate ? editor_.restate(*plan) : std::nullopt;
    // A tool may have a kernel's switch, and yet not use it in this job.
    const auto is_switch = [&](const auto& change) {
      return !job_.runtime().data().remedies[change.first].is_null();
    };
    if (editor_.restate && !restated && std::ranges::any_of(plan->set, is_switch)) return false;
    Remedy remedy = restated.value_or(Remedy{*plan});
    if (!budget_.admits(remedy.plan)) return false;
    remedy.changes_training = changes_training;
    found_.push_back(std::move(remedy));
    return true;
  }

  /// A data file's settings, as the job would hold them.
  Value::Map typed(const Value& settings) const {
    Value::Map set = settings.map();
    const Job job = changed_job(base_.model(), set);
    for (auto& [name, value] : set) value = job.value(field_called(name));
    return set;
  }

  bool offers(const std::string& name, const Value& value) const {
    return !editor_.offers || editor_.offers(name, value);
  }

  /// Kernels and other settings that no search varies.
  std::vector<Value::Map> savings() const {
    std::vector<Value::Map> changes;
    if (job_.attention() == Attention::eager) changes.push_back({{"attention", "flash"}});
    for (const auto& [name, value] : typed(job_.runtime().data().remedies)) {
      if (job_.value(field_called(name)) != value && offers(name, value))
        changes.push_back({{name, value}});
    }
    return changes;
  }

  /// The leanest value of each setting, as far as that needs no other layout of the devices.
  std::vector<Value::Map> levers() const {
    std::vector<Value::Map> levers;
    const Runtime& runtime = job_.runtime();
    if (const Sharding most = runtime.shardings(job_).back();
        job_.dp() > 1 && most != job_.sharding()) {
      levers.push_back({{"sharding", display_value(Field::sharding, static_cast<double>(most))}});
    }
    if (job_.recompute() != Recompute::full && runtime.has_mode(Recompute::full))
      levers.push_back({{"recompute", "full"}});
    if (job_.micro_batch() > 1)
      levers.push_back({{"micro_batch", 1}, {"global_batch", job_.global_batch()}});
    for (Value::Map& change : savings()) levers.push_back(std::move(change));
    levers.resize(std::min(levers.size(), kMostLevers));
    return levers;
  }

  /// The fastest of the sets that fit with the fewest levers beside `training`.
  void add_smallest_sets(const Value::Map& training) {
    const std::vector<Value::Map> all = levers();
    const std::size_t before = found_.size();
    for (int size = training.empty() ? 2 : 0; size <= std::ssize(all); ++size) {
      std::vector<Plan> plans;
      for (unsigned chosen = 0; chosen < 1U << all.size(); ++chosen) {
        if (std::popcount(chosen) != size) continue;
        Value::Map set = training;
        for (std::size_t lever = 0; lever < all.size(); ++lever) {
          if ((chosen >> lever & 1U) != 0)
            set.insert(set.end(), all[lever].begin(), all[lever].end());
        }
        if (std::optional<Plan> plan = fitting(std::move(set))) plans.push_back(std::move(*plan));
      }
      // A caveat is a cost that the step time does not show.
      if ((training.empty() && before > 0) || std::ranges::count(plans, nullptr, &Plan::caveat) > 0)
        std::erase_if(plans, [](const Plan& plan) { return plan.caveat != nullptr; });
      std::ranges::stable_sort(plans, {}, &Plan::seconds);
      for (const Plan& plan : plans) {
        if (found_.size() < before + kSetsForEachTraining) add(plan, !training.empty());
      }
      if (found_.size() > before) return;
    }
  }

  /// Each step goes on top of those before it. One whose first field is on has been taken.
  void add_lighter_trainings() {
    Value::Map training;
    for (const Value& settings : job_.runtime().data().lighter_training) {
      const Value::Map step = typed(settings);
      if (step.empty() || job_.number(field_called(step.front().first)) != 0) continue;
      if (!offers(step.front().first, step.front().second)) return;
      const std::optional<Plan> before = try_plan(engine_, training);
      training.insert(training.end(), step.begin(), step.end());
      const std::optional<Plan> after = try_plan(engine_, training);
      if (before && after && before->peak != after->peak) add_smallest_sets(training);
    }
  }

  const Engine& base_;
  const Job& job_;
  Budget budget_;
  const Editor& editor_;
  Engine engine_;
  std::vector<Remedy> found_;
};

}  // namespace

Plan with_fewest_fields(Engine& engine, Plan plan, std::size_t kept) {
  for (std::size_t index = plan.set.size(); index > kept; --index) {
    Value::Map fewer = plan.set;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index - 1));
    const std::optional<Plan> other = try_plan(engine, std::move(fewer));
    if (other && other->required == plan.required && other->seconds == plan.seconds) plan = *other;
  }
  return plan;
}

std::vector<Remedy> find_remedies(const Engine& base, Budget budget, const Editor& editor) {
  return Remedies(base, budget, editor).find();
}

}  // namespace memest
