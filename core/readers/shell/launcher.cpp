#include "readers/shell/launcher.hpp"

#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::string_view kTorchLaunchers =
    "torchrun ft_launcher torch.distributed.launch torch.distributed.run";
constexpr std::string_view kOtherLaunchers = "msrun deepspeed accelerate mpirun mpiexec srun";
constexpr std::string_view kWrappers =
    "env nohup setsid stdbuf time numactl taskset sudo launch nsys profile uv run";
constexpr std::string_view kOptionsWithoutValue =
    "-m -u -l --module --standalone --use_env --no_python --label --exclusive --overlap "
    "--allow_run_as_root --no_local_rank";
constexpr std::string_view kTextCommands =
    "echo printf cat tee logger grep egrep sed awk test pkill pgrep";

/// With `_` for `-` after the leading dashes, since launchers accept both.
std::string option_name(const Text& word) {
  std::string name = letters(word);
  name.resize(std::min(name.find('='), name.size()));
  for (std::size_t i = 2; i < name.size(); ++i) name[i] = name[i] == '-' ? '_' : name[i];
  return name;
}

std::optional<Text> after_last(const Text& word, char sign) {
  const auto found = std::find_if(word.rbegin(), word.rend(),
                                  [&](const Symbol& symbol) { return symbol.c == sign; });
  return found == word.rend() ? std::nullopt : std::optional(Text(found.base(), word.end()));
}

/// The options of the launchers in a command, under "launcher option".
class LauncherOptions {
 public:
  LauncherOptions(Context& context, std::span<const Text> words, std::string launcher = "") {
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string name = base_name(words[i]);
      if (is_listed(name, kTorchLaunchers)) launcher = "torchrun";
      if (is_listed(name, kOtherLaunchers)) launcher = name == "mpiexec" ? "mpirun" : name;
      launchers_.try_emplace(launcher);
      if (letters(words[i]).starts_with('-')) {
        add(launcher, words.subspan(i));
      } else if (letters(words[i]).empty() && (i == 0 || !wants_value(words[i - 1]))) {
        launchers_[launcher] = context.unite(launchers_[launcher], context.doubt_of(words[i]));
      }
    }
  }

  static bool wants_value(const Text& word) {
    const std::string text = letters(word);
    return text.starts_with('-') && !is_among('=', text) &&
           !is_listed(option_name(word), kOptionsWithoutValue);
  }

  bool uses(const std::string& launcher) const { return launchers_.contains(launcher); }

  /// Why the launcher may have options that cannot be seen, as in `torchrun $UNSET`.
  std::optional<Number> hidden(const std::string& launcher) const {
    const Doubt doubt = uses(launcher) ? launchers_.at(launcher) : 0;
    return doubt != 0 ? std::optional(Number{.doubt = doubt}) : std::nullopt;
  }

  std::optional<Text> value(const std::string& launcher, std::string_view names) const {
    for (const std::string& name : split(names)) {
      const auto found = values_.find({launcher, name});
      if (found != values_.end()) return found->second;
    }
    return std::nullopt;
  }

 private:
  void add(const std::string& launcher, std::span<const Text> words) {
    std::string name = option_name(words[0]);
    std::optional<Text> value = after_last(words[0], '=');
    if (launcher == "srun" && name.size() > 2 && is_numeral(name[2])) {  // -N4
      value = Text(words[0].begin() + 2, words[0].end());
      name.resize(2);
    }
    if (!value && words.size() > 1) value = words[1];
    if (words[0][0].doubt != 0) value = hole(words[0][0].doubt);
    if (value) values_[{launcher, name}] = *value;
  }

  std::map<std::string, Doubt> launchers_;
  std::map<std::pair<std::string, std::string>, Text> values_;
};

struct SlurmCount {
  std::string_view options;
  std::string_view variables;
};
constexpr SlurmCount kSlurmNodes{"--nodes -N", "SLURM_NNODES SLURM_JOB_NUM_NODES"};
constexpr SlurmCount kSlurmTasks{"--ntasks -n", "SLURM_NTASKS SLURM_NPROCS"};
constexpr SlurmCount kSlurmNodeTasks{"--ntasks_per_node", "SLURM_NTASKS_PER_NODE"};
constexpr SlurmCount kSlurmNodeGpus{"--gpus_per_node --gres",
                                    "SLURM_GPUS_PER_NODE SLURM_GPUS_ON_NODE"};
