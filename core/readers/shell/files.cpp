#include "readers/shell/files.hpp"

#include <filesystem>

#include "readers/document/document.hpp"
#include "readers/shell/builtins.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

namespace fs = std::filesystem;

/// A look at the disk costs about as much as so many commands.
constexpr std::size_t kStepsPerLookup = 20;
constexpr std::size_t kLongestPath = 4096;
/// The folders that pushd has left, under a name that no script can write.
constexpr const char* kFolderStack = "-folders";

/// Such a file describes the machine and not the job, and the job's machine may be another one.
bool belongs_to_machine(const std::string& path) {
  const auto folders = {"/etc/", "/proc/", "/sys/", "/usr/local/Ascend/", "/usr/share/"};
  return is_listed(fs::path(path).filename().string(),
                   "activate deactivate conda.sh mamba.sh .bashrc .bash_profile .profile .zshrc "
                   "setvars.sh setup-env.sh") ||
         std::ranges::any_of(folders, [&](const char* folder) { return path.starts_with(folder); });
}

std::string without_last_slashes(std::string path) {
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace

std::optional<std::string> Files::absolute(const Text& path) {
  Text whole = path;
  if (path.empty() || path[0].c == '~') return std::nullopt;
  if (path[0].c != '/')
    whole = joined(Words{state_.variables.get_or_hole("PWD"), path}, text_of("/"));
  if (context_.doubt_of(whole) != 0 || whole.size() > kLongestPath) return std::nullopt;
  return without_last_slashes(fs::path(letters(whole)).lexically_normal().string());
}

void Files::change_folder(const std::string& command, Arguments arguments) {
  Variables& variables = state_.variables;
  take_options(arguments);
  const std::optional<std::string> path = arguments.empty() ? std::nullopt : absolute(arguments[0]);
  Text folder = path ? text_of(*path) : hole(context_.unsupported("a folder"));
  Variable stack = variables.copy(kFolderStack);
  stack.is_array = true;
  if (command == "pushd") stack.push(variables.get_or_hole("PWD"));
  if (command == "popd" && !stack.items.empty()) {
    folder = stack.items.extract(std::prev(stack.items.end())).mapped();
  }
  variables.put(kFolderStack, std::move(stack));
  variables.set("OLDPWD", variables.get_or_hole("PWD"));
  variables.set("PWD", std::move(folder));
}

std::optional<Text> Files::output_of(const std::string& command, Arguments arguments) {
  if (!is_listed(command, "pwd dirname basename realpath readlink")) return std::nullopt;
  const std::string options = take_options(arguments);
  const Words operands =
      command == "pwd" ? Words{text_of(".")} : Words(arguments.begin(), arguments.end());
  if (operands.size() != 1 || context_.doubt_of(operands[0]) != 0) return std::nullopt;
  const fs::path path = without_last_slashes(letters(operands[0]));
  std::optional<std::string> result;
  if (command == "dirname") {
    result = path.has_parent_path() ? path.parent_path().string() : ".";
  } else if (command == "basename") {
    result = path.filename().string();
  } else if (command == "pwd") {
    result = absolute(operands[0]);
  } else if (const auto whole = absolute(operands[0]);
             whole && (command == "realpath" || !options.empty())) {
    context_.spend_steps(kStepsPerLookup);
    std::error_code error;
    const fs::path real = fs::weakly_canonical(*whole, error);
    if (!error) result = real.string();
  }
  if (!result || options.find_first_not_of("-femPL") != std::string::npos) return std::nullopt;
  return text_of(*result + '\n', context_.line);
}

void Files::note_written(const Text& path) { written_.insert(base_name(path)); }

std::optional<std::string> Files::find(const Text& path) {
  if (context_.doubt_of(path) != 0 || written_.contains(base_name(path))) return std::nullopt;
  context_.spend_steps(kStepsPerLookup);
  const fs::path beside = fs::path(context_.file_of(context_.line)).parent_path() / letters(path);
  const fs::path beside_script = fs::path(context_.file_of(0)).parent_path() / letters(path);
  for (const fs::path& candidate : {fs::path(absolute(path).value_or("")), beside_script, beside}) {
    std::error_code error;
    if (fs::is_regular_file(candidate, error) &&
        !belongs_to_machine(fs::canonical(candidate, error).string())) {
      return fs::absolute(candidate, error).lexically_normal().string();
    }
  }
  return std::nullopt;
}

std::optional<Text> Files::read(const Text& path) {
  if (const std::optional<std::string> found = find(path)) {
    return context_.add_file(*found, read_source(*found).text);
  }
  const std::string name = base_name(path);
  // Ascend's set_env.sh is installed in many places.
  if (belongs_to_machine(letters(path)) || name == "set_env.sh") {
    context_.warn(
        fmt::format("{} is not read, and is taken to set up only the machine; if it sets a "
                    "variable that the flags use, pass that with --env",
                    in_quotes(name)));
  } else {
    state_.variables.overlook(name.empty() ? "a sourced file of unknown name"
                                           : "the unread file " + in_quotes(name));
  }
  return std::nullopt;
}

}  // namespace memest::shell
