#include "plan/fewest.hpp"

#include <numeric>

namespace memest {

Fewest find_fewest_devices(const Engine& base, SearchOptions options) {
  const Job& job = base.job();
  Pulse pulse(std::move(options.progress));
  double done = 0;
  options.progress = [&](double /*of_one_count*/) { pulse.beat(done); };
  options.top = 1;
  options.cluster.keeps_global_batch = base.model().stated().is_stated(Field::global_batch);
  std::map<Count, Plan> fastest;
  const auto fits = [&](Count devices) {
    options.cluster.devices = devices;
    const FoundPlans plans = search(base, options).plans;
    if (!plans.empty()) fastest[devices] = plans.front();
    return !plans.empty();
  };

  Count unit = 1;
  for (const Field degree : {Field::tp, Field::pp, Field::cp}) {
    if (std::ranges::count(options.vary, degree) == 0) unit *= job.get<Count>(degree);
  }
  // Doubling shows how far to look. Every count below is then tried, since more need not fit
  // better.
  Count enough = unit;
  for (const Field degree : {Field::ep, Field::etp, Field::dp}) {
    if (!is_set_by_option(base.model(), degree)) continue;
    const auto fixed = job.get<Count>(degree);
    enough *= degree == Field::dp ? fixed : fixed / std::gcd(fixed, job.tp() * job.cp());
  }
  while (enough <= kMostDevicesTried && !fits(enough)) enough *= 2;
  if (enough > kMostDevicesTried) return {};
  Fewest fewest{.devices = unit};
  for (; fewest.devices < enough && !fits(fewest.devices); fewest.devices += unit)
    done = static_cast<double>(fewest.devices) / static_cast<double>(enough);

  const auto node = static_cast<Count>(std::ceil(base.model().device().speeds.node.devices));
  const Count step = std::lcm(node, unit);
  for (Count whole = (fewest.devices + step - 1) / step * step;
       fewest.devices > node && whole <= 2 * enough && fewest.in_whole_nodes == 0; whole += step) {
    if (whole == fewest.devices || fits(whole)) fewest.in_whole_nodes = whole;
  }
  if (fastest[fewest.devices].required_at_most > job.capacity()) {
    options.budget.is_strict = true;
    fits(fewest.devices);
  }
  fewest.plan = fastest[fewest.devices];
  return fewest;
}

}  // namespace memest
