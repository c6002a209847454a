#pragma once

#include <span>

#include "job/edits.hpp"
#include "readers/shell/launch.hpp"

// Keys that a command line lays over a config: `--a.b VALUE`, `--a.b=VALUE`, `--flag`, `a.b=VALUE`.

namespace memest {

struct Override {
  std::string key;  ///< Folded, with its dots. Empty for a word that belongs to no key.
  Value value;
  std::vector<std::string> unknown;  ///< As a `ScriptWord` has them.
  bool is_assignment = false;
};

/// A flag takes the words up to the next key; of several, a list. Values lie in `file`.
std::vector<Override> parse_overrides(std::span<const ScriptWord> words, const std::string& file);
/// `value` under a dotted key, in place of any key that differs only in spelling.
Value with_key(const Value& document, std::string_view key, const Value& value);
/// The document of the input `name`, with the keys that `edits` has for it.
Value with_edits(Value document, const std::string& name, const Edits& edits);
/// The document under the words that follow `--`.
Value with_overrides(const Value& document, const std::vector<std::string>& words);

}  // namespace memest