constexpr SlurmCount kSlurmGpus{"--gpus -G", "SLURM_GPUS"};

class DeviceCounter {
 public:
  DeviceCounter(Context& context, const Variables& variables, std::span<const Text> words,
                std::vector<std::string>& notes)
      : context_(context), variables_(variables), options_(context, words), notes_(notes) {}

  /// The innermost launcher decides.
  std::optional<Number> devices() {
    if (options_.uses("torchrun")) {
      return grid("torchrun", "--nnodes", "--nproc_per_node --nproc");
    }
    if (options_.uses("msrun")) return option("msrun", "--worker_num");
    if (options_.uses("accelerate")) return option("accelerate", "--num_processes");
    if (options_.uses("deepspeed")) {
      const bool has_hosts =
          options_.value("deepspeed", "--hostfile -H") && !option("deepspeed", "--num_nodes");
      if (has_hosts || !option("deepspeed", "--num_gpus")) return std::nullopt;
      return grid("deepspeed", "--num_nodes", "--num_gpus");
    }
    if (const auto ranks = option("mpirun", "-np --np -n --n")) return ranks;
    if (const auto tasks = slurm_devices()) return tasks;
    return options_.hidden("");
  }

 private:
  Number count(const Text& text) {
    if (const Doubt doubt = context_.doubt_of(text); doubt != 0) return {.doubt = doubt};
    // The largest of an elastic 1:4, and the 8 of gpu:h100:8.
    const auto value = to_integer(letters(after_last(text, ':').value_or(text)));
    if (value && *value > 0) return {*value};
    return {.doubt = context_.cause(
                fmt::format("the launcher on {} is given {} as a count: write a number there",
                            context_.where(), in_quotes(letters(text))))};
  }

  std::optional<Number> option(const std::string& launcher, std::string_view names) {
    const std::optional<Text> text = options_.value(launcher, names);
    if (!text) return options_.hidden(launcher);
    const std::string value = letters(*text);
    if (is_among(':', value)) {
      notes_.push_back(fmt::format("the node count {} is read as its largest", in_quotes(value)));
    }
    const std::optional<Number> gpus = slurm(kSlurmNodeGpus);
    return gpus && is_listed(value, "gpu auto") ? *gpus : count(*text);
  }

  std::optional<Number> grid(const std::string& launcher, std::string_view nodes_option,
                             std::string_view processes_option) {
    // An unset word beside a count that is given is most likely room for extra options.
    const bool is_given = options_.value(launcher, processes_option).has_value();
    const bool has_nodes = options_.value(launcher, nodes_option).has_value();
    const auto nodes = is_given && !has_nodes ? std::nullopt : option(launcher, nodes_option);
    const auto processes = option(launcher, processes_option);
    if (!nodes && !processes) return std::nullopt;
    if (!nodes && options_.hidden(launcher)) {
      notes_.push_back(fmt::format("{} has unknown options; one node is assumed", launcher));
    }
    return product(nodes.value_or(Number{1}), processes.value_or(Number{1}));
  }

  Number product(Number first, Number second) {
    Number result{.doubt = context_.unite(first.doubt, second.doubt)};
    if (__builtin_mul_overflow(first.value, second.value, &result.value)) {
      context_.fail("the device count passes the limit of 64 bits; correct the launcher's options");
    }
    return result;
  }

  std::optional<Number> slurm(const SlurmCount& which) {
    std::optional<Text> text = options_.value("srun", which.options);
    if (!text) text = variables_.get(split(which.variables)[0]);
    return text ? std::optional(count(*text)) : std::nullopt;
  }

  std::optional<Number> slurm_devices() {
    // srun's own options outrank the tasks of the whole job.
    const bool is_resized = options_.value("srun", "--nodes -N --ntasks_per_node") &&
                            slurm(kSlurmNodeTasks) && !options_.value("srun", kSlurmTasks.options);
    if (const auto tasks = slurm(kSlurmTasks); tasks && !is_resized) return tasks;
    std::optional<Number> each = slurm(kSlurmNodeTasks);
    if (!each) each = slurm(kSlurmNodeGpus);
    if (!each) return slurm(kSlurmGpus);
    const std::optional<Number> nodes = slurm(kSlurmNodes);
    return nodes ? std::optional(product(*nodes, *each)) : std::nullopt;  // sbatch -N may give it
  }

