#pragma once

#include "readers/shell/context.hpp"

namespace memest::shell {

/// Collects the words that an expansion gives.
class Fields {
 public:
  /// Many words, one word, or one pattern in which quoted text has backslashes.
  enum Mode { split, whole, pattern };
  /// `separators` is the value of IFS.
  Fields(Context& context, Mode mode, const Text& separators = {})
      : context_(context),
        mode_(mode),
        separators_(letters(separators)),
        doubt_(context.doubt_of(separators)) {}

  /// Adds the result of an expansion, which is split unless it is in quotes.
  void add(const Text& text, bool is_quoted);
  /// Adds text that is written outside quotes. It is never split.
  void add_plain(const Text& text);
  /// Parts the items of $@.
  void next_item(bool is_quoted);
  void end_word() { is_open_ = follows_blank_ = false; }
  bool splits() const { return mode_ == split; }
  Words take() { return std::move(words_); }

 private:
  void open();
  void push(Symbol symbol, bool is_quoted);
  void separate(char separator);

  Context& context_;
  Mode mode_;
  std::string separators_;
  Doubt doubt_;  // about the separators
  Words words_;
  bool is_open_ = false;
  bool follows_blank_ = false;  // whether a blank has just ended a word
};

}  // namespace memest::shell
