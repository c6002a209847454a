#include "readers/shell/builtins.hpp"

#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::string_view kFollowedOptions = "allexport pipefail nocasematch lastpipe";
/// These change no word of a script that runs to its end, given that no file names are matched.
constexpr std::string_view kHarmlessOptions =
    "errexit nounset xtrace verbose errtrace functrace noglob noclobber monitor notify hashall "
    "history histexpand physical ignoreeof emacs vi inherit_errexit extglob nullglob dotglob "
    "globstar failglob nocaseglob histappend cmdhist checkwinsize checkhash huponexit execfail "
    "shift_verbose";
constexpr std::string_view kHarmlessOptionLetters = "euxvETfCmbhHP";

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

/// What printf prints, where its format has only `%s`, and one word for each.
std::optional<Text> formatted(Context& context, Arguments words) {
  if (words.empty() || context.doubt_of(words[0]) != 0) return std::nullopt;
  const Text& format = words[0];
  Text result;
  std::size_t next = 1;
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at].c == '\\') return std::nullopt;
    if (format[at].c != '%') {
      result.push_back(format[at]);
      continue;
    }
    if (++at == format.size() || format[at].c != 's' || next == words.size()) return std::nullopt;
    append(result, words[next++]);
  }
  return next == words.size() ? std::optional(result) : std::nullopt;
}

/// As `echo -e` prints it.
Text unescaped(Context& context, const Text& text) {
  Text result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    result.push_back(text[at]);
    if (text[at].c != '\\' || ++at == text.size()) continue;
    const std::size_t which = std::string_view("nt\\").find(text[at].c);
    if (which == std::string::npos) return hole(context.unsupported("an escape"));
    result.back().c = "\n\t\\"[which];
  }
  return result;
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
    shift(arguments);
  } else if (name == "let") {
    for (const Text& expression : arguments) {
      const Number number = expander_.evaluate(expression);
      state_.status = {number.value != 0, number.doubt};
    }
  } else if (name == "set") {
    set_options(arguments);
  } else if (name == "shopt") {
    shopt(arguments);
  } else if (name == "unset") {
    unset(arguments);
  } else if (name == "getopts" && arguments.size() >= 2) {
    next_option(arguments);
  } else if (is_listed(name, "read mapfile readarray")) {
    read_input(node, name, arguments);
  } else if (name == "printf" && arguments.size() > 1 && letters(arguments[0]) == "-v") {
    const std::optional<Text> text = formatted(context_, arguments.subspan(2));
    if (text && is_name(letters(arguments[1]))) {
      state_.variables.set(letters(arguments[1]), *text);
    } else {
      forget(arguments.subspan(1, 1));
    }
  } else {
    return false;
  }
  return true;
}

void Builtins::shift(Arguments arguments) {
  const Variable before = state_.variables.copy("@");
  const Words given = before.values();
  const std::int64_t count = count_argument(arguments, 1);
  const bool is_in_range = count >= 0 && count <= std::ssize(given);
  Doubt doubt = context_.doubt_of(joined(arguments));
  for (const Text& word :
       std::span(given).first(is_in_range ? static_cast<std::size_t>(count) : 0)) {
    if (word.empty() || word[0].doubt == 0) continue;
    // Where this word is absent, bash drops a later one.
    doubt = context_.unite(doubt, word[0].mark == Mark::letter ? word[0].doubt : before.absence);
  }
  if (doubt != 0) {
    state_.status = {true, doubt};
    return state_.variables.set_arguments(Words(given.size(), hole(doubt)));
  }
  state_.status = {is_in_range};
  if (!is_in_range) return;
  state_.variables.set_arguments({given.begin() + count, given.end()}, before.absence);
  state_.shifted += count;
}

void Builtins::set_option(const Text& option, bool is_on) {
  const std::string name = letters(option);
  if (is_listed(name, kFollowedOptions)) {
    state_.variables.set(option_variable(name), text_of(is_on ? "on" : ""));
  } else if (!is_listed(name, kHarmlessOptions) && !is_missing(option)) {
    context_.warn(fmt::format(
        "the shell option {} is not followed; check the flags that memest read", in_quotes(name)));
  }
}

