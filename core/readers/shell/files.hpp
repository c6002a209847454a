#pragma once

#include <set>

#include "readers/shell/state.hpp"

namespace memest::shell {

/// Works out paths, and reads the files that a script sources. $PWD is the script's current folder.
class Files {
 public:
  Files(Context& context, State& state) : context_(context), state_(state) {}

  /// cd, pushd or popd. The folder is taken to exist.
  void change_folder(const std::string& command, Arguments arguments);
  /// What pwd, dirname, basename, realpath or readlink -f prints. Nothing for any other command.
  std::optional<Text> output_of(const std::string& command, Arguments arguments);
  /// Marks a file that the script changes, so that what it holds now is not read.
  void note_written(const Text& path);
  /// The regular file that `path` names, from the current folder or else from the script's.
  std::optional<std::string> find(const Text& path);
  /// The text of a file to source. If it cannot be read, what it may set is put in doubt.
  std::optional<Text> read(const Text& path);

 private:
  /// Nothing if the path, or the folder that it starts from, is unknown.
  std::optional<std::string> absolute(const Text& path);

  Context& context_;
  State& state_;
  std::set<std::string> written_;  // without folders, which are often unknown
};

}  // namespace memest::shell
