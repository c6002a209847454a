#pragma once

#include "readers/shell/syntax.hpp"

namespace memest::shell {

/// The words that a{b,c} or {1..4} stands for. Braces of any other form that bash would expand
/// make the word unknown.
std::vector<Word> expand_braces(Context& context, const Word& word);

}  // namespace memest::shell
