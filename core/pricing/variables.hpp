#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pricing/call.hpp"

// One space of ids for all that an expression or a hook can read by name: the fields, the
// quantities, the block being priced, and the fields of plugins. A field's id is its index.

namespace memest {

struct BlockVariable {
  const char* name;
  std::string_view aliases;
  double (*read)(Call&);  ///< Null for text.
  const char* help;
  int first_minor = 0;
};
std::span<const BlockVariable> all_block_variables();

std::optional<int> find_builtin_variable(std::string_view name);
/// The field of a plugin that applies comes before a built-in name.
std::optional<int> find_variable(std::string_view name, const Extensions& extensions);
/// Throws with a suggestion for an unknown name.
int variable_named(std::string_view name, const Extensions& extensions);
std::vector<std::string> variable_names(const Extensions& extensions);
std::string variable_name(int id, const Extensions& extensions);
bool is_variable(int id, const Extensions& extensions);
bool is_number(int id, const Extensions& extensions);
/// The minor version of the plugin ABI that first had a built-in variable.
int first_minor_of(int id);
int plugin_field_id(std::size_t index);
/// The index among the plugins' fields, if the id is one of those.
std::optional<std::size_t> plugin_field_index(int id);

double read_variable(Call& call, int id);
/// Whether it may change with the micro-batch, recompute or the chunks.
bool varies_within_layout(int id);
/// The same outside a formula, where there is no block to ask about.
double read_variable(FieldReader& reader, int id, const Extensions& extensions);
double read_variable(const Job& job, int id);
/// The same for a variable of any type.
Value variable_value(Call& call, int id);
Value variable_value(const Job& job, int id);

}  // namespace memest
