// Checks what users write against a field's type.

#include <cmath>
#include <set>

#include "job/fields.hpp"
#include "job/quantities.hpp"
#include "support/text.hpp"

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

/// Triples of shares: of the gradients that exist, rising to 1, and of each part of the working
/// set.
Value checked_backward(const Value& value) {
  Value::List steps;
  double made = 0;
  for (const Value& step : value.list()) {
    const Value::List& shares = step.list();
    if (shares.size() != 3 && shares.size() != 4)
      refuse("must be a list of steps of three or four shares, not {}", shown(value));
    made = checked_number(shares[0], made, 1, false);
    Value::List checked;
    for (const Value& share : shares) checked.emplace_back(checked_number(share, 0, 1, false));
    steps.emplace_back(std::move(checked));
  }
  if (made != 1) refuse("must be a list of steps, the last of which starts with 1");
  return steps;
}

Value checked_conditions(const Value& value) {
  if (!value.is_map()) refuse("must map fields to their values, not {}", shown(value));
  Value::Map conditions;
  for (const auto& [name, item] : value.map()) {
    const std::optional<Field> field = find_field(name);
    if (field == Field::model_type || (field && info(*field).type.form == Form::name)) {
      conditions.emplace_back(name, check_value(*field, item));
      continue;
    }
    if (field ? is_tree(*field) : find_quantity(name) == nullptr)
      refuse("cannot name {}{}", in_quotes(name), suggestion(name, field_names()));
    conditions.emplace_back(name, field ? display_value(*field, check_value(*field, item).number())
                                        : checked_number(item, 0, kLargestSize, false));
  }
  return conditions;
}

