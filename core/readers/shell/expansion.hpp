#pragma once

#include "readers/shell/fields.hpp"
#include "readers/shell/state.hpp"
#include "readers/shell/syntax.hpp"

namespace memest::shell {

/// Expands words as bash does, with holes for what is unknown. File names are not matched, so a
/// pattern stays as it is written. Like bash, it may set variables, as in ${X:=1} and $((X++)).
class Expander {
 public:
  /// Gives the output of the commands in a $(...).
  using Substitution = std::function<Text(const SyntaxNode&)>;

  Expander(Context& context, State& state, Clues& clues, Substitution output_of)
      : context_(context), state_(state), clues_(clues), output_of_(std::move(output_of)) {}

  /// The arguments that `written` becomes, split at IFS outside quotes.
  Words words(std::span<const Word> written);
  /// The same for an array or a `for`, where a pattern for files stands for any number of items.
  Words items(std::span<const Word> written);
  /// The characters at which words are split.
  Text separators() const;
  /// One text without splitting, as on the right of an assignment.
  Text whole(const Word& word);
  /// The same, with backslashes before the special characters that were in quotes.
  Text pattern(const Word& word);
  /// The here-document or here-string of a command, which must have one.
  Text input_of(const SyntaxNode& node);
  Number evaluate(const Text& expression);
  /// The item of the array `name` that a subscript picks; if that is unknown, `doubt` says why.
  std::optional<Key> key_of(const std::string& name, const Text& subscript, Doubt& doubt);

 private:
  struct Parameter;

  Text one_field(Fields fields, const Word& word);
  /// Only in the operand of ${X:-a b} is plain text split.
  void expand_into(Fields& fields, const Word& word, bool is_operand = false);
  void add_items(Fields& fields, const Part& part, const Parameter& parameter);
  Parameter look_up(const Part& part);
  Parameter look_up(const std::string& name);
  Parameter look_up_all(const std::string& name, bool wants_keys) const;
  void expand_parameter(Fields& fields, const Part& part);
  bool apply_default(Fields& fields, const Part& part, Parameter& parameter);
  void apply_slice(const Part& part, Parameter& parameter);
  Text edited(const Part& part, Text text);

  Context& context_;
  State& state_;
  Clues& clues_;
  Substitution output_of_;
};

}  // namespace memest::shell
