#include "logs/format.hpp"

#include <span>

#include "support/text.hpp"

namespace memest {
namespace {

Value::List as_items(const Value& value) {
  return value.is_list() || value.is_null() ? value.list() : Value::List(1, value);
}

void check_log_keys(const Value& mapping, std::string_view keys) {
  const std::vector<std::string> known = split(keys);
  for (const auto& [key, value] : mapping.map()) {
    if (contains(known, key)) continue;
    refuse("{}: unknown key {}{}", value.place(), in_quotes(key), suggestion_and_list(key, known));
  }
}

template <class Parse>
auto parsed_at(const Value& text, Parse parse) {
  try {
    if (!text.is_text()) refuse("this must be text, in quotes if it has braces or colons");
    return parse(text.text());
  } catch (const InputError& error) {
    refuse("{}: {}", text.place(), error.what());
  }
}

LinePattern pattern_of(const Value& text) {
  return parsed_at(text, [](const std::string& source) { return LinePattern(source); });
}

void check_rule(const LogRule& rule, const Value& item) {
  using Kind = LogRule::Kind;
  if (rule.kind != Kind::prefix && rule.match.anchor().empty()) {
    refuse(
        "{}: a pattern must start with {} characters of literal text, by which lines are screened",
        item.place(), LinePattern::kAnchorSize);
  }
  const auto need = [&](bool is_needed, const std::string& text, const char* key) {
    if (is_needed && text.empty()) refuse("{}: this entry needs a `{}`", item.place(), key);
  };
  need(rule.kind == Kind::failure || rule.kind == Kind::notice, rule.backend, "backend");
  need(rule.kind == Kind::host_kill || rule.kind == Kind::note, rule.note, "note");
  need(rule.kind == Kind::phase, rule.phase, "phase");
  const std::vector<std::string> phases =
      split(fmt::format("forward loss rollout backward optimizer {}", kOutsideStep));
  if (!rule.phase.empty() && !contains(phases, rule.phase)) {
    refuse("{}: unknown phase {}{}", item.place(), in_quotes(rule.phase),
           suggestion_and_list(rule.phase, phases));
  }
}

/// An item is a pattern, or a mapping whose `match` has one or several.
void add_rules(LogRule::Kind kind, const Value& item, std::vector<LogRule>& rules) {
  check_log_keys(item, "match also until backend phase note fields outside_pool needs_steps");
  if (item.is_map() && item["match"].is_null())
    refuse("{}: this entry needs a `match`", item.place());
  for (const Value& text : as_items(item.is_map() ? item["match"] : item)) {
    LogRule rule{.kind = kind,
                 .match = pattern_of(text),
                 .backend = item["backend"].text(),
                 .phase = item["phase"].text(),
                 .note = item["note"].text(),
                 .fields = item["fields"],
                 .is_outside_pool = to_flag(item["outside_pool"]).value_or(false),
                 .needs_steps = to_flag(item["needs_steps"]).value_or(false)};
    for (const Value& other : as_items(item["also"])) rule.also.push_back(pattern_of(other));
    for (const Value& name : as_items(item["until"]))
      rule.until.push_back(parsed_at(name, fact_named));
    check_rule(rule, text);
    rules.push_back(std::move(rule));
  }
}

}  // namespace

LogFormat log_format_of(const Value& file) {
  check_log_keys(file, fmt::format("memest_log description {}", LogRule::kKinds));
  LogFormat format;
  const std::vector<std::string> kinds = split(LogRule::kKinds);
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    const std::size_t first = format.rules.size();
    for (const Value& item : as_items(file[kinds[kind]]))
      add_rules(static_cast<LogRule::Kind>(kind), item, format.rules);
    for (LogRule& rule : std::span(format.rules).subspan(first))
      rule.of_its_kind = format.rules.size() - first;
  }
  return format;
}

}  // namespace memest
