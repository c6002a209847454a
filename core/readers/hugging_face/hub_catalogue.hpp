#pragma once

#include <optional>
#include <string_view>

#include "readers/hugging_face/hub.hpp"

// The sizes of well-known models, in configs/models.jsonl. docs/models.md describes an entry.

namespace memest {

/// Parses only the entry that holds this id.
std::optional<FoundModel> catalogued_model(std::string_view id);
/// Every entry, parsed.
Value::List catalogue_entries();

}  // namespace memest
