#pragma once

#include "support/value.hpp"

namespace memest {

/// configs/megatron_flags.yaml, with the flags of further forks.
const Value& flag_table();

/// The phrase of the entry whose names include this one, in one of the table's mappings.
const Value* entry_for(const Value& entries, const std::string& name);

/// What the table says of a flag that is not priced.
struct FlagListing {
  bool is_listed = false;
  const Value* refusal = nullptr;
  const Value* left_out = nullptr;
};
FlagListing listing_of(const std::string& name);

std::string with_dashes(std::string name);

}  // namespace memest
