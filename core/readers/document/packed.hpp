#pragma once

#include <string>
#include <string_view>

#include "memest/value.hpp"

// A parsed document as bytes, which are much cheaper to read than its text. Only the build writes
// them, for the files of configs/, so they are trusted and have no version.

namespace memest {

/// Takes what `parse_yaml` gives: null, text, lists and maps, each with its line.
std::string pack(const Value& document);
/// Each value's place is in the file `name`.
Value unpack(std::string_view bytes, std::string name);

struct PackedEntry {
  std::string_view key;
  std::string_view bytes;
};
/// The entries of a packed map, with their values still packed.
std::vector<PackedEntry> packed_entries(std::string_view bytes);

}  // namespace memest
