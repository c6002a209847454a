#include "model/property.hpp"

#include "model/part.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostProperties = 256;

std::string at_place_of(const Value& value) {
  return value.place().empty() ? "" : value.place() + ": ";
}

Property declared(const std::string& name, const Value& keys, std::span<const Property> earlier) {
  for (const auto& [key, item] : keys.map()) {
    if (key != "default" && key != "one_of" && key != "help")
      refuse("{}unknown key {}; a property has default, one_of and help", at_place_of(item),
             in_quotes(key));
  }
  if (keys["help"].text().empty())
    refuse("{}the property {} needs a mapping with its `help`", at_place_of(keys), in_quotes(name));
  Property property{fold_key(name), keys["help"].text(), keys["default"], keys["one_of"].text()};
  if (!property.choices.empty()) {
    if (!keys["default"].is_null())
      refuse("{}the first word of one_of is the default; remove this one", at_place_of(keys));
    property.stated_default = 0;
  } else if (!keys["default"].is_null()) {
    property.fallback.emplace(keys["default"], earlier);
  }
  return property;
}

double stated_number(const Property& property, const Value& value) {
  const std::string word = value.is_text() ? value.text() : to_text(value);
  if (!property.choices.empty()) {
    if (const std::optional<int> choice = find_choice(property.choices, word)) return *choice;
    refuse("cannot be {}{}", in_quotes(word),
           suggestion_and_list(word, choice_names(property.choices)));
  }
  if (const std::optional<double> number = to_number(value); number && is_size(*number))
    return *number;
  if (const std::optional<bool> flag = to_flag(value)) return *flag ? 1 : 0;
  refuse("must be a flag, or a number that is not negative, not {}", in_quotes(word));
}

}  // namespace

Size::Input Size::input_named(std::string_view name, std::span<const Property> known) {
  const std::size_t dot = name.find('.');
  const std::string stem = fold_key(name.substr(0, dot));
  Input input;
  std::string_view choices;
  if (const auto own = std::ranges::find(known, stem, &Property::name); own != known.end()) {
    input.property = own - known.begin();
    choices = own->choices;
  } else if (const std::optional<Field> field = find_field(stem); field && !is_tree(*field)) {
    input.field = field;
    if (info(*field).type.form == FieldType::Form::choice) choices = info(*field).type.choices;
  } else if (input.quantity = find_quantity(stem); input.quantity == nullptr) {
    std::vector<std::string> names = field_names();
    for (const Property& property : known) names.push_back(property.name);
    refuse("{} is no field, nor a property declared above{}", in_quotes(stem),
           suggestion(stem, names));
  }
  if (dot == std::string_view::npos && choices.empty()) return input;
  input.choice = find_choice(choices, name.substr(dot + 1));
  if (input.choice) return input;
  if (choices.empty()) refuse("{} is a number, and has no choices", in_quotes(stem));
  refuse("test {} as {}.WORD, with one of: {}", in_quotes(stem), stem, join(choice_names(choices)));
}

Size::Size(const Value& text, std::span<const Property> known) : place_(at_place_of(text)) {
  const std::optional<bool> flag = to_number(text) ? std::nullopt : to_flag(text);
  const Value plain = flag ? Value(*flag ? 1 : 0) : text;
  try {
    expression_.emplace(plain.is_text() ? plain.text() : to_text(plain),
                        [&](std::string_view name) {
                          inputs_.push_back(input_named(name, known));
                          return static_cast<int>(inputs_.size()) - 1;
                        });
  } catch (const InputError& error) {
    refuse("{}{}", place_, error.what());
  }
}

double Size::operator()(Description& d) const {
  const auto read = [&](int id) -> double {
    const Input& input = inputs_[id];
    if (input.quantity != nullptr) return d.read(*input.quantity);
    const double value = input.field ? d.read(*input.field) : d.property_at(*input.property);
    if (!input.choice) return value;
    return value == *input.choice ? 1 : 0;
  };
  try {
    const double size = expression_->evaluate(read);
    if (!is_size(size)) refuse("it gives {}, but a size must be finite and not negative", size);
    return size;
  } catch (const InputError& error) {
    refuse("{}{}", place_, error.what());
  }
}

std::vector<Property> declared_properties(const Value& data) {
  if (data["properties"].map().size() + data["let"].map().size() > kMostProperties)
    refuse("{}it has more than the limit of {} names", at_place_of(data), kMostProperties);
  std::vector<Property> properties;
  for (const auto& [name, keys] : data["properties"].map())
    properties.push_back(declared(name, keys, properties));
  for (const auto& [name, text] : data["let"].map()) {
    properties.push_back(
        {.name = fold_key(name), .fallback = Size(text, properties), .is_private = true});
  }
  return properties;
}

void state_properties(const std::string& part, std::span<const Property> known, const Value& stated,
                      std::span<std::optional<double>> values) {
  for (const auto& [name, value] : stated.map()) {
    const auto property = std::ranges::find(known, name, &Property::name);
    if (property == known.end() || property->is_private) {
      std::vector<std::string> names;
      for (const Property& each : known) {
        if (!each.is_private) names.push_back(each.name);
      }
      refuse("the part {} has no property {}{}", in_quotes(part), in_quotes(name),
             names.empty() ? "" : suggestion_and_list(name, names));
    }
    try {
      if (!value.is_null()) values[property - known.begin()] = stated_number(*property, value);
    } catch (const InputError& error) {
      refuse("{}.{} {}", part, name, error.what());
    }
  }
}

}  // namespace memest