void Builtins::shopt(Arguments arguments) {
  const std::string options = take_options(arguments);
  if (options.find_first_of("su") == std::string::npos) {
    state_.status = {true, context_.command_status()};
    return;
  }
  for (const Text& option : arguments) set_option(option, is_among('s', options));
}

void Builtins::set_options(Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = letters(arguments[i]);
    if (word == "--" || !(word.starts_with('-') || word.starts_with('+'))) {
      state_.shifted = 0;
      state_.variables.set(kArgumentsWereSet, text_of("yes"));
      return state_.variables.set_arguments(arguments.subspan(word == "--" ? i + 1 : i));
    }
    for (const char letter : word.substr(1)) {
      if (letter == 'o') {
        if (++i < arguments.size()) set_option(arguments[i], word[0] == '-');
      } else if (!is_among(letter, kHarmlessOptionLetters)) {
        set_option(text_of(letter == 'a' ? "allexport" : std::string{word[0], letter}),
                   word[0] == '-');
      }
    }
  }
}

void Builtins::unset(Arguments arguments) {
  const std::string options = take_options(arguments);
  for (const Text& word : arguments) {
    if (is_among('f', options) ||
        (options.empty() && state_.variables.find(letters(word)).items.empty())) {
      state_.functions.erase(letters(word));
    }
    if (is_among('f', options)) continue;
    const auto bracket = std::ranges::find(word, '[', &Symbol::c);
    const std::string name = letters({word.begin(), bracket});
    if (has_unknown({word.begin(), bracket})) state_.variables.overlook("unset of an unknown name");
    if (!is_name(name) || state_.variables.find(name).is_readonly) continue;
    if (is_among('n', options)) state_.variables.put_own(name, {});
    Variable variable;
    if (bracket != word.end() && word.back().c == ']') {
      Doubt doubt = 0;
      const std::optional<Key> key = expander_.key_of(name, {bracket + 1, word.end() - 1}, doubt);
      variable = state_.variables.copy(name);
      if (key) doubt = variable.doubt_of_item(context_, *key);
      if (!key || doubt != 0) {
        state_.variables.forget(name, doubt);
        continue;
      }
      variable.items.erase(*key);
    } else if (state_.variables.find(name).is_temporary) {
      variable = outlasting(context_);  // bash may uncover the value from before the call
    }
    state_.variables.put(name, std::move(variable));
  }
}

/// getopts, for options that are each a word of their own.
void Builtins::next_option(Arguments arguments) {
  Variables& variables = state_.variables;
  const auto index = to_integer(letters(variables.get("OPTIND").value_or(Text{}))).value_or(1);
  std::int64_t place = std::clamp<std::int64_t>(index, 1, 1000000);
  const Text word = variables.get("@", {place - 1, ""}).value_or(Text{});
  const std::string name = letters(arguments[1]);
  if (arguments.size() > 2)
    return forget(Words{arguments[1], text_of("OPTARG"), text_of("OPTIND")});
  if (letters(word) == "--") ++place;
  state_.status = {word.size() > 1 && word[0].c == '-' && letters(word) != "--" && is_name(name)};
  if (state_.status.ok) {
    const std::string known = letters(arguments[0]);
    const std::size_t at = known.find(word[1].c);
    variables.set(name, at == std::string::npos ? text_of("?") : Text{word[1]});
    if (at != std::string::npos && known[at + 1] == ':') {
      variables.set("OPTARG", word.size() > 2 ? Text(word.begin() + 2, word.end())
                                              : variables.get("@", {place++, ""}).value_or(Text{}));
    } else if (at != std::string::npos && word.size() > 2) {
      context_.fail(fmt::format(
          "memest does not take {} apart for getopts; pass each option as a word of its own",
          in_quotes(letters(word))));
    } else {
      variables.put("OPTARG", {});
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
  if (is_among('e', options)) text = unescaped(context_, text);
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
  // Unlike bash, expr wants each operator as a word, and reads 010 as ten.
  const bool is_plain = std::ranges::all_of(arguments, [](const Text& word) {
    return word.size() == 1 ||
           std::to_string(to_integer(letters(word)).value_or(0)) == letters(word);
  });
  if (!is_plain) return std::nullopt;
  const Number number = expander_.evaluate(text);
  state_.status = {number.value != 0, number.doubt};
  Text line = number_text(number, context_.line);
  append(line, text_of("\n"));
  return line;
}

}  // namespace memest::shell
