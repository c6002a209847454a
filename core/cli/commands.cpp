#include "cli/commands.hpp"

#include "cli/arguments.hpp"
#include "cli/starter.hpp"
#include "readers/document.hpp"
#include "readers/json.hpp"
#include "report/layout.hpp"
#include "report/report.hpp"

namespace memest {
namespace {

/// A command line whose command is known.
struct Request : Arguments {
  bool colour = false;

  static std::pair<std::string, std::string> assignment(const std::string& option,
                                                        const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0) {
      refuse("--{} takes NAME=VALUE, not {}", option, in_quotes(text));
    }
    return {std::string(trim(text.substr(0, equals))), text.substr(equals + 1)};
  }

  Evaluator evaluator() const {
    EvaluatorOptions setup{.files = words,
                           .format = last("format").value_or(""),
                           .script_arguments = after_dashes,
                           .hooks_dirs = all("hooks-dir"),
                           .hooks = all("hook"),
                           .no_hooks = has("no-hooks"),
                           .trace = last("trace").value_or("")};
    for (const auto& [option, text] : options) {
      if (option == "env") setup.env.push_back(assignment(option, text));
      if (option == "formula") setup.formulas.push_back(assignment(option, text));
      if (option != "set" && !find_field(option)) continue;
      const auto [name, value] =
          option == "set" ? assignment(option, text) : std::pair(fold_key(option), text);
      try {
        setup.set.emplace_back(name, parse_option_value(value));
      } catch (const InputError& error) {
        refuse("--set {}: {}", name, error.what());
      }
    }
    return Evaluator(std::move(setup));
  }

  const std::string& only_word() const {
    if (words.size() != 1)
      refuse("this command takes one argument, not {}; see `memest --help`", words.size());
    return words.front();
  }

  Bytes size(std::string_view option) const {
    const std::string text = last(option).value_or("0");
    const std::optional<double> bytes = parse_size(text);
    if (!bytes) refuse("--{} takes bytes or a size like 2GB, not {}", option, in_quotes(text));
    return static_cast<Bytes>(*bytes);
  }

  std::optional<int> whole_number(std::string_view option) const {
    const std::optional<std::string> text = last(option);
    if (!text) return std::nullopt;
    const double number = parse_number(*text).value_or(-1);
    if (number < 0 || number != std::floor(number) || number > std::numeric_limits<int>::max()) {
      refuse("--{} takes a whole number from 0, not {}", option, in_quotes(*text));
    }
    return static_cast<int>(number);
  }

  template <class Document, class Text>
  std::string print(Document document, Text text) const {
    return has("json") ? to_json(document()) + "\n" : text();
  }
};

Response run(const Request& request) {
  if (!request.has("fit") && (request.has("margin") || request.has("tolerance"))) {
    refuse("--margin and --tolerance only count with --fit; add it");
  }
  Evaluator evaluator = request.evaluator();
  const Estimate& estimate = evaluator.estimate();
  const ReportOptions options{request.colour, request.has("verbose"),
                              request.whole_number("stage")};
  const bool fails =
      request.has("fit") && !evaluator.mem_fit(estimate.required_bytes, request.size("tolerance"),
                                               request.size("margin"));
  const auto document = [&] {
    Value::Map entries = run_document(estimate, options).map();
    if (request.has("fit")) entries.emplace_back("fit", !fails);
    return entries;
  };
  const auto table = [&] {
    if (!request.has("margin") && !request.has("tolerance")) return run_table(estimate, options);
    return fmt::format("{} with a margin of {} and a tolerance of {}. Without them:\n{}",
                       fails ? "Does not fit" : "Fits", request.last("margin").value_or("0"),
                       request.last("tolerance").value_or("0"), run_table(estimate, options));
  };
  return {request.print(document, table), fails ? Exit::does_not_fit : Exit::done};
}

Response show(const Request& request) {
  Evaluator evaluator = request.evaluator();
  return {request.print([&] { return show_document(evaluator); },
                        [&] { return show_text(evaluator); })};
}

Response layers(const Request& request) {
  Evaluator evaluator = request.evaluator();
  evaluator.estimate();  // for its warnings
  Value::Map document = evaluator.estimate_layer_memory().map();
  document.insert(document.begin(), {"schema", kSchema});
  return {to_json(document) + "\n"};
}

Response list_hooks(const Request& request) {
  Evaluator evaluator = request.evaluator();
  const std::vector<Match> matches = session_of(evaluator).matches();
  const bool with_job = !request.words.empty() || request.has("set");
  return {request.print([&] { return plugins_document(matches, with_job); },
                        [&] { return plugins_text(matches, with_job); })};
}

Response check_hook(const Request& request) {
  const PluginCheck check = check_plugin(request.only_word());
  return {request.print([&] { return check_document(check); }, [&] { return check_text(check); })};
}

Response new_hook(const Request& request) {
  const std::string& name = request.only_word();
  const std::vector<std::string> files = write_starter(name);
  return {request.print(
      [&] {
        return Value::Map{{"schema", kSchema}, {"files", Value::list_of(files)}};
      },
      [&] {
        return fmt::format("Wrote {}.\n\n{}", join(files), starter_file("README.md", name));
      })};
}

Response fields(const Request& request) {
  return {request.print(reference_document, reference_text)};
}

struct Command {
  const char* name;
  const char* operands;
  Response (*run)(const Request&);
  const char* help;

