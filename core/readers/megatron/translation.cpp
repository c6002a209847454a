// A file or a command whose keys are Megatron's arguments in other clothes. Its format's table
// turns the keys into flags, and Megatron's one reader does the rest.

#include "readers/builtin.hpp"
#include "readers/megatron/flag_table.hpp"
#include "readers/megatron/megatron.hpp"
#include "readers/recipes/references.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostArguments = 4000;

using KeyValues = std::map<std::string, Value>;

/// A null hides nothing that an earlier mapping states.
void gather_arguments(const Value& mapping, bool takes_leaves, KeyValues& arguments) {
  for (const auto& [key, value] : mapping.map()) {
    if (takes_leaves && value.is_map()) {
      gather_arguments(value, true, arguments);
    } else if (Value& held = arguments[fold_key(key)]; !value.is_null()) {
      held = value;
    }
  }
}

/// The document's own keys, and in their place those of the mappings that hold arguments.
Value flattened(const Value& where, const Input& input) {
  KeyValues arguments;
  for (const Value& path : one_or_many(where["at"])) {
    gather_arguments(look_up(input.document, path.text()), to_flag(where["leaves"]).value_or(false),
                     arguments);
  }
  for (const auto& [key, value] : input.document.map()) arguments.try_emplace(fold_key(key), value);
  if (arguments.size() > kMostArguments)
    refuse("{}: more than the limit of {} arguments", input.path, kMostArguments);
  return Value::Map(arguments.begin(), arguments.end());
}

/// Megatron-Core also takes a layout as a list of chunks, each a list of words.
std::string layout_of_lists(const Entry& layout) {
  const std::map<std::string, char> marks = {
      {"embedding", 'E'}, {"decoder", 't'}, {"mtp", 'm'}, {"loss", 'L'}};
  std::vector<std::string> chunks;
  for (const Value& chunk : layout.value.list()) {
    std::string& text = chunks.emplace_back();
    for (const Value& word : one_or_many(chunk))
      text += marks.at(Entry{word, layout.key}.one_of("decoder embedding mtp loss"));
  }
  return join(chunks, "|");
}

ScriptWord word_of_value(const Value& value) {
  // A saved config writes the member of an enumeration as a mapping.
  ScriptWord word{Entry{value["_name_"].is_text() ? value["_name_"] : value}.text()};
  if (word.text.find("${") != std::string::npos) {
    word.unknown.push_back(
        fmt::format("memest cannot resolve {}; write its value there, or pass what defines it",
                    in_quotes(word.text)));
  }
  return word;
}

/// The harmless keys of the top level, from a table and from the sections that share its keys.
std::string harmless_names(const Value& table) {
  const Value& harmless = table["harmless"];
  std::string names = fold_key((harmless.is_map() ? harmless["."] : harmless).text());
  for (const auto& [name, section] : table["sections"].map()) {
    if (section["at"].is_null()) names += " " + harmless_names(section);
  }
  return names;
}

class Translator {
 public:
  Translator(const Value& table, const Section& keys, const std::string& path)
      : table_(table), keys_(keys), rules_(table, std::vector{keys}, nullptr, path) {
    for (const std::string& key : keys_read_by(table)) own_.insert(key.substr(0, key.find('.')));
    own_.emplace(kLaunchKey);
    for (const Value& paths : {table["arguments"]["at"], table["environment"]}) {
      for (const Value& each : one_or_many(paths))
        own_.insert(fold_key(each.text().substr(0, each.text().find('.'))));
    }
  }

  std::vector<Flag> flags() {
    for (const auto& [key, value] : keys_.value().map()) pass_on(key);
    for (const auto& [key, value] : table_["defaults"].map()) {
      if (keys_.value()[key].is_null()) pass_on(key);
    }
    for (const auto& [name, rule] : table_["flags"].map()) {
      if (!rule.is_null()) add(name, rule);
    }
    if (!unknown_switches_.empty()) {
      keys_.spec().notes.assumptions.push_back(
          "no memory for these arguments, which are on and which memest does not know: " +
          join(unknown_switches_));
    }
    return std::move(flags_);
  }

 private:
  /// No wildcard hides a flag that is priced.
  bool is_harmless(const std::string& key) const {
    return matches_any(harmless_, key) &&
           (!is_priced_flag(key) || contains(split(harmless_, " \n"), key));
  }

