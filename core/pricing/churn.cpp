#include "pricing/churn.hpp"

#include "job/quantities.hpp"
#include "pricing/bindings.hpp"

namespace memest {
namespace {

Traffic traffic_of(const Block& block, const Job& job) {
  if (block.key.role != Role::layer) return {};
  const double tp = job.number(Field::tp);
  const double cp = job.number(Field::cp);
  const double column = tokens(job) * job.compute_bytes();
  Traffic sent;
  if (sp(job) > 1) sent.tp = 2 * column * job.number(Field::hidden);
  if (block.key.has_experts() && job.ep() * job.etp() > 1)
    sent.ep = expert_rows(job) * block.key.kind->routed_width * job.compute_bytes();
  if (cp == 1) return sent;
  block.key.kind->for_each(Operation::Type::attention, [&](const Operation& core) {
    const Heads& heads = core.heads;
    const double head = column * (heads.key_size + heads.value_size) / tp;
    sent.cp += job.cp_algorithm() == CpAlgorithm::all_to_all
                   ? head * (heads.count + heads.key_value_count) * (cp - 1) / cp
                   : head * heads.key_value_count * (cp - 1);
  });
  return sent;
}

}  // namespace

Churn churn_of(const Block& block, const Job& job) {
  Churn churn{.traffic = traffic_of(block, job)};
  for (const Term& term : block.terms) {
    const bool is_in_backward =
        is_made_in_backward(term.life) || term.life == Life::backward_buffer;
    const bool is_in_forward = term.life == Life::saved || term.life == Life::forward_temp;
    if (term.category == Category::all_gather && is_in_backward) {
      const Slot slot = term.source != nullptr ? term.source->slot : Slot::layer_comm_tp;
      if (slot != Slot::layer_comm_tp && slot != Slot::layer_comm_cp)
        churn.state_buffers += term.size;
    } else if (is_in_forward || term.life == Life::backward_temp) {
      // A formula for a whole block gives a sum, and no tensor.
      if (term.source == nullptr || term.source->is_builtin || term.life != Life::saved ||
          block.key.role != Role::layer)
        churn.largest_tensor = std::max(churn.largest_tensor, term.size);
    }
  }
  return churn;
}

}  // namespace memest
