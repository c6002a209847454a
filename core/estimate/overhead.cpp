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

Spread widest(Spread spread, const Spread& other) {
  for (std::size_t bound = 0; bound < spread.size(); ++bound) {
    spread[bound] = std::max(spread[bound], other[bound]);
  }
  return spread;
}

}  // namespace

Overhead overhead_of(const Model& model, const Job& job) {
  const Device& device = model.device();
  const PoolSlack& measured = model.runtime().slack;
  const bool exchanges_uneven_rows = job.has_experts() && job.dropless() && job.ep() > 1;
  Spread slack = measured.plain;
  if (job.loss() < Loss::in_place) slack = widest(slack, measured.unfused_loss);
  if (job.has_experts()) slack = widest(slack, measured.experts);
  if (exchanges_uneven_rows) slack = widest(slack, measured.dropless_exchange);
  if (job.cp() > 1) slack = widest(slack, measured.context);
  if (job.cp() > 1 && job.cp_algorithm() == CpAlgorithm::ring) slack = widest(slack, measured.ring);
  const bool may_be_uneven = exchanges_uneven_rows && !job.balanced_routing() &&
                             job.dropless_tok_factor() == 1 && job.tokens_per_expert().is_null();
  const int communicators = count_communicators(job);
  Overhead overhead{{1, 1, 1}, {}};
  for (std::size_t bound = 0; bound < slack.size() && device.is_accelerator; ++bound) {
    overhead.pool_factor[bound] =
        (1 + slack[bound]) * (1 + (may_be_uneven ? model.runtime().expert_imbalance[bound] : 0));
    if (job.capacity_caps_pool()) continue;
    overhead.outside_pool[bound] =
        device.context[bound] + communicators * device.communicator[bound];
  }
  return overhead;
}

}  // namespace memest