  Context& context_;
  const Variables& variables_;
  LauncherOptions options_;
  std::vector<std::string>& notes_;
};

/// Where the training program stands among the words before the first training flag.
std::size_t program_place(std::span<const Text> words) {
  const auto is_python = [&](std::size_t i) {
    return i < words.size() && letters(words[i]).ends_with(".py") && words[i][0].c != '-';
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_python(i) && !is_python(i + 1)) return i;
  }
  std::size_t guess = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string text = letters(words[i]);
    const std::string name = base_name(words[i]);
    if (text.starts_with('-') || (i > 0 && LauncherOptions::wants_value(words[i - 1]))) continue;
    guess = i;
    if (!name.empty() && !is_among('=', text) && !name.starts_with("python") &&
        !is_listed(name, "bash sh") && !is_listed(name, kTorchLaunchers) &&
        !is_listed(name, kOtherLaunchers) && !is_listed(name, kWrappers)) {
      break;
    }
  }
  return guess;
}

/// Whether the words from a program's name on have what a marker's command asks for after the name.
bool has_words(const std::string& pattern, std::span<const Text> words) {
  const std::vector<std::string> wanted = split(pattern);
  for (std::size_t index = 1; index < wanted.size(); ++index) {
    const bool has_it = wanted[index].starts_with('-')
                            ? std::ranges::count(words, wanted[index], option_name) > 0
                            : index < words.size() && letters(words[index]) == wanted[index];
    if (!has_it) return false;
  }
  return true;
}

/// Where the training program stands, and which of the marker's commands it is.
std::optional<std::pair<std::size_t, std::string>> find_program(const Words& words,
                                                                const Marker& marker) {
  // A launcher and its options are never longer.
  constexpr std::size_t kLatestPlace = 64;
  const auto flag = std::find_if(words.begin() + 1, words.end(),
                                 [&](const Text& word) { return marker.is_flag(letters(word)); });
  std::vector<std::string> names(std::min(words.size(), kLatestPlace));
  for (std::size_t place = 0; place < names.size(); ++place) names[place] = base_name(words[place]);
  for (const std::string& pattern : marker.commands) {
    if (pattern.starts_with('*') && flag != words.end()) continue;
    const std::string_view command = trim(pattern);
    const std::string_view program = command.substr(0, command.find(' '));
    const bool is_exact = !is_among('*', program);
    for (std::size_t place = 0; place < names.size(); ++place) {
      const bool is_named = is_exact ? program == names[place] : matches_any(program, names[place]);
      if (is_named && has_words(pattern, std::span(words).subspan(place)))
        return std::pair(place, pattern);
    }
  }
  if (flag == words.end()) return std::nullopt;
  return std::pair(program_place({words.begin(), flag}), std::string());
}

/// `ray job submit` gives the job its variables as JSON, where each is `"NAME": "value"`.
void add_ray_variables(Context& context, const Text& json,
                       std::map<std::string, std::string>& environment) {
  std::vector<Text> pieces(1);
  for (const Symbol& symbol : json) {
    if (symbol.c == '"') {
      pieces.emplace_back();
    } else {
      pieces.back().push_back(symbol);
    }
  }
  for (std::size_t at = 1; at + 2 < pieces.size(); at += 2) {
    const std::string name = letters(pieces[at]);
    if (trim(letters(pieces[at + 1])) != ":" || !is_name(name)) continue;
    environment[name] = letters(pieces[at + 2]);
    if (context.doubt_of(pieces[at + 2]) != 0) environment.erase(name);
  }
}

}  // namespace

