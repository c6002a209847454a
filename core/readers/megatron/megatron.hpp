#pragma once

#include "readers/section.hpp"
#include "readers/shell/launch.hpp"

namespace memest {

/// Whether a word is one of the flags that mark a Megatron training command.
bool is_training_flag(std::string_view word);

/// One use of a flag, on a command line or as the key of a file.
struct Flag {
  std::string name;  ///< Megatron's, with dashes inside and none before.
  ScriptWord word;
  std::vector<ScriptWord> values;
  /// For a key: its name, and a value that has its place. Messages then name that, not the flag.
  std::optional<Entry> key = {};
};

/// Each takes a flag's name with dashes or underscores.
bool is_priced_flag(std::string name);
bool is_known_flag(std::string name);
bool is_switch_flag(std::string name);
bool is_list_flag(std::string name);

/// Reads flags in place of a launch's arguments.
void read_megatron_flags(const std::vector<Flag>& given_flags, const Launch& launch,
                         const std::string& path, Spec& spec);

/// A launch's flags, sorted by the table in configs/.
struct SortedFlags {
  Value priced;  ///< Name to value.
  Value given;   ///< Of every flag that is certain and not switched off: name to a list of words.
};
SortedFlags sort_flags(const std::vector<Flag>& flags, const std::string& path, Spec& spec);

/// Whether any of these space-separated tests holds: `name`, or `name=word`.
bool has_any_flag(const Value& given, std::string_view tests);

/// Lets a field follow a rule, unless an earlier file's word on it stands.
void follow_in_flags(Spec& spec, Field field, Follower::Rule rule);

/// Each states what the table cannot of one part of the job. `flags` holds the priced ones.
void read_megatron_model(const Section& flags, const Value& given, Spec& spec);
void read_megatron_layers(const Section& flags, const Launch& launch, Spec& spec);
void read_megatron_pipeline(const Section& flags, Spec& spec);
void read_megatron_training(const Section& flags, Spec& spec);
void read_megatron_tuning(const Section& flags, Spec& spec);
void read_megatron_kernels(const Section& flags, const Value& given, const Launch& launch,
                           Spec& spec);
void read_megatron_demands(const Value& given, Spec& spec);

/// Expands a layout such as `Et*2|(tt|)*5t|tmL`. Throws the cause.
std::string expand_layout(std::string_view text);
/// Evaluates a Python list expression such as `([0]*3+[1]*11)`. Throws the cause.
std::vector<int> expand_list(std::string_view text);

}  // namespace memest
