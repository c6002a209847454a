// Simple commands: which part of the reader takes each.

#include <utility>

#include "readers/shell/interpreter.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr int kDeepestSources = 16;

/// These prepare the machine, and a script that works has them succeed.
constexpr std::string_view kTakenToSucceed =
    ": true mkdir rm cp ln touch chmod sleep wait trap ulimit umask conda "
    "module pip pip3";

/// Whether it prints code that only sets up the machine, as in `eval "$(conda shell.bash hook)"`.
bool prints_setup(Arguments words) {
  const std::string name = base_name(words[0]);
  return is_listed(name, "ssh-agent dircolors modulecmd") ||
         (is_listed(name, "conda mamba micromamba pyenv brew spack") &&
          std::ranges::any_of(words, [](const Text& word) {
            return is_listed(letters(word), "hook activate init shellenv --sh");
          }));
}

/// Whether these words of an `eval` could turn out to be assignments.
bool may_assign(Arguments words) {
  const auto sign = std::ranges::find(words[0], '=', &Symbol::c);
  return has_unknown({words[0].begin(), sign}) &&
         (sign != words[0].end() || trim(letters(joined(words))).empty());
}

}  // namespace

void Interpreter::run_simple(const SyntaxNode& node) {
  const Words words = expander_.words(node.words);
  if (!node.words.empty() && is_declaration(bare_text(node.words[0])))
    return assignments_.declare(words, node.assignments);
  if (words.empty()) {
    if (node.words.empty() && node.assignments.empty()) print(hole(context_.command_output()));
    // The status is that of a command substitution, if there is one.
    const auto runs_command = [](const Assignment& assignment) {
      return std::ranges::any_of(assignment.value,
                                 [](const Part& part) { return part.body != nullptr; });
    };
    for (const Assignment& assignment : node.assignments) assignments_.assign(assignment);
    if (std::ranges::none_of(node.assignments, runs_command)) state_.status = {};
    return;
  }
  if (node.assignments.empty()) return dispatch(node, words);
  // The input of `IFS=, read A B <<< "$*"` is expanded without the command's own variables.
  SyntaxNode command;
  if (node.input) {
    command.input = std::make_shared<HereDocument>();
    command.input->is_quoted = true;
    command.input->body = expander_.input_of(node);
  }
  assignments_.with_exported(node.assignments, [&] { dispatch(command, words); });
}

void Interpreter::dispatch(const SyntaxNode& node, Arguments words, bool may_be_function) {
  const Context::Level level(context_, Context::Level::calls);
  const std::string name = context_.doubt_of(words[0]) == 0 ? letters(words[0]) : "";
  const Arguments arguments = words.subspan(1);
  if (const auto found = state_.functions.find(name);
      may_be_function && found != state_.functions.end() && !name.empty()) {
    const std::shared_ptr<const Function> function = found->second;  // which may redefine itself
    return call(function.get(), arguments);
  }
  if (run_control(name, arguments)) return;
  state_.status = {name != "false"};
  if (is_listed(name, "exec command builtin")) {
    if (arguments.empty()) return;
    dispatch(node, arguments, false);
    if (name == "exec") state_.flow = Flow::exited;
  } else if (is_declaration(name)) {
    assignments_.declare(words, {});
  } else if (name == "[" || name == "test") {
    const bool is_closed = name == "[" && letters(words.back()) == "]";
    state_.status = conditions_.plain_test(arguments.first(arguments.size() - (is_closed ? 1 : 0)));
  } else if (is_listed(name, "cd pushd popd")) {
    files_.change_folder(name, arguments);
  } else if (name != "false" && !builtins_.run_setter(node, name, arguments) &&
             !run_printer(node, name, arguments) && !run_inner_shell(node, words)) {
    run_program(words);
  }
}

void Interpreter::run_program(Arguments words) {
  const std::string name = letters(words[0]);
  trainings_.consider(outer_words_, words);
  if (is_in_eval_ && may_assign(words)) {
    state_.variables.overlook("eval of unknown text");
    trainings_.note(context_.where() + " evaluates text that is not known");
  }
  if (name == "trap" && is_listed(letters(words.back()), "DEBUG RETURN"))
    state_.variables.overlook("a trap");
  if (is_listed(name, "cp mv tee sed rm")) {
    for (const Text& word : words.subspan(name == "cp" ? words.size() - 1 : 1))
      files_.note_written(word);
  }
  if (is_capturing_ && !prints_setup(words)) print(hole(context_.command_output()));
  const bool succeeds = is_listed(name, kTakenToSucceed) && (name != "wait" || words.size() == 1);
  state_.status = {true, succeeds ? Doubt{0} : context_.command_status()};
}

