#include "readers/shell/expansion.hpp"

#include <cctype>

#include "readers/shell/conditions.hpp"
#include "readers/shell/pattern.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

/// The ends of {1..4}.
std::optional<std::pair<std::int64_t, std::int64_t>> brace_range(const std::string& word) {
  const std::size_t dots = word.find("..");
  if (!word.starts_with('{') || !word.ends_with('}') || dots == std::string::npos) return {};
  const auto first = to_integer(word.substr(1, dots - 1));
  const auto last = to_integer(word.substr(dots + 2, word.size() - dots - 3));
  return first && last ? std::optional(std::pair(*first, *last)) : std::nullopt;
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

/// Collects the words that an expansion gives.
class Expander::Fields {
 public:
  /// Many words, one word, or one pattern in which quoted text has backslashes.
  enum Mode { split, whole, pattern };
  Fields(Context& context, Mode mode) : context_(context), mode_(mode) {}
  void add(const Text& text, bool is_quoted);
  /// Parts the items of "$@".
  void next_item() { mode_ == split ? end_word() : add(text_of(" "), true); }
  void end_word() { is_open_ = false; }
  Words take() { return std::move(words_); }

 private:
  Context& context_;
  Mode mode_;
  Words words_;
  bool is_open_ = false;
};

void Expander::Fields::add(const Text& text, bool is_quoted) {
  context_.spend_bytes(text.size());
  const auto open = [&] {
    if (is_open_) return;
    context_.spend_steps();
    words_.emplace_back();
    is_open_ = true;
  };
  if (is_quoted) open();
  for (const Symbol& symbol : text) {
    if (mode_ == split && (symbol.mark == Mark::gap || (!is_quoted && is_blank(symbol.c)))) {
      is_open_ = false;
      continue;
    }
    open();
    if (mode_ == pattern && is_quoted && is_among(symbol.c, "*?[]\\")) {
      words_.back().push_back({.c = '\\'});
    }
    words_.back().push_back(symbol);
  }
}

struct Expander::Parameter {
  Words items;  // for one that is unset, the hole that says so
  bool is_set = true;
  bool is_list = false;
  bool is_joined = false;  // "$*" rather than "$@"
};

Words Expander::words(std::span<const Word> written) {
  Fields fields(context_, Fields::split);
  for (const Word& word : written) {
    if (const auto range = brace_range(bare_text(word))) {
      const auto [first, last] = *range;
      for (std::int64_t number = first;; number += first < last ? 1 : -1) {
        fields.add(number_text({number}, context_.line), true);
        fields.end_word();
        if (number == last) break;
      }
    } else {
      expand_into(fields, word);
      fields.end_word();
    }
  }
  return fields.take();
}

Text Expander::whole(const Word& word) { return one_field({context_, Fields::whole}, word); }

Text Expander::pattern(const Word& word) { return one_field({context_, Fields::pattern}, word); }

Text Expander::input_of(const SyntaxNode& node) {
  const HereDocument& input = *node.input;
  context_.spend_bytes(input.body.size());
  return input.is_quoted ? input.body : whole(Parser(context_, input.body).document());
}

Text Expander::one_field(Fields fields, const Word& word) {
  fields.add({}, true);
  expand_into(fields, word);
  return std::move(fields.take()[0]);
}

void Expander::expand_into(Fields& fields, const Word& word) {
  const Context::Level level(context_, Context::Level::calls);
  context_.spend_steps(word.size());
  for (const Part& part : word) {
    switch (part.kind) {
      case Part::literal: fields.add(part.text, part.is_quoted); break;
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
  Number index = evaluate(subscript);
  doubt = index.doubt;
  if (index.value < 0) index.value += std::ssize(state_.variables.find(name).items);
  return doubt == 0 ? std::optional(Key{index.value, ""}) : std::nullopt;
}

Expander::Parameter Expander::look_up_all(const std::string& name, bool wants_keys) const {
  const Variable variable = state_.variables.copy(name);
  Parameter parameter{.is_set = !variable.items.empty(), .is_list = true};
  for (const auto& [key, value] : variable.items) {
    const std::string label = variable.is_associative ? key.second : std::to_string(key.first);
    parameter.items.push_back(wants_keys ? text_of(label) : value);
  }
  if (!parameter.is_set && !variable.is_array && !wants_keys) {
    parameter.items = {state_.variables.get_or_hole(name)};
  }
  return parameter;
}

Expander::Parameter Expander::look_up(const std::string& name) {
  const Variables& variables = state_.variables;
  if (name == "@" || name == "*") return look_up_all("@", false);
  if (is_name(name)) return {{variables.get_or_hole(name)}, !variables.find(name).items.empty()};
  if (name == "?") return {{number_text({state_.status.ok ? 0 : 1, state_.status.doubt}, 0)}};
  const std::optional<std::int64_t> place = to_integer(name);
  if (!place || *place <= 0 || *place > 1000000) return {{hole(context_.unsupported("$0 or $$"))}};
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
    if (!key) return {{hole(doubt)}};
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
  const Status has_value =
      part.operation[0] == ':' ? is_filled(context_, value) : Status{parameter.is_set};
  if (sign == '?') {
    // Bash would stop here, but the value may well be a path that memory does not depend on.
    if (is_missing(value)) parameter.items = {hole(context_.doubt_of(value))};
  } else if (has_value.doubt != 0) {
    const Text other = whole(part.operands[0]);
    parameter.items = {either(context_, sign == '+' ? Text{} : value, other, has_value.doubt)};
  } else if (has_value.ok != (sign == '+')) {
    if (sign == '+') parameter.items.clear();
  } else if (sign == '=' && is_name(part.name) && !part.subscript) {
    state_.variables.set(part.name, whole(part.operands[0]));
    parameter.items = {state_.variables.get_or_hole(part.name)};
  } else {
    if (part.is_quoted && !parameter.is_list) fields.add({}, true);
    expand_into(fields, part.operands[0]);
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
  if (!parameter.is_list) doubt = context_.unite(doubt, context_.doubt_of(parameter.items[0]));
  if (doubt != 0) {
    parameter.items = {hole(doubt)};
  } else if (parameter.is_list) {
    if (!part.subscript && offset.value > 0) --offset.value;  // arguments count from 1
    keep_slice(parameter.items, offset.value, length);
  } else {
    keep_slice(parameter.items[0], offset.value, length);
  }
}

/// Handles the forms that remove, replace or change case.
Text Expander::edited(const Part& part, Text text) {
  const std::string& operation = part.operation;
  if (is_among(operation[0], "^,")) {
    const std::size_t count = operation.size() == 2 ? text.size() : 1;
    for (Symbol& symbol : std::span(text).first(std::min(count, text.size()))) {
      const auto c = static_cast<unsigned char>(symbol.c);
      symbol.c = static_cast<char>(operation[0] == '^' ? std::toupper(c) : std::tolower(c));
    }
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
  return sought.replaced(text, operation,
                         part.operands.size() > 1 ? whole(part.operands[1]) : Text{});
}

void Expander::expand_parameter(Fields& fields, const Part& part) {
  Parameter parameter = look_up(part);
  if (part.prefix == '#' || part.name == "#") {
    if (part.name == "#") {
      clues_.tested = context_.unite(
          clues_.tested,
          context_.cause("it counts its arguments: pass the script's arguments after --"));
    }
    std::erase_if(parameter.items, is_missing);
    const Text text = joined(parameter.items);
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
  if (!parameter.is_list || parameter.is_joined) {
    return fields.add(joined(parameter.items), part.is_quoted);
  }
  for (const Text& item : parameter.items) {
    if (&item != parameter.items.data()) fields.next_item();
    fields.add(item, part.is_quoted);
  }
}

}  // namespace memest::shell