/// A variant has other figures for the same layers.
Value checked_census_kind(const Value& value, bool is_variant = false) {
  std::vector<std::string> keys = split(
      "saved saved_tp working working_tp selective selective_tp saved_per_key saved_per_key_tp "
      "working_per_key working_per_key_tp saved_input saved_per_parameter buffers backward "
      "forward forward_tp forward_per_key forward_per_key_tp seq_length taken_with "
      "saved_per_sequence saved_per_sequence_tp working_per_sequence working_per_sequence_tp "
      "forward_per_sequence forward_per_sequence_tp");
  if (!is_variant)
    keys.insert(keys.end(),
                {"layers", "parameters", "parameters_tp", "parameters_routed", "variants"});
  Value kind = checked_entries(value, keys, [](const std::string& key, const Value& item) -> Value {
    if (key == "layers")
      return checked_row({.form = Form::grid, .least = 0, .most = kMostLayers}, item);
    if (key == "backward") return checked_backward(item);
    if (key == "taken_with") return checked_conditions(item);
    if (key != "variants")
      return checked_number(item, 0, kLargestSize, key.starts_with("parameters"));
    if (!item.is_list()) refuse("must be a list, not {}", shown(item));
    Value::List variants;
    for (const Value& variant : item.list()) variants.push_back(checked_census_kind(variant, true));
    return variants;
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
  if (!value.map().empty() && (!value.map().front().second.is_map() || !value["saved"].is_null())) {
    return Value::Map{{"layer", checked_census_kind(value)}};
  }
  if (value.map().size() > kMostKinds) refuse("has more than the limit of {} kinds", kMostKinds);
  Value::Map kinds;
  std::set<double> listed;
  for (const auto& [kind, figures] : value.map()) {
    const Value& entry = kinds.emplace_back(fold_key(kind), checked_census_kind(figures)).second;
    for (const Value& layer : entry["layers"].list()) {
      if (!listed.insert(layer.number()).second) refuse("lists layer {} twice", layer.number());
    }
  }
  return kinds;
}

Value checked_names(const Value& value) {
  Value::List names;
  for (const Value& item : value.is_list() ? value.list() : Value::List{value}) {
    if (!item.is_text()) refuse("must be a list of names, not {}", shown(value));
    for (const std::string& name : split(item.text(), ", ")) names.emplace_back(fold_key(name));
  }
  if (names.empty()) refuse("must be a list of names, not {}", shown(value));
  if (names.size() > kMostLayers) refuse("has more than the limit of {} entries", kMostLayers);
  return names;
}

bool may_differ_by_layer(Field field) {
  static constexpr std::array shared = {Field::layers,           Field::hidden,
                                        Field::residual_streams, Field::vocab,
                                        Field::vocab_multiple,   Field::padded_vocab,
                                        Field::tie_embeddings,   Field::embedding_width,
                                        Field::output_bias,      Field::logit_softcap,
                                        Field::rotary_tables,    Field::learned_positions,
                                        Field::mtp_layers,       Field::mtp_shares_weights,
                                        Field::final_norm,       Field::dense_layers};
  const Group group = info(field).group;
  return (group == Group::model || group == Group::experts) && !is_tree(field) &&
         std::ranges::count(shared, field) == 0;
}

/// Which names a part knows is checked where the layers are laid out.
Value checked_properties(const Value& value) {
  if (!value.is_map())
    refuse("must map parts to properties, as in {{attention: {{value_size: 64}}}}");
  Value::Map parts;
  for (const auto& [part, stated] : value.map()) {
    if (!stated.is_map() && !stated.is_null())
      refuse("needs a mapping of properties for {}, not {}", in_quotes(part), shown(stated));
    Value::Map properties;
    for (const auto& [name, item] : stated.map()) properties.emplace_back(fold_key(name), item);
    parts.emplace_back(fold_key(part), properties);
  }
  return parts;
}

/// Each entry is a part's name, or maps one name to the properties that it has in this place.
Value checked_parts(const Value& value) {
  constexpr std::size_t kMostParts = 64;
  Value::List parts;
  for (const Value& item : value.is_list() ? value.list() : Value::List{value}) {
    if (item.map().size() == 1) {
      parts.push_back(checked_properties(item));
    } else {
      std::ranges::copy(checked_names(item).list(), std::back_inserter(parts));
    }
  }
  if (parts.empty()) refuse("must be a list of names, not {}", shown(value));
  if (parts.size() > kMostParts) refuse("has more than the limit of {} entries", kMostParts);
  return parts;
}

/// A name that is no field of memest's may be a plugin's, which is checked once that is known.
Value checked_kind(const Value& kind) {
  Value::Map entries;
  for (const auto& [key, item] : kind.is_map() ? kind.map() : Value::Map{{"parts", kind}}) {
    const std::optional<Field> field = find_field(key);
    try {
      if (fold_key(key) == "parts") {
        entries.emplace_back("parts", checked_parts(item));
      } else if (!field) {
        entries.emplace_back(fold_key(key), item);
      } else if (may_differ_by_layer(*field)) {
        entries.emplace_back(info(*field).name,
                             display_value(*field, check_value(*field, item).number()));
      } else {
        refuse("is the same for the whole job; state it outside layer_kinds");
      }
    } catch (const InputError& error) {
      refuse("key {} {}", in_quotes(key), error.what());
    }
  }
  return entries;
}

Value checked_kinds(const Value& value) {
  if (!value.is_map())
    refuse("must map names to kinds, as in {{mixer: {{parts: [norm, attention]}}}}");
  if (value.map().size() > kMostKinds) refuse("has more than the limit of {} kinds", kMostKinds);
  Value::Map kinds;
  for (const auto& [name, kind] : value.map()) {
    const bool is_end = fold_key(name) == "embedding" || fold_key(name) == "output";
    if (!is_end && fold_key(name) != "mtp" && contains(split(kReservedKinds), fold_key(name)))
      refuse("cannot define {}, which memest uses; choose another name", in_quotes(name));
    kinds.emplace_back(fold_key(name), checked_kind(kind));
    if (const Value& end = kinds.back().second;
        is_end && (end.map().size() != 1 || end["parts"].is_null()))
      refuse("can give {} only parts", in_quotes(name));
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
    case Form::names: return checked_names(value);
    case Form::kinds: return checked_kinds(value);
    case Form::properties: return checked_properties(value);
    case Form::name:
    case Form::text: {
      if (value.is_list() || value.is_map()) refuse("must be text, not {}", shown(value));
      const std::string text = value.is_text() ? value.text() : to_text(value);
      return type.form == Form::name ? fold_key(trim(text)) : text;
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
