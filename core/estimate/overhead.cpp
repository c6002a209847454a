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

bool exchanges_uneven_rows(const Job& job) {
  return job.has_experts() && job.dropless() && job.ep() > 1;
}

Spread pool_slack(const PoolSlack& measured, const Job& job) {
  Spread slack = measured.plain;
  const auto widen_if = [&](bool applies, const Spread& other) {
    if (applies)
      slack = Spread::of([](double a, double b) { return std::max(a, b); }, slack, other);
  };
  widen_if(copies_logits(job.loss()), measured.unfused_loss);
  widen_if(job.has_experts(), measured.experts);
  widen_if(exchanges_uneven_rows(job), measured.dropless_exchange);
  widen_if(job.cp() > 1, measured.context);
  widen_if(job.cp() > 1 && job.cp_algorithm() == CpAlgorithm::ring, measured.ring);
  return slack;
}

}  // namespace

Overhead overhead_of(const Model& model, const Job& job) {
  const Device& device = model.device();
  if (!device.is_accelerator) return {{1, 1, 1}, {}};
  const RuntimeData& runtime = model.runtime().data();
  const bool may_be_uneven = exchanges_uneven_rows(job) && !job.balanced_routing() &&
                             job.dropless_tok_factor() == 1 && job.tokens_per_expert().is_null();
  const Spread pool_factor =
      Spread::of([](double slack, double imbalance) { return (1 + slack) * (1 + imbalance); },
                 device.pool_slack ? *device.pool_slack : pool_slack(runtime.slack, job),
                 may_be_uneven ? runtime.expert_imbalance : Spread{});
  if (job.capacity_caps_pool()) return {pool_factor, {}};
  const int communicators = count_communicators(job);
  return {pool_factor,
          Spread::of([&](double context, double each) { return context + communicators * each; },
                     device.context, device.communicator)};
}

}  // namespace memest
