#include "estimate/overhead.hpp"

namespace memest {
namespace {

/// Each kind of group that a device belongs to has a communicator of its own.
int count_communicators(const Job& job) {
  const bool has_own_groups = job.has_experts() && (job.ep() > 1 || job.etp() != job.tp());
  const std::array uses = {job.dp() * job.cp() > 1,
                           job.tp() > 1,
                           job.cp() > 1,
                           job.pp() > 1,
                           job.pp() > 2,  // the link to the other neighbour
                           has_own_groups && job.ep() > 1,
                           has_own_groups && job.etp() > 1,
                           has_own_groups && expert_dp(job) > 1};
  const auto groups = static_cast<int>(std::ranges::count(uses, true));
  return groups > 1 ? groups + 1 : groups;  // and the group of all devices, where that is another
}

bool may_be_uneven(const Job& job) {
  return job.has_experts() && job.dropless() && job.ep() > 1 && !job.balanced_routing() &&
         job.dropless_tok_factor() == 1 && job.tokens_per_expert().is_null();
}

}  // namespace

Spread Overhead::reserved(double peak, const Churn& churn) const {
  const auto at = [&](double Spread::*end) {
    const double live = peak * (1 + imbalance.*end);
    const double cached = share_of_peak.*end * live + slack.small_blocks.*end +
                          slack.largest_tensor.*end * churn.largest_tensor +
                          slack.state_buffers.*end * churn.state_buffers +
                          slack.update.*end * churn.update + slack.tp.*end * churn.traffic.tp +
                          slack.cp.*end * churn.traffic.cp + slack.ep.*end * churn.traffic.ep;
    return std::ceil(live + (at_most ? std::min(cached, (*at_most).*end * live) : cached));
  };
  return {at(&Spread::low), at(&Spread::likely), at(&Spread::high)};
}

Overhead overhead_of(const Model& model, const Job& job) {
  const Device& device = model.device();
  if (!device.is_accelerator) return {};
  const RuntimeData& runtime = model.runtime().data();
  Overhead overhead{.slack = device.pool_slack ? PoolSlack{*device.pool_slack} : runtime.slack};
  overhead.share_of_peak = overhead.slack.peak;
  if (may_be_uneven(job)) {
    overhead.imbalance = runtime.expert_imbalance;
    overhead.share_of_peak =
        Spread::of(std::plus(), overhead.slack.peak, overhead.slack.uneven_rows);
  }
  if (job.allocator() == Allocator::expandable) overhead.at_most = overhead.slack.expandable;
  if (job.capacity_caps_pool()) return overhead;
  overhead.context = device.context;
  overhead.communicators =
      Spread::of([count = count_communicators(job)](double each) { return count * each; },
                 device.communicator);
  return overhead;
}

}  // namespace memest
