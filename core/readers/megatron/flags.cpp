// From the words of a command line, or a MODEL_ARGS file, to the flags that memest prices.

#include "readers/builtin.hpp"
#include "readers/catalog.hpp"
#include "readers/environment.hpp"
#include "readers/megatron/megatron.hpp"
#include "readers/recipes/references.hpp"
#include "support/value.hpp"

namespace memest {
namespace {

/// The priced flags that take no value, and those that take several.
constexpr std::string_view kSwitches =
    "no-* use-* disable-* account-for-* group-query-attention untie-embeddings-and-output-weights "
    "swiglu squared-relu quick-geglu add-qkv-bias qk-layernorm multi-latent-attention "
    "mtp-use-repeated-layer moe-shared-expert-gate moe-pad-expert-input-to-capacity "
    "moe-grouped-gemm moe-permute-fusion moe-router-force-load-balancing moe-layer-recompute "
    "moe-tp-extend-ep sequence-parallel tp-comm-overlap overlap-moe-expert-parallel-comm "
    "defer-embedding-wgrad-compute recompute-activations checkpoint-activations "
    "distribute-saved-activations bf16 fp16 grad-reduce-in-bf16 accumulate-allreduce-grads-in-fp32 "
    "fp32-residual-connection optimizer-cpu-offload swap-optimizer reuse-fp32-param "
    "attention-softmax-in-fp32 apply-query-key-layer-scaling cross-entropy-loss-fusion "
    "multi-head-latent-attention router-gating-in-fp32 shared-expert-gate fix-router "
    "deterministic-mode fp8-param-gather fine-grained-activation-offloading "
    "dataloader-inter-document-masking is-hybrid-model attention-output-gate head-wise-attn-gate "
    "fsdp-double-buffer megatron-fsdp-max-pool-double-buffer enable-full-sharding-in-hsdp "
    "fp4-param-gather delay-wgrad-compute overlap-dispatch-backward-with-experts-wgrad "
    "offload-optimizer-states chunked-optimizer-state-offload enable-cuda-graph "
    "external-cuda-graph "
    "enable-dsa-indexer first-last-layers-bf16";
constexpr std::string_view kLists =
    "cuda-graph-modules cuda-graph-scope "
    "recompute-modules offload-modules cp-comm-type spec";

/// Nothing else in the input depends on these, so an option can stand in for an unknown value.
constexpr std::array<std::pair<std::string_view, Field>, 7> kFlagsThatOptionsReplace = {{
    {"seq-length", Field::seq},
    {"vocab-size", Field::vocab},
    {"micro-batch-size", Field::micro_batch},
    {"global-batch-size", Field::global_batch},
    {"tensor-model-parallel-size", Field::tp},
    {"context-parallel-size", Field::cp},
    {"expert-model-parallel-size", Field::ep},
}};

/// Megatron's table, with the flags of further forks.
const Value& flag_table() {
  static const Value table =
      merged(load_config("megatron_flags.yaml"), load_config("megatron_forks.yaml"));
  return table;
}

std::string with_dashes(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

/// The last use of each flag, in order. A use that may not happen hides no earlier one.
std::vector<Flag> group_words(const std::vector<ScriptWord>& words) {
  std::vector<Flag> flags(1);  // the first holds the words before any flag
  for (const ScriptWord& word : words) {
    if (!word.text.starts_with("--") || word.text.size() == 2) {
      flags.back().values.push_back(word);
      continue;
    }
    const std::size_t equals = word.text.find('=');
    Flag& flag =
        flags.emplace_back(Flag{with_dashes(fold_key(word.text.substr(2, equals - 2))), word});
    if (equals == std::string::npos) continue;
    flag.values.emplace_back(word).text = word.text.substr(equals + 1);
    if (!word.is_conditional) flag.word.unknown.clear();
  }
  std::set<std::string> settled;
  std::vector<Flag> last;
  for (auto flag = flags.rbegin(); flag != flags.rend(); ++flag) {
    if (settled.contains(flag->name)) continue;
    if (flag->word.unknown.empty()) settled.insert(flag->name);
    last.push_back(std::move(*flag));
  }
  std::ranges::reverse(last);
  return last;
}

/// The phrase of the table's entry whose names include this one.
const Value* entry_for(const Value& entries, const std::string& name) {
  for (const auto& [names, phrase] : entries.map()) {
    if (matches_any(names, name)) return &phrase;
  }
  return nullptr;
}

/// Whether a flag is refused or unmodelled. One search of all their names is the quickest.
bool has_entry(const std::string& name) {
  static const std::string all_names = [] {
    std::string all;
    for (const char* list : {"refused", "unmodelled"}) {
      for (const auto& [names, phrase] : flag_table()[list].map()) all.append(names).append(" ");
    }
    return all;
  }();
  return matches_any(all_names, name);
}

/// Megatron makes both --no-X and --disable-X of a setting that is on by default.
std::string other_spelling(const std::string& name) {
  const std::string rest = name.substr(name.find('-') + 1);
  if (name.starts_with("no-")) return "disable-" + rest;
  return name.starts_with("disable-") ? "no-" + rest : name;
}

bool is_irrelevant(const std::string& name) {
  return std::ranges::any_of(flag_table()["irrelevant"].map(), [&](const auto& topic) {
    return matches_any(topic.second.text(), name);
  });
}

std::string label_of(const Flag& flag) { return flag.key ? flag.key->key : "--" + flag.name; }

class FlagSorter {
 public:
  FlagSorter(const std::string& path, Spec& spec)
      : path_(std::make_shared<const std::string>(path)), spec_(spec) {}

  void add(const Flag& flag) {
    if (flag.name.empty()) return check_extra_words(flag, 0);
    record(flag);
    if (matches_any(table_["priced"].text(), flag.name)) return add_priced(flag);
    note_hidden_flags(flag);
    if (!add_listed(flag, flag.name) && !add_listed(flag, other_spelling(flag.name)))
      warn_of_unknown(flag);
  }

  SortedFlags finish() {
    if (!is_blocked_) return {std::move(priced_), std::move(given_)};
    refuse("{}: values that change memory are unknown\n  {}", *path_, join(unknown_, "\n  "));
  }

 private:
  std::string place(const Flag& flag) const {
    if (!flag.key) return fmt::format("{}:{}", *path_, flag.word.line);
    return flag.key->value.place().empty() ? *path_ : flag.key->value.place();
  }

  bool is_on(const Flag& flag) const {
    if (flag.values.empty() || !flag.values[0].unknown.empty()) return true;
    const std::string& word = flag.values[0].text;
    const Value& idle = table_["idle_values"][flag.name];
    if (idle.is_null()) return !matches_any("0 0.0 none false", fold_key(word));
    return to_number(idle) ? to_number(idle) != parse_number(word) : idle.text() != word;
  }

  void record(const Flag& flag) {
    if (!flag.word.unknown.empty() || !is_on(flag)) return;
    Value::List words;
    for (const ScriptWord& word : flag.values) {
      if (word.is_unset) continue;
      if (!word.unknown.empty()) return;
      for (const std::string& item : split(word.text, " ,[]")) words.emplace_back(item);
    }
    given_.emplace_back(flag.name, words);
  }

  /// Treats a flag as the table's entry for `name` says. False if there is none.
  bool add_listed(const Flag& flag, const std::string& name) {
    if (!has_entry(name)) return is_irrelevant(name);
    if (const Value* why = entry_for(table_["refused"], name)) {
      if (!is_on(flag)) return true;
      refuse("{}: memest cannot price {}: {}. A job file with a plugin can describe such a model",
             place(flag), label_of(flag), why->text());
    }
    if (is_on(flag)) {
      add_once(spec_.notes.unmodelled, fmt::format("{}: {}", label_of(flag),
                                                   entry_for(table_["unmodelled"], name)->text()));
    }
    return true;
  }

  /// How many values such a flag takes is not known, so only a second one is suspect.
  void note_hidden_flags(const Flag& flag) {
    for (std::size_t index = matches_any("no-* use-* log-*", flag.name) ? 0 : 1;
         index < flag.values.size(); ++index) {
      if (!flag.values[index].unknown.empty() && flag.values[index].text.empty())
        assume_no_flags(flag.values[index]);
    }
  }

  void assume_no_flags(const ScriptWord& word) {
    add_once(spec_.notes.assumptions, "no further flags, though " + join(word.unknown, "; "));
  }

  void warn_of_unknown(const Flag& flag) {
    constexpr std::size_t kMostWarnings = 40;
    if (spec_.notes.warnings.size() >= kMostWarnings) return;
    std::string near = suggestion(flag.name, split(table_["priced"].text(), " \n"));
    if (flag.key) std::ranges::replace(near, '-', '_');
    spec_.notes.warnings.push_back(
        fmt::format("{}: memest does not know the {} {}, and counts no memory for it{}",
                    place(flag), flag.key ? "key" : "flag", in_quotes(label_of(flag)), near));
  }

  void add_unknown(const Flag& flag, const ScriptWord& word, bool is_value) {
    const std::string remedy =
        fmt::format("{}, {}: {}", flag.key ? place(flag) : fmt::format("line {}", flag.word.line),
                    flag.name.empty() ? "the arguments" : label_of(flag), join(word.unknown, "; "));
    add_once(unknown_, remedy);
    const auto* replaceable =
        std::ranges::find(kFlagsThatOptionsReplace, std::string_view(flag.name),
                          [](const auto& entry) { return entry.first; });
    if (is_value && replaceable != kFlagsThatOptionsReplace.end()) {
      spec_.needs[replaceable->second] = remedy;
    } else {
      is_blocked_ = true;
    }
  }

  /// A word that no flag takes can only be more flags.
  void check_extra_words(const Flag& flag, std::size_t taken) {
    for (const ScriptWord& word :
         std::span(flag.values).subspan(std::min(taken, flag.values.size()))) {
      if (word.is_unset) {
        assume_no_flags(word);
      } else if (!word.unknown.empty() && !word.is_conditional) {
        add_unknown(flag, word, false);
      } else if (word.unknown.empty() && !trim(word.text).empty() && !flag.name.empty()) {
        refuse("{}: {} takes {} value, but {} follows; remove it", place(flag), label_of(flag),
               taken == 0 ? "no" : "one", in_quotes(word.text));
      }
    }
  }

  void add_priced(const Flag& flag) {
    const bool is_list = matches_any(kLists, flag.name);
    std::size_t taken = matches_any(kSwitches, flag.name) ? 0 : 1;
    while (is_list && taken < flag.values.size() && !flag.values[taken].is_unset) ++taken;
    if (!flag.word.unknown.empty()) return add_unknown(flag, flag.word, true);
    if (flag.values.size() < taken) {
      if (is_list) return;
      refuse("{}: {} needs a value", place(flag), label_of(flag));
    }
    check_extra_words(flag, taken);
    Value::List values;
    for (const ScriptWord& word : std::span(flag.values).first(taken)) {
      if (!word.unknown.empty()) return add_unknown(flag, word, true);
      for (const std::string& item : split(word.text, is_list ? " ,[]" : ""))
        values.emplace_back(item);
    }
    Value value = values.empty() ? Value(taken == 0 ? Value(true) : "") : values.front();
    if (is_list) value = values;
    priced_.emplace_back(flag.name, flag.key ? placed_at(value, flag.key->value)
                                             : value.located(path_, flag.word.line));
  }

  const Value& table_ = flag_table();
  std::shared_ptr<const std::string> path_;
  Spec& spec_;
  Value::Map priced_;
  Value::Map given_;
  std::vector<std::string> unknown_;
  bool is_blocked_ = false;
};

SortedFlags gather_flags(const std::vector<Flag>& flags, const Launch& launch,
                         const std::string& path, Spec& spec) {
  for (const char* family : {"bert", "t5", "retro", "vision", "vlm"}) {
    if (!launch.program.ends_with(fmt::format("pretrain_{}.py", family))) continue;
    refuse("{}: {} trains a kind of model that memest cannot price; it prices GPT-style decoders",
           path, in_quotes(launch.program));
  }
  FlagSorter sorter(path, spec);
  for (const Flag& flag : flags) sorter.add(flag);
  return sorter.finish();
}

/// Some forks' programs give a flag's number another meaning.
void rename_in_fork(Flag& flag, const Launch& launch, Spec& spec) {
  const Value& meant = flag_table()["other_meanings"][launch.program][flag.name];
  if (meant.is_null() || flag.values.empty() || !parse_number(flag.values[0].text)) return;
  add_once(spec.notes.assumptions, meant["note"].text());
  flag.name = meant["flag"].text();
}

/// A pattern with latent or sparse attention turns --multi-latent-attention on.
Value with_implied_flags(const Value& priced) {
  for (const char* flag : {"hybrid-layer-pattern", "hybrid-override-pattern"}) {
    if (priced[flag].text().find_first_of("+D") != std::string::npos)
      return merged(priced, Value::Map{{"multi-latent-attention", true}});
  }
  return priced;
}

/// The words that one entry of MODEL_ARGS stands for. True and false switch the flag on and off.
std::vector<ScriptWord> words_of_entry(const std::string& key, const Value& value,
                                       const std::string& path, const ScriptInputs& given) {
  std::vector<ScriptWord> words = {{key.starts_with("--") ? key : "--" + key, value.line()}};
  if (value.is_null()) return words;
  const bool is_list = value.is_list() && matches_any(kLists, words[0].text.substr(2));
  for (const Value& item : is_list ? value.list() : Value::List{value})
    words.push_back(expand_variables(Entry{item}.text(), path, value.line(), given));
  if (is_list || !words.back().unknown.empty() || parse_number(words.back().text)) return words;
  if (const std::optional<bool> is_on = to_flag(words.back().text)) words.resize(*is_on ? 1 : 0);
  return words;
}

}  // namespace

bool is_training_flag(std::string_view word) {
  return matches_any(
      "__num_layers __hidden_size __seq_length __micro_batch_size __tensor_model_parallel_size",
      fold_key(word.substr(0, word.find('='))));
}

bool is_priced_flag(std::string name) {
  return matches_any(flag_table()["priced"].text(), with_dashes(std::move(name)));
}

bool is_known_flag(std::string name) {
  name = with_dashes(std::move(name));
  const auto is_listed = [](const std::string& each) {
    return has_entry(each) || is_irrelevant(each);
  };
  const std::string other = other_spelling(name);
  return is_priced_flag(name) || is_listed(name) || (other != name && is_listed(other));
}

bool is_switch_flag(std::string name) {
  return matches_any(kSwitches, with_dashes(std::move(name)));
}

bool is_list_flag(std::string name) { return matches_any(kLists, with_dashes(std::move(name))); }

void follow_in_flags(Spec& spec, Field field, Follower::Rule rule) {
  // The runtime is the first thing that a file of flags states.
  if (spec.job().level_of(field) == spec.job().level_of(Field::runtime))
    spec.follow(field, std::move(rule), std::string(spec.origin(field)));
}

void read_megatron(const Launch& launch, const std::string& path, Spec& spec) {
  std::vector<Flag> flags = group_words(launch.arguments);
  for (Flag& flag : flags) rename_in_fork(flag, launch, spec);
  spec.dialect = Dialect::megatron;
  read_megatron_flags(flags, launch, path, spec);
  read_environment(Value::Map(launch.environment.begin(), launch.environment.end()), path, spec);
}

void read_megatron_flags(const std::vector<Flag>& given_flags, const Launch& launch,
                         const std::string& path, Spec& spec) {
  auto [priced, given] = gather_flags(given_flags, launch, path, spec);
  priced = with_implied_flags(priced);
  if (spec.documents.back().is_null()) spec.documents.back() = priced;
  const Section flags(spec, priced, "--");
  for (const Flag& flag : given_flags) {
    if (flag.key) flags.relabel(flag.name, flag.key->key);
  }
  for (const std::string& note : launch.notes) spec.notes.assumptions.push_back(note);
  for (const std::string& warning : launch.warnings) add_once(spec.notes.warnings, warning);
  spec.set(Field::runtime, "megatron", path);
  if (!launch.devices) {
    spec.needs[Field::devices] = "the input does not say how many there are; pass --devices N";
  } else if (launch.devices->unknown.empty()) {
    spec.set(Field::devices, launch.devices->text,
             fmt::format("{}:{} (the launcher)", path, launch.devices->line));
  } else {
    spec.needs[Field::devices] = join(launch.devices->unknown, "; ") + ", or pass --devices N";
  }
  // Flags without a model change only what they state of the one that an earlier file gave.
  const bool is_overlay = !flags["hidden-size"] && spec.job().is_set(Field::hidden);
  const Value sections = load_config("formats/megatron.yaml")["sections"];
  apply_table(sections["model"], is_overlay ? flags.without_defaults() : flags, path);
  apply_table(sections["training"], flags, "Megatron");
  read_megatron_model(flags, given, spec);
  read_megatron_layers(flags, launch, spec);
  read_megatron_pipeline(flags, spec);
  read_megatron_training(flags, spec);
  read_megatron_kernels(flags, given, launch, spec);
  read_megatron_demands(given, spec);
}

void read_model_args(const Input& input, Spec& spec) {
  Launch launch;
  ScriptInputs given;
  for (const auto& [name, value] : look_up(input.document, "ENV_VARS").map()) {
    launch.environment[name] = value.text();
    if (!value.is_null()) given.variables.emplace_back(name, Entry{value}.text());
  }
  for (const auto& variable : input.options.script.variables) given.variables.push_back(variable);
  for (const auto& [key, value] : look_up(input.document, "MODEL_ARGS").map()) {
    for (ScriptWord& word : words_of_entry(key, value, input.path, given))
      launch.arguments.push_back(std::move(word));
  }
  read_megatron(launch, input.path, spec);
}

}  // namespace memest
