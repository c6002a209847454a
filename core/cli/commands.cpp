#include "cli/commands.hpp"

#include <unistd.h>

#include "cli/help.hpp"
#include "cli/request.hpp"
#include "cli/starter.hpp"
#include "evaluator/builtins.hpp"
#include "report/files.hpp"
#include "report/plot/plot.hpp"

namespace memest {
namespace {

struct Drawing {
  std::string path;
  std::string (*draw)(Evaluator&);
};

/// Throws unless every one of them can be written.
std::vector<Drawing> wanted_drawings(const Request& request) {
  std::vector<Drawing> drawings;
  const auto add = [&](const char* option, FileKind kind, std::string (*draw)(Evaluator&)) {
    const std::optional<std::string> path = request.last(option);
    if (!path) return;
    drawings.push_back({path == "-" ? "/dev/stdout" : *path, draw});
    try {
      check_output(drawings.back().path, kind);
    } catch (const InputError& error) {
      refuse("--{}: {}", option, error.what());
    }
  };
  add("plot", FileKind::plot, plot_svg);
  add("html", FileKind::page, plot_html);
  if (drawings.size() == 2 && is_same_output(drawings[0].path, drawings[1].path))
    refuse("--plot and --html both name {}; give each its own file", drawings[0].path);
  return drawings;
}

Response run(const Request& request) {
  const bool has_limits = request.has("margin") || request.has("tolerance");
  if (!request.has("fit") && (has_limits || request.has("strict")))
    refuse("--margin, --tolerance and --strict only count with --fit; add it");
  const std::vector<Drawing> drawings = wanted_drawings(request);
  Evaluator evaluator = request.evaluator();
  const Estimate& estimate = evaluator.estimate();
  const ReportOptions options = with_details(
      evaluator, {request.colour, request.has("verbose"), request.whole_number("stage")});
  const Bytes need = request.has("strict") ? estimate.required_range[1] : estimate.required_bytes;
  const bool fails = request.has("fit") &&
                     !evaluator.mem_fit(need, request.size("tolerance"), request.size("margin"));
  const auto document = [&] {
    Value::Map entries = run_document(estimate, options).map();
    if (request.has("fit")) entries.emplace_back("fit", !fails);
    return entries;
  };
  const auto table = [&] {
    if (!has_limits) return run_table(estimate, options);
    return fmt::format("{} with a margin of {} and a tolerance of {}. Without them:\n{}",
                       fails ? "Does not fit" : "Fits", request.last("margin").value_or("0"),
                       request.last("tolerance").value_or("0"), run_table(estimate, options));
  };
  Response response{request.print(document, table), fails ? Exit::does_not_fit : Exit::done};
  for (const auto& [path, draw] : drawings) {
    const std::string text = draw(evaluator);
    ProgressLine::erase_line();
    write_whole(path, text);
  }
  return response;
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
  if (request.words.empty())
    refuse("`hooks check` needs more: memest hooks check FILE.so [JOB...]");
  const PluginCheck check =
      check_plugin(request.words.front(), {request.words.begin() + 1, request.words.end()},
                   request.evaluator_options());
  return {request.print([&] { return check_document(check); }, [&] { return check_text(check); })};
}

Response new_hook(const Request& request) {
  const std::string& name = request.only_word();
  const Starter starter(request.last("kind").value_or("model"), name);
  const std::vector<std::string> files = starter.write();
  return {request.print(
      [&] {
        return Value::Map{{"schema", kSchema}, {"files", Value::list_of(files)}};
      },
      [&] { return fmt::format("Wrote {}.\n\n{}", join(files), starter.readme()); })};
}

Response fields(const Request& request) {
  PluginSet plugins(builtin_registry(), request.all("hooks-dir"));
  return {request.print([&] { return reference_document(plugins); },
                        [&] { return reference_text(plugins); })};
}

Response list(const Request& request) {
  const PluginSet plugins(builtin_registry(), request.all("hooks-dir"));
  const std::string& what = request.only_word();
  return {request.print([&] { return list_document(*plugins.registry(), what); },
                        [&] { return list_text(*plugins.registry(), what); })};
}

constexpr std::array kCommands = {
    Command{"run", "FILE...", run,
            "How much memory does each pipeline stage need, and does it fit?"},
    Command{"explain", "FILE...", explain_command,
            "What is alive at the peak, and which change would make it fit?"},
    Command{"max", "FIELD FILE...", max_command, "The largest seq or micro_batch that fits",
            "seq micro_batch"},
    Command{"min devices", "FILE...", min_command, "The fewest devices on which the job fits"},
    Command{"search", "FILE...", search_command, "Which strategies fit, fastest first?"},
    Command{"balance", "FILE...", balance_command,
            "How should layers and recompute be spread over the stages?"},
    Command{"diagnose", "LOG [FILE...]", diagnose_command,
            "Why did this run fail, and what would fix it?"},
    Command{"show", "FILE...", show,
            "What was read: each field with its origin, the formulas, the stages"},
    Command{"layers", "FILE...", layers,
            "The per-layer input of HyperParallel's pipeline balancer"},
    Command{"hooks list", "[FILE...]", list_hooks, "Which plugins load, and which apply to a job"},
    Command{"hooks check", "FILE.so [JOB...]", check_hook,
            "Is this plugin sound, and does it price these jobs?"},
    Command{"hooks new", "NAME", new_hook, "Starts a plugin in ./NAME/"},
    Command{"list", "devices|formats|models", list, "What memest knows, with what plugins add",
            "devices formats models"},
    Command{"fields", "", fields, "The reference for fields and slots"},
};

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
    if (!command.takes(option) && arguments.has(option.name)) {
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

void warn_of_forgotten_units(const Arguments& arguments) {
  for (const std::string option : {"margin", "tolerance"}) {
    const double bytes = parse_number(arguments.last(option).value_or("")).value_or(0);
    const std::string warning = forgotten_unit_warning("--" + option, bytes);
    if (!warning.empty()) log(Severity::warning, warning);
  }
}

}  // namespace

std::span<const Command> all_commands() { return kCommands; }

bool Command::takes(const Option& option) const {
  const std::string_view scope = option.commands;
  const std::string_view words = operands;
  if (scope == "job")
    return words.find("FILE...") != std::string_view::npos || words.ends_with("[JOB...]");
  return scope.empty() || std::ranges::any_of(split(name), [&](const std::string& word) {
           return contains(split(scope), word);
         });
}

Response run_command_line(std::vector<std::string> words, bool colour) {
  Request request{parse_arguments(std::move(words)), colour};
  if (request.has("help") || (!request.words.empty() && request.words[0] == "help"))
    return {help_text()};
  if (request.has("version")) return {"memest " MEMEST_VERSION "\n"};
  const Command& command = take_command(request.words);
  check_usage(command, request);
  warn_of_forgotten_units(request);
  const bool awaits_typing = contains(request.words, "-") && isatty(STDIN_FILENO) != 0;
  ProgressLine progress(!awaits_typing);
  request.progress = &progress;
  return command.run(request);
}

}  // namespace memest
