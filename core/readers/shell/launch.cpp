#include "readers/shell/launch.hpp"

#include <filesystem>

#include "readers/shell/interpreter.hpp"
#include "support/text.hpp"

namespace memest {
namespace shell {
namespace {

constexpr std::string_view kBashVariables =
    "RANDOM SECONDS LINENO BASH_REMATCH PIPESTATUS FUNCNAME BASH_VERSION EUID OSTYPE";

ScriptWord script_word(Context& context, const Text& text, int line) {
  const Doubt doubt = context.doubt_of(text);
  ScriptWord word{.line = line, .unknown = context.remedies(doubt), .is_unset = is_missing(text)};
  for (const std::string& remedy : word.unknown) context.spend_bytes(remedy.size());
  word.is_conditional = doubt != 0 && std::ranges::all_of(text, [](const Symbol& symbol) {
                          return symbol.mark == Mark::letter && symbol.doubt != 0;
                        });
  // Of a word that is conditional and has a hole too, as in --size=$X, the flag must still show.
  const bool keeps_all = !text.empty() && text[0].doubt != 0;
  for (const Symbol& symbol : text) {
    if (symbol.mark == Mark::letter && (symbol.doubt == 0 || keeps_all)) word.text += symbol.c;
  }
  if (!text.empty() && text[0].line != 0) word.line = text[0].line;
  word.line = context.script_line(word.line);
  return word;
}

/// Also fills `overrides`, which must outlive the result.
Variables given_variables(Context& context, const ScriptInputs& inputs,
                          Variables::Overrides& overrides) {
  Variables variables(context, overrides);
  variables.set("IFS", text_of(kBlanks));
  for (const auto& [name, value] : inputs.variables) {
    overrides[name] = value;
    variables.put(name, {.items = {{Key{}, text_of(value)}}, .is_exported = true});
  }
  Words arguments;
  for (const std::string& argument : inputs.arguments) arguments.push_back(text_of(argument));
  variables.set_arguments(arguments);
  return variables;
}

void add_bash_variables(Context& context, Variables& variables) {
  for (const std::string& name : split(kBashVariables)) {
    variables.forget(
        name, context.cause(fmt::format("bash sets ${0} as it runs: pass --env {0}=VALUE", name)));
  }
  variables.set("0", text_of(context.file_of(0)));
  variables.set("BASH_SOURCE", text_of(context.file_of(0)));
  variables.set("OPTIND", text_of("1"));
  std::error_code ignored;
  if (!variables.get("PWD"))
    variables.set("PWD", text_of(std::filesystem::current_path(ignored).string()));
}

Training read_training(Context& context, const Text& script, const ScriptInputs& inputs,
                       const Marker& marker) {
  Variables::Overrides overrides;
  Variables variables = given_variables(context, inputs, overrides);
  Parser parser(context, script);
  if (!parser.starts_with_flag()) {
    add_bash_variables(context, variables);
    apply_directives(context, variables, script);
    return follow_script(context, variables, script, marker);
  }
  Training flags{.line = 1, .environment = variables.exported()};
  flags.arguments = expand_words(context, variables, parser.flags());
  // A space after a backslash at the end of a line.
  std::erase(flags.arguments, text_of(" "));
  return flags;
}

}  // namespace
}  // namespace shell

Launch read_launch(const Source& script, const ScriptInputs& inputs, const Marker& marker) {
  shell::Context context(script.name);
  shell::Training training =
      shell::read_training(context, shell::numbered_text(script.text), inputs, marker);
  Launch launch{.program = std::move(training.program),
                .command = std::move(training.command),
                .environment = std::move(training.environment),
                .notes = std::move(training.notes),
                .warnings = context.warnings()};
  for (const shell::Text& argument : training.arguments) {
    launch.arguments.push_back(shell::script_word(context, argument, training.line));
  }
  if (training.devices) {
    launch.devices = shell::script_word(context, *training.devices, training.line);
  }
  if (training.launcher_file)
    launch.launcher_file = shell::script_word(context, *training.launcher_file, training.line);
  return launch;
}

ScriptWord expand_variables(const std::string& text, const std::string& file, int line,
                            const ScriptInputs& inputs) {
  if (text.find('$') == std::string::npos) return {text, line};
  shell::Context context(file);
  context.line = line;
  shell::Variables::Overrides overrides;
  const shell::Text written = shell::text_of(text, line);
  const shell::Word word = shell::Parser(context, written).document();
  const shell::Words expanded =
      shell::expand_words(context, shell::given_variables(context, inputs, overrides), {&word, 1});
  ScriptWord result = shell::script_word(context, shell::joined(expanded), line);
  result.is_unset = false;  // the value stands in its place, whatever it expands to
  return result;
}

}  // namespace memest
