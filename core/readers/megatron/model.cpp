// The model that Megatron's flags describe.

#include <cmath>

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

void note_tokenizer(const Section& flags, const Value& given, Spec& spec) {
  const Value::List& type = given["tokenizer-type"].list();
  if (type.empty() || !flags["vocab-size"] || flags["padded-vocab-size"] ||
      matches_any("Null* TikTokenizer", type.front().text())) {
    return;
  }
  spec.notes.assumptions.emplace_back(
      "vocab is the tokenizer's size; Megatron asks this tokenizer, whatever --vocab-size says");
}

/// The sizes that Megatron works out where no flag gives them.
void follow_default_sizes(const Section& flags, Spec& spec) {
  if (!flags["group-query-attention"])
    follow_in_flags(spec, Field::kv_heads, [](const Job& job) { return job.value(Field::heads); });
  if (!flags["ffn-hidden-size"]) {
    const bool gate_is_swiglu = !flags["quick-geglu"];
    follow_in_flags(spec, Field::ffn, [=](const Job& job) {
      const bool is_narrowed = gate_is_swiglu && job.gated_mlp();
      const Count width = is_narrowed ? job.hidden() * 8 / 3 / 64 * 64 : 4 * job.hidden();
      return width > 0 ? Value(width) : Value();
    });
  }
  if (!flags["max-position-embeddings"]) {
    follow_in_flags(spec, Field::learned_positions, [](const Job& job) {
      return job.learned_positions() > 0 ? job.value(Field::seq) : Value();
    });
  }
  if (!flags.find({"moe-ffn-hidden-size", "moe-intermediate-size"}))
    follow_in_flags(spec, Field::moe_ffn, [](const Job& job) { return job.value(Field::ffn); });
}

/// The flag gives a width, and the field counts in experts' widths.
void read_shared_experts(const Section& flags, Spec& spec) {
  const Entry shared = flags["moe-shared-expert-intermediate-size"];
  if (!shared) return;
  const auto in_experts = [size = shared.number(0)](const Job& job) {
    const double width = job.number(job.is_stated(Field::moe_ffn) ? Field::moe_ffn : Field::ffn);
    return width > 0 ? Value(size / width) : Value();
  };
  if (const Value now = in_experts(spec.job()); !now.is_null())
    flags.set(Field::shared_experts, now, shared);
  spec.follow(Field::shared_experts, in_experts, shared.place());
}

/// An option may add the experts that the flags lack.
void await_experts(const Section& flags, Spec& spec) {
  if (spec.job().is_stated(Field::top_k)) return;
  const Entry chosen = flags["moe-router-topk"];
  const auto top_k = [count = chosen.number(2)](const Job& job) {
    return job.has_experts() && count >= 1 ? Value(std::floor(count)) : Value();
  };
  spec.follow(Field::top_k, top_k, chosen ? chosen.place() : "the default of --moe-router-topk");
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

void read_megatron_model(const Section& flags, const Value& given, Spec& spec) {
  ask_for_vocabulary(flags, spec);
  note_tokenizer(flags, given, spec);
  follow_default_sizes(flags, spec);
  if (!spec.job().has_experts()) return await_experts(flags, spec);
  read_expert_layers(flags);
  read_shared_experts(flags, spec);
}

}  // namespace memest
