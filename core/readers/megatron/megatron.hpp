#pragma once

#include "readers/section.hpp"
#include "readers/shell/launch.hpp"

namespace memest {

/// Whether a word is one of the flags that mark a Megatron training command.
bool is_training_flag(std::string_view word);

/// Sorts a launch's flags by the table in configs/, and returns the priced ones as a mapping from
/// name to value. Notes the rest, and throws if a value that matters is unknown.
Value gather_flags(const Launch& launch, const std::string& path, Spec& spec);

/// Each states what the table cannot of one part of the job. `flags` is what `gather_flags` gave.
void read_megatron_model(const Section& flags, Spec& spec);
void read_megatron_pipeline(const Section& flags, Spec& spec);
void read_megatron_training(const Section& flags, Spec& spec);

/// Expands a layout such as `Et*2|(tt|)*5t|tmL`. Throws the cause.
std::string expand_layout(std::string_view text);
/// Evaluates a Python list expression such as `([0]*3+[1]*11)`. Throws the cause.
std::vector<int> expand_list(std::string_view text);

}  // namespace memest
