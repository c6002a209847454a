#pragma once

#include <memory>

#include "readers/shell/context.hpp"

// Bash's grammar, as a tree. Words are parsed in syntax_words.cpp, commands in syntax_commands.cpp.

namespace memest::shell {

struct Part;
struct SyntaxNode;
using Word = std::vector<Part>;

struct Part {
  enum Kind { literal, parameter, arithmetic, command, unsupported };
  Kind kind = literal;
  bool is_quoted = false;
  Text text;
  std::string name;
  char prefix = 0;  // # for a length, ! for an indirect name or an array's keys
  std::optional<Word> subscript;
  std::string operation;  // such as :- or ##
  std::vector<Word> operands;
  std::shared_ptr<const SyntaxNode> body;
};

struct Assignment {
  std::string name;  // empty for an item of an array
  std::optional<Word> subscript;
  bool appends = false;
  bool is_array = false;
  Word value;
  std::vector<Assignment> items;
};

struct HereDocument {
  std::string delimiter;
  bool strips_tabs = false;
  bool is_quoted = false;
  Text body;
  std::optional<Word> string;  // in place of a body, after <<<
};

struct SyntaxNode {
  enum Kind {
    simple,       // assignments, words
    sequence,     // children
    chain,        // children, each joined to the last by its `link`
    pipeline,     // children
    subshell,     // one child
    choice,       // if: condition, body, condition, body ... and perhaps a last body
    selection,    // case: one word; each child is a body, with its patterns as `labels`
    for_each,     // name, words, one child
    repetition,   // condition, body, and perhaps what to do between turns
    definition,   // name, `function`
    calculation,  // (( one word ))
    test,         // [[ words ]]
  };
  Kind kind = sequence;
  int line = 0;
  char link = 0;  // & or | in a chain; in a case, & for ;& and ; for ;;&
  bool is_negated = false;
  bool is_background = false;
  bool redirects_output = false;
  std::string name;
  std::vector<Assignment> assignments;
  std::vector<Word> words;
  std::vector<Word> labels;
  std::vector<Word> outputs;  // the files that it is redirected to
  std::vector<SyntaxNode> children;
  std::shared_ptr<const SyntaxNode> function;
  std::shared_ptr<HereDocument> input;
};

/// The text of a word that has no quotes or expansions, else nothing.
std::string bare_text(const Word& word);
bool is_declaration(std::string_view command);

class Parser {
 public:
  Parser(Context& context, std::span<const Symbol> text) : context_(context), text_(text) {}

  /// One command at a time, as bash reads them, so that text after `exit` need not be valid.
  std::optional<SyntaxNode> next();
  bool starts_with_flag();
  /// The whole text as words that only blanks end.
  std::vector<Word> flags();
  /// The whole text as a here-document expands it.
  Word document();

 private:
  enum class Quoting { none, double_quotes, document };

  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead].c : '\0';
  }
  bool sees(std::string_view token) const;
  bool take(std::string_view token);
  bool sees_keyword(std::string_view keyword) const;
  bool take_keyword(std::string_view keyword);
  void expect(std::string_view token, int opened);
  int line();
  void skip_blanks();
  void skip_lines();

  Word word(std::string_view stops, Quoting quoting = Quoting::none);
  Word plain_word();
  void add_literal(Word& word, std::size_t count, bool is_quoted);
  void escape(Word& word, Quoting quoting);
  void single_quotes(Word& word, bool has_escapes);
  void double_quotes(Word& word);
  Part backquotes();
  void dollar(Word& word, Quoting quoting);
  std::string parameter_name(bool is_braced);
  Part braces(Quoting quoting);
  std::optional<std::size_t> closing(std::size_t open);
  Word inner_word(std::size_t begin, std::size_t end);
  std::optional<Word> bracketed();
  std::optional<std::span<const Symbol>> double_parentheses();
  std::optional<Assignment> assignment(bool is_item);

  SyntaxNode node(SyntaxNode::Kind kind);
  [[noreturn]] void unexpected();
  SyntaxNode list();
  SyntaxNode statement();
  SyntaxNode pipeline();
  SyntaxNode command();
  std::optional<SyntaxNode> compound();
  SyntaxNode simple();
  SyntaxNode definition(std::string name);
  SyntaxNode choice();
  SyntaxNode selection();
  SyntaxNode loop_body();
  SyntaxNode for_loop();
  SyntaxNode counting_loop(std::span<const Symbol> header);
  SyntaxNode test();
  bool redirection(SyntaxNode& command);
  void read_document(HereDocument& document);

  Context& context_;
  std::span<const Symbol> text_;
  std::size_t at_ = 0;
  std::vector<std::shared_ptr<HereDocument>> pending_;
};

}  // namespace memest::shell
