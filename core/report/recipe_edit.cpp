#include "report/recipe_edit.hpp"

#include <filesystem>

#include "readers/document/json.hpp"
#include "readers/overrides.hpp"
#include "readers/section.hpp"

namespace memest {
namespace {

bool states(const KeysOfField& entry, Field field, const Value& value) {
  return entry.field == field &&
         (entry.only_for.is_null() || to_text(entry.only_for) == to_text(value));
}

/// A pipe has nothing left to give.
bool can_be_read_again(const std::string& path) {
  std::error_code ignored;
  return path != "-" && !std::filesystem::is_other(path, ignored);
}

/// What the plan changes, as it states it. A recipe holds the accumulation, not the global batch.
Value::Map changed_fields(const Job& before, const Job& after, const Plan& plan) {
  Value::Map changed;
  for (const Field field : all_fields()) {
    if (after.value(field) == before.value(field)) continue;
    const Value planned = Value(plan.set)[info(field).name];
    if (!planned.is_null()) changed.emplace_back(info(field).name, planned);
    if (planned.is_null() && field == Field::micro_batches)
      changed.emplace_back(info(field).name, after.value(field));
  }
  return changed;
}

void put(Value::Map& entries, const std::string& key, const Value& value) {
  std::erase_if(entries, [&](const auto& entry) { return entry.first == key; });
  entries.emplace_back(key, value);
}

void write_yaml(const Value& keys, const std::string& indent, std::string& text) {
  for (const auto& [key, value] : keys.map()) {
    text += indent + key + (value.is_map() ? ":\n" : ": " + printable(to_text(value)) + "\n");
    write_yaml(value, indent + "  ", text);
  }
}

/// YAML's scalars are held as text, which JSON would quote.
std::string json_line(const Value& value) {
  if (!value.is_map()) {
    const bool is_plain = to_number(value) || matches_any("true false", to_text(value));
    return is_plain ? to_text(value) : join(split(to_json(value), "\n"), "");
  }
  std::vector<std::string> entries;
  for (const auto& [key, item] : value.map())
    entries.push_back(fmt::format("{}: {}", trim(to_json(Value(key))), json_line(item)));
  return "{" + join(entries) + "}";
}

/// A flag that takes a mapping takes all of it, as JSON.
Value::Map whole_flags(const Value::Map& keys, const RecipeSource& recipe) {
  Value all = recipe.command_keys;
  Value::Map flags;
  for (const auto& [key, value] : keys) {
    all = with_key(all, key, value);
    const std::string outer = key.substr(0, key.find('.'));
    const bool is_whole = outer != key && !recipe.files[outer].is_null();
    put(flags, is_whole ? outer : key, is_whole ? Value(json_line(all[outer])) : value);
  }
  return flags;
}

/// A list is several words after a flag, and one word in an assignment.
std::string command_words(const Value::Map& keys, bool assigns) {
  std::vector<std::string> words;
  for (const auto& [key, value] : keys) {
    if (assigns) {
      words.push_back(shell_word(key + "=" + (value.is_text() ? value.text() : to_text(value))));
      continue;
    }
    words.push_back("--" + key);
    for (const Value& item : value.is_list() ? value.list() : Value::List(1, value))
      words.push_back(shell_word(item.is_text() ? item.text() : to_text(item)));
  }
  return join(words, " ");
}

/// Each input's lines, under a comment that names it.
std::string edits_text(const Edits& edits, const RecipeSource& recipe) {
  std::string text;
  for (const auto& [input, keys] : edits) {
    const bool is_recipe = input == recipe.name;
    const bool is_on_command = std::ranges::any_of(keys, [&](const auto& entry) {
      return !look_up(recipe.command_keys, entry.first).is_null();
    });
    if (is_recipe && (is_on_command || recipe.config.empty())) {
      text += fmt::format("# in the command of {}\n{}\n", printable(input),
                          printable(command_words(whole_flags(keys, recipe), recipe.assigns)));
      continue;
    }
    text += fmt::format("# in {}\n", printable(is_recipe ? recipe.config : input));
    Value nested = Value::Map{};
    for (const auto& [key, value] : keys) nested = with_key(nested, key, value);
    write_yaml(nested, "", text);
  }
  return text;
}

bool is_same_price(const Plan& one, const Plan& other) {
  return one.peak == other.peak && one.required == other.required;
}

/// The plan with the fewest further fields that gives the figures of `read`.
std::optional<Plan> matched_to(const Engine& read, Engine& engine, Plan plan) {
  const Plan wanted = plan_of(read);
  if (is_same_price(plan, wanted)) return plan;
  const Job planned = engine.job();
  const std::size_t own = plan.set.size();
  Value::Map set = plan.set;
  for (const Field field : all_fields()) {
    if (read.job().value(field) != planned.value(field))
      set.emplace_back(info(field).name, read.job().value(field));
  }
  std::optional<Plan> whole = try_plan(engine, set);
  if (!whole || !is_same_price(*whole, wanted)) return {};
  return with_fewest_fields(engine, std::move(*whole), own);
}

}  // namespace

bool recipe_can_state(const Spec& spec, const std::string& field, const Value& value) {
  const std::optional<Field> known = find_field(field);
  return known && std::ranges::any_of(spec.keys_of_fields, [&](const KeysOfField& entry) {
           return states(entry, *known, value);
         });
}

std::optional<Remedy> as_recipe_edit(Session& session, const Plan& plan) {
  const Spec& spec = session.model().spec();
  const EvaluatorOptions& options = session.inputs().options;
  Engine engine(session.model());
  if (!spec.recipe || !std::ranges::all_of(options.files, can_be_read_again) ||
      !try_plan(engine, plan.set)) {
    return {};
  }
  const Value::Map changed = changed_fields(session.engine().job(), engine.job(), plan);
  Edits edits;
  for (const KeysOfField& entry : spec.keys_of_fields) {
    const Value value = Value(changed)[info(entry.field).name];
    if (value.is_null() || !states(entry, entry.field, value)) continue;
    for (const auto& [key, rule] : entry.keys) put(edits[entry.file], key, rule(engine.job()));
  }
  if (edits.empty()) return {};

  Paste paste{.format = spec.recipe->format, .text = edits_text(edits, *spec.recipe)};
  Value::Map set = options.set;
  for (const auto& [name, value] : changed) {
    std::erase_if(set, [&name = name](const auto& option) {
      return find_field(option.first) == find_field(name);
    });
    if (recipe_can_state(spec, name, value) || Value(plan.set)[name].is_null()) continue;
    set.emplace_back(name, value);
    paste.assumes.emplace_back(name, value);
  }
  try {
    const std::unique_ptr<Session> edited = session.with_edits(std::move(edits), std::move(set));
    const Engine& read = edited->engine();
    for (const auto& [name, value] : changed) {
      const Field field = find_field(name).value_or(Field::name);
      if (read.job().value(field) != engine.job().value(field)) return {};
    }
    std::optional<Plan> matched = matched_to(read, engine, plan);
    if (!matched) return {};
    matched->caveat = plan.caveat;
    for (const std::string& note : edited->model().spec().notes.unmodelled) {
      if (!note.ends_with(kSaves) && !contains(spec.notes.unmodelled, note))
        paste.text += "# then left out: " + printable(note) + "\n";
    }
    return Remedy{std::move(*matched), std::move(paste)};
  } catch (const InputError&) {
    return {};  // The tool refuses these keys together.
  }
}

}  // namespace memest