void Interpreter::run_until_return(int line, const Action& body) {
  const std::size_t first_parked = arms_.parked();
  const bool could_return = std::exchange(can_return_, true);
  const bool was_in_eval = std::exchange(is_in_eval_, false);
  const Variable outer_files = state_.variables.copy("BASH_SOURCE");
  Variable files{.is_array = true};
  files.push(text_of(context_.file_of(line)));
  for (Text& file : outer_files.values()) files.push(std::move(file));
  state_.variables.put("BASH_SOURCE", std::move(files));
  body();
  arms_.resume(Flow::returning, first_parked);
  state_.variables.put("BASH_SOURCE", outer_files);
  is_in_eval_ = was_in_eval;
  can_return_ = could_return;
}

void Interpreter::call(const Function* function, Arguments arguments) {
  if (function == nullptr) {
    state_.status = {true, context_.command_status()};
    return print(hole(context_.command_output()));
  }
  if (function->doubt != 0) {
    return branch(
        {true, function->doubt}, [&] { call(function->first.get(), arguments); },
        [&] { call(function->second.get(), arguments); });
  }
  const int outer_loops = std::exchange(loop_depth_, 0);
  assignments_.with_frame(
      arguments, [&] { run_until_return(function->body->line, [&] { run(*function->body); }); });
  loop_depth_ = outer_loops;
}

void Interpreter::source(Arguments arguments) {
  const int line = context_.line;
  const std::optional<Text> text = files_.read(arguments[0]);
  if (!text) {
    trainings_.note(fmt::format("{} sources {}, which is not read", context_.where(),
                                in_quotes(base_name(arguments[0]))));
    state_.status = {true, context_.command_status()};
    return;
  }
  if (++source_depth_ > kDeepestSources) {
    context_.fail(
        fmt::format("files source each other deeper than the limit of {} levels; remove the cycle",
                    kDeepestSources));
  }
  const Variable outer = state_.variables.copy("@");
  // Unset words leave it the script's own arguments. If there are none, the words name the remedy.
  const bool has_arguments =
      arguments.size() > 1 &&
      (outer.items.empty() || !std::ranges::all_of(arguments.subspan(1), vanishes));
  if (has_arguments) {
    state_.variables.set_arguments(arguments.subspan(1));
    state_.variables.put(kArgumentsWereSet, {});
  }
  if (text->empty()) state_.status = {};
  run_until_return(text->empty() ? line : text->front().line, [&] { run_text(*text); });
  if (has_arguments) {
    const std::size_t count = std::max(outer.items.size(), state_.variables.find("@").items.size());
    state_.variables.put("@", outer);
    // Whether they outlast the file depends on where `set` stood.
    if (state_.variables.get(kArgumentsWereSet)) {
      state_.variables.set_arguments(
          Words(count, hole(context_.unsupported("`set` in a sourced file"))));
    }
  }
  --source_depth_;
  context_.line = line;
}

bool Interpreter::run_control(const std::string& name, Arguments arguments) {
  if (name == "eval") {
    const bool was_in_eval = std::exchange(is_in_eval_, true);
    const Text text = joined(arguments);
    if (text.empty()) state_.status = {};
    run_text(text);
    is_in_eval_ = was_in_eval;
  } else if ((name == "source" || name == ".") && !arguments.empty()) {
    source(arguments);
  } else if (name == "return" && !can_return_) {
    state_.status = {false, 0, 2};  // bash complains, and goes on
  } else if (name == "exit" || name == "return") {
    if (!arguments.empty()) {
      const int code = static_cast<std::uint8_t>(count_argument(arguments, 0));
      state_.status = {code == 0, context_.doubt_of(arguments[0]), code};
    }
    state_.flow = name == "return" ? Flow::returning : Flow::exited;
    clues_.exit_line = context_.line;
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

bool Interpreter::run_printer(const SyntaxNode& node, const std::string& name,
                              Arguments arguments) {
  std::optional<Text> output;
  if (name == "echo") {
    output = builtins_.echo(arguments);
  } else if (is_capturing_) {
    output = builtins_.output_of(node, name, arguments);
    if (!output) output = files_.output_of(name, arguments);
  }
  if (output) print(*output);
  return output.has_value();
}

void Interpreter::print(const Text& text) {
  if (is_capturing_) append(state_.output, text);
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
  const Text text = has_text ? rest[0] : expander_.input_of(node);
  const std::size_t outer_size = outer_words_.size();
  outer_words_.insert(outer_words_.end(), words.begin(), shell);
  in_subshell([&] {
    state_.variables.keep_exported();
    state_.variables.set_arguments(rest.subspan(std::min<std::size_t>(2, rest.size())));
    if (!has_text) apply_directives(context_, state_.variables, text);
    run_text(text);
  });
  outer_words_.resize(outer_size);
  return true;
}

}  // namespace memest::shell
