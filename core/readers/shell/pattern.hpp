#pragma once

#include "readers/shell/context.hpp"

namespace memest::shell {

/// A pattern with * ? [...] and backslashes, matched by fnmatch(3). Only a star or a ? takes a
/// hole. The work counts towards the script's limits.
class Pattern {
 public:
  Pattern(Context& context, std::string pattern);

  bool matches(std::span<const Symbol> text) const;
  /// `text` without the match that `operation` names: # ## % or %%.
  Text removed(const Text& text, std::string_view operation) const;
  /// The same for / // /# and /%.
  Text replaced(const Text& text, std::string_view operation, const Text& replacement) const;

 private:
  enum class Side { start, end };

  bool fits(const std::string& pattern, std::string_view text) const;
  /// The length of the longest or shortest match at one side of `text`.
  std::optional<std::size_t> match_at(Side side, std::string_view text, bool wants_longest) const;

  Context& context_;
  std::string pattern_;
  std::size_t longest_match_;
  std::size_t cost_per_byte_;
};

}  // namespace memest::shell
