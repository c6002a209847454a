#include "readers/shell/builtins.hpp"

#include "support/text.hpp"

namespace memest::shell {
namespace {

std::optional<Text> sequence_text(Context& context, Arguments arguments) {
  std::vector<std::int64_t> numbers;
  for (const Text& argument : arguments) {
    const std::optional<std::int64_t> number = to_integer(letters(argument));
    if (!number || *number != static_cast<std::int32_t>(*number)) return std::nullopt;
    numbers.push_back(*number);
  }
  const std::int64_t step = numbers.size() == 3 ? numbers[1] : 1;
  if (numbers.empty() || numbers.size() > 3 || step == 0) return std::nullopt;
  Text text;
  for (std::int64_t number = numbers.size() == 1 ? 1 : numbers[0];
       step > 0 ? number <= numbers.back() : number >= numbers.back(); number += step) {
    context.spend_steps();
    append(text, text_of(std::to_string(number) + '\n', context.line));
  }
  return text;
}

}  // namespace

std::string take_options(Arguments& words) {
  std::string options;
  for (; !words.empty() && letters(words[0]).starts_with('-'); words = words.subspan(1)) {
    options += letters(words[0]);
  }
  return options;
}

std::int64_t count_argument(Arguments arguments, std::int64_t otherwise) {
  return arguments.empty() ? otherwise : to_integer(letters(arguments[0])).value_or(1);
}

bool Builtins::run_setter(const SyntaxNode& node, const std::string& name, Arguments arguments) {
  if (name == "shift") {
    const Words given = state_.variables.copy("@").values();
    const std::int64_t count = count_argument(arguments, 1);
    state_.status = {count >= 0 && count <= std::ssize(given)};
    if (!state_.status.ok) return true;
    state_.variables.set_arguments({given.begin() + count, given.end()});
    state_.shifted += count;
  } else if (name == "let") {
    for (const Text& expression : arguments) {
      const Number number = expander_.evaluate(expression);
      state_.status = {number.value != 0, number.doubt};
    }
  } else if (name == "set") {
    set_options(arguments);
  } else if (name == "unset") {
    unset(arguments);
  } else if (name == "getopts" && arguments.size() >= 2) {
    next_option(arguments);
  } else if (is_listed(name, "read mapfile readarray")) {
    read_input(node, arguments);
  } else if (name == "printf" && arguments.size() > 1 && letters(arguments[0]) == "-v") {
    read_input(node, arguments.subspan(1, 1));
  } else {
    return false;
  }
  return true;
}

void Builtins::set_options(Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = letters(arguments[i]);
    if (word == "--" || !(word.starts_with('-') || word.starts_with('+'))) {
      state_.shifted = 0;
      return state_.variables.set_arguments(arguments.subspan(word == "--" ? i + 1 : i));
    }
    if (word.ends_with('o')) ++i;  // -o pipefail
  }
}

void Builtins::unset(Arguments arguments) {
  if (is_among('f', take_options(arguments))) return;
  for (const Text& word : arguments) {
    const auto bracket = std::ranges::find(word, '[', &Symbol::c);
    const std::string name = letters({word.begin(), bracket});
    if (!is_name(name)) continue;
    Variable variable;
    if (bracket != word.end() && word.back().c == ']') {
      Doubt doubt = 0;
      const std::optional<Key> key = expander_.key_of(name, {bracket + 1, word.end() - 1}, doubt);
      variable = state_.variables.copy(name);
      if (key) variable.items.erase(*key);
    }
    state_.variables.put(name, std::move(variable));
  }
}

void Builtins::read_input(const SyntaxNode& node, Arguments arguments) {
  // `read -d '' OPTIONS <<END` is a way to write a long text.
  const bool is_whole = node.input && arguments.size() > 2 && arguments.end()[-2].empty();
  for (const Text& word : arguments) {
    const std::string name = letters(word);
    if (!is_name(name)) continue;
    state_.variables.set(name,
                         is_whole ? expander_.input_of(node) : hole(context_.command_output()));
    // As an array too, so that each of its items is unknown.
    Variable variable = state_.variables.copy(name);
    variable.is_array = !is_whole && context_.doubt_of(joined(variable.values())) != 0;
    state_.variables.put(name, std::move(variable));
  }
  state_.status = {true, context_.command_status()};
}

/// getopts, for options that are each a word of their own.
void Builtins::next_option(Arguments arguments) {
  Variables& variables = state_.variables;
  const auto index = to_integer(letters(variables.get("OPTIND").value_or(Text{}))).value_or(1);
  std::int64_t place = std::clamp<std::int64_t>(index, 1, 1000000);
  const Text word = variables.get("@", {place - 1, ""}).value_or(Text{});
  const std::string name = letters(arguments[1]);
  state_.status = {word.size() > 1 && word[0].c == '-' && letters(word) != "--" && is_name(name)};
  if (state_.status.ok) {
    const std::string known = letters(arguments[0]);
    const std::size_t at = known.find(word[1].c);
    variables.set(name, at == std::string::npos ? text_of("?") : Text{word[1]});
    if (at != std::string::npos && known[at + 1] == ':') {
      variables.set("OPTARG", word.size() > 2 ? Text(word.begin() + 2, word.end())
                                              : variables.get("@", {place++, ""}).value_or(Text{}));
    }
    ++place;
  }
  variables.set("OPTIND", number_text({place}, 0));
}

Text Builtins::echo(Arguments arguments) {
  std::string options;
  while (!arguments.empty() && is_listed(letters(arguments[0]), "-n -e -ne -en")) {
    options += letters(arguments[0]);
    arguments = arguments.subspan(1);
  }
  Text text = joined(arguments);
  if (!text.empty()) clues_.last_echo = in_quotes(letters(text));
  if (!is_among('n', options)) append(text, text_of("\n"));
  return text;
}

std::optional<Text> Builtins::output_of(const SyntaxNode& node, const std::string& name,
                                        Arguments arguments) {
  if (name == "cat" && arguments.empty() && node.input) return expander_.input_of(node);
  if (name != "expr" && name != "seq") return std::nullopt;
  const Text text = joined(arguments);
  if (const Doubt doubt = context_.doubt_of(text); doubt != 0) return hole(doubt);
  if (name == "seq") return sequence_text(context_, arguments);
  if (letters(text).find_first_not_of("0123456789+-*/%() ") != std::string::npos)
    return std::nullopt;
  return number_text(expander_.evaluate(text), context_.line);
}

}  // namespace memest::shell
