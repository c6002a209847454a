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
  double (*read)(Call&);
  const char* help;
};
std::span<const BlockVariable> all_block_variables();

std::optional<int> find_variable(std::string_view name, const Extensions& extensions);
/// Throws with a suggestion for an unknown name.
int variable_named(std::string_view name, const Extensions& extensions);
std::vector<std::string> variable_names(const Extensions& extensions);
std::string variable_name(int id, const Extensions& extensions);
bool is_variable(int id, const Extensions& extensions);
bool is_number(int id);
/// The index among the plugins' fields, if the id is one of those.
std::optional<std::size_t> plugin_field_index(int id);

double read_variable(Call& call, int id);
/// The same outside a formula, where there is no block to ask about.
double read_variable(const Job& job, int id);
/// The same for a variable of any type.
Value variable_value(const Job& job, int id);

}  // namespace memest
