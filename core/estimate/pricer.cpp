#include "estimate/pricer.hpp"

#include <bit>

namespace memest {
namespace {

/// The embedding, a layer and the output have the same slots in the same order.
Slot slot_of(Role role, Slot embedding_slot) {
  constexpr std::size_t stride = index_of(Slot::layer_params) - index_of(Slot::embedding_params);
  return static_cast<Slot>(index_of(embedding_slot) + stride * index_of(role));
}

/// Buffers compete in `comm_expr` only with those that live at the same time.
enum class BufferTime : std::uint8_t { forward, backward, per_micro_batch, throughout, never };

BufferTime buffer_time(Life life) {
  switch (life) {
    case Life::forward_buffer: return BufferTime::forward;
    case Life::backward_buffer: return BufferTime::backward;
    case Life::saved: return BufferTime::per_micro_batch;
    case Life::held:
    case Life::during_passes: return BufferTime::throughout;
    default: return BufferTime::never;
  }
}

/// A buffer of both passes becomes one of each, so that either pass can be weighed alone.
void split_buffers(std::vector<Term>& terms, std::size_t first) {
  for (std::size_t index = first, end = terms.size(); index < end; ++index) {
    if (terms[index].life != Life::buffer) continue;
    terms[index].life = Life::forward_buffer;
    Term backward = terms[index];
    backward.life = Life::backward_buffer;
    terms.push_back(backward);
  }
}

/// Backward never reaches a frozen module that follows no trained one.
void drop_backward(std::vector<Term>& terms) {
  std::erase_if(terms, [](const Term& term) {
    return is_made_in_backward(term.life) || term.life == Life::backward_buffer;
  });
  for (Term& term : terms) {
    if (term.life == Life::saved)
      term = {term.name, term.size, term.source, Life::forward_temp, term.category};
  }
}

}  // namespace

bool holds_at(const Block& block, const Position& position) {
  for (Bits left = block.depends_on; left != 0; left &= left - 1) {
    const auto where = static_cast<std::size_t>(std::countr_zero(left));
    if (block.position[where] != position[where]) return false;
  }
  return true;
}

/// A search tries each vpp in a row, rising, and few blocks depend on it.
void Pricer::keep_what_holds(const Job& job, bool may_carry_over) {
  if (may_carry_over && priced_for_ && job.vpp() > priced_for_->vpp() &&
      job.equals_but_for(Field::vpp, *priced_for_)) {
    priced_for_->store(Field::vpp, job.number(Field::vpp), job.level_of(Field::vpp));
    std::erase_if(reusable_, [](const PricedBlock* block) { return block->reads_vpp; });
    return release_unshared();
  }
  used_ = 0;
  reusable_.clear();
  priced_for_ = job;
  if (!may_carry_over) priced_for_.reset();
}

void Pricer::start(const Job& job, const Tracer* tracer, bool keeps_names) {
  environment_ = {&job,
                  &model_.device(),
                  &model_.bindings(),
                  &model_.extensions(),
                  tracer,
                  keeps_names ? &names_ : nullptr};
  const Preallocation rule = model_.runtime().gradient_preallocation;
  preallocates_gradients_ = rule == Preallocation::always ||
                            (rule == Preallocation::when_accumulating && job.micro_batches() > 1);
  keep_what_holds(job, tracer == nullptr && !keeps_names);
  if (comm_expr_ && comm_text_ == job.comm_expr()) return;
  try {
    comm_expr_ =
        parse_comm_expr(job.comm_expr().is_null() ? kDefaultCommExpr : job.comm_expr().text());
    comm_text_ = job.comm_expr();
  } catch (const InputError& error) {
    model_.raise({Field::comm_expr, "", fmt::format("comm_expr: {}", error.what())});
  }
}

void Pricer::release_unshared() {
  while (used_ > 0 && (reusable_.empty() || &blocks_[used_ - 1] != reusable_.back())) --used_;
}

PricedBlock& Pricer::fresh(const BlockKey& key, const Position& position) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  PricedBlock& block = blocks_[used_++];
  block = {{key, position, 0, std::move(block.terms), std::move(block.parameters)}};
  block.terms.clear();
  block.parameters.clear();
  return block;
}

const PricedBlock& Pricer::price(const BlockKey& key, const Position& position) {
  for (auto known = reusable_.rbegin(); known != reusable_.rend(); ++known) {
    if ((*known)->key == key && holds_at(**known, position)) return **known;
  }
  PricedBlock& block = fresh(key, position);
  Call call(environment_, block);
  if (key.role == Role::inputs) {
    call.price(Slot::pipeline_inputs);
    split_buffers(block.terms, 0);
  } else {
    price_state_and_activations(block, call);
  }
  fold(block);
  block.time = time_of(block, block.expert_flops, *environment_.job, model_.device().speeds);
  if ((block.depends_on & bit(Where::layer)) == 0) reusable_.push_back(&block);
  return block;
}

