#include "readers/shell/expansion.hpp"

#include "readers/shell/braces.hpp"
#include "readers/shell/conditions.hpp"
#include "readers/shell/pattern.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

/// Whether it looks like data/* or *.bin. The [0]*3 of a list of layers does not.
bool matches_files(const Word& word) {
  // A list of layers such as [0]*$N+[1]*$M names no file, so bash leaves it as it is.
  const std::string start = word.empty() ? "" : letters(word.front().text);
  if (start.starts_with("[0]*") || start.starts_with("[1]*")) return false;
  return std::ranges::any_of(word, [](const Part& part) {
    const std::string text = part.is_quoted ? "" : letters(part.text);
    return text.find_first_of("*?") != std::string::npos &&
           (text.starts_with('*') || text.ends_with('*') ||
            text.find_first_of("/.") != std::string::npos);
  });
}

template <class Item>
void keep_slice(std::vector<Item>& items, std::int64_t offset, std::optional<std::int64_t> length) {
  const std::int64_t size = std::ssize(items);
  if (offset < 0) offset += size;
  if (offset < 0 || offset > size) offset = size;
  std::int64_t end = size;
  if (length) end = *length < 0 ? size + *length : offset + std::min(*length, size - offset);
  items = std::vector<Item>(items.begin() + offset, items.begin() + std::max(end, offset));
}

}  // namespace

struct Expander::Parameter {
  Words items;  // for one that is unset, the hole that says so
  bool is_set = true;
  bool is_list = false;
  Doubt absence = 0;       // why `is_set` is not known
  bool is_joined = false;  // "$*" rather than "$@"
};

Text Expander::separators() const { return state_.variables.get("IFS").value_or(text_of(kBlanks)); }

Words Expander::words(std::span<const Word> written) {
  Fields fields(context_, Fields::split, separators());
  for (const Word& word : written) {
    for (const Word& each : expand_braces(context_, word)) {
      expand_into(fields, each);
      fields.end_word();
    }
  }
  return fields.take();
}

Words Expander::items(std::span<const Word> written) {
  Words result;
  for (const Word& word : written) {
    Words more = matches_files(word) ? Words{hole(context_.unsupported("a list of files"))}
                                     : words({&word, 1});
    std::ranges::move(more, std::back_inserter(result));
  }
  return result;
}

Text Expander::whole(const Word& word) { return one_field({context_, Fields::whole}, word); }

Text Expander::pattern(const Word& word) { return one_field({context_, Fields::pattern}, word); }

Text Expander::input_of(const SyntaxNode& node) {
  const HereDocument& input = *node.input;
  if (input.string) {
    Text line = whole(*input.string);
    append(line, text_of("\n"));
    return line;
  }
  context_.spend_bytes(input.body.size());
  return input.is_quoted ? input.body : whole(Parser(context_, input.body).document());
}

Text Expander::one_field(Fields fields, const Word& word) {
  fields.add({}, true);
  expand_into(fields, word);
  return std::move(fields.take()[0]);
}

void Expander::expand_into(Fields& fields, const Word& word, bool is_operand) {
  const Context::Level level(context_, Context::Level::calls);
  context_.spend_steps(word.size());
  for (const Part& part : word) {
    switch (part.kind) {
      case Part::literal:
        part.is_quoted || is_operand ? fields.add(part.text, part.is_quoted)
                                     : fields.add_plain(part.text);
        break;
      case Part::parameter: expand_parameter(fields, part); break;
      case Part::command: fields.add(output_of_(*part.body), part.is_quoted); break;
      case Part::unsupported: fields.add(hole(context_.unsupported("an expansion")), true); break;
      case Part::arithmetic:
        fields.add(number_text(evaluate(whole(part.operands[0])), context_.line), true);
        break;
    }
  }
}

Number Expander::evaluate(const Text& expression) {
  return calculate(context_, state_.variables, expression);
}

std::optional<Key> Expander::key_of(const std::string& name, const Text& subscript, Doubt& doubt) {
  if (state_.variables.find(name).is_associative) {
    doubt = context_.doubt_of(subscript);
    return doubt == 0 ? std::optional(Key{0, letters(subscript)}) : std::nullopt;
  }
  const Number index = evaluate(subscript);
  const Variable& variable = state_.variables.find(name);
  doubt = index.doubt;
  if (index.value < 0) doubt = context_.unite(doubt, variable.doubt_of_length(context_));
  return doubt == 0 ? std::optional(Key{variable.index_of(index.value), ""}) : std::nullopt;
}

