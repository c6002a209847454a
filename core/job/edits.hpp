#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "job/job.hpp"

// How a plan is written back into a recipe and the files that it points to.

namespace memest {

/// An entry of a format's `paste`: the keys of one input that state a field, or one of its values.
struct KeysOfField {
  Field field;
  Value only_for;  ///< Null for every value.
  std::string file;
  /// Dotted keys, each with its value for the planned job.
  std::vector<std::pair<std::string, std::function<Value(const Job&)>>> keys;
};

/// For each input's name, dotted keys to read it with, as if they were written in it.
using Edits = std::map<std::string, Value::Map>;

/// Where a recipe's own keys are written.
struct RecipeSource {
  std::string format;
  std::string name;
  std::string config;    ///< The file itself, or the one that a command line names, if any.
  Value command_keys;    ///< What a command line states; null for a file.
  bool assigns = false;  ///< The command line has `key=value` words, and not only flags.
  Value files;           ///< The format's keys that take a path or a whole mapping.
};

}  // namespace memest
