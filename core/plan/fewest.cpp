#include "plan/fewest.hpp"

#include <numeric>

namespace memest {
namespace {

/// `least`, doubled again and again. The same for each odd factor of the batch, since dp may have
/// to take it.
std::set<Count> doubling_counts(Count least, Count batch) {
  std::set<Count> counts;
  for (const Count factor : divisors(batch, kMostDevicesTried)) {
    for (Count count = least * factor; factor % 2 == 1 && count <= kMostDevicesTried; count *= 2)
      counts.insert(count);
  }
  return counts;
}

}  // namespace

Fewest find_fewest_devices(const Engine& base, SearchOptions options) {
  const Job& job = base.job();
  Pulse pulse(std::move(options.progress));
  double done = 0;
  options.progress = [&](double /*of_one_count*/) { pulse.beat(done); };
  options.top = 1;
  options.cluster.keeps_global_batch = base.model().stated().is_stated(Field::global_batch);
  const auto fastest_on = [&](Count devices) -> std::optional<Plan> {
    options.cluster.devices = devices;
    const FoundPlans plans = search(base, options).plans;
    return plans.empty() ? std::nullopt : std::optional(plans.front());
  };
  std::map<Count, std::optional<Plan>> tried;
  const auto fits = [&](Count devices) {
    const auto [found, is_new] = tried.try_emplace(devices);
    if (is_new) found->second = fastest_on(devices);
    return found->second.has_value();
  };

  Count unit = 1;
  for (const Field degree : {Field::tp, Field::pp, Field::cp}) {
    if (std::ranges::count(options.vary, degree) == 0) unit *= job.get<Count>(degree);
  }
  // Doubling shows how far to look. Every count below is then tried, since more need not fit
  // better.
  Count least = unit;
  for (const Field degree : {Field::ep, Field::etp, Field::dp}) {
    if (!is_set_by_option(base.model(), degree)) continue;
    const auto fixed = job.get<Count>(degree);
    least *= degree == Field::dp ? fixed : fixed / std::gcd(fixed, job.tp() * job.cp());
  }
  const std::set<Count> probes =
      doubling_counts(least, options.cluster.keeps_global_batch ? job.global_batch() : 1);
  const auto first_fit = std::ranges::find_if(probes, fits);
  if (first_fit == probes.end()) return {};
  const Count enough = *first_fit;
  Fewest fewest{.devices = unit};
  for (; fewest.devices < enough && !fits(fewest.devices); fewest.devices += unit)
    done = static_cast<double>(fewest.devices) / static_cast<double>(enough);

  const auto node = static_cast<Count>(std::ceil(base.model().device().speeds.node.devices));
  const Count step = std::lcm(node, unit);
  for (Count whole = (fewest.devices + step - 1) / step * step;
       fewest.devices > node && whole <= 2 * enough && fewest.in_whole_nodes == 0; whole += step) {
    if (whole == fewest.devices || fits(whole)) fewest.in_whole_nodes = whole;
  }
  fewest.plan = tried[fewest.devices];
  if (fewest.plan && fewest.plan->required_at_most > job.capacity()) {
    options.budget.is_strict = true;
    if (std::optional<Plan> safe = fastest_on(fewest.devices)) fewest.plan = std::move(safe);
  }
  return fewest;
}

}  // namespace memest
