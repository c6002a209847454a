// Simple commands: assignments, functions and the builtins that shape a launch. Any other command
// is only looked at, and its output and status are unknown.

#include <utility>

#include "readers/shell/interpreter.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

/// These prepare the machine, and a script that works has them succeed.
constexpr std::string_view kTakenToSucceed =
    ": true cd pushd popd mkdir rm cp ln touch chmod sleep wait trap shopt ulimit umask conda "
    "module pip pip3";

/// Takes the leading options off `words`, and returns their letters.
std::string take_options(std::span<const Text>& words) {
  std::string options;
  for (; !words.empty() && letters(words[0]).starts_with('-'); words = words.subspan(1)) {
    options += letters(words[0]);
  }
  return options;
}

std::int64_t count_argument(std::span<const Text> arguments, std::int64_t otherwise) {
  return arguments.empty() ? otherwise : to_integer(letters(arguments[0])).value_or(1);
}

std::optional<Text> sequence_text(Context& context, std::span<const Text> arguments) {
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
    append(text, cells(std::to_string(number) + '\n', context.line));
  }
  return text;
}

}  // namespace

void Interpreter::run_simple(const SyntaxNode& node) {
  const Words words = expand(node.words);
  if (!node.words.empty() && is_declaration(bare_text(node.words[0]))) return declare(node, words);
  if (words.empty()) {
    if (node.words.empty() && node.assignments.empty()) print(hole(context_.command_output()));
    // The status is that of a command substitution, if there is one.
    const auto runs_command = [](const Assignment& assignment) {
      return std::ranges::any_of(assignment.value, [](const Part& part) { return !!part.body; });
    };
    for (const Assignment& assignment : node.assignments) assign(assignment);
    if (std::ranges::none_of(node.assignments, runs_command)) state_.status = {};
    return;
  }
  Saved hidden;
  for (const Assignment& assignment : node.assignments) {
    hidden.try_emplace(assignment.name, state_.variables.copy(assignment.name));
    assign(assignment);
    Variable variable = state_.variables.copy(assignment.name);
    variable.is_exported = true;
    state_.variables.put(assignment.name, std::move(variable));
  }
  dispatch(node, words);
  for (auto& [name, variable] : hidden) state_.variables.put(name, std::move(variable));
}

void Interpreter::assign(const Assignment& assignment) {
  if (assignment.is_array) return assign_array(assignment);
  const std::string& name = assignment.name;
  Text value = expand_whole(assignment.value);
  Doubt doubt = 0;
  const std::optional<Key> key =
      assignment.subscript ? key_of(name, expand_whole(*assignment.subscript), doubt) : Key{};
  if (!key) {  // any item may have changed
    Variable variable = state_.variables.copy(name);
    for (auto& [each, item] : variable.items) item = either(context_, item, value, doubt);
    return state_.variables.put(name, std::move(variable));
  }
  const bool is_integer = state_.variables.find(name).is_integer;
  if (assignment.appends) {
    Text before = state_.variables.get(name, *key).value_or(Text{});
    if (is_missing(before)) before.clear();
    if (is_integer) append(before, cells("+"));
    value.insert(value.begin(), before.begin(), before.end());
  }
  if (is_integer) value = number_text(evaluate(value), context_.line);
  state_.variables.set(name, std::move(value), *key);
}

void Interpreter::assign_array(const Assignment& assignment) {
  Variable variable = state_.variables.copy(assignment.name);
  if (variable.is_readonly) return;
  variable.is_array = true;
  if (!assignment.appends) variable.items.clear();
  for (const Assignment& item : assignment.items) {
    if (item.subscript) {
      Doubt doubt = 0;
      const auto key = key_of(assignment.name, expand_whole(*item.subscript), doubt);
      key ? void(variable.items[*key] = expand_whole(item.value)) : variable.push(hole(doubt));
    } else {
      for (Text& word : expand({&item.value, 1})) variable.push(std::move(word));
    }
  }
  state_.variables.put(assignment.name, std::move(variable));
}