std::optional<Training> as_training(Context& context, const Variables& variables,
                                    const Words& command, const Marker& marker) {
  const auto found = find_program(command, marker);
  if (!found) return std::nullopt;
  const auto& [place, pattern] = *found;
  const auto launchers = std::span(command).first(place);
  const auto arguments = std::span(command).subspan(place + 1);
  Training training{.line = context.line, .program = base_name(command[place]), .command = pattern};
  if (is_listed(base_name(command[0]), kTextCommands) ||
      is_listed(training.program, kTextCommands)) {
    return std::nullopt;
  }
  if (training.program.empty()) training.program = "the training program";
  training.arguments.assign(arguments.begin(), arguments.end());
  context.spend_steps(command.size());
  if (const auto devices = DeviceCounter(context, variables, launchers, training.notes).devices()) {
    training.devices = number_text(*devices, context.line);
  }
  training.launcher_file = LauncherOptions(context, launchers).value("accelerate", "--config_file");
  training.environment = variables.exported();
  for (std::size_t i = 0; i < launchers.size(); ++i) {
    if (option_name(launchers[i]) != "--runtime_env_json") continue;
    const bool is_apart = !is_among('=', letters(launchers[i])) && i + 1 < launchers.size();
    add_ray_variables(context, launchers[is_apart ? i + 1 : i], training.environment);
  }
  for (const Text& word : launchers) {  // env X=1, mpirun -x X=1
    const std::string text = letters(word);
    const std::string name = text.substr(0, text.find('='));
    if (name == text || !is_name(name)) continue;
    training.environment[name] = text.substr(name.size() + 1);
    if (context.doubt_of(word) != 0) training.environment.erase(name);
  }
  return training;
}

std::optional<Text> script_run_by(std::span<const Text> command) {
  const auto is_script = [](const Text& word) {
    const std::string name = base_name(word);
    return is_among('.', name) && !is_among('=', letters(word)) &&
           is_listed(name.substr(name.rfind('.')), ".sh .bash .slurm .sbatch");
  };
  const std::string head = base_name(command[0]);
  const bool is_shell = is_listed(head, "bash sh zsh sbatch");
  if (!is_shell && !is_script(command[0]) && !is_listed(head, kWrappers) &&
      !is_listed(head, kOtherLaunchers) && !is_listed(head, kTorchLaunchers)) {
    return std::nullopt;
  }
  if (is_shell && command.size() > 1 && !letters(command[1]).empty() && command[1][0].c != '-')
    return command[1];
  for (const Text& word : command) {
    if (is_script(word)) return word;
    if (letters(word).ends_with(".py")) break;
  }
  return std::nullopt;
}

void apply_directives(Context& context, Variables& variables, const Text& script) {
  Words words;
  const std::string text = letters(script);
  for (std::size_t at = text.find("#SBATCH"); at != std::string::npos;
       at = text.find("#SBATCH", at + 1)) {
    if (at > 0 && text[at - 1] != '\n') continue;
    const std::size_t end = text.find_first_of("#\n", at + 1);
    for (const std::string& word : split(text.substr(at, end - at), " \t\"',")) {
      context.spend_steps();
      const bool is_other_resource = word.starts_with("--gres=") && !word.starts_with("--gres=gpu");
      if (!is_other_resource) words.push_back(text_of(word));
    }
  }
  const LauncherOptions options(context, words, "srun");
  const auto give = [&](const SlurmCount& which, const std::optional<Text>& written) {
    std::optional<Text> value;
    if (written) value = after_last(*written, ':').value_or(*written);
    const std::vector<std::string> names = split(which.variables);
    for (const std::string& name : names) {
      if (std::optional<Text> given = variables.get(name)) value = std::move(given);
    }
    const auto number = value ? to_integer(letters(*value)) : std::nullopt;
    for (const std::string& name : names) {
      if (number && !variables.get(name)) variables.set(name, *value);
    }
    return number;
  };
  const auto read = [&](const SlurmCount& which) {
    return give(which, options.value("srun", which.options));
  };
  const auto nodes = read(kSlurmNodes);
  const auto each = read(kSlurmNodeTasks);
  read(kSlurmNodeGpus);
  read(kSlurmGpus);
  std::int64_t tasks = 0;
  if (!read(kSlurmTasks) && nodes && each && !__builtin_mul_overflow(*nodes, *each, &tasks)) {
    give(kSlurmTasks, text_of(std::to_string(tasks)));
  }
}

}  // namespace memest::shell
