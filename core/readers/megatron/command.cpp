// Reads Megatron's command line, from a launch script or from a MODEL_ARGS file.

#include "readers/builtin.hpp"
#include "readers/catalog.hpp"
#include "readers/environment.hpp"
#include "readers/megatron/flag_table.hpp"
#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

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

/// Other programs than the trainers of decoders take the same flags.
void check_program(const std::string& program, const std::string& path, Spec& spec) {
  const Value& programs = flag_table()["programs"];
  if (const Value* why = entry_for(programs["refused"], program))
    refuse("{}: {} {}", path, in_quotes(program), why->text());
  if (const Value* what = entry_for(programs["unmodelled"], program))
    add_once(spec.notes.unmodelled, fmt::format("{}: {}", printable(program), what->text()));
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
  const bool is_list = value.is_list() && is_list_flag(words[0].text.substr(2));
  for (const Value& item : is_list ? value.list() : Value::List{value})
    words.push_back(expand_variables(Entry{item}.text(), path, value.line(), given));
  if (is_list || !words.back().unknown.empty() || parse_number(words.back().text)) return words;
  if (const std::optional<bool> is_on = to_flag(words.back().text)) words.resize(*is_on ? 1 : 0);
  return words;
}

}  // namespace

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
  check_program(launch.program, path, spec);
  auto [priced, given] = sort_flags(given_flags, path, spec);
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
  // The scripts that read such a file add their own arguments to its flags.
  spec.took_arguments = true;
  for (const std::string& word : input.options.script.arguments) launch.arguments.push_back({word});
  read_megatron(launch, input.path, spec);
}

}  // namespace memest
