#pragma once

#include <bitset>

#include "readers/shell/context.hpp"

namespace memest::shell {

/// A pattern with * ? [...] and backslashes. It follows every way to match at once, and so never
/// backtracks.
class Pattern {
 public:
  Pattern(Context& context, std::string_view pattern);

  /// The lengths of the starts of `text` that match, shortest first.
  std::vector<std::size_t> match_lengths(std::span<const Cell> text) const;
  bool matches(std::span<const Cell> text) const;
  /// `text` without the match that `operation` names: # ## % or %%.
  Text removed(const Text& text, std::string_view operation) const;
  /// The same for / // /# and /%.
  Text replaced(const Text& text, std::string_view operation, const Text& replacement) const;

 private:
  struct Item {
    std::bitset<256> accepts;
    bool repeats = false;
  };
  Context& context_;
  std::vector<Item> items_;
};

}  // namespace memest::shell
