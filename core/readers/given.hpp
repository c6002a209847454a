#pragma once

#include "readers/formats.hpp"

// An input that is parsed and recognised, but not yet read into a job.

namespace memest {

struct Given {
  std::string name;
  Value document;  ///< Null for a script.
  const Format* format = nullptr;
  std::optional<Launch> launch;
};

/// Starts a new source, which beats those before it.
void begin_input(const Value& document, const std::string& name, Spec& spec);
void read_given(const Given& given, const ReadOptions& options, Spec& spec);

/// Reads a recipe with the model that it names and the files that it points to. One of `others`
/// stands for such a model or file.
void read_recipe(const Given& recipe, std::span<const Given> others, const ReadOptions& options,
                 Spec& spec);

}  // namespace memest