Expander::Parameter Expander::look_up_all(const std::string& name, bool wants_keys) const {
  const Variable variable = state_.variables.copy(name);
  Parameter parameter{.is_set = !variable.items.empty(), .is_list = true};
  for (const auto& [key, value] : variable.items) {
    const std::string label = variable.is_associative ? key.second : std::to_string(key.first);
    parameter.items.push_back(wants_keys ? text_of(label) : value);
  }
  parameter.absence = variable.absence;
  if (const Doubt doubt =
          wants_keys && !variable.is_associative ? variable.doubt_of_length(context_) : Doubt{0};
      doubt != 0) {
    parameter.items = {hole(doubt)};
  }
  if (!parameter.is_set && !variable.is_array && !wants_keys) {
    parameter.items = {state_.variables.get_or_hole(name)};
  }
  return parameter;
}

Expander::Parameter Expander::look_up(const std::string& name) {
  const Variables& variables = state_.variables;
  if (name == "@" || name == "*") return look_up_all("@", false);
  if (is_name(name)) {
    return {{variables.get_or_hole(name)},
            variables.get(name).has_value(),
            false,
            variables.find(name).absence};
  }
  if (name == "0" && variables.get(name)) return {{*variables.get(name)}};
  if (const Status& status = state_.status; name == "?") {
    return {{number_text({status.ok ? 0 : status.failure, status.doubt}, 0)}};
  }
  const std::optional<std::int64_t> place = to_integer(name);
  if (!place || *place <= 0 || *place > 1000000)
    return {{hole(context_.unsupported("a special parameter"))}};
  if (std::optional<Text> value = variables.get("@", {*place - 1, ""})) return {{*value}};
  const Doubt doubt = context_.cause(fmt::format(
      "${} is not given: pass the script's arguments after --", *place + state_.shifted));
  return {{hole(doubt, Mark::unset)}, false};
}

Expander::Parameter Expander::look_up(const Part& part) {
  if (part.subscript) {
    const Text subscript = whole(*part.subscript);
    if (const std::string all = letters(subscript); all == "@" || all == "*") {
      Parameter parameter = look_up_all(part.name, part.prefix == '!');
      parameter.is_joined = all == "*";
      return parameter;
    }
    Doubt doubt = 0;
    const std::optional<Key> key = key_of(part.name, subscript, doubt);
    if (!key) return {{hole(doubt)}, true, false, doubt};
    if (part.prefix == '!') return {{hole(context_.unsupported("an indirect item"))}};
    return {{state_.variables.get_or_hole(part.name, *key)},
            state_.variables.get(part.name, *key).has_value()};
  }
  Parameter parameter = look_up(part.name == "#" ? "@" : part.name);
  parameter.is_joined = part.name == "*";
  if (part.prefix != '!') return parameter;
  const Text name = joined(parameter.items);
  const Doubt doubt = context_.doubt_of(name);
  return doubt != 0 ? Parameter{{hole(doubt)}} : look_up(letters(name));
}

/// Handles ${X:-d} and its kin. True if it has added the result to `fields` itself.
bool Expander::apply_default(Fields& fields, const Part& part, Parameter& parameter) {
  const char sign = part.operation.back();
  const Text value = joined(parameter.items);
  const Status has_value = part.operation[0] == ':' ? is_filled(context_, value)
                                                    : Status{parameter.is_set, parameter.absence};
  if (sign == '?') {
    // Bash would stop here, but the value may well be a path that memory does not depend on.
    if (is_missing(value)) parameter.items = {hole(context_.doubt_of(value))};
  } else if (has_value.doubt != 0) {
    const Text other = whole(part.operands[0]);
    parameter.items = {either(context_, sign == '+' ? Text{} : value, other, has_value.doubt)};
    if (sign == '=' && is_name(part.name) && !part.subscript) {
      state_.variables.set(part.name, parameter.items[0]);
    }
  } else if (has_value.ok != (sign == '+')) {
    if (sign == '+') parameter.items.clear();
  } else if (sign == '=' && is_name(part.name)) {
    Doubt doubt = 0;
    const Key key =
        part.subscript ? key_of(part.name, whole(*part.subscript), doubt).value_or(Key{}) : Key{};
    state_.variables.set(part.name, whole(part.operands[0]), key);
    parameter.items = {state_.variables.get_or_hole(part.name, key)};
  } else {
    if (part.is_quoted && !parameter.is_list) fields.add({}, true);
    expand_into(fields, part.operands[0], true);
    return true;
  }
  return false;
}