void Pricer::price_state_and_activations(PricedBlock& block, Call& call) {
  const Role role = block.key.role;
  const bool is_second_embedding = role == Role::embedding && block.key.mtp;
  if (!is_second_embedding || !block.key.shares_embedding) {
    call.price(slot_of(role, Slot::embedding_params));
    for (const Slot slot :
         {Slot::embedding_weights, Slot::embedding_grads, Slot::embedding_optimizer}) {
      call.price(slot_of(role, slot));
    }
  }
  if (is_second_embedding) {
    for (Parameter& parameter : block.parameters) parameter.count = 0;
  }
  std::array<std::size_t, 5> bounds{block.terms.size()};
  std::size_t next = 1;
  for (const Slot slot : {Slot::embedding_comm_dp, Slot::embedding_comm_tp, Slot::embedding_comm_cp,
                          Slot::embedding_comm_ep}) {
    call.price(slot_of(role, slot));
    split_buffers(block.terms, bounds[next - 1]);
    bounds[next++] = block.terms.size();
  }
  combine_buffers(block, bounds);
  const std::size_t first_activation = block.terms.size();
  call.price(slot_of(role, Slot::embedding_activations));
  split_buffers(block.terms, first_activation);
  const Job& job = *environment_.job;
  if (!block.key.in_decoder && job.freeze() && !job.input_needs_gradient)
    drop_backward(block.terms);
  if (!block.key.moe) return;
  const bool balanced = job.tokens_per_expert().is_null();
  call.price(Slot::flops_router);
  call.price(balanced ? Slot::flops_expert_balanced : Slot::flops_expert_imbalanced);
  call.price(Slot::flops_shared_expert);
}

double Pricer::apportion(const std::array<double, 4>& sizes, std::array<double, 4>& shares) const {
  try {
    const double total = comm_expr_->apportion(sizes, shares);
    if (!is_size(total)) refuse("{} is no size in bytes", total);
    return total;
  } catch (const InputError& error) {
    model_.raise({Field::comm_expr, "", fmt::format("comm_expr: {}", error.what())});
  }
}

/// `bounds` encloses the terms of the dp, tp, cp and ep slots in turn.
void Pricer::combine_buffers(PricedBlock& block, const std::array<std::size_t, 5>& bounds) {
  const auto terms_of = [&](std::size_t axis) {
    return std::span(block.terms).subspan(bounds[axis], bounds[axis + 1] - bounds[axis]);
  };
  std::array<std::array<double, 4>, 5> totals{};
  for (std::size_t axis = 0; axis < 4; ++axis) {
    for (const Term& term : terms_of(axis))
      totals[index_of(buffer_time(term.life))][axis] += term.size;
  }
  for (const BufferTime time : {BufferTime::forward, BufferTime::backward,
                                BufferTime::per_micro_batch, BufferTime::throughout}) {
    const std::array<double, 4>& sizes = totals[index_of(time)];
    const bool is_pass = time <= BufferTime::backward;
    if (sizes == std::array<double, 4>{} && (!is_pass || comm_text_.is_null())) continue;
    std::array<double, 4> shares{};
    double left = apportion(sizes, shares);
    for (std::size_t axis = 0; axis < 4; ++axis) {
      const double share = sizes[axis] > 0 ? std::clamp(shares[axis], 0.0, left) : 0;
      left -= share;
      if (share == sizes[axis]) continue;
      for (Term& term : terms_of(axis)) {
        if (buffer_time(term.life) == time) term.size = std::round(term.size * share / sizes[axis]);
      }
    }
    if (is_pass && left >= 1) {
      block.terms.push_back(
          {"constant of comm_expr", std::round(left), nullptr,
           time == BufferTime::forward ? Life::forward_buffer : Life::backward_buffer,
           Category::all_gather});
    }
  }
}

const PricedBlock& Pricer::price_rank(const Position& position, std::span<const BlockRun> stage) {
  PricedBlock& block = fresh({.role = Role::rank}, position);
  Call call(environment_, block, stage);
  for (const Slot slot : {Slot::rank_workspace, Slot::rank_placeholder_grads, Slot::rank_buckets,
                          Slot::rank_optimizer_step}) {
    call.price(slot);
  }
  fold(block);
  return block;
}

std::optional<int> Pricer::micro_factor(const Position& position) {
  PricedBlock& block = fresh({.role = Role::inputs}, position);
  --used_;
  if (!Call(environment_, block).price(Slot::micro_factor)) return std::nullopt;
  double count = 0;
  for (const Term& term : block.terms) count += term.size;
  if (count > kMostMicroBatches) {
    refuse("schedule.micro_factor gives {}, past the limit of {}", count, kMostMicroBatches);
  }
  return std::max(1, static_cast<int>(count));
}

void Pricer::fold(PricedBlock& block) const {
  for (Term& term : block.terms) {
    if (term.life == Life::gradient && preallocates_gradients_) term.life = Life::held;
    switch (term.life) {
      case Life::held: block.held += term.size; break;
      case Life::during_passes: block.during_passes += term.size; break;
      case Life::between_steps: block.between_steps += term.size; break;
      case Life::update_temp: block.update_temp += term.size; break;
      case Life::gradient: block.gradients += term.size; break;
      case Life::on_host: block.on_host += term.size; break;
      case Life::flops: block.expert_flops += term.size; break;
      case Life::saved:
        block.saved += term.dropped ? 0 : term.size;
        block.offloaded += term.offloaded ? term.size : 0;
        break;
      default: break;
    }
  }
  walk_forward(block.terms, block.forward);
  walk_backward(block.terms, false, block.backward);
  if (preallocates_gradients_) {
    block.first_backward = block.backward;
  } else {
    walk_backward(block.terms, true, block.first_backward);
  }
}

}  // namespace memest