void Interpreter::declare(const SyntaxNode& node, const Words& words) {
  const std::string command = letters(words[0]);
  Arguments names = Arguments(words).subspan(1);
  const std::string options = take_options(names);
  const auto has = [&](char option) { return is_among(option, options); };
  const bool is_local = !frames_.empty() && !has('g') && !is_listed(command, "export readonly");
  const auto declare_one = [&](const Assignment& assignment, bool has_value) {
    const std::string& name = assignment.name;
    context_.spend_bytes(options.size());
    Variable variable = state_.variables.copy(name);
    // A value may read the variable that it hides, as in `local size=$size`.
    if (is_local && frames_.back().try_emplace(name, variable).second &&
        (!has_value || (variable.is_array && !assignment.is_array))) {
      variable = {};
    }
    variable.is_associative |= has('A');
    variable.is_array |= has('a') || has('A');
    variable.is_integer |= has('i');
    variable.is_exported |= has('x') || command == "export";
    state_.variables.put(name, std::move(variable));
    if (has_value) assign(assignment);
    if (has('n') && command != "export") {
      state_.variables.set(name, hole(context_.unsupported("a name reference")));
    }
    variable = state_.variables.copy(name);
    variable.is_readonly |= has('r') || command == "readonly";
    state_.variables.put(name, std::move(variable));
  };
  for (const Assignment& assignment : node.assignments) declare_one(assignment, true);
  for (const Text& word : has('f') || has('p') ? Arguments() : names) {  // X, or "X=$Y"
    const auto sign = std::ranges::find(word, '=', &Cell::c);
    Assignment assignment{.name = letters({word.begin(), sign})};
    if (sign != word.end())
      assignment.value = {{.is_quoted = true, .text = {sign + 1, word.end()}}};
    if (is_name(assignment.name)) declare_one(assignment, sign != word.end());
  }
  state_.status = {};
}

void Interpreter::dispatch(const SyntaxNode& node, Arguments words) {
  const Context::Level level(context_, Context::Level::calls);
  const std::string name = context_.doubt_of(words[0]) == 0 ? letters(words[0]) : "";
  const Arguments arguments = words.subspan(1);
  if (const auto found = functions_.find(name); found != functions_.end() && !name.empty()) {
    const std::shared_ptr<const SyntaxNode> function = found->second;  // which may redefine itself
    return call(*function, arguments);
  }
  if (run_control(name, arguments)) return;
  state_.status = {name != "false"};
  if (is_listed(name, "exec command builtin")) {
    if (arguments.empty()) return;
    dispatch(node, arguments);
    if (name == "exec") state_.flow = Flow::exited;
  } else if (name == "[" || name == "test") {
    const bool is_closed = name == "[" && letters(words.back()) == "]";
    state_.status = test(arguments.first(arguments.size() - (is_closed ? 1 : 0)), false);
  } else if (name == "source" || name == ".") {
    note(fmt::format("line {} sources {}, which is not read", context_.line,
                     in_quotes(arguments.empty() ? "" : base_name(arguments[0]))));
  } else if (name != "false" && !run_setter(node, name, arguments) &&
             !run_printer(node, name, arguments) && !run_inner_shell(node, words)) {
    run_external(words);
    if (is_listed(name, kTakenToSucceed)) state_.status = {};
  }
}

void Interpreter::call(const SyntaxNode& function, Arguments arguments) {
  const std::size_t first_parked = parked_.size();
  const std::int64_t shifted = std::exchange(state_.shifted, 0);
  const int loop_depth = std::exchange(loop_depth_, 0);
  frames_.push_back({{"@", state_.variables.copy("@")}});
  state_.variables.set_arguments(arguments);
  run(function);
  resume(Flow::returning, first_parked);
  for (auto& [name, variable] : frames_.back()) state_.variables.put(name, std::move(variable));
  frames_.pop_back();
  loop_depth_ = loop_depth;
  state_.shifted = shifted;
}

