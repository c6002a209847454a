#include "plan/largest.hpp"

#include <numeric>

#include "job/quantities.hpp"

namespace memest {
namespace {

/// Doubles and then bisects the multiples of `step`. It ends on two neighbours, one on each side.
Largest largest_multiple(const Engine& base, Field field, Count step, const Value::Map& held,
                         Budget budget, Pulse& pulse) {
  Engine engine(base.model());
  const auto price = [&](Count steps) {
    pulse.beat(0);
    Value::Map set = held;
    set.emplace(set.begin(), info(field).name, steps * step);
    return try_plan(engine, std::move(set));
  };
  Largest best;
  Count low = 0;
  Count high = 0;  // unknown
  while (high != low + 1) {
    const Count steps = high == 0 ? std::max<Count>(1, 2 * low) : std::midpoint(low, high);
    std::optional<Plan> plan = price(steps);
    const char* refusal = plan ? new_refusal(base, engine) : "it is not a valid job";
    const bool is_too_large = plan && !budget.admits(*plan);
    if (refusal == nullptr && !is_too_large) {
      best.plan = std::move(plan);
      low = steps;
    } else {
      best.step = is_too_large ? step : 0;
      best.limit = is_too_large ? "" : fmt::format("with a larger one, {}", refusal);
      high = steps;
    }
  }
  return best;
}

/// Memory need not rise with these, since a larger micro-batch leaves fewer in flight.
Largest largest_divisor(const Engine& base, Count per_rank, Budget budget, Pulse& pulse) {
  Engine engine(base.model());
  const std::vector<Count> sizes =
      divisors(per_rank, static_cast<Count>(info(Field::micro_batch).type.most));
  Count too_large = 0;
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    pulse.beat(0);
    std::optional<Plan> plan =
        try_plan(engine, {{"micro_batch", *size}, {"micro_batches", per_rank / *size}});
    if (!plan || new_refusal(base, engine) != nullptr) continue;
    if (!budget.admits(*plan)) {
      too_large = *size;
      continue;
    }
    plan->set.pop_back();
    if (too_large == 0) return {plan, 0, "the global batch allows no more"};
    return {plan, too_large - *size, ""};
  }
  return {};
}

}  // namespace

Largest find_largest(const Engine& base, Field field, Budget budget,
                     const ProgressCallback& progress) {
  Pulse pulse(progress);
  const Job& job = base.job();
  if (field == Field::seq) {
    constexpr Count kRoundTokens = 128;
    const Count parts = job.tp() * 2 * job.cp() * static_cast<Count>(seq_chunks(job));
    return largest_multiple(base, field, std::lcm(kRoundTokens, parts), {}, budget, pulse);
  }
  if (job.is_stated(Field::global_batch) && !job.is_stated(Field::micro_batches))
    return largest_divisor(base, job.global_batch() / job.dp(), budget, pulse);
  Value::Map held;
  if (is_set_by_option(base.model(), Field::global_batch))
    held.emplace_back("global_batch", Value());
  if (job.is_stated(Field::global_batch)) held.emplace_back("micro_batches", job.micro_batches());
  return largest_multiple(base, field, 1, held, budget, pulse);
}

}  // namespace memest
