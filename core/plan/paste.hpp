#pragma once

#include "plan/plan.hpp"

namespace memest {

/// A plan in the terms of the input's own format.
struct Paste {
  std::string format;               ///< megatron, mindformers, or options for memest itself.
  std::vector<std::string> remove;  ///< Megatron flags to take out first, with their values.
  std::string text;
  Value::Map assumes;  ///< Fields that options set, and that the text does not state.
};

/// `--set` options, quoted for a shell.
std::string set_options(const Value::Map& set);

Paste paste_of(const Model& model, const Plan& plan);

}  // namespace memest