  bool reads_job() const {
    return std::string_view(operands).find("FILE...") != std::string_view::npos;
  }
};

constexpr std::array kCommands = {
    Command{"run", "FILE...", run,
            "How much memory does each pipeline stage need, and does it fit?"},
    Command{"show", "FILE...", show,
            "What was read: each field with its origin, the formulas, the stages"},
    Command{"layers", "FILE...", layers,
            "The per-layer input of HyperParallel's pipeline balancer"},
    Command{"hooks list", "[FILE...]", list_hooks, "Which plugins load, and which apply to a job"},
    Command{"hooks check", "FILE.so", check_hook, "Is this plugin sound?"},
    Command{"hooks new", "NAME", new_hook, "Starts a plugin in ./NAME/"},
    Command{"fields", "", fields, "The reference for fields and slots"},
};

std::string help_text() {
  std::vector<Row> commands;
  commands.reserve(kCommands.size());
  for (const Command& command : kCommands) {
    commands.push_back({"", fmt::format("{} {}", command.name, command.operands), command.help});
  }
  std::vector<Row> options;
  for (const Option& option : all_options()) {
    const std::string_view scope = option.commands;
    const std::string only = scope.empty() || scope == "job" ? "" : join(split(scope)) + ": ";
    options.push_back(
        {"", fmt::format("--{} {}", option.name, option.value != nullptr ? option.value : ""),
         only + option.help});
  }
  return "memest says how much memory each device needs to train a language model.\n\n"
         "Usage: memest [--hooks-dir DIR]... [--no-hooks] COMMAND FILE... [options]\n\n"
         "Examples:\n"
         "  memest run test_cases/mixtral/default.yaml\n"
         "  memest run pretrain.yaml --tp 4 --recompute full --set capacity=58GB --fit\n\n"
         "Commands:\n" +
         columns(commands, "lll") + "\nOptions:\n" + columns(options, "lll") +
         "\nFiles merge left to right. Exit status: 0 done, 1 does not fit, 2 bad input, 3 broken "
         "plugin.\n";
}

/// Takes the command's name off the front of the words.
const Command& take_command(std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const Command& command : kCommands) {
    const std::vector<std::string> parts = split(command.name);
    names.emplace_back(command.name);
    if (words.size() < parts.size() || !std::equal(parts.begin(), parts.end(), words.begin()))
      continue;
    words.erase(words.begin(), words.begin() + std::ssize(parts));
    return command;
  }
  if (words.empty()) refuse("no command is given; try `memest run FILE`, or `memest --help`");
  const std::string given =
      words[0] == "hooks" && words.size() > 1 ? "hooks " + words[1] : words[0];
  refuse("unknown command {}{}", in_quotes(given), suggestion_and_list(given, names));
}

void check_usage(const Command& command, const Arguments& arguments) {
  for (const Option& option : all_options()) {
    const std::string_view scope = option.commands;
    const bool applies = scope.empty() || (scope == "job" && command.reads_job()) ||
                         contains(split(scope), command.name);
    if (!applies && arguments.has(option.name)) {
      refuse("--{} does not apply to `{}`; leave it out", option.name, command.name);
    }
  }
  const std::string_view operands = command.operands;
  if (operands.empty() && !arguments.words.empty())
    refuse("`{}` takes no file; leave it out", command.name);
  if (!operands.empty() && !operands.starts_with('[') && arguments.words.empty() &&
      !arguments.has("set")) {
    refuse("`{0}` needs more: memest {0} {1}", command.name, operands);
  }
}

}  // namespace

Response run_command_line(std::vector<std::string> words, bool colour) {
  Request request{parse_arguments(std::move(words)), colour};
  if (request.has("help") || (!request.words.empty() && request.words[0] == "help"))
    return {help_text()};
  if (request.has("version")) return {"memest " MEMEST_VERSION "\n"};
  const Command& command = take_command(request.words);
  check_usage(command, request);
  return command.run(request);
}

}  // namespace memest
