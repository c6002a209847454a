#include "readers/recipes/command_line.hpp"

#include "readers/megatron/megatron.hpp"
#include "readers/overrides.hpp"
#include "readers/rules/rules.hpp"

namespace memest {
namespace {

/// Such a key names something, and a rule needs to know only that it is there.
constexpr std::string_view kNamingKeys = "*path *model *models *dir *_checkpoint";

/// What the script says around the program's own arguments.
Value surroundings(const Launch& launch, const std::string& path) {
  const auto origin = std::make_shared<const std::string>(path);
  const int line = launch.arguments.empty() ? 1 : launch.arguments.front().line;
  const auto placed = [&](const Value& value) { return value.located(origin, line); };
  Value::Map environment;
  for (const auto& [name, value] : launch.environment)
    environment.emplace_back(name, placed(value));
  Value::Map facts{{"command", placed(launch.command)},
                   {"program", placed(launch.program)},
                   {"env", environment}};
  if (launch.launcher_file) {
    const ScriptWord& file = *launch.launcher_file;
    if (!file.unknown.empty())
      refuse("{}:{}: --config_file is unknown: {}", path, file.line, join(file.unknown, "; "));
    facts.emplace_back("config_file", placed(file.text));
  }
  return facts;
}

/// tyro picks a kind of section by a word such as `checkpointing:full`, which becomes its `mode`.
std::vector<ScriptWord> with_subcommands(std::vector<ScriptWord> words, const Value& table) {
  for (ScriptWord& word : words) {
    const std::size_t colon = word.text.find(':');
    const std::string section = fold_key(word.text.substr(0, colon));
    if (colon != std::string::npos && matches_any(table["subcommands"].text(), section))
      word.text = fmt::format("--{}.mode={}", section, word.text.substr(colon + 1));
  }
  return words;
}

}  // namespace

CommandLine read_command_line(const Launch& launch, const std::string& path, const Value& table,
                              Spec& spec) {
  for (const std::string& note : launch.notes) spec.notes.assumptions.push_back(note);
  for (const std::string& warning : launch.warnings) add_once(spec.notes.warnings, warning);
  const std::set<std::string> read_keys = keys_read_by(table);
  const auto is_read = [&](const std::string& key) {
    return read_keys.contains(key) || (!table["arguments"].is_null() && is_priced_flag(key));
  };
  CommandLine result{Value::Map{{std::string(kLaunchKey), surroundings(launch, path)}}};
  std::vector<std::string> words;
  std::vector<std::string> blocking;
  for (Override& each : parse_overrides(with_subcommands(launch.arguments, table), path)) {
    const std::string remedy = join(each.unknown, "; ");
    if (each.key.empty() && matches_any("*.yaml *.yml *.json", each.value.text()))
      each.key = "config";
    if (each.key.empty()) {
      if (remedy.empty()) words.push_back(each.value.text());
      if (!remedy.empty()) add_once(spec.notes.assumptions, "no further flags, though " + remedy);
      continue;
    }
    if (!remedy.empty() && matches_any(kNamingKeys, each.key)) {
      result.unknown.emplace_back(each.key, remedy);
      each.value = "$?" + Entry{each.value}.text();
    } else if (!remedy.empty() && is_read(each.key)) {
      blocking.push_back(fmt::format("line {}, {}: {}", each.value.line(), each.key, remedy));
    }
    result.assigns = result.assigns || each.is_assignment;
    result.document = with_key(result.document, each.key, each.value);
  }
  if (!blocking.empty()) {
    // A sourced file that is missing is often the cause.
    blocking.insert(blocking.end(), launch.warnings.begin(), launch.warnings.end());
    refuse("{}: values that change memory are unknown\n  {}", path, join(blocking, "\n  "));
  }
  result.document =
      with_key(result.document, fmt::format("{}.words", kLaunchKey), join(words, " "));
  return result;
}

}  // namespace memest
