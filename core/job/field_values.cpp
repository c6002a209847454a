// Checks what users write against a field's type.

#include <cmath>

#include "job/fields.hpp"
#include "job/text.hpp"

namespace memest {
namespace {

using Form = FieldType::Form;

std::string shown(const Value& value) {
  return in_quotes(value.is_text() ? value.text() : to_text(value));
}

double checked_number(const Value& value, double least, double most, bool whole) {
  const std::optional<double> number = to_number(value);
  if (!number || (whole && *number != std::floor(*number))) {
    refuse("must be a {}number, not {}", whole ? "whole " : "", shown(value));
  }
  if (whole && may_group_thousands(value.text()))
    refuse("is ambiguous as {}; write it without the point", shown(value));
  if (*number < least) refuse("must be at least {}, not {}", least, shown(value));
  if (*number > most) refuse("must be within the limit of {}, not {}", most, shown(value));
  return *number;
}

bool checked_flag(const Value& value) {
  const std::optional<bool> flag = to_flag(value);
  if (!flag) refuse("must be true or false, not {}", shown(value));
  return *flag;
}

int checked_choice(std::string_view choices, const Value& value) {
  const std::string name = value.is_text() ? value.text() : to_text(value);
  const std::optional<int> choice = find_choice(choices, name);
  if (!choice) {
    refuse("cannot be {}{}", in_quotes(name), suggestion_and_list(name, choice_names(choices)));
  }
  return *choice;
}

Bits checked_set(std::string_view choices, const Value& value) {
  Bits bits = 0;
  const auto bit = [&](const Value& name) {
    return 1U << static_cast<Bits>(checked_choice(choices, name));
  };
  if (value.is_map()) {
    for (const auto& [name, keeps] : value.map()) {
      const Bits chosen = bit(name);
      if (!checked_flag(keeps)) bits |= chosen;
    }
  } else if (value.is_list()) {
    for (const Value& name : value.list()) bits |= bit(name);
  } else if (value.is_text()) {
    for (const std::string& name : split(value.text(), ", ")) bits |= bit(name);
  } else {
    refuse("must be a list of names from: {}", join(choice_names(choices)));
  }
  return bits;
}

/// In a count of layers, true stands for all of them.
Value checked_cell(const FieldType& type, const Value& value) {
  if (type.form != Form::numbers && !to_number(value) && to_flag(value)) {
    if (type.form != Form::grid) return checked_flag(value) ? type.most : 0;
  }
  return checked_number(value, type.least, type.most, type.form != Form::numbers);
}

Value checked_row(const FieldType& type, const Value& value) {
  if (value.list().empty()) refuse("must be a list of numbers, not {}", shown(value));
  Value::List row;
  for (const Value& item : value.list()) row.push_back(checked_cell(type, item));
  return row;
}

Value checked_grid(const FieldType& type, const Value& value) {
  if (!value.is_list()) {
    const Value cell = checked_cell(type, value);
    return type.form == Form::counts && cell.number() == type.most ? Value(true) : cell;
  }
  if (value.list().empty() || !value.list().front().is_list()) return checked_row(type, value);
  Value::List rows;
  for (const Value& row : value.list()) rows.push_back(checked_row(type, row));
  return rows;
}

/// Checks each entry of a mapping with `check(key, value)`, naming the key in any error.
template <class Check>
Value::Map checked_entries(const Value& value, const std::vector<std::string>& keys, Check check) {
  if (!value.is_map()) refuse("needs a mapping of {}, not {}", join(keys), shown(value));
  Value::Map entries;
  for (const auto& [written, item] : value.map()) {
    const std::string key = fold_key(written);
    if (!contains(keys, key)) {
      refuse("has the unknown key {}{}", in_quotes(written), suggestion_and_list(key, keys));
    }
    try {
      if (!item.is_null()) entries.emplace_back(key, check(key, item));
    } catch (const InputError& error) {
      refuse("key {} {}", key, error.what());
    }
  }
  return entries;
}

Value checked_ranges(const Value& value) {
  if (!value.is_list()) refuse("must be a list of {{first, count, mode, ops}}");
  const auto check = [](const std::string& key, const Value& item) -> Value {
    if (key == "ops") return display_value(Field::recompute_ops, parse_recompute_ops(item));
    if (key == "mode")
      return display_value(Field::recompute, checked_choice(kRecomputeModes, item));
    return checked_number(item, 0, kMostLayers, true);
  };
  Value::List ranges;
  for (const Value& item : value.list()) {
    const Value& range =
        ranges.emplace_back(checked_entries(item, {"first", "count", "mode", "ops"}, check));
    for (const char* key : {"first", "count", "mode"}) {
      if (range[key].is_null()) refuse("needs {} in each range", key);
    }
  }
  return ranges;
}

Value checked_census_kind(const Value& value) {
  Value kind = checked_entries(
      value,
      {"saved", "saved_tp", "working", "working_tp", "selective", "selective_tp", "seq_length"},
      [](const std::string&, const Value& item) {
        return checked_number(item, 0, kLargestSize, false);
      });
  for (const char* key : {"saved", "saved_tp", "working", "working_tp"}) {
    if (kind[key].is_null()) refuse("needs {}: bytes per token, or 0", key);
  }
  if (kind["selective"].is_null() != kind["selective_tp"].is_null()) {
    refuse("needs both selective and selective_tp, or neither");
  }
  return kind;
}

Value checked_census(const Value& value) {
  if (!value.is_map()) refuse("must map a kind of layer to its bytes per token");
  if (!value.map().empty() && !value.map().front().second.is_map()) {
    return Value::Map{{"layer", checked_census_kind(value)}};
  }
  Value::Map kinds;
  for (const auto& [kind, figures] : value.map()) {
    kinds.emplace_back(fold_key(kind), checked_census_kind(figures));
  }
  return kinds;
}

}  // namespace

Bits parse_recompute_ops(const Value& value) { return checked_set(kRecomputeOps, value); }

Value check_value(Field field, const Value& value) {
  const FieldType& type = info(field).type;
  switch (type.form) {
    case Form::count:
    case Form::real: return checked_number(value, type.least, type.most, type.form == Form::count);
    case Form::flag: return checked_flag(value);
    case Form::choice: return checked_choice(type.choices, value);
    case Form::set: return checked_set(type.choices, value);
    case Form::pattern:
    case Form::numbers: return checked_row(type, value);
    case Form::grid:
    case Form::counts: return checked_grid(type, value);
    case Form::ranges: return checked_ranges(value);
    case Form::census: return checked_census(value);
    case Form::text: {
      if (value.is_list() || value.is_map()) refuse("must be text, not {}", shown(value));
      const std::string text = value.is_text() ? value.text() : to_text(value);
      return field == Field::schedule ? fold_key(trim(text)) : text;
    }
    case Form::size: break;
  }
  const std::optional<double> bytes = parse_size(value.is_text() ? value.text() : to_text(value));
  if (!bytes || *bytes < 1) refuse("must be bytes or a size like 58GB, not {}", shown(value));
  return *bytes;
}

Value display_value(Field field, double number) {
  const FieldType& type = info(field).type;
  if (type.form == Form::flag) return number != 0;
  if (type.form == Form::choice) return choice_name(type.choices, static_cast<int>(number));
  if (type.form != Form::set) return number;
  Value::List names;
  Bits bit = 1;
  for (const std::string& name : choice_names(type.choices)) {
    if ((static_cast<Bits>(number) & bit) != 0) names.emplace_back(name);
    bit <<= 1U;
  }
  return names;
}

}  // namespace memest
