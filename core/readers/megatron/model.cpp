// The model that Megatron's flags describe.

#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

void ask_for_vocabulary(const Section& flags, Spec& spec) {
  if (flags.find({"vocab-size", "padded-vocab-size"})) return;
  spec.needs.emplace(Field::vocab,
                     "Megatron takes it from the tokenizer; pass its size as --set vocab=N");
  if (const Entry extra = flags["extra-vocab-size"]) {
    spec.needs[Field::vocab] += ", with --extra-vocab-size added";
    spec.notes.assumptions.push_back("vocab includes the " + extra.text() +
                                     " of --extra-vocab-size");
  }
}

void read_layer_spec(const Section& flags) {
  // These only say how the same layer is built.
  const Entry layer_spec = flags["spec"];
  if (layer_spec &&
      !matches_any("[local] [megatron.core.models.gpt.* [mindspeed_llm.tasks.models.spec.*",
                   to_text(layer_spec.value))) {
    flags.unmodelled(layer_spec, "priced as Megatron's standard layer");
  }
}

void read_expert_layers(const Section& flags) {
  const Entry frequency = flags["moe-layer-freq"];
  const std::optional<double> every = to_number(frequency.value);
  if (!frequency || (every && *every <= 1)) return;
  std::vector<int> pattern;
  try {
    pattern = expand_list(every ? fmt::format("[1]+[0]*{}", *every - 1) : frequency.text());
  } catch (const InputError& error) {
    refuse("{}: {}; write a number, or a list like [0]*3+[1]*11", frequency.place(), error.what());
  }
  const double layers = flags["num-layers"].number(0);
  if (!every && layers != 0 && static_cast<double>(pattern.size()) != layers) {
    refuse("{}: the list has {} entries for {} layers; give one for each", frequency.place(),
           pattern.size(), layers);
  }
  flags.set(Field::moe_layers, Value::list_of(pattern), frequency);
}

}  // namespace

void read_megatron_model(const Section& flags, Spec& spec) {
  const Job& job = spec.job();
  ask_for_vocabulary(flags, spec);
  read_layer_spec(flags);
  if (!job.has_experts()) return;
  read_expert_layers(flags);
  const Entry shared = flags["moe-shared-expert-intermediate-size"];
  const double width = job.number(job.is_set(Field::moe_ffn) ? Field::moe_ffn : Field::ffn);
  if (shared && width > 0) flags.set(Field::shared_experts, shared.number(0) / width, shared);
}

}  // namespace memest
