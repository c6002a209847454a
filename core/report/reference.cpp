// The reference page, made from the tables that the program itself runs on.

#include "pricing/variables.hpp"
#include "report/report.hpp"

namespace memest {
namespace {

std::string code_list(const std::vector<std::string>& names) {
  return names.empty() ? "" : "`" + join(names, "`, `") + "`";
}

std::string field_row(const FieldInfo& field, const Job& defaults) {
  std::string help(field.help);
  if (!field.type.choices.empty()) {
    help += fmt::format(". {} of {}", field.type.form == FieldType::Form::set ? "Any" : "One",
                        code_list(choice_names(field.type.choices)));
  }
  // Every runtime has a precision of its own.
  const Value fallback = field.field == Field::precision ? Value() : defaults.value(field.field);
  return fmt::format("| `{}` | {} | {} | {} |\n", field.name, code_list(split(field.aliases)),
                     fallback.is_null() ? "" : "`" + to_text(fallback) + "`", help);
}

const char* plain_meaning(Life natural) {
  if (counts_parameters(natural)) return "parameters";
  switch (natural) {
    case Life::saved: return "bytes per micro-batch";
    case Life::buffer: return "bytes, during the block's passes";
    case Life::flops: return "a count";
    default: return "bytes";
  }
}

}  // namespace

std::string reference_text() {
  std::string text =
      "# Fields and slots\n\n"
      "`memest fields` prints this page. The same names serve job files, `--set`, expressions, "
      "plugins\n"
      "and the JSON. Case does not matter, and `-` equals `_`. A runtime has defaults of its own, "
      "which\n"
      "`memest show` lists.\n";
  const Job defaults;
  std::optional<Group> group;
  for (const Field field : all_fields()) {
    if (std::exchange(group, info(field).group) != info(field).group) {
      text += fmt::format(
          "\n## Fields: {}\n\n| Field | Aliases | Default | Meaning |\n|---|---|---|---|\n",
          choice_name(kGroups, info(field).group));
    }
    text += field_row(info(field), defaults);
  }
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

Value reference_document() {
  const Job defaults;
  Value::List fields;
  for (const Field field : all_fields()) {
    const FieldInfo& entry = info(field);
    fields.emplace_back(Value::Map{{"name", entry.name},
                                   {"aliases", Value::list_of(split(entry.aliases))},
                                   {"choices", Value::list_of(choice_names(entry.type.choices))},
                                   {"default", defaults.value(field)},
                                   {"help", entry.help}});
  }
  Value::List slots;
  for (const SlotInfo& slot : kSlots)
    slots.emplace_back(Value::Map{{"name", slot.name}, {"help", slot.help}});
  return Value::Map{{"schema", kSchema}, {"fields", fields}, {"slots", slots}};
}

}  // namespace memest
