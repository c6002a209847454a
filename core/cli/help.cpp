#include "cli/help.hpp"

#include <filesystem>

#include "cli/commands.hpp"
#include "hooks/plugin.hpp"
#include "report/text/layout.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

bool is_for_some_commands(const Option& option) {
  const std::string_view scope = option.commands;
  return !scope.empty() && scope != "job";
}

std::string example_lines() {
  std::vector<std::string> lines = examples_by_name();
  const std::filesystem::path plugins = bundled_plugin_folder();
  const auto folder = (plugins / "../../../share/memest/examples").lexically_normal();
  // The program may have been copied out of its tree.
  if (std::error_code error; std::filesystem::is_directory(folder, error)) {
    for (const std::string& line : examples_in(folder.string())) lines.push_back(line);
  }
  return "  " + join(lines, "\n  ") + "\n";
}

}  // namespace

std::vector<OptionGroup> option_groups() {
  OptionGroup job{"Options that describe the job"};
  OptionGroup some{"Options of some commands"};
  OptionGroup every{"Options of every command"};
  for (const Option& option : all_options()) {
    OptionGroup& wide = *option.commands == 0 ? every : job;
    (is_for_some_commands(option) ? some : wide).options.push_back(option);
  }
  return {job, some, every};
}

std::string option_help(const Option& option) {
  if (!is_for_some_commands(option)) return option.help;
  std::vector<std::string> names;
  for (const Command& command : all_commands()) {
    if (command.takes(option)) names.emplace_back(command.name);
  }
  return join(names) + ": " + option.help;
}

std::vector<std::string> examples_by_name() {
  return {"memest run Qwen/Qwen3-8B --device H100 --devices 8 --seq 4096 --set sharding=fsdp",
          "memest max seq Qwen/Qwen3-8B --device H100 --devices 8 --set sharding=fsdp"};
}

std::vector<std::string> examples_in(const std::string& folder) {
  const std::string script = shell_word(folder + "/pretrain.sh");
  return {"memest run " + script + " --device H100 --tp 4 --fit",
          "memest search " + script + " --device H100"};
}

std::string help_text() {
  std::vector<Row> commands;
  for (const Command& command : all_commands()) {
    commands.push_back({"", fmt::format("{} {}", command.name, command.operands), command.help});
  }
  std::string options;
  for (const OptionGroup& group : option_groups()) {
    std::vector<Row> rows;
    rows.reserve(group.options.size());
    for (const Option& option : group.options) {
      const char* value = option.value != nullptr ? option.value : "";
      rows.push_back({"", fmt::format("--{} {}", option.name, value), option_help(option)});
    }
    options += fmt::format("\n{}:\n{}", group.title, columns(rows, "lll"));
  }
  return "memest says how much memory each device needs to train a language model.\n\n"
         "Usage: memest [--hooks-dir DIR]... [--no-hooks] COMMAND FILE... [options]\n\n"
         "Examples:\n" +
         example_lines() + "\nCommands:\n" + columns(commands, "lll") + options +
         "\nA FILE is a config, a launch script, a model's hub id, or - for standard input.\n"
         "Files merge left to right, and options override them all.\n"
         "Exit status: 0 done, 1 does not fit, 2 bad input, 3 broken plugin.\n";
}

}  // namespace memest
