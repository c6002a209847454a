#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "readers/document/document.hpp"

// Works out which command a bash script would start training with. The script is only read: no
// process is started, the only files opened are those that it sources, and no variable comes from
// the real environment.

namespace memest {

/// What the user would have given the script.
struct ScriptInputs {
  std::vector<std::pair<std::string, std::string>> variables;  // --env
  std::vector<std::string> arguments;                          // after --
};

/// One word of a command, after expansion.
struct ScriptWord {
  /// With unknown parts left out.
  std::string text;
  /// Where its text was written, if known, else the command's line. For a sourced file, the line
  /// of the script that sources it.
  int line = 0;
  /// Empty when the word is certain. Else one complete remedy per root cause, such as
  /// "$SEQ_LEN is never set: pass --env SEQ_LEN=VALUE".
  std::vector<std::string> unknown;
  /// The whole word is an unset variable or missing argument, so bash would give no word or an
  /// empty one.
  bool is_unset = false;
  /// Its text is known, but whether it is present hangs on a branch that could not be decided;
  /// `unknown` says why.
  bool is_conditional = false;
};

/// What tells a command that starts training.
struct Marker {
  /// Accepts a flag that only such a command has.
  std::function<bool(std::string_view)> is_flag;
  /// Each is a program's name, then the words that follow it and the flags that it must have, as in
  /// `swift sft` or `*.py --config`. The first that matches counts, but a name that starts with `*`
  /// yields to `is_flag`.
  std::vector<std::string> commands = {};
};

struct Launch {
  /// Such as pretrain_gpt.py; empty for a plain file of flags.
  std::string program;
  /// The one of the marker's commands that it matches, if any.
  std::string command;
  /// The training program's own arguments, after expansion, in order.
  std::vector<ScriptWord> arguments;
  /// Nodes x processes per node as decimal text, or unknown with remedies; nullopt if the script
  /// does not say.
  std::optional<ScriptWord> devices;
  /// The settings that `accelerate launch` is given.
  std::optional<ScriptWord> launcher_file;
  /// Exported or prefixed variables whose values are known.
  std::map<std::string, std::string> environment;
  /// Assumptions made, such as which of several launches was taken.
  std::vector<std::string> notes;
  /// Each line that may do more than is followed, as "name:line: cause; remedy".
  std::vector<std::string> warnings;
};

/// Finds the command that starts training: the last one that `marker`
/// accepts, and never echo, printf, cat and the like. Text whose first word starts with `--`
/// is a plain file of flags: newlines are spaces, comments, quotes and backslashes are bash's, and
/// an unquoted value such as Et*2|(tt|)*5t stays one literal word.
/// Throws InputError "name:line: cause; remedy".
Launch read_launch(const Source& script, const ScriptInputs& inputs, const Marker& marker);

/// Expands `$NAME`, `${NAME:-default}` and the like in one value of a config file, as in a
/// here-document: quotes and blanks are only text. Of two variables of one name the last counts.
/// Throws InputError "file:line: cause; remedy".
ScriptWord expand_variables(const std::string& text, const std::string& file, int line,
                            const ScriptInputs& inputs);

}  // namespace memest
