#include "pricing/pricer.hpp"

#include "pricing/shapes.hpp"

namespace memest {
namespace {

const BlockSlots& slots_of(Role role) {
  if (role == Role::layer) return kLayerSlots;
  return role == Role::embedding ? kEmbeddingSlots : kOutputSlots;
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

/// Backward never reaches a model that only infers, nor a frozen module that follows no trained
/// one. What a part would keep is alive only while that part runs, beside the stream.
void drop_backward(std::vector<Term>& terms, double stream) {
  std::erase_if(terms, [](const Term& term) {
    return is_made_in_backward(term.life) || term.life == Life::backward_buffer;
  });
  const Term* before = nullptr;
  for (Term& term : terms) {
    if (term.life == Life::saved)
      term = {term.name, term.size, term.source, Life::forward_temp, term.category};
    if (term.life != Life::forward_temp) {
      before = nullptr;
    } else if (const Term* last = std::exchange(before, &term); stream > 0) {
      term.joins = last != nullptr && last->category == term.category;
    }
  }
  if (stream > 0)
    terms.push_back({"residual stream", stream, nullptr, Life::forward_buffer, Category::layer});
}

}  // namespace

Expression parse_comm_expr(std::string_view text) {
  const std::vector<std::string> names = {"dp", "tp", "cp", "ep"};
  return {text, [&](std::string_view name) {
            const auto found = std::ranges::find(names, name);
            if (found == names.end()) {
              refuse("unknown name {}{}", in_quotes(name), suggestion_and_list(name, names));
            }
            return static_cast<int>(found - names.begin());
          }};
}

void Pricer::keep_what_holds(const Job& job, bool may_carry_over) {
  // Blocks that read a carried field pile up, so after many it starts afresh.
  constexpr std::size_t kMostCarriedBlocks = 512;
  if (may_carry_over && priced_for_ && used_ < kMostCarriedBlocks) {
    for (const Field field : kCarriedFields) priced_for_->copy(field, job, job.level_of(field));
    if (job.has_same_fields(*priced_for_)) {
      reusable_.drop_readers_of_carried_field();
      return release_unshared();
    }
  }
  used_ = 0;
  reusable_.clear();
  priced_for_ = job;
  if (!may_carry_over) priced_for_.reset();
}

void Pricer::fail_comm_expr(const InputError& error) const {
  refuse("{}{}comm_expr: {}", comm_place_, comm_place_.empty() ? "" : ": ", error.what());
}

void Pricer::start(const Environment& environment) {
  environment_ = environment;
  const Job& job = *environment.job;
  preallocates_gradients_ = environment.rules->preallocates_gradients(job);
  keep_what_holds(job, environment.record == nullptr);
  if (comm_expr_ && comm_text_ == job.comm_expr()) return;
  try {
    comm_expr_ =
        parse_comm_expr(job.comm_expr().is_null() ? kDefaultCommExpr : job.comm_expr().text());
    comm_text_ = job.comm_expr();
  } catch (const InputError& error) {
    fail_comm_expr(error);
  }
}

void Pricer::release_unshared() {
  while (used_ > 0 && &blocks_[used_ - 1] != reusable_.latest()) --used_;
}

PricedBlock& Pricer::fresh(const BlockKey& key, const Position& position) {
  if (used_ == blocks_.size()) blocks_.emplace_back();
  PricedBlock& block = blocks_[used_++];
  block = {{key, position, 0, std::move(block.terms), std::move(block.parameters),
            std::move(block.work)}};
  block.work.clear();
  block.terms.clear();
  block.parameters.clear();
  return block;
}

const PricedBlock& Pricer::price(const BlockKey& key, const Position& position) {
  if (const Block* known = reusable_.find(key, position))
    return *static_cast<const PricedBlock*>(known);
  PricedBlock& block = fresh(key, position);
  Call call(environment_, block);
  if (key.role == Role::inputs) {
    call.price(Slot::pipeline_inputs);
    split_buffers(block.terms, 0);
  } else {
    price_state_and_activations(block, call);
  }
  fold(block);
  block.time = time_of(block, call.job(), environment_.device->speeds);
  for (const DescribedPart& part : call.kind().parts) {
    if (!part.entry->origin.empty()) block.doubts |= doubt::activations;
  }
  block.churn = churn_of(block, call.job());
  block.read_carried_field =
      key.role == Role::inputs || call.read_carried_field() ||
      std::ranges::any_of(call.kind().parts, &DescribedPart::read_carried_field);
  if ((block.depends_on & bit(Where::layer)) == 0) reusable_.add(block);
  return block;
}

void Pricer::price_state_and_activations(PricedBlock& block, Call& call) {
  const Role role = block.key.role;
  const BlockSlots& slots = slots_of(role);
  const bool is_second_embedding = role == Role::embedding && block.key.mtp;
  const auto price_end_parts = [&](Slot slot) {
    for (const DescribedPart& part : call.end_parts()) call.include(slot, part);
  };
  if (!is_second_embedding || !block.key.shares_embedding) {
    price_end_parts(Slot::part_params);
    for (const Slot slot : {slots.params, slots.weights, slots.grads, slots.optimizer})
      call.price(slot);
  }
  if (is_second_embedding) {
    for (Parameter& parameter : block.parameters) parameter.count = 0;
  }
  std::array<std::size_t, 5> bounds{block.terms.size()};
  std::size_t next = 1;
  for (const Slot slot : slots.buffers) {
    call.price(slot);
    split_buffers(block.terms, bounds[next - 1]);
    bounds[next++] = block.terms.size();
  }
  combine_buffers(block, bounds);
  const std::size_t first_activation = block.terms.size();
  if (role == Role::output) price_end_parts(Slot::part_activations);
  call.price(slots.activations);
  if (role == Role::embedding) price_end_parts(Slot::part_activations);
  split_buffers(block.terms, first_activation);
  const Job& job = call.job();
  if (job.only_infers || (block.key.is_unread && job.has_autograd) ||
      (!block.key.in_decoder && job.freeze() && !job.input_needs_gradient))
    drop_backward(block.terms, role == Role::layer ? std::round(between_layers(call)) : 0);
  if (!block.key.has_experts()) return;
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
    fail_comm_expr(error);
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
    const bool is_pass = time == BufferTime::forward || time == BufferTime::backward;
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
  for (const Work& batches : block.work) count += batches.size;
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
      case Life::outside_pool: block.outside_pool += term.size; break;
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