bool Interpreter::run_control(const std::string& name, Arguments arguments) {
  if (name == "eval") {
    run_text(joined(arguments));
  } else if (name == "exit" || name == "return") {
    if (!arguments.empty()) {
      state_.status = {count_argument(arguments, 0) == 0, context_.doubt_of(arguments[0])};
    }
    state_.flow = name == "return" && !frames_.empty() ? Flow::returning : Flow::exited;
    exit_line_ = context_.line;
  } else if (name == "break" || name == "continue") {
    state_.status = {};
    if (loop_depth_ == 0) return true;
    state_.flow = name == "break" ? Flow::breaking : Flow::continuing;
    state_.loops_to_leave =
        std::clamp<std::int64_t>(count_argument(arguments, 1), 1, loop_depth_) - 1;
  } else {
    return false;
  }
  return true;
}

bool Interpreter::run_setter(const SyntaxNode& node, const std::string& name, Arguments arguments) {
  if (name == "shift") {
    const Words given = state_.variables.copy("@").values();
    const std::int64_t count = count_argument(arguments, 1);
    state_.status = {count >= 0 && count <= std::ssize(given)};
    if (!state_.status.ok) return true;
    state_.variables.set_arguments({given.begin() + count, given.end()});
    state_.shifted += count;
  } else if (name == "let") {
    for (const Text& expression : arguments) {
      const Number number = evaluate(expression);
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

void Interpreter::set_options(Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = letters(arguments[i]);
    if (word == "--" || !(word.starts_with('-') || word.starts_with('+'))) {
      state_.shifted = 0;
      return state_.variables.set_arguments(arguments.subspan(word == "--" ? i + 1 : i));
    }
    if (word.ends_with('o')) ++i;  // -o pipefail
  }
}

void Interpreter::unset(Arguments arguments) {
  if (is_among('f', take_options(arguments))) return;
  for (const Text& word : arguments) {
    const auto bracket = std::ranges::find(word, '[', &Cell::c);
    const std::string name = letters({word.begin(), bracket});
    if (!is_name(name)) continue;
    Variable variable;
    if (bracket != word.end() && word.back().c == ']') {
      Doubt doubt = 0;
      const std::optional<Key> key = key_of(name, {bracket + 1, word.end() - 1}, doubt);
      variable = state_.variables.copy(name);
      if (key) variable.items.erase(*key);
    }
    state_.variables.put(name, std::move(variable));
  }
}

void Interpreter::read_input(const SyntaxNode& node, Arguments arguments) {
  // `read -d '' OPTIONS <<END` is a way to write a long text.
  const bool is_whole = node.input && arguments.size() > 2 && arguments.end()[-2].empty();
  for (const Text& word : arguments) {
    const std::string name = letters(word);
    if (!is_name(name)) continue;
    state_.variables.set(name, is_whole ? input_of(node) : hole(context_.command_output()));
    // As an array too, so that each of its items is unknown.
    Variable variable = state_.variables.copy(name);
    variable.is_array = !is_whole && context_.doubt_of(joined(variable.values())) != 0;
    state_.variables.put(name, std::move(variable));
  }
  state_.status = {true, context_.command_status()};
}

/// getopts, for options that are each a word of their own.
void Interpreter::next_option(Arguments arguments) {
  Variables& variables = state_.variables;
  const auto index = to_integer(letters(variables.get("OPTIND").value_or(Text{}))).value_or(1);
  std::int64_t place = std::clamp<std::int64_t>(index, 1, 1000000);
  const Text word = variables.get("@", {place - 1, ""}).value_or(Text{});
  const std::string name = letters(arguments[1]);
  state_.status = {word.size() > 1 && word[0].c == '-' && letters(word) != "--" && is_name(name)};
  if (state_.status.ok) {
    const std::string known = letters(arguments[0]);
    const std::size_t at = known.find(word[1].c);
    variables.set(name, at == std::string::npos ? cells("?") : Text{word[1]});
    if (at != std::string::npos && known[at + 1] == ':') {
      variables.set("OPTARG", word.size() > 2 ? Text(word.begin() + 2, word.end())
                                              : variables.get("@", {place++, ""}).value_or(Text{}));
    }
    ++place;
  }
  variables.set("OPTIND", number_text({place}, 0));
}

Text Interpreter::input_of(const SyntaxNode& node) {
  const HereDocument& input = *node.input;
  context_.spend_bytes(input.body.size());
  return input.is_quoted ? input.body : expand_whole(Parser(context_, input.body).document());
}

void Interpreter::print(const Text& text) {
  if (is_capturing_) append(state_.output, text);
}

bool Interpreter::run_printer(const SyntaxNode& node, const std::string& name,
                              Arguments arguments) {
  if (name == "echo") {
    std::string options;
    while (!arguments.empty() && is_listed(letters(arguments[0]), "-n -e -ne -en")) {
      options += letters(arguments[0]);
      arguments = arguments.subspan(1);
    }
    const Text text = joined(arguments);
    if (!text.empty()) last_echo_ = in_quotes(letters(text));
    print(text);
    if (!is_among('n', options)) print(cells("\n"));
    return true;
  }
  if (!is_capturing_) return false;
  if (name == "cat" && arguments.empty() && node.input) {
    print(input_of(node));
    return true;
  }
  if (name != "expr" && name != "seq") return false;
  const Text text = joined(arguments);
  std::optional<Text> output;
  if (const Doubt doubt = context_.doubt_of(text); doubt != 0) {
    output = hole(doubt);
  } else if (name == "seq") {
    output = sequence_text(context_, arguments);
  } else if (letters(text).find_first_not_of("0123456789+-*/%() ") == std::string::npos) {
    output = number_text(evaluate(text), context_.line);
  }
  if (output) print(*output);
  return output.has_value();
}

/// Handles `... bash -c TEXT`, and a here-document that is given to a shell or to sbatch.
bool Interpreter::run_inner_shell(const SyntaxNode& node, Arguments words) {
  if (is_listed(letters(words[0]), "printf cat tee logger")) return false;
  const auto shell = std::ranges::find_if(
      words, [](const Text& word) { return is_listed(base_name(word), "bash sh zsh sbatch"); });
  if (shell == words.end()) return false;
  Arguments rest{shell + 1, words.end()};
  const bool has_text = is_among('c', take_options(rest)) && base_name(*shell) != "sbatch";
  if (has_text ? rest.empty() : !node.input || !rest.empty()) return false;
  const Text text = has_text ? rest[0] : input_of(node);
  const std::size_t outer_size = outer_words_.size();
  outer_words_.insert(outer_words_.end(), words.begin(), shell);
  in_subshell([&] {
    state_.variables.set_arguments(rest.subspan(std::min<std::size_t>(2, rest.size())));
    if (!has_text) apply_directives(context_, state_.variables, text);
    run_text(text);
  });
  outer_words_.resize(outer_size);
  return true;
}

void Interpreter::run_external(Arguments words) {
  Words command = outer_words_;
  for (const Text& word : command) context_.spend_bytes(word.size() + sizeof(Text));
  command.insert(command.end(), words.begin(), words.end());
  // Flags cut off from their command, which bash would look for as a program.
  const bool is_stray = context_.doubt_of(words[0]) == 0 && letters(words[0]).starts_with("--");
  if (is_stray && training_) {
    if (!training_->arguments.empty() && training_->arguments.back() == cells(" "))
      context_.fail(
          "a space after a backslash cuts this line off from its command; remove the space");
    note(
        fmt::format("line {} starts with {}, so bash leaves its flags out of the training command; "
                    "if they belong to it, end each line before with a backslash",
                    context_.line, in_quotes(letters(words[0]))));
  } else if (std::optional<Training> training =
                 as_training(context_, state_.variables, command, marker_)) {
    training_ = std::make_shared<Training>(std::move(*training));
    ++launches_;
  } else if (letters(words[0]).empty() || std::ranges::any_of(words, [](const Text& word) {
               return letters(word).ends_with(".py");
             })) {
    suspect_ = context_.doubt_of(joined(words));
  }
  if (is_capturing_) print(hole(context_.command_output()));
  state_.status = {true, context_.command_status()};
}

}  // namespace memest::shell
