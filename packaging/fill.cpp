// A step of the build: `memest_fill TEMPLATE OUTPUT` writes the man page or the shell's completion,
// with each @NAME@ of the template filled from the tables behind --help.

#include <boost/algorithm/string/replace.hpp>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

using Words = std::vector<std::string>;

std::string roff(std::string text) {
  boost::replace_all(text, "\\", "\\e");
  boost::replace_all(text, "-", "\\-");
  boost::replace_all(text, "`", "\"");
  return text;
}

std::string man_entry(const std::string& name, const char* operands, std::string help) {
  if (!help.ends_with('?')) help += '.';
  return fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n\\&{}", roff(name),
                     roff(operands != nullptr ? operands : ""), roff(help));
}

std::string man_commands() {
  Words entries;
  for (const Command& command : all_commands())
    entries.push_back(man_entry(command.name, command.operands, command.help));
  return join(entries, "\n");
}

std::string man_options() {
  Words entries;
  for (const OptionGroup& group : option_groups()) {
    entries.push_back(".SS " + group.title);
    for (const Option& option : group.options) {
      entries.push_back(
          man_entry(fmt::format("--{}", option.name), option.value, option_help(option)));
    }
  }
  return join(entries, "\n");
}

/// The inside of a bash associative array.
std::string bash_table(const std::map<std::string, Words>& table) {
  Words rows;
  for (const auto& [key, words] : table)
    rows.push_back(fmt::format("['{}']='{}'", key, join(words, " ")));
  return join(rows, "\n    ");
}

std::string bash_next_words() {
  std::map<std::string, Words> table;
  for (const Command& command : all_commands()) {
    std::string typed = "memest";
    for (const std::string& word : split(command.name)) {
      add_once(table[typed], word);
      typed += " " + word;
    }
    if (*command.choices != 0) table[typed] = split(command.choices);
  }
  return bash_table(table);
}

std::string bash_options() {
  std::map<std::string, Words> table;
  for (const Option& option : all_options()) {
    const std::string flag = fmt::format("--{}", option.name);
    if (*option.commands == 0) table["memest"].push_back(flag);
    for (const Command& command : all_commands()) {
      if (command.takes(option)) table[fmt::format("memest {}", command.name)].push_back(flag);
    }
  }
  return bash_table(table);
}

std::string bash_values() {
  std::map<std::string, Words> table;
  for (const Option& option : all_options()) {
    if (option.value != nullptr) table[fmt::format("--{}", option.name)] = split(option.choices);
  }
  return bash_table(table);
}

std::string filled(std::string text) {
  const std::map<std::string, std::string> pieces = {
      {"@VERSION@", MEMEST_VERSION},
      {"@MAN_COMMANDS@", man_commands()},
      {"@MAN_OPTIONS@", man_options()},
      {"@MAN_EXAMPLES_BY_NAME@", roff(join(examples_by_name(), "\n"))},
      {"@MAN_EXAMPLES_WITH_FILES@", roff(join(examples_in("examples"), "\n"))},
      {"@BASH_NEXT_WORDS@", bash_next_words()},
      {"@BASH_OPTIONS@", bash_options()},
      {"@BASH_VALUES@", bash_values()},
  };
  for (const auto& [name, piece] : pieces) boost::replace_all(text, name, piece);
  return text;
}

}  // namespace
}  // namespace memest

int main(int argc, char** argv) {
  try {
    if (argc != 3) memest::refuse("usage: memest_fill TEMPLATE OUTPUT");
    std::ostringstream text;
    if (!(text << std::ifstream(argv[1]).rdbuf())) memest::refuse("cannot read {}", argv[1]);
    if (!(std::ofstream(argv[2]) << memest::filled(text.str()) << std::flush))
      memest::refuse("cannot write {}", argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
