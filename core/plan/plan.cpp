#include "plan/plan.hpp"

#include "pricing/variables.hpp"

namespace memest {
namespace {

const char* megatron_refusal(const Job& job) {
  if (job.has_experts() && job.tp() > 1 && !job.sequence_parallel())
    return "Megatron's experts need sequence parallelism with tp";
  if (job.vpp() > 1 && !job.is_v_shaped() && job.micro_batches() % job.pp() != 0)
    return "interleaving needs a multiple of pp micro-batches";
  if (job.deferred_output_grads() > 0 && job.pp() == 1)
    return "deferring the output's weight gradient needs a pipeline";
  return nullptr;
}

/// What a flag of the user's launch script cannot be combined with.
const char* megatron_flag_refusal(const Job& job) {
  if (job.sharding() == Sharding::fsdp && job.pp() * job.ep() > 1)
    return "--use-torch-fsdp2 takes neither pp nor ep";
  const bool is_precision_aware = job.is_stated(Field::gradient_copy_bytes);
  if (job.sharding() == Sharding::none && (job.fp8_weights() || is_precision_aware))
    return "FP8 weights and the precision-aware optimizer need the distributed one";
  if (!job.overlap_ep()) return nullptr;
  if (job.ep() == 1 || job.recompute() == Recompute::full || (job.pp() > 1 && job.vpp() == 1))
    return "overlapping the experts' exchange needs ep, interleaving and no full recompute";
  return nullptr;
}

const char* pipelined_refusal(const Job& job) {
  if (job.micro_batches() < job.pp()) return "fewer micro-batches than stages";
  if (job.runtime() == Runtime::torchtitan && job.tp() > 1 && !job.sequence_parallel())
    return "torchtitan's tp is always sequence-parallel";
  return nullptr;
}

}  // namespace

Job changed_job(const Model& model, const Value::Map& set) {
  Job job = model.stated();
  for (const auto& [name, value] : set)
    job.assign(static_cast<Field>(variable_named(name, {})), value, level::first_option);
  return job;
}

Plan plan_of(const Engine& engine, Value::Map set) {
  Plan plan{.set = std::move(set), .seconds = engine.step_seconds()};
  for (const StageCost& stage : engine.stages()) {
    plan.peak = std::max(plan.peak, std::floor(stage.peak()));
    plan.required = std::max(plan.required, std::floor(stage.required[1]));
    plan.required_at_most = std::max(plan.required_at_most, std::floor(stage.required[2]));
  }
  return plan;
}

std::optional<Plan> try_plan(Engine& engine, Value::Map set) {
  try {
    if (engine.evaluate(changed_job(engine.model(), set))) return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // past a field's limit, or refused by a plugin or a formula
  }
  return plan_of(engine, std::move(set));
}

double budget_of(const Job& job, double margin) {
  if (!job.is_set(Field::capacity))
    refuse("no capacity is known to fit in; pass --device or --set capacity=80GB");
  return std::floor(job.capacity()) - margin;
}

const char* framework_refusal(const Engine& engine) {
  const Job& job = engine.job();
  if (job.learned_positions() > 0 && job.seq() > job.learned_positions())
    return "the table of learned positions is shorter than the sequence";
  if (job.runtime() == Runtime::transformers) {
    if (job.tp() * job.pp() * job.vpp() * job.cp() * job.ep() > 1)
      return "transformers trains with data parallelism only";
    return job.recompute() == Recompute::selective ? "transformers has no selective recompute"
                                                   : nullptr;
  }
  if (job.vpp() > 1 && job.pp() == 1) return "interleaving needs a pipeline";
  if (job.cp() > 1 && job.seq() % (2 * job.cp()) != 0) return "2 x cp does not divide the sequence";
  if (job.sequence_parallel() && job.seq() / job.cp() % job.tp() != 0)
    return "tp does not divide the sequence";
  if ((job.is_set(Field::ffn) && job.ffn() % job.tp() != 0) ||
      (job.has_experts() && job.moe_ffn() % job.etp() != 0))
    return "tp does not divide the MLP";
  if (!job.is_latent() && job.kv_heads() % job.tp() != 0) return "tp does not divide kv_heads";
  if (job.runtime() != Runtime::megatron) return pipelined_refusal(job);
  if (const char* refusal = megatron_refusal(job)) return refusal;
  return engine.model().spec().dialect == Dialect::megatron ? megatron_flag_refusal(job) : nullptr;
}

const char* new_refusal(const Engine& base, const Engine& changed) {
  const char* refusal = framework_refusal(changed);
  return refusal == framework_refusal(base) ? nullptr : refusal;
}

bool is_set_by_option(const Model& model, Field field) {
  return model.stated().level_of(field) >= level::first_option;
}

std::vector<Count> divisors(Count whole, Count most) {
  std::vector<Count> found;
  for (Count part = 1; part <= std::min(whole, most); ++part) {
    if (whole % part == 0) found.push_back(part);
  }
  return found;
}

}  // namespace memest
