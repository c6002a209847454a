// Says what memest chose for the user, and what it left out.

#include "estimate/summary.hpp"
#include "pricing/census.hpp"
#include "pricing/variables.hpp"

namespace memest {
namespace {

template <class Test>
bool any_block(const Engine& engine, Test test) {
  return std::ranges::any_of(engine.cells(), [&](const Cell& cell) {
    return std::ranges::any_of(engine.runs(cell.stage, cell.chunk),
                               [&](const PlacedRun& run) { return test(*run.block); });
  });
}

bool has_mode(const Engine& engine, Recompute mode) {
  return any_block(engine, [&](const Block& block) { return block.key.recompute == mode; });
}

/// Whether another value of this field would change this job's result.
bool matters(const Engine& engine, Field field) {
  const Job& job = engine.job();
  switch (field) {
    case Field::qk_nope_head_dim:
    case Field::qk_rope_head_dim:
    case Field::v_head_dim: return job.is_latent();
    case Field::kv_heads:
    case Field::gated_mlp: return engine.decoder().record().fields_read[index_of(field)];
    case Field::vocab_multiple: return vocab_rows(job) != job.number(Field::vocab);
    case Field::dropless: return job.has_experts() && !job.is_stated(Field::capacity_factor);
    case Field::dropless_tok_factor:
      return job.has_experts() && job.dropless() && job.ep() > 1 &&
             job.tokens_per_expert().is_null();
    case Field::dp:
    case Field::micro_batch:
    case Field::micro_batches: return job.level_of(field) == level::fallback;
    case Field::sequence_parallel: return job.tp() > 1;
    case Field::cp_algorithm: return job.cp() > 1;
    case Field::sharding: return job.dp() * job.cp() > 1;
    case Field::schedule: return job.pp() > 1;
    case Field::recompute:
      return !job.is_set(Field::full_recompute) && !job.is_set(Field::selective_recompute) &&
             !job.is_set(Field::recompute_ranges);
    case Field::recompute_ops: return has_mode(engine, Recompute::selective);
    case Field::scan_kernel:
    case Field::zero_reduce_bucket:
    case Field::zero_max_live: return engine.decoder().record().fields_read[index_of(field)];
    case Field::images:
    case Field::image_tokens: return !engine.model().spec().modules.empty();
    case Field::reference_model: return scores_tokens(job.objective());
    case Field::rollout_fraction: return generates(job.objective());
    case Field::rollout_sleeps: return generates(job.objective()) && job.rollout_fraction() > 0;
    case Field::rollout_batch: return generates(job.objective()) && job.rollout_fraction() == 0;
    case Field::allocator: return engine.overhead().slack.expandable.has_value();
    case Field::lora_targets: return job.lora_rank() > 0;
    case Field::loss:
      return engine.model().runtime().data().unpriced["loss"].is_null() &&
             (engine.decoder().record().fields_read[index_of(field)] || !job.census().is_null());
    default: return info(field).group != Group::experts || job.has_experts();
  }
}

void note_placement(const Engine& engine, Notes& notes) {
  const Job& job = engine.job();
  for (const Field field : all_fields()) {
    if (!is_tree(field) || !job.voided[index_of(field)]) continue;
    notes.assumptions.push_back(
        fmt::format("{} from {} no longer fits the pipeline, and was set aside", info(field).name,
                    engine.model().spec().origin(field)));
  }
  if (!has_placement(job) && spread_slots(job) % std::ssize(engine.cells()) != 0) {
    notes.assumptions.emplace_back(
        "the layers do not divide evenly; the first chunks take one more");
  }
  if (job.sharding() != Sharding::none && job.is_set(Field::shard_size) &&
      job.number(Field::shard_size) > dense_shard(job)) {
    notes.assumptions.push_back(fmt::format(
        "the shard size of {} is clamped to the ranks that hold each weight", job.shard_size()));
  }
}

void note_unpriced(const Engine& engine, Notes& notes) {
  const Job& job = engine.job();
  const RuntimeData& runtime = engine.model().runtime().data();
  const Job defaults;
  for (const auto& [key, what] : runtime.unpriced.map()) {
    const std::vector<std::string> words = split(key, "=");
    const std::string& name = words.front();
    const auto field = static_cast<Field>(variable_named(name, {}));
    if (!job.is_stated(field) || job.value(field) == defaults.value(field)) continue;
    if (words.size() > 1 && to_text(job.value(field)) != words[1]) continue;
    if (info(field).group == Group::experts && !job.has_experts()) continue;
    add_once(notes.unmodelled,
             fmt::format("{} = {}: {}", name, to_text(job.value(field)), what.text()));
  }
}

void note_training(const Engine& engine, Notes& notes) {
  const Job& job = engine.job();
  const auto add = [](std::vector<std::string>& lines, bool holds, std::string text) {
    if (holds) add_once(lines, std::move(text));
  };
  const Bits mlp_targets =
      target::gate_proj | target::up_proj | target::down_proj | target::all_linear;
  add(notes.unmodelled,
      job.lora_rank() > 0 && job.has_experts() && (job.lora_targets() & mlp_targets) != 0 &&
          (job.lora_targets() & target::experts) == 0,
      fmt::format("lora_targets: adapters on routed experts are not counted; where your tool puts "
                  "them there, add `experts` {}",
                  kAdds));
  add(notes.assumptions, job.paged_optimizer(),
      "the paged optimizer's state is counted on the host; it stays on the device while there is "
      "room, and steps are slower when there is not");
  const bool has_engine = generates(job.objective()) && job.rollout_fraction() > 0;
  add(notes.unmodelled, has_engine && !job.is_set(Field::capacity),
      fmt::format("rollout_fraction: without --device, only the engine's weights are counted {}",
                  kAdds));
  add(notes.assumptions, job.objective() == Objective::ppo,
      "the critic is a model of the policy's size, and is trained in the same way");
  add(notes.assumptions, generates(job.objective()),
      "no reward model is on these devices, and a step's time leaves out generation");
  const char* refusal = engine.phases() != nullptr ? engine.phases()->refusal() : nullptr;
  if (refusal != nullptr)
    notes.warnings.insert(notes.warnings.begin(), fmt::format("{}{}", kCannotRun, refusal));
}

void note_device(const Engine& engine, Notes& notes) {
  const Job& job = engine.job();
  const auto warn = [&](Bits feature, bool is_used, std::string_view text) {
    if (is_used && (engine.model().device().lacks & feature) != 0)
      notes.warnings.push_back(fmt::format("{} has no {}", job.text(Field::device), text));
  };
  warn(feature::bf16, job.compute_bytes() == 2 && job.precision() != Precision::mixed_fp16,
       "bf16; train in fp16, which takes the same memory");
  warn(feature::flash_attention, job.attention() == Attention::flash,
       "FlashAttention 2; sdpa keeps about as much, and --set attention=eager prices the unfused "
       "kernel");
  warn(feature::fp8, job.fp8() != Fp8::none, "FP8; --set fp8=none prices the job without it");
  if (job.allocator() == Allocator::expandable && engine.model().device().is_accelerator &&
      !engine.overhead().slack.expandable) {
    notes.unmodelled.push_back(
        fmt::format("allocator = expandable: this pool has one figure for its slack {}", kSaves));
  }
}

void note_census_limits(const Engine& engine, const std::string& kind, const Value& figures,
                        Notes& notes) {
  const Job& job = engine.job();
  const bool is_layer = kind != "output" && kind != "embedding";
  if (is_layer && figures["selective"].is_null() && has_mode(engine, Recompute::selective)) {
    add_once(notes.unmodelled,
             fmt::format("selective recompute: the census of {} has no selective figures", kind));
  }
  const Value& measured_at = figures["seq_length"];
  if (!measured_at.is_null() && measured_at.number() != job.number(Field::seq)) {
    add_once(notes.assumptions,
             fmt::format("the census was taken at seq {}, and is scaled{}", measured_at.number(),
                         figures["saved_per_key"].is_null() ? " linearly" : " from there"));
  }
  if (figures["backward"].is_list() && !job.runtime().is_eager())
    add_once(
        notes.assumptions,
        "the layers keep what the census measured in PyTorch, not what this runtime's kernels do");
  constexpr double kUsualWholeShare = 0.05;
  const double whole = figures["parameters"].number();
  if (job.tp() > 1 && whole > kUsualWholeShare * measured_parameters(figures)) {
    add_once(
        notes.unmodelled,
        fmt::format(
            "tp: the census of {} could not split {:.0f}% of its parameters, nor their activations",
            kind, 100 * whole / measured_parameters(figures)));
  }
}

void note_census(const Engine& engine, Notes& notes) {
  const Job& job = engine.job();
  const auto has_layer = [&](auto test) {
    return any_block(
        engine, [&](const Block& block) { return block.key.role == Role::layer && test(block); });
  };
  for (const auto& [kind, figures] : job.census().map()) {
    if (const std::string mismatch = census_mismatch(job, figures); !mismatch.empty()) {
      notes.warnings.push_back(
          fmt::format("the census of {} {}; formulas price it", kind, mismatch));
      continue;
    }
    note_census_limits(engine, kind, figures, notes);
    const bool wants_moe = kind == "moe";
    if ((wants_moe || kind == "dense") && figures["layers"].is_null() &&
        !has_layer([&](const Block& block) { return block.key.has_experts() == wants_moe; })) {
      notes.warnings.push_back(
          fmt::format("the census of {} changes nothing: the model has no such layer", kind));
    }
  }
  if (!engine.model().spec().unknown_structure.empty() &&
      std::ranges::none_of(engine.model().hooks(), &Hook::lists_model)) {
    notes.assumptions.emplace_back(
        "the model type is unknown: the census gives its layers, and the rest is Llama-like");
  } else if (has_layer([](const Block& block) {
               return std::ranges::count(block.parameters, kMeasuredParameters, &Parameter::name) >
                      0;
             })) {
    notes.warnings.emplace_back(
        "the formulas count other parameters in a layer than the census, whose count is used");
  }
}

/// Settings that this job gives no effect.
void note_idle_settings(const Engine& engine, Notes& notes) {
  const Job& job = engine.job();
  const auto warn = [&](bool condition, std::string_view text) {
    if (condition) notes.warnings.emplace_back(text);
  };
  warn(job.lora_rank() == 0 && job.level_of(Field::lora_targets) >= level::first_file &&
           job.lora_targets() != Job().lora_targets(),
       "lora_targets changes nothing while lora_rank is 0; all weights are trained");
  warn(job.sharding() == Sharding::none && (job.shard_size() > 1 || job.shard_gradients()),
       "shard_size and shard_gradients change nothing while sharding is none");
  const bool has_images =
      !engine.earlier_modules().empty() || engine.model().spec().is_typed(Field::image_tokens);
  warn(has_images &&
           job.number(Field::images) * job.number(Field::image_tokens) > job.number(Field::seq),
       "images x image_tokens is above seq, which must count the image tokens too; raise seq");
  warn(has_mode(engine, Recompute::selective) && job.census().is_null() &&
           !any_block(engine,
                      [](const Block& block) {
                        return block.key.recompute == Recompute::selective &&
                               std::ranges::any_of(block.terms, &Term::dropped);
                      }),
       "selective layers recompute nothing: this runtime keeps no tensor of recompute_ops");
  for (const std::string& name : engine.model().spec().typed_properties) {
    const std::size_t dot = name.find('.');
    warn(!engine.decoder().pattern().takes_property(name.substr(0, dot), name.substr(dot + 1)),
         name + " changes nothing: no layer has that part, or each states its own");
  }
  for (const Setting& formula : engine.model().spec().formulas) {
    const SlotInfo& slot = info(parse_target(formula.name, engine.model().extensions()).slot);
    const bool is_part = slot.natural.is(Life::saved) &&
                         (slot.category == Category::attention || slot.category == Category::ffn ||
                          slot.category == Category::norm);
    warn(is_part && !job.census().is_null(),
         fmt::format("the formula for {} changes nothing in the layers that the census prices",
                     slot.name));
  }
  if (!job.has_experts() || job.tokens_per_expert().is_null()) return;
  double listed = 0;
  for (const Value& rows : job.tokens_per_expert().list()) listed += rows.number();
  const double routed = balanced_expert_rows(job) / job.dropless_tok_factor() *
                        job.number(Field::ep) * job.number(Field::cp);
  warn(!job.dropless(), "tokens_per_expert changes no size while experts are padded to capacity");
  warn(
      job.dropless() && listed < routed,
      fmt::format("tokens_per_expert adds up to {}, but the group routes {} rows", listed, routed));
}

}  // namespace

Notes gather_notes(const Engine& engine) {
  const Job& job = engine.job();
  const Model& model = engine.model();
  Notes notes = model.spec().notes;
  for (const Field field : all_fields()) {
    if (info(field).type.is_assumed && !job.is_stated(field) && matters(engine, field)) {
      notes.assumptions.push_back(
          fmt::format("{} = {}", info(field).name, to_text(job.value(field))));
    }
  }
  note_placement(engine, notes);
  note_unpriced(engine, notes);
  note_training(engine, notes);
  note_device(engine, notes);
  note_census(engine, notes);
  note_idle_settings(engine, notes);
  note_plugins(engine, notes);
  note_idle_fields(engine, notes);
  if (const char* refusal = engine.refusal())
    notes.warnings.insert(notes.warnings.begin(), fmt::format("{}{}", kCannotRun, refusal));
  return notes;
}

}  // namespace memest
