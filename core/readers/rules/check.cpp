// The shapes that a family or format file may have.

#include "readers/rules/rules.hpp"
#include "support/expression.hpp"

namespace memest {
namespace {

constexpr std::string_view kTableKeys =
    "fields read follow defaults derived aliases choices unmodelled assumptions refused needs";

[[noreturn]] void refuse_shape(const Value& value, std::string_view name, std::string_view shape) {
  refuse("{}: {} must be {}, not {}", value.place(), printable(name), shape,
         in_quotes(to_text(value)));
}

const Value::Map& mapping_or_null(const Value& value, std::string_view name) {
  if (!value.is_map() && !value.is_null()) refuse_shape(value, name, "a mapping");
  return value.map();
}

void check_keys(const Value& value, std::string_view name, std::string_view known) {
  for (const auto& [key, item] : mapping_or_null(value, name)) {
    if (matches_any(known, key)) continue;
    refuse("{}: {} has the unknown key {}{}", (item.place().empty() ? value : item).place(),
           printable(name), in_quotes(key), suggestion_and_list(key, split(known)));
  }
}

void check_text(const Value& value, std::string_view name) {
  if (trim(value.text()).empty()) refuse_shape(value, name, "text");
}

void check_optional_texts(const Value& table, Keys keys) {
  for (const std::string_view key : keys) {
    if (!table[key].is_null()) check_text(table[key], key);
  }
}

void check_flags(const Value& table, Keys keys) {
  for (const std::string_view key : keys) {
    if (!table[key].is_null() && !to_flag(table[key]))
      refuse_shape(table[key], key, "true or false");
  }
}

void check_scalar(const Value& value, std::string_view name) {
  if (value.is_list() || value.is_map())
    refuse_shape(value, name, "a word, or words with spaces between");
}

/// A case's result is a word as it stands, unless it is a mapping or a list.
void visit_result(const Value& result, const KeyVisitor& visit, std::string_view choices) {
  if (result["word"].is_null()) {
    if (result.is_map() || result.is_list()) visit_rule(result, visit, choices);
    return;
  }
  check_keys(result, "a case", "word note");
  check_scalar(result["word"], "word");
  check_optional_texts(result, {"note"});
}

void visit_key_rule(const Value& rule, const KeyVisitor& visit, std::string_view choices) {
  visit_rule(rule["key"], visit);
  for (const char* test : {"is", "is_not"}) {
    if (rule[test].is_null()) continue;
    check_keys(rule, "the rule", fmt::format("key default {}", test));
    check_scalar(rule["default"], "default");
    return check_scalar(rule[test], test);
  }
  if (rule["cases"].is_null()) {
    check_keys(rule, "the rule", "key default cases is is_not");
    return visit_rule(rule["default"], visit, choices);
  }
  check_keys(rule, "the rule", "key default cases else");
  check_scalar(rule["default"], "default");
  for (const auto& [words, result] : mapping_or_null(rule["cases"], "cases"))
    visit_result(result, visit, choices);
  visit_result(rule["else"], visit, choices);
}

/// The field that `FIELD` or `MODULE.FIELD` names.
std::optional<Field> field_of(const std::string& name) {
  return find_field(name.substr(name.find('.') + 1));
}

void check_constant(const std::string& name, const Value& value) {
  const std::optional<Field> field = field_of(name);
  if (!field || value.is_null()) return;
  try {
    check_value(*field, value);
  } catch (const InputError& error) {
    refuse("{}: {} {}", value.place(), printable(name), error.what());
  }
}

/// Checks each constant that a rule can give against its field.
void check_results(const std::string& name, const Value& rule, bool is_case = false) {
  if (!rule.is_map() && !rule.is_list()) {
    if (is_case || is_constant_rule(rule, "")) check_constant(name, rule);
    return;
  }
  for (const Value& option : rule.list()) check_results(name, option);
  if (!rule.is_map()) return;
  const bool has_cases = rule["cases"].is_map();
  check_constant(name, rule["word"]);
  for (const auto& [words, result] : rule["cases"].map()) check_results(name, result, true);
  check_results(name, rule["then"]);
  check_results(name, rule["else"], has_cases);
  if (!has_cases && rule["is"].is_null() && rule["is_not"].is_null())
    check_results(name, rule["default"]);
}

void check_table(const Value& table) {
  visit_keys(table, [](const std::string& /*key*/) {});
  for (const auto& [name, value] : mapping_or_null(table["fields"], "fields"))
    check_constant(name, value);
  for (const auto& [name, rule] : table["read"].map()) {
    const std::optional<Field> field = find_field(name);
    // A pattern's rule gives one layer's mark, and a renamed word need not be the field's.
    const bool is_pattern = field && info(*field).type.form == FieldType::Form::pattern;
    if (!is_pattern && table["choices"][name].is_null()) check_results(name, rule);
  }
  mapping_or_null(table["defaults"], "defaults");
  for (const auto& [name, words] : mapping_or_null(table["choices"], "choices")) {
    for (const auto& [word, meaning] : mapping_or_null(words, name)) check_constant(name, meaning);
  }
  for (const auto& [name, remedy] : mapping_or_null(table["needs"], "needs")) {
    check_text(remedy, name);
    if (!find_field(name)) {
      refuse("{}: unknown field {}{}", remedy.place(), in_quotes(name),
             suggestion(name, field_names()));
    }
  }
}

void check_parts(const Value& rule) {
  const auto ignore = [](const std::string& /*key*/) {};
  for (const Value& item : rule.list()) check_parts(item);
  if (rule.is_list() || rule.is_text() || rule.is_null()) return;
  if (!rule["if"].is_null()) {
    check_keys(rule, "the choice of parts", "if then else");
    visit_rule(rule["if"], ignore);
    check_parts(rule["then"]);
    return check_parts(rule["else"]);
  }
  if (rule.map().size() != 1)
    refuse_shape(rule, "a part", "a name, or one name with its properties");
  const auto& [part, properties] = rule.map().front();
  for (const auto& [name, each] : mapping_or_null(properties, part)) visit_rule(each, ignore);
}

void check_format_table(const Value& table) {
  check_table(table);
  for (const auto& [name, keys] : mapping_or_null(table["paste"], "paste")) {
    pasted_setting(name, keys);
    for (const auto& [key, rule] : mapping_or_null(keys, name)) {
      if (rule.is_map() || rule.text().find(kFieldPrefix) != std::string::npos)
        visit_rule(rule, [](const std::string& /*key*/) {});
    }
  }
  const Value& harmless = table["harmless"];
  if (harmless.is_list())
    refuse_shape(harmless, "harmless", "names with spaces between, or a mapping of them");
  for (const auto& [path, names] : harmless.map()) check_scalar(names, path);
  for (const auto& [name, section] : mapping_or_null(table["sections"], "sections")) {
    check_keys(section, "the section " + name,
               fmt::format("at if module {} harmless sections paste", kTableKeys));
    for (const Value& path : one_or_many(section["at"])) check_text(path, "at");
    check_optional_texts(section, {"module"});
    visit_rule(section["if"], [](const std::string& /*key*/) {});
    check_format_table(section);
  }
}

void check_file(const Value& data, const std::string& name, const char* mark,
                std::string_view own_keys) {
  if (!data.is_map())
    refuse("{}: the file must be a mapping that starts with `{}: 1`",
           data.place().empty() ? name : data.place(), mark);
  if (const Value& version = data[mark]; !version.is_null() && to_number(version) != 1) {
    refuse("{}: this file says `{}: {}`, but this memest reads version 1; upgrade memest",
           version.place(), mark, to_text(version));
  }
  check_keys(data, "the file",
             fmt::format("{} description base {} {}", mark, own_keys, kTableKeys));
  check_optional_texts(data, {"description", "base"});
}

void add_short_notes(const Value& notes, std::vector<NoteRule>& rules) {
  for (const auto& [condition, text] : mapping_or_null(notes, "a list of notes")) {
    if (text.is_null()) continue;
    check_text(text, "the note for " + condition);
    const std::vector<std::string> keys = split(condition, ",");
    if (parse_number(condition) ||
        !std::ranges::all_of(keys, [](const std::string& key) { return is_key_name(trim(key)); })) {
      rules.push_back({{}, condition, text});
      continue;
    }
    for (const std::string& key : keys) rules.push_back({trim(key), {}, text});
  }
}

void visit_arithmetic(const std::string& text, const Value& located, const KeyVisitor& visit) {
  try {
    if (text.find('-') != std::string::npos && is_key_name(fold_key(text)) && !parse_number(text))
      refuse("write the key {} with underscores, or a subtraction with spaces", in_quotes(text));
    const Expression parsed(text, [&](std::string_view name) {
      if (name.starts_with(kFieldPrefix)) job_reader(name.substr(kFieldPrefix.size()));
      visit(std::string(name));
      return 0;
    });
  } catch (const InputError& error) {
    refuse("{}: {}", located.place(), error.what());
  }
}

}  // namespace

Value::List one_or_many(const Value& value) {
  return value.is_list() || value.is_null() ? value.list() : Value::List(1, value);
}

std::vector<NoteRule> note_rules(const Value& notes) {
  std::vector<NoteRule> rules;
  for (const Value& item : one_or_many(notes)) {
    if (!notes.is_list() || item["note"].is_null()) {
      add_short_notes(item, rules);
      continue;
    }
    check_keys(item, "the note", "key if note");
    check_text(item["note"], "note");
    if (item["key"].is_null() && item["if"].is_null())
      refuse("{}: the note needs a `key`, an `if` or both", item.place());
    rules.push_back({item["key"], item["if"], item["note"]});
  }
  return rules;
}

void visit_rule(const Value& rule, const KeyVisitor& visit, std::string_view choices) {
  if (is_constant_rule(rule, choices)) return;
  if (rule.is_text()) {
    const bool is_key = is_key_name(rule.text()) && !rule.text().starts_with(kFieldPrefix);
    return is_key ? visit(rule.text()) : visit_arithmetic(rule.text(), rule, visit);
  }
  for (const Value& option : rule.list()) visit_rule(option, visit, choices);
  if (!rule.is_map()) return;
  if (!rule["key"].is_null()) return visit_key_rule(rule, visit, choices);
  if (!rule["word"].is_null()) {
    check_keys(rule, "the rule", "word");
    return check_scalar(rule["word"], "word");
  }
  if (rule["union"].is_list()) {
    check_keys(rule, "the rule", "union");
    return visit_rule(rule["union"], visit, choices);
  }
  if (rule["if"].is_null()) refuse_shape(rule, "a rule", "a mapping with `key`, `if` or `word`");
  check_keys(rule, "the rule", "if then else");
  if (rule.map().size() == 1) refuse("{}: the rule needs `then` or `else`", rule.place());
  for (const auto& [name, part] : rule.map()) visit_rule(part, visit, name == "if" ? "" : choices);
}

void visit_keys(const Value& table, const KeyVisitor& visit) {
  for (const auto& [name, rule] : mapping_or_null(table["read"], "read")) {
    const std::optional<Field> field = field_of(name);
    visit_rule(rule, visit, field ? info(*field).type.choices : "");
  }
  for (const auto& [name, rule] : mapping_or_null(table["follow"], "follow")) {
    const std::optional<Field> field = find_field(name);
    if (!field)
      refuse("{}: unknown field {}{}", rule.place(), in_quotes(name),
             suggestion(name, field_names()));
    visit_rule(rule, visit, info(*field).type.choices);
  }
  visit_rule(table["model"], visit);
  for (const auto& [flag, rule] : mapping_or_null(table["flags"], "flags")) visit_rule(rule, visit);
  for (const auto& [key, rule] : mapping_or_null(table["files"], "files")) {
    visit(key);
    if (rule["folder"].is_text()) visit(rule["folder"].text());
  }
  for (const auto& [key, rule] : mapping_or_null(table["derived"], "derived"))
    visit_rule(rule, visit);
  for (const auto& [key, others] : mapping_or_null(table["aliases"], "aliases")) {
    if (!others.is_list() && !others.is_null()) refuse_shape(others, key, "a list of keys");
    for (const Value& other : others.list()) {
      check_text(other, "an alias");
      visit(other.text());
    }
  }
  for (const char* kind : {"refused", "unmodelled", "assumptions"}) {
    for (const NoteRule& note : note_rules(table[kind])) {
      visit_rule(note.key, visit);
      // A condition that is a mapping's key has no line of its own.
      if (note.condition.is_text()) {
        visit_arithmetic(note.condition.text(), note.text, visit);
      } else {
        visit_rule(note.condition, visit);
      }
    }
  }
}

void check_family_file(const Value& data, const std::string& name) {
  check_file(data, name, "memest_family", "config_json parts layer ends");
  check_flags(data, {"config_json"});
  check_table(data);
  for (const auto& [key, rule] : mapping_or_null(data["layer"], "layer")) {
    if (key == "parts") check_parts(rule);
    if (key != "parts") visit_rule(rule, [](const std::string& /*key*/) {});
  }
  for (const auto& [key, rule] : mapping_or_null(data["ends"], "ends")) {
    if (!matches_any("embedding output", key.substr(key.find('.') + 1)))
      refuse("{}: an end is `embedding` or `output`, not {}", rule.place(), in_quotes(key));
    check_parts(rule);
  }
  for (const auto& [key, part] : mapping_or_null(data["parts"], "parts")) {
    check_keys(part, "the part " + key, "family module typed if_absent or_top_level optional");
    check_optional_texts(part, {"family", "module"});
    check_flags(part, {"typed", "or_top_level", "optional"});
    mapping_or_null(part["if_absent"], "if_absent");
    if (part["family"].is_null() && data["base"].is_null())
      refuse("{}: the part {} needs a `family`", part.place(), in_quotes(key));
  }
}

void check_format_file(const Value& data, const std::string& name) {
  check_file(data, name, "memest_format",
             "marks runtime readable overrides unset harmless sections model files paste "
             "arguments flags environment variables joins subcommands");
  check_keys(data["arguments"], "arguments", "at leaves inverts lists_defaults");
  check_flags(data["arguments"], {"leaves", "inverts", "lists_defaults"});
  for (const Value& paths : {data["arguments"]["at"], data["environment"]}) {
    for (const Value& path : one_or_many(paths)) check_text(path, "a path");
  }
  if (!data["flags"].is_null() && data["arguments"].is_null() && data["base"].is_null())
    refuse("{}: `flags` needs `arguments`, which may be {{}}", data["flags"].place());
  for (const auto& [key, rule] : mapping_or_null(data["files"], "files")) {
    check_keys(rule, "the file " + key, "is presets stock folder under");
    if (!rule.is_null()) check_text(rule["is"], "is");
    check_optional_texts(rule, {"stock", "folder", "under"});
    mapping_or_null(rule["presets"], "presets");
  }
  check_flags(data, {"readable", "overrides", "variables", "joins"});
  check_optional_texts(data, {"runtime", "unset", "subcommands"});
  check_constant("runtime", data["runtime"]);
  const Value& marks = data["marks"];
  if (marks.is_map()) check_keys(marks, "marks", "any unless beats commands");
  if (marks.is_map() && marks["any"].is_null() && marks["commands"].is_null())
    refuse("{}: marks needs `any` or `commands`", marks.place());
  for (const Value& list : {marks.is_map() ? marks["any"] : marks, marks["unless"], marks["beats"],
                            marks["commands"]}) {
    for (const Value& group : one_or_many(list)) check_text(group, "a mark");
  }
  check_format_table(data);
}

}  // namespace memest
