#include "readers/shell/launch.hpp"

#include "readers/shell/interpreter.hpp"
#include "support/text.hpp"

namespace memest {
namespace shell {
namespace {

Text numbered_cells(const std::string& script) {
  Text text = cells(script);
  int line = 1;
  for (Cell& cell : text) {
    cell.line = line;
    if (cell.c == '\n') ++line;
  }
  return text;
}

ScriptWord script_word(Context& context, const Text& text, int line) {
  const Doubt doubt = context.doubt_of(text);
  ScriptWord word{.line = line, .unknown = context.remedies(doubt), .is_unset = is_missing(text)};
  for (const std::string& remedy : word.unknown) context.spend_bytes(remedy.size());
  word.is_conditional = doubt != 0 && std::ranges::all_of(text, [](const Cell& cell) {
                          return cell.mark == Mark::letter && cell.doubt != 0;
                        });
  // Of a word that is conditional and has a hole too, as in --size=$X, the flag must still show.
  const bool keeps_all = !text.empty() && text[0].doubt != 0;
  for (const Cell& cell : text) {
    if (cell.mark == Mark::letter && (cell.doubt == 0 || keeps_all)) word.text += cell.c;
  }
  if (!text.empty() && text[0].line != 0) word.line = text[0].line;
  return word;
}

Training read_training(Context& context, const Text& script, const ScriptInputs& inputs,
                       const Marker& marker) {
  Variables::Overrides overrides;
  Variables variables(context, overrides);
  for (const auto& [name, value] : inputs.variables) {
    overrides[name] = value;
    variables.put(name, {.items = {{Key{}, cells(value)}}, .is_exported = true});
  }
  Words arguments;
  for (const std::string& argument : inputs.arguments) arguments.push_back(cells(argument));
  variables.set_arguments(arguments);

  Parser parser(context, script);
  if (!parser.starts_with_flag()) {
    apply_directives(context, variables, script);
    return Interpreter(context, variables, marker).read(script);
  }
  Training flags{.line = 1, .environment = variables.exported()};
  flags.arguments = Interpreter(context, variables, marker).expand(parser.flags());
  // A space after a backslash at the end of a line.
  std::erase(flags.arguments, cells(" "));
  return flags;
}

}  // namespace
}  // namespace shell

Launch read_launch(const Source& script, const ScriptInputs& inputs,
                   const std::function<bool(std::string_view)>& marker) {
  shell::Context context(script.name);
  shell::Training training =
      shell::read_training(context, shell::numbered_cells(script.text), inputs, marker);
  Launch launch{.program = std::move(training.program),
                .environment = std::move(training.environment),
                .notes = std::move(training.notes)};
  for (const shell::Text& argument : training.arguments) {
    launch.arguments.push_back(shell::script_word(context, argument, training.line));
  }
  if (training.devices) {
    launch.devices = shell::script_word(context, *training.devices, training.line);
  }
  return launch;
}

}  // namespace memest
