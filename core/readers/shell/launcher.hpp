#pragma once

#include "readers/shell/launch.hpp"
#include "readers/shell/variables.hpp"

// Takes a command apart into launchers, the training program and its arguments.

namespace memest::shell {

struct Training {
  int line = 0;
  std::string program;
  std::string command;
  Words arguments;
  std::optional<Text> devices;
  std::optional<Text> launcher_file;
  std::map<std::string, std::string> environment;
  std::vector<std::string> notes;
};

/// Nothing unless `marker` accepts the command.
std::optional<Training> as_training(Context& context, const Variables& variables,
                                    const Words& command, const Marker& marker);
/// The shell script that a command runs, as in `bash x.sh`, `sbatch x.sh` or `./x.sh`.
std::optional<Text> script_run_by(std::span<const Text> command);
/// Sets SLURM_NNODES and the like from #SBATCH lines, unless they are set already.
void apply_directives(Context& context, Variables& variables, const Text& script);

}  // namespace memest::shell
