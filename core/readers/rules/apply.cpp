// From a table to a job's fields and notes.

#include "readers/rules/rules.hpp"

namespace memest {
namespace {

/// A list in memest's words. Where the file's words are single letters, a text is a list of those.
Value renamed_items(const Value& stated, const Value& words) {
  Value::List items = stated.list();
  if (stated.is_text() && !words[stated.text().substr(0, 1)].is_null()) {
    for (const char letter : stated.text()) items.emplace_back(std::string(1, letter));
  }
  for (Value& item : items) {
    if (const Value& renamed = words[item.text()]; !renamed.is_null()) item = renamed;
  }
  return items.empty() ? stated : items;
}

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

}  // namespace

std::set<std::string> keys_read_by(const Value& table) {
  std::set<std::string> keys;
  gather_keys(table, {""}, keys);
  return keys;
}

Target find_target(const std::string& name, Spec& spec) {
  const std::size_t dot = name.find('.');
  if (dot == std::string::npos) return {spec, name, find_field(name)};
  const std::string rest = name.substr(dot + 1);
  const std::string module = fold_key(name.substr(0, dot));
  const std::optional<Field> field = find_field(rest);
  const bool is_known = field || std::ranges::count(spec.modules, module, &Spec::module_name) > 0;
  if (spec.is_property(name) || !is_known) return {spec, name, std::nullopt};
  return {spec.module(module), rest, field};
}

Count foreseen_layers(const Spec& spec) {
  const Value layers = spec.foreseen(Field::layers);
  return layers.is_null() ? spec.job().layers() : static_cast<Count>(layers.number());
}

void state_constants(const Value& fields, const std::string& origin, Spec& spec) {
  for (const auto& [name, value] : fields.map()) {
    const Target target = find_target(name, spec);
    if (target.field) {
      target.spec.set_format_default(*target.field, value, origin);
    } else if (target.spec.is_property(target.name)) {
      target.spec.set_property(target.name, value, origin);
    } else if (!value.is_null()) {
      target.spec.plugin_settings.push_back({target.name, value, value.place(), level::format});
    }
  }
}

Value Rules::renamed_set(Field field, const Entry& entry) {
  const Value& words = setting("choices", info(field).name);
  Value::List items;
  for (const Value& listed : one_or_many(entry.value)) {
    const std::string whole = Entry{listed}.text();
    const bool is_pattern = whole.find_first_of("([|") != std::string::npos;
    for (const std::string& path : split(whole, is_pattern ? "" : ", ")) {
      // Of a path such as `model.layers.*.mlp.up_proj`, the last name tells the matrix.
      const std::string name = path.substr(is_pattern ? 0 : path.find_last_of(".*") + 1);
      Value meant = words[path].is_null() ? words[name] : words[path];
      if (meant.is_null() && !find_choice(info(field).type.choices, name)) {
        meant = words["*"];
        keys_.front().unmodelled({path, entry.key}, one_or_many(meant).empty()
                                                        ? "priced without it (adds memory)"
                                                        : "priced as " + to_text(meant));
      }
      for (const Value& item : meant.is_null() ? Value::List{name} : one_or_many(meant))
        items.push_back(item);
    }
  }
  return items;
}

void Rules::state(Field field, const Value& rule, Spec& spec) {
  const FieldType& type = info(field).type;
  const bool is_constant = is_constant_rule(rule, type.choices) || !rule["word"].is_null();
  const Value& constant = rule.is_map() ? rule["word"] : rule;
  if (is_constant && !cause_) return spec.set_format_default(field, constant, origin_);
  const Job& job = spec.job();
  if (field == Field::sliding_layers && job.sliding_window() == 0) return;
  Found found;
  if (is_constant) {
    found = because_of(*cause_, constant);
  } else {
    // A size that follows from other keys follows the options that replace those.
    const bool is_plain_key = rule.is_text() && is_key_name(rule.text());
    stating_ = is_plain_key && !rule.text().starts_with(kFieldPrefix) ? nullptr : &spec;
    found = type.form == FieldType::Form::pattern ? evaluate_by_layer(rule, foreseen_layers(spec))
                                                  : evaluate(rule, type.choices);
    stating_ = nullptr;
  }
  const Entry& entry = found.entry;
  if (!entry) return;
  Value value = entry.value;
  if (is_family() && type.form == FieldType::Form::flag && to_number(value)) value = is_on(value);
  const Value& words = setting("choices", info(field).name);
  if (type.form == FieldType::Form::names) {
    value = renamed_items(value, words);
  } else if (type.form == FieldType::Form::set && !words["*"].is_null()) {
    value = renamed_set(field, entry);
  } else if (const Value& renamed = words[entry.text()]; !renamed.is_null()) {
    value = renamed;
  }
  if (is_family() && type.form == FieldType::Form::choice && value.is_text() &&
      !find_choice(type.choices, value.text())) {
    return keys_.front().unmodelled(entry, "priced as " + to_text(job.value(field)));
  }
  if (found.is_stated) return spec.set(field, value, entry.place());
  if (!keys_.front().states_defaults()) return;
  spec.imply(field, value,
             fmt::format("{} default of {}", is_family() ? family_ + "'s" : "the", entry.key));
}

void Rules::state_for_plugin(const std::string& name, const Value& rule, Spec& spec) {
  const Found found = evaluate(rule);
  // Even without a value, a name that no plugin has is an error.
  if (!found.entry) return spec.plugin_settings.push_back({name, {}, rule.place(), level::unset});
  const Value& renamed = setting("choices", name)[found.entry.text()];
  const Value& value = renamed.is_null() ? found.entry.value : renamed;
  // The name may be a slip of the table's, so a message about it gives the rule's place too.
  if (found.is_stated)
    return spec.set(name, value, fmt::format("{}, read by {}", found.entry.place(), rule.place()));
  spec.plugin_settings.push_back({name, value, rule.place(), level::format});
}

void Rules::state_fields(Spec& spec) {
  state_constants(table_["fields"], origin_, spec);
  for (const auto& [name, rule] : table_["read"].map()) {
    if (rule.is_null()) continue;
    const Target target = find_target(name, spec);
    if (target.field) {
      state(*target.field, rule, target.spec);
    } else if (target.spec.is_property(target.name)) {
      const std::size_t dot = target.name.find('.');
      const Value value =
          property_value(target.name.substr(0, dot), target.name.substr(dot + 1), rule);
      if (!value.is_null()) target.spec.set_property(target.name, value, origin_);
    } else {
      state_for_plugin(target.name, rule, target.spec);
    }
    window_kinds_ = spec.job().sliding_layers().list().size() > 1 ? 2 : 1;
  }
  state_layers(spec);
  add_followers(spec);
  for (const auto& [name, remedy] : table_["needs"].map()) {
    if (const std::optional<Field> field = find_field(name)) spec.needs[*field] = remedy.text();
  }
}

void Rules::add_notes() {
  const auto each_that_holds = [&](const char* kind, const auto& add) {
    for (const NoteRule& note : note_rules(table_[kind])) {
      const Entry quoted = evaluate(note.key).entry;
      const Entry cause = note.condition.is_null() ? quoted : test(note.condition).entry;
      if (!is_on(cause.value)) continue;
      add(note.key.is_null() ? cause : quoted, !note.key.is_null(), note.text.text());
    }
  };
  const auto listed_in = [&](std::vector<std::string>& lines) {
    return [&](const Entry& entry, bool quotes, const std::string& text) {
      if (!quotes) return add_once(lines, text);
      const bool has_value = entry && !(is_family() && entry.value.is_map());
      add_once(lines, fmt::format("{}{}: {}", entry.key,
                                  has_value ? " = " + to_text(entry.value) : "", text));
    };
  };
  each_that_holds("refused", [](const Entry& entry, bool /*quotes*/, const std::string& text) {
    refuse("{}: {}", entry.place(), text);
  });
  Notes& notes = keys_.front().spec().notes;
  each_that_holds("unmodelled", listed_in(notes.unmodelled));
  each_that_holds("assumptions", listed_in(notes.assumptions));
}

void Rules::warn_of_slips() const {
  const Section& config = keys_.front();
  for (const auto& [meant, found] : found_) {
    if (found.is_stated) continue;
    for (const auto& [key, value] : config.value().map()) {
      if (!is_slip_for(key, meant) || found_.contains(key)) continue;
      add_once(config.spec().notes.warnings,
               fmt::format("{}: the model's class ignores {}; did you mean '{}'?", value.place(),
                           in_quotes(key), meant));
    }
  }
}

void Rules::count_keys_as_known() {
  const auto count = [&](const std::string& name) {
    const bool is_top = name.starts_with(kTopPrefix);
    const std::string key = is_top ? name.substr(kTopPrefix.size()) : name;
    const std::size_t dot = key.rfind('.');
    const bool is_property =
        dot != std::string::npos && matches_any(kKeyProperties, key.substr(dot + 1));
    for (const Section& section : (is_top ? top() : *this).keys_) {
      section.count_as_known(is_property && !section.peek(key) ? key.substr(0, dot) : key);
    }
  };
  visit_keys(table_, count);
  for (const auto& [name, section] : table_["sections"].map()) visit_rule(section["if"], count);
}

void Rules::apply_section(const Value& table, Spec& spec, bool is_active) {
  std::vector<Section> keys;
  for (const Value& path : one_or_many(table["at"]))
    keys.push_back(keys_.front().section(path.text()));
  Rules inner(table, keys.empty() ? keys_ : keys, this, origin_);
  inner.cause_ = cause_;
  if (is_active && !table["if"].is_null()) {
    inner.cause_ = test(table["if"]);
    is_active = is_on(inner.cause_->entry.value);
  }
  if (!is_active && !keys.empty()) return keys.front().count_as_harmless("", "*");
  const std::string& module = table["module"].text();
  inner.apply(is_active && !module.empty() ? keys_.front().spec().module(module) : spec, is_active);
}

void Rules::apply(Spec& spec, bool is_active) {
  if (keys_.front().reports_keys()) count_keys_as_known();
  if (is_active) {
    state_fields(spec);
    add_notes();
    add_pasted_keys(keys_.front().spec());
  }
  for (const auto& [name, section] : table_["sections"].map()) {
    if (!section.is_null()) apply_section(section, spec, is_active);
  }
  const Value& harmless = table_["harmless"];
  if (harmless.is_text()) keys_.front().count_as_harmless("", harmless.text());
  for (const auto& [paths, names] : harmless.map()) {
    for (const std::string& path : split(paths))
      keys_.front().count_as_harmless(path == "." ? "" : path, names.text());
  }
}

void apply_table(const Value& table, const Section& keys, const std::string& origin) {
  if (!table["runtime"].is_null()) keys.spec().set(Field::runtime, table["runtime"], origin);
  Rules(table, std::vector{keys}, nullptr, origin).apply(keys.spec(), true);
}

}  // namespace memest
