#pragma once

#include "readers/shell/expansion.hpp"
#include "readers/shell/files.hpp"

namespace memest::shell {

/// Whether the text is not empty. An unset variable counts as empty, as in bash.
Status is_filled(Context& context, const Text& text);

/// Decides tests, or says why they cannot be decided. A test of a file is in doubt, unless it
/// finds a file that could be sourced.
class Conditions {
 public:
  Conditions(Context& context, const State& state, Clues& clues, Expander& expander, Files& files)
      : context_(context), state_(state), clues_(clues), expander_(expander), files_(files) {}

  /// The arguments of `test` or [ ], after expansion.
  Status plain_test(Arguments words) { return test(words, false); }
  /// The words between [[ and ]], before expansion.
  Status extended_test(std::span<const Word> written);
  /// Whether one of the labels of an arm of `case` takes the subject.
  Status matches_a_label(const Text& subject, std::span<const Word> labels);

 private:
  struct Test;

  Status test(Arguments words, bool is_extended);
  Status test_any(Test& test);
  Status test_one(Test& test);
  Status both(Status first, Status second);
  Status any(Status first, Status second);
  Status matches(const Text& text, const Text& pattern);
  Status matches_exactly(const Text& text, const Text& pattern);
  Status compare(const Text& left, const std::string& sign, const Text& right, bool is_extended);
  Status inspect(const std::string& option, const Text& operand);

  Context& context_;
  const State& state_;
  Clues& clues_;
  Expander& expander_;
  Files& files_;
};

}  // namespace memest::shell
