// The reference page, made from the tables that the program itself runs on.

#include "model/part.hpp"
#include "pricing/variables.hpp"
#include "report/report.hpp"

namespace memest {
namespace {

std::string code_list(const std::vector<std::string>& names) {
  return names.empty() ? "" : "`" + join(names, "`, `") + "`";
}

std::string field_row(const FieldInfo& field, const Job& defaults) {
  std::string help(field.help);
  const std::vector<std::string> choices = defaults.registry().choices(field.field);
  if (!choices.empty()) {
    help += fmt::format(". {} of {}", field.type.form == FieldType::Form::set ? "Any" : "One",
                        code_list(choices));
  }
  // Every runtime has a precision of its own.
  const Value fallback = field.field == Field::precision ? Value() : defaults.value(field.field);
  return fmt::format("| `{}` | {} | {} | {} |\n", field.name, code_list(split(field.aliases)),
                     fallback.is_null() ? "" : "`" + to_text(fallback) + "`", help);
}

const char* plain_meaning(const Meaning& natural) {
  if (natural.unit != Meaning::Unit::bytes)
    return natural.counts_parameters() ? "parameters" : "a count";
  if (natural.is(Life::saved)) return "bytes per micro-batch";
  return natural.is(Life::buffer) ? "bytes, during the block's passes" : "bytes";
}

/// The fields of the plugins that are loaded, whichever models they are for.
std::vector<Extensions::OwnField> plugin_fields(PluginSet& plugins) {
  std::vector<Hook> hooks;
  for (const Plugin& plugin : plugins.plugins()) hooks.push_back(plugins.hook_of({plugin}));
  std::vector<Extensions::OwnField> fields = plugins.extensions_with(hooks).fields;
  std::erase_if(fields, [](const Extensions::OwnField& field) { return !field.applies; });
  return fields;
}

std::string parts_text(const Registry& registry) {
  std::string text =
      "\n## Parts and their properties\n\n| Name | Default | Meaning |\n|---|---|---|\n";
  for (const NamedPart* entry : registry.parts.entries()) {
    const Part& part = entry->get();
    if (part.slots == Part::Slots::mtp) continue;
    text += fmt::format("| **`{}`** | | {} |\n", entry->name, printable(part.description));
    for (const Property& property : part.properties) {
      if (property.is_private) continue;
      const std::vector<std::string> words = choice_names(property.choices);
      const Value& stated = property.stated_default;
      const Value fallback = words.empty() ? stated : words.front();
      text += fmt::format(
          "| `{}.{}` | {} | {}{} |\n", entry->name, property.name,
          fallback.is_null()
              ? ""
              : code_list({fallback.is_text() ? printable(fallback.text()) : to_text(fallback)}),
          printable(property.help), words.empty() ? "" : ". One of " + code_list(words));
    }
  }
  return text;
}

}  // namespace

std::string reference_text(PluginSet& plugins) {
  std::string text =
      "# Fields and slots\n\n"
      "`memest fields` prints this page. The same names serve job files, `--set`, expressions, "
      "plugins\n"
      "and the JSON. Case does not matter, and `-` equals `_`. A runtime has defaults of its own, "
      "which\n"
      "`memest show` lists.\n";
  const Job defaults(plugins.registry().get());
  std::optional<Group> group;
  for (const Field field : all_fields()) {
    if (std::exchange(group, info(field).group) != info(field).group) {
      text += fmt::format(
          "\n## Fields: {}\n\n| Field | Aliases | Default | Meaning |\n|---|---|---|---|\n",
          choice_name(kGroups, info(field).group));
    }
    text += field_row(info(field), defaults);
  }
  text += "\n## Fields of plugins\n\n| Field | Plugin | Default | Meaning |\n|---|---|---|---|\n";
  for (const Extensions::OwnField& field : plugin_fields(plugins)) {
    text += fmt::format("| `{}` | {} | `{}` | {} |\n", field.name, printable(field.plugin),
                        to_text(field.fallback), printable(field.help));
  }
  text += parts_text(*plugins.registry());
  text += "\n## Derived quantities\n\n| Name | Meaning | Setting it sets |\n|---|---|---|\n";
  for (const Quantity& quantity : all_quantities()) {
    text += fmt::format("| `{}` | {} | {} |\n", quantity.name, quantity.help,
                        quantity.write != nullptr ? code_list({info(quantity.field).name}) : "");
  }
  text +=
      "\n## What a formula can read of its layer\n\n| Name | Alias | Meaning |\n|---|---|---|\n";
  for (const BlockVariable& variable : all_block_variables()) {
    text += fmt::format("| `{}` | {} | {} |\n", variable.name, code_list(split(variable.aliases)),
                        variable.help);
  }
  text += "\n## Slots\n\n| Slot | Prices | A plain number is |\n|---|---|---|\n";
  for (const SlotInfo& slot : kSlots) {
    text += fmt::format("| `{}` | {} | {} |\n", slot.name, slot.help, plain_meaning(slot.natural));
  }
  return text;
}

Value reference_document(PluginSet& plugins) {
  const Job defaults(plugins.registry().get());
  Value::List fields;
  for (const Field field : all_fields()) {
    const FieldInfo& entry = info(field);
    fields.emplace_back(Value::Map{{"name", entry.name},
                                   {"aliases", Value::list_of(split(entry.aliases))},
                                   {"choices", Value::list_of(defaults.registry().choices(field))},
                                   {"default", defaults.value(field)},
                                   {"help", entry.help}});
  }
  for (const Extensions::OwnField& field : plugin_fields(plugins)) {
    fields.emplace_back(Value::Map{{"name", field.name},
                                   {"aliases", Value::List{}},
                                   {"choices", Value::List{}},
                                   {"default", field.fallback},
                                   {"help", field.help},
                                   {"plugin", field.plugin}});
  }
  Value::List slots;
  for (const SlotInfo& slot : kSlots)
    slots.emplace_back(Value::Map{{"name", slot.name}, {"help", slot.help}});
  return Value::Map{{"schema", kSchema}, {"fields", fields}, {"slots", slots}};
}

}  // namespace memest