void Expander::apply_slice(const Part& part, Parameter& parameter) {
  Number offset = evaluate(whole(part.operands[0]));
  Doubt doubt = offset.doubt;
  std::optional<std::int64_t> length;
  if (part.operands.size() > 1) {
    const Number number = evaluate(whole(part.operands[1]));
    doubt = context_.unite(doubt, number.doubt);
    length = number.value;
  }
  const Variable& array = state_.variables.find(part.name);
  if (!parameter.is_list) doubt = context_.unite(doubt, context_.doubt_of(parameter.items[0]));
  if (parameter.is_list && part.subscript)
    doubt = context_.unite(doubt, array.doubt_of_length(context_));
  if (doubt != 0) {
    parameter.items = {hole(doubt)};
  } else if (parameter.is_list) {
    if (!part.subscript) {
      parameter.items.insert(parameter.items.begin(), look_up("0").items[0]);
    } else if (const std::int64_t index = array.index_of(offset.value); index >= 0) {
      // An array may have gaps, and the offset is an index.
      offset.value = std::distance(array.items.begin(), array.items.lower_bound({index, ""}));
    }
    keep_slice(parameter.items, offset.value, length);
  } else {
    keep_slice(parameter.items[0], offset.value, length);
  }
}

/// Handles the forms that remove, replace or change case.
Text Expander::edited(const Part& part, Text text) {
  const std::string& operation = part.operation;
  if (is_among(operation[0], "^,")) {
    Text changed = with_case(text, operation[0] == '^');
    if (operation.size() == 2) return changed;
    if (!text.empty()) text[0] = changed[0];
    return text;
  }
  if (is_missing(text)) return text;
  const Text written = pattern(part.operands[0]);
  if (const Doubt doubt = context_.doubt_of(written); doubt != 0) return hole(doubt);
  const std::string source = letters(written);
  const Pattern sought(context_, source);
  // Replacing fixed text in a list of options should not lose the list for one unknown path in it.
  const bool is_fixed = operation[0] == '/' && source.find_first_of("*?[") == std::string::npos;
  if (const Doubt doubt = context_.doubt_of(text); doubt != 0 && !is_fixed) return hole(doubt);
  if (operation[0] != '/') return sought.removed(text, operation);
  const Text replacement = part.operands.size() > 1 ? whole(part.operands[1]) : Text{};
  // What & means there depends on the version of bash.
  if (is_among('&', letters(replacement)) || option_status(context_, state_, "nocasematch").ok) {
    return hole(context_.unsupported("a replacement"));
  }
  return sought.replaced(text, operation, replacement);
}

void Expander::expand_parameter(Fields& fields, const Part& part) {
  Parameter parameter = look_up(part);
  if (part.prefix == '#' || part.name == "#") {
    if (part.name == "#") {
      clues_.tested = context_.unite(
          clues_.tested,
          context_.cause("it counts its arguments: pass the script's arguments after --"));
    }
    std::erase_if(parameter.items, parameter.is_list ? vanishes : is_missing);
    Text text = joined(parameter.items);
    std::erase_if(text, [&](const Symbol& symbol) {
      return parameter.is_list && symbol.mark == Mark::unset;
    });
    const std::int64_t length = parameter.is_list ? std::ssize(parameter.items) : std::ssize(text);
    return fields.add(number_text({length, context_.doubt_of(text)}, context_.line), true);
  }
  if (part.operation == ":") {
    apply_slice(part, parameter);
  } else if (!part.operation.empty() && is_among(part.operation.back(), "-=+?")) {
    if (apply_default(fields, part, parameter)) return;
  } else if (!part.operation.empty()) {
    for (Text& item : parameter.items) item = edited(part, std::move(item));
  }
  if (!parameter.is_list) return fields.add(joined(parameter.items), part.is_quoted);
  add_items(fields, part, parameter);
}

void Expander::add_items(Fields& fields, const Part& part, const Parameter& parameter) {
  if (parameter.is_joined && (part.is_quoted || !fields.splits())) {
    const Text all = separators();
    const Text glue = context_.doubt_of(all) != 0
                          ? hole(context_.doubt_of(all))
                          : Text(all.begin(), all.begin() + (all.empty() ? 0 : 1));
    return fields.add(
        glue == text_of(" ") ? joined(parameter.items) : joined(parameter.items, glue),
        part.is_quoted);
  }
  for (const Text& item : parameter.items) {
    if (&item != parameter.items.data()) fields.next_item(part.is_quoted);
    fields.add(item, part.is_quoted && !vanishes(item));
  }
}

}  // namespace memest::shell