  /// A key without a rule stands for the flag of its name.
  void pass_on(const std::string& key) {
    if (!table_["flags"][key].is_null() || is_harmless(key)) return;
    const bool is_plain = is_key_name(key) && key.find('.') == std::string::npos;
    const bool lists_defaults = to_flag(table_["arguments"]["lists_defaults"]).value_or(false);
    if (!is_plain) {
      if (!lists_defaults) flags_.push_back({.name = key, .key = keys_.peek(key)});
      return;
    }
    if (!rules_.value_of(key)) return;
    const bool is_known = is_known_flag(key);
    const bool inverts = to_flag(table_["arguments"]["inverts"]).value_or(false);
    if (!is_known && inverts && is_known_flag("no_" + key)) {
      add("no_" + key, Value::Map{{"if", key}, {"then", false}, {"else", true}});
    } else if (is_known || (!own_.contains(key) && !lists_defaults)) {
      add(key, key);
    } else if (!own_.contains(key) && keys_.value()[key] == Value(true)) {
      unknown_switches_.push_back(key);
    }
  }

  /// What a rule gives, with the key that it rests on and that key's place.
  Entry source_of(const std::string& name, const Value& rule) {
    Entry entry = rules_.value_of(rule);
    if (!rules_.is_stated(rule))
      return {entry.value.located(nullptr, 0), "the format's own " + name};
    // The result of a test or of arithmetic has "file:line (key)" as its key.
    const std::string place = entry.place();
    const std::size_t open = place.rfind(" (");
    if (open == std::string::npos) return entry;
    const std::string key = place.substr(open + 2, place.size() - open - 3);
    const Value& stated = keys_.peek(key).value;
    return {entry.value.place().empty() ? placed_at(entry.value, stated) : entry.value, key};
  }

  void add(const std::string& name, const Value& rule) {
    const Entry from = source_of(name, rule);
    if (!from || (from.value.is_list() && from.value.list().empty())) return;
    Flag flag{.name = with_dashes(name), .key = from};
    flag.word.unknown = word_of_value(from.value).unknown;
    const bool is_switch = is_priced_flag(name) && is_switch_flag(name);
    if (!flag.word.unknown.empty()) {
      flag.values.push_back(word_of_value(from.value));
    } else if (is_switch || matches_any("true false", fold_key(from.text()))) {
      if (!from.flag(false)) return;
    } else if (from.value.is_list() && name == "pipeline_model_parallel_layout") {
      flag.values.push_back({layout_of_lists(from)});
    } else {
      const bool is_several = from.value.is_list() && (is_list_flag(name) || !is_priced_flag(name));
      for (const Value& item : is_several ? from.value.list() : Value::List(1, from.value))
        flag.values.push_back(word_of_value(item));
    }
    flags_.push_back(std::move(flag));
  }

  const Value& table_;
  const Section& keys_;
  Rules rules_;
  std::string harmless_ = harmless_names(table_);
  std::set<std::string> own_;  ///< The keys that the table reads.
  std::vector<Flag> flags_;
  std::vector<std::string> unknown_switches_;
};

}  // namespace

void read_as_megatron(const Value& table, const Input& input, Spec& spec) {
  const Section keys(spec, flattened(table["arguments"], input));
  // What the format refuses is refused in its own words, before Megatron's rules object to it.
  Value::Map refusals = table.map();
  std::erase_if(refusals, [](const auto& entry) {
    return matches_any("unmodelled assumptions", entry.first);
  });
  Rules(refusals, std::vector{keys}, nullptr, input.path).add_notes();

  Launch launch;
  for (const auto& [name, value] : input.document[kLaunchKey]["env"].map())
    launch.environment[name] = Entry{value}.text();
  spec.dialect = Dialect::options;
  read_megatron_flags(Translator(table, keys, input.path).flags(), launch, input.path, spec);
  apply_table(table, keys, input.path);
  // Only mappings with a list of their own are left to check.
  std::vector<std::string> sorted;
  for (const auto& [key, value] : keys.value().map()) sorted.push_back(key);
  keys.count_as_harmless("", join(sorted, " "));
  keys.warn_of_unknown_keys();
}

}  // namespace memest
