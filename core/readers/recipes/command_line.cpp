#include "readers/recipes/command_line.hpp"

#include "readers/overrides.hpp"
#include "readers/rules/rules.hpp"

namespace memest {
namespace {

/// Such a key names something, and a rule needs to know only that it is there.
constexpr std::string_view kNamingKeys = "*path *model *models *dir";

/// Every key that a table reads, with the paths of its sections.
void gather_keys(const Value& table, const std::vector<std::string>& prefixes,
                 std::set<std::string>& keys) {
  const auto add = [&](const std::string& key) {
    if (key.starts_with(kTopPrefix)) keys.insert(fold_key(key.substr(kTopPrefix.size())));
    for (const std::string& prefix : prefixes) keys.insert(fold_key(prefix + key));
  };
  visit_keys(table, add);
  for (const auto& [name, section] : table["sections"].map()) {
    visit_rule(section["if"], add);
    std::vector<std::string> inner;
    for (const Value& path : one_or_many(section["at"]))
      inner.push_back(prefixes.front() + path.text() + ".");
    gather_keys(section, inner.empty() ? prefixes : inner, keys);
  }
}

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
  if (const auto visible = launch.environment.find("CUDA_VISIBLE_DEVICES");
      visible != launch.environment.end() && !visible->second.empty()) {
    facts.emplace_back("visible_devices", placed(split(visible->second, ",").size()));
  }
  if (launch.launcher_file) {
    const ScriptWord& file = *launch.launcher_file;
    if (!file.unknown.empty())
      refuse("{}:{}: --config_file is unknown: {}", path, file.line, join(file.unknown, "; "));
    facts.emplace_back("config_file", placed(file.text));
  }
  return facts;
}

}  // namespace

CommandLine read_command_line(const Launch& launch, const std::string& path, const Value& table,
                              Spec& spec) {
  for (const std::string& note : launch.notes) spec.notes.assumptions.push_back(note);
  for (const std::string& warning : launch.warnings) add_once(spec.notes.warnings, warning);
  std::set<std::string> read_keys;
  gather_keys(table, {""}, read_keys);
  CommandLine result{Value::Map{{std::string(kLaunchKey), surroundings(launch, path)}}};
  std::vector<std::string> words;
  std::vector<std::string> blocking;
  for (Override& each : parse_overrides(launch.arguments, path)) {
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
    } else if (!remedy.empty() && read_keys.contains(each.key)) {
      blocking.push_back(fmt::format("line {}, {}: {}", each.value.line(), each.key, remedy));
    }
    result.assigns = result.assigns || each.is_assignment;
    result.document = with_key(result.document, each.key, each.value);
  }
  if (!blocking.empty())
    refuse("{}: values that change memory are unknown\n  {}", path, join(blocking, "\n  "));
  result.document =
      with_key(result.document, fmt::format("{}.words", kLaunchKey), join(words, " "));
  return result;
}

}  // namespace memest
