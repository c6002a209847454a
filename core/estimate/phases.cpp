#include "estimate/phases.hpp"

#include "estimate/engine.hpp"

namespace memest {
namespace {

/// Inference engines and caches work in 16 bits.
constexpr double kInferenceBytes = 2;
constexpr Level kPinned = std::numeric_limits<Level>::max();

/// The names of what one model holds while another runs.
struct Holdings {
  const char* weights;
  const char* optimizer;
  const char* buffers;
};
constexpr Holdings kPolicy{"the policy's weights", "the policy's optimizer state",
                           "the policy's gradient buffers"};
constexpr Holdings kCritic{"the critic's weights", "the critic's optimizer state",
                           "the critic's gradient buffers"};
constexpr Holdings kReference{"the reference model's weights", "", "the reference model's buffers"};

/// Bytes of the terms of one stage that `chosen` picks.
template <class Chosen>
double bytes_on(const Engine& engine, int stage, Chosen chosen) {
  double bytes = 0;
  const auto add = [&](const Block& block, int count) {
    for (const Term& term : block.terms) bytes += chosen(term, block.key) ? count * term.size : 0;
  };
  for (int chunk = 0; chunk < engine.job().vpp(); ++chunk) {
    for (const PlacedRun& run : engine.runs(stage, chunk)) add(*run.block, run.count);
  }
  add(*engine.stages()[stage].rank, 1);
  return bytes;
}

void add_term(std::vector<Term>& terms, const char* name, Category category, double bytes,
              Life life = Life::held) {
  if (bytes > 0) terms.push_back({name, std::round(bytes), nullptr, life, category});
}

/// What a model holds between its steps. The libraries' workspaces are the running model's.
void add_holdings(const Engine& engine, int stage, const Holdings& names, Bits parked,
                  std::vector<Term>& terms) {
  const auto held = [&](auto chosen) {
    return bytes_on(engine, stage, [&](const Term& term, const BlockKey&) {
      return (term.life == Life::held || term.life == Life::between_steps) && chosen(term.category);
    });
  };
  const auto place = [&](Bits what) { return (parked & what) != 0 ? Life::on_host : Life::held; };
  add_term(terms, names.weights, Category::weights,
           held([](Category each) { return each == Category::weights; }), place(park::weights));
  add_term(terms, names.optimizer, Category::optimizer,
           held([](Category each) { return each == Category::optimizer; }), place(park::optimizer));
  add_term(terms, names.buffers, Category::gradients, held([](Category each) {
             return each != Category::weights && each != Category::optimizer &&
                    each != Category::workspace;
           }),
           place(park::weights));
}

double total(const std::vector<Term>& terms, Life life) {
  double bytes = 0;
  for (const Term& term : terms) bytes += term.life == life ? term.size : 0;
  return bytes;
}

/// Bytes of the keys and values of one whole sequence, on one of `ranks` devices.
double cache_per_sequence(const Engine& policy, double ranks) {
  const Job& job = policy.job();
  double elements = 0;
  for (int layer = 0; layer < job.layers(); ++layer) {
    const LayerKind& kind = policy.decoder().pattern().kind_of(layer);
    kind.for_each(Operation::Type::attention, [&](const Operation& core) {
      const Heads& heads = core.heads;
      if (heads.borrows_keys) return;
      const double seq = job.number(Field::seq);
      const double width = heads.is_latent() ? heads.key_latent + heads.key_size - heads.plain_size
                                             : std::ceil(heads.key_value_count / ranks) *
                                                   (heads.key_size + heads.value_size);
      elements += width * (heads.window > 0 ? std::min(heads.window, seq) : seq);
    });
  }
  return elements * kInferenceBytes;
}

/// Bytes of the whole model as it generates, before any split.
double whole_weights(const Engine& policy) {
  const Job& job = policy.job();
  double bytes = 0;
  for (const Cell& cell : policy.cells()) {
    for (const PlacedRun& run : policy.runs(cell.stage, cell.chunk)) {
      for (const Parameter& parameter : run.block->parameters) {
        const bool is_packed = job.quantize() != Quantization::none && run.module->is_decoder() &&
                               parameter.kind == Parameter::Kind::matrix &&
                               (!parameter.is_routed() || job.quantize_experts());
        bytes +=
            run.count * parameter.count * (is_packed ? bytes_per_quantized(job) : kInferenceBytes);
      }
    }
  }
  return bytes;
}

/// A forward that no backward follows recomputes nothing, and has no gradients to share out.
Job inferring(Job job, const Job& policy) {
  job.only_infers = true;
  for (const Field field :
       {Field::recompute, Field::offload_activations, Field::optimizer_in_backward})
    job.store(field, 0, kPinned);
  if (!shards_weights(policy.sharding())) job.store(Field::sharding, 0, kPinned);
  return job;
}

}  // namespace

Phases::Phases(const Engine& policy) : policy_(policy) {}
Phases::~Phases() = default;

/// The types would otherwise follow from what is trained.
Job Phases::companion(const Job& stated) const {
  Job job = stated;
  for (const Field field : {Field::precision, Field::autocast, Field::weight_bytes})
    job.copy(field, policy_.job(), kPinned);
  return job;
}

Check Phases::resolve_one(std::unique_ptr<Engine>& engine, const Job& job, bool keeps_names) const {
  if (!engine) engine = std::make_unique<Engine>(policy_.model(), policy_.schedule_cache());
  return engine->resolve(job, keeps_names);
}

Check Phases::resolve(const Job& stated, bool keeps_names) {
  const Job& policy = policy_.job();
  const Job base = companion(stated);
  Check problem;
  if (policy.reference_model() == Reference::none) {
    reference_.reset();
  } else {
    Job job = inferring(base, policy);
    if (policy.reference_model() == Reference::host && policy.lora_rank() == 0 &&
        shards_weights(policy.sharding())) {
      job.store(Field::offload_params, 1, kPinned);
    }
    problem = resolve_one(reference_, job, keeps_names);
  }
  if (policy.objective() != Objective::ppo) {
    critic_.reset();
  } else if (!problem) {
    Job job = base;
    job.is_critic = true;
    if (policy.whole_critic()) {
      for (const Field field : {Field::lora_rank, Field::quantize}) job.store(field, 0, kPinned);
    }
    problem = resolve_one(critic_, job, keeps_names);
  }
  if (!generates(policy.objective()) || policy.rollout_fraction() > 0 ||
      policy.rollout_batch() == 0) {
    generator_.reset();
  } else if (!problem) {
    // The prompts pass through at once, and only their last token has logits.
    Job job = inferring(base, policy);
    const double cp = policy.number(Field::cp);
    const double prompt = policy.number(Field::seq) - policy.number(Field::completion);
    job.store(Field::seq, std::ceil(std::max(1.0, prompt) / cp) * cp, kPinned);
    job.store(Field::micro_batch, policy.number(Field::rollout_batch), kPinned);
    for (const Field field : {Field::micro_batches, Field::completion})
      job.store(field, 1, kPinned);
    job.reset(Field::global_batch);
    problem = resolve_one(generator_, job, keeps_names);
  }
  return problem;
}

Check Phases::price() {
  for (Engine* engine : {reference_.get(), critic_.get(), generator_.get()}) {
    if (Check problem = engine != nullptr ? engine->price() : Check()) return problem;
  }
  return {};
}

double Phases::engine_weights() const {
  return whole_weights(policy_) / policy_.job().number(Field::rollout_tp);
}

double Phases::engine_share() const {
  const Job& job = policy_.job();
  if (!generates(job.objective()) || job.rollout_fraction() == 0) return 0;
  return std::max(engine_weights(), job.rollout_fraction() * job.capacity());
}

std::optional<double> Phases::cached_sequences() const {
  const Job& job = policy_.job();
  if (generator_) return job.number(Field::rollout_batch);
  const double each = cache_per_sequence(policy_, job.number(Field::rollout_tp));
  if (engine_share() == 0 || !job.is_set(Field::capacity) || each == 0) return std::nullopt;
  return std::floor((engine_share() - engine_weights()) / each);
}

const char* Phases::refusal() const {
  return cached_sequences() == 0.0
             ? "the rollout engine's share of the device cannot hold its "
               "weights and one sequence; raise rollout_fraction or rollout_tp"
             : nullptr;
}

/// What every model but the runner's holds. With adapters, the reference is the policy itself.
std::vector<Term> Phases::waiting(int stage, const Engine* runner, bool is_engine_awake) const {
  const Job& job = policy_.job();
  std::vector<Term> terms;
  const bool has_copy = reference_ && job.lora_rank() == 0;
  if (runner != &policy_) add_holdings(policy_, stage, kPolicy, job.parked(), terms);
  if (runner != nullptr && runner->job().only_infers && (runner == generator_.get() || !has_copy))
    std::erase_if(terms, [](const Term& term) { return term.category == Category::weights; });
  if (has_copy && runner != reference_.get()) {
    const bool is_away = job.reference_model() == Reference::host;
    add_holdings(*reference_, stage, kReference, is_away ? Bits{park::weights} : 0, terms);
  }
  if (critic_ && runner != critic_.get())
    add_holdings(*critic_, stage, kCritic, job.parked(), terms);
  if (engine_share() > 0 && (is_engine_awake || !job.rollout_sleeps())) {
    add_term(terms, "the rollout engine's weights", Category::weights, engine_weights());
    add_term(terms, "the rollout engine's KV cache and workspace", Category::attention,
             engine_share() - engine_weights());
  }
  return terms;
}

/// DPO and KTO run the reference between the policy's forward and its backward.
std::vector<Term> Phases::policy_in_flight(int stage) const {
  const bool accumulates = policy_.job().micro_batches() > 1;
  const bool has_copy = policy_.job().lora_rank() == 0;
  std::vector<Term> terms;
  const auto add = [&](const char* name, Category category, auto chosen) {
    add_term(terms, name, category, bytes_on(policy_, stage, chosen));
  };
  add("the policy's gradients", Category::gradients, [&](const Term& term, const BlockKey&) {
    return (term.life == Life::gradient && accumulates) ||
           (term.life == Life::during_passes && (has_copy || term.category == Category::gradients));
  });
  add("what the policy's layers keep", Category::layer, [](const Term& term, const BlockKey& key) {
    return term.life == Life::saved && !term.dropped && key.role != Role::output;
  });
  add("the policy's logits", Category::output, [](const Term& term, const BlockKey& key) {
    return key.role == Role::output &&
           (term.life == Life::saved || term.life == Life::until_forward_end);
  });
  return terms;
}

void Phases::add_rollout(int stage, std::vector<Phase>& phases) const {
  const Job& job = policy_.job();
  if (generator_) {
    std::vector<Term> terms = waiting(stage, generator_.get(), false);
    add_term(terms, "KV cache of the generated batch", Category::attention,
             job.number(Field::rollout_batch) * cache_per_sequence(policy_, job.number(Field::tp)) /
                 job.number(Field::pp));
    if (shards_weights(job.sharding()) && dense_shard(job) > 1)
      add_term(terms, "all weights, gathered to generate", Category::all_gather,
               whole_weights(policy_));
    phases.push_back({"rollout", generator_.get(), std::move(terms)});
  } else if (engine_share() > 0) {
    phases.push_back({"rollout", nullptr, waiting(stage, nullptr, true), 0, engine_share()});
    if ((job.parked() & park::weights) == 0 || !job.rollout_sleeps()) return;
    // The policy comes back to hand its weights over, before the cache is made.
    std::vector<Term> terms = waiting(stage, nullptr, false);
    for (Term& term : terms) term.life = term.name == kPolicy.weights ? Life::held : term.life;
    add_term(terms, "the rollout engine's weights", Category::weights, engine_weights());
    phases.push_back({"weight sync", nullptr, std::move(terms), 0, engine_weights()});
  }
}

void Phases::add_to(int stage, const Overhead& overhead, StageCost& cost) const {
  const Job& job = policy_.job();
  const double awake = job.rollout_sleeps() ? 0 : engine_share();
  std::vector<Phase> phases;
  add_rollout(stage, phases);
  for (const Engine* runner :
       std::array<const Engine*, 3>{reference_.get(), critic_.get(), &policy_}) {
    if (runner == nullptr) continue;
    const char* other = runner == critic_.get() ? "critic" : "reference";
    Phase& phase = phases.emplace_back(Phase{runner == &policy_ ? "training" : other, runner,
                                             waiting(stage, runner, false), 0, awake});
    if (runner == reference_.get() && !generates(job.objective()))
      std::ranges::copy(policy_in_flight(stage), std::back_inserter(phase.beside));
    if (runner == &policy_) continue;
    const StageCost& own = runner->stages()[stage];
    cost.pass_seconds += runner->job().only_infers ? own.forward_seconds : own.pass_seconds;
    cost.on_host += own.on_host;
  }
  double on_host = 0;
  cost.reserved = 0;
  cost.required = {};
  for (Phase& phase : phases) {
    phase.peak = total(phase.beside, Life::held) +
                 (phase.runner != nullptr ? phase.runner->stages()[stage].own_peak() : 0);
    on_host = std::max(on_host, total(phase.beside, Life::on_host));
    const double outside = std::round(phase.outside_pool);
    const double pooled = std::max(0.0, phase.peak - outside);
    const Churn churn = phase.runner != nullptr ? phase.runner->stages()[stage].churn : Churn{};
    cost.allow_for(
        Spread::of([&](double pool) { return pool + outside; }, overhead.reserved(pooled, churn)),
        overhead);
    cost.in_phases = std::max(cost.in_phases, phase.peak);
  }
  cost.on_host += on_host;
  cost.resident += total(phases.back().beside, Life::held);
  cost.phases = std::move(phases);
}

}  // namespace memest
