// Parses words: quotes, expansions and assignments.

#include <utility>

#include "readers/shell/syntax.hpp"
#include "support/text.hpp"

namespace memest::shell {

std::string bare_text(const Word& word) {
  const bool is_bare = word.size() == 1 && word[0].kind == Part::literal && !word[0].is_quoted;
  return is_bare ? letters(word[0].text) : "";
}

bool Parser::sees(std::string_view token) const {
  for (std::size_t i = 0; i < token.size(); ++i) {
    if (peek(i) != token[i]) return false;
  }
  return true;
}

bool Parser::take(std::string_view token) {
  if (!sees(token)) return false;
  at_ += token.size();
  return true;
}

bool Parser::sees_keyword(std::string_view keyword) const {
  const char after = peek(keyword.size());
  return sees(keyword) && (after == '\0' || is_among(after, " \t\n;&|()<>") ||
                           (after == '\\' && peek(keyword.size() + 1) == '\n'));
}

bool Parser::take_keyword(std::string_view keyword) {
  return sees_keyword(keyword) && take(keyword);
}

void Parser::expect(std::string_view token, int opened) {
  if (is_name(token) ? take_keyword(token) : take(token)) return;
  context_.line = opened;
  context_.fail(fmt::format("what starts here lacks its {0}; add the {0}", token));
}

int Parser::line() {
  if (at_ < text_.size() && text_[at_].line != 0) context_.line = text_[at_].line;
  return context_.line;
}

void Parser::skip_blanks() {
  while (peek() == ' ' || peek() == '\t' || sees("\\\n")) at_ += peek() == '\\' ? 2 : 1;
  if (peek() != '#') return;
  while (peek() != '\0' && peek() != '\n') ++at_;
}

void Parser::skip_lines() {
  for (skip_blanks(); take("\n"); skip_blanks()) {
    for (const auto& document : pending_) read_document(*document);
    pending_.clear();
  }
}

void Parser::add_literal(Word& word, std::size_t count, bool is_quoted) {
  if (word.empty() || word.back().kind != Part::literal || word.back().is_quoted != is_quoted) {
    context_.spend_steps();
    word.push_back({.is_quoted = is_quoted});
  }
  append(word.back().text, text_.subspan(at_, count));
  at_ += count;
}

void Parser::escape(Word& word, Quoting quoting) {
  if (take("\\\n")) return;
  const bool escapes = quoting == Quoting::none || is_among(peek(1), "$`\\") ||
                       (quoting == Quoting::double_quotes && peek(1) == '"');
  if (escapes) ++at_;
  if (peek() != '\0') add_literal(word, 1, true);
}

void Parser::single_quotes(Word& word, bool has_escapes) {
  const int opened = line();
  add_literal(word, 0, true);
  while (peek() != '\0' && peek() != '\'') {
    const bool is_escaped = has_escapes && is_among(peek(1), "nt'\"\\") && take("\\");
    if (has_escapes && !is_escaped && peek() == '\\') word.push_back({.kind = Part::unsupported});
    add_literal(word, 1, true);
    char& c = word.back().text.back().c;
    if (is_escaped && is_among(c, "nt")) c = c == 'n' ? '\n' : '\t';
  }
  expect("'", opened);
}

void Parser::double_quotes(Word& word) {
  const int opened = line();
  Word inside = this->word("\"", Quoting::double_quotes);
  if (inside.empty()) add_literal(word, 0, true);
  std::ranges::move(inside, std::back_inserter(word));
  expect("\"", opened);
}

Part Parser::backquotes() {
  const int opened = line();
  Text inside;
  for (; peek() != '\0' && peek() != '`'; ++at_) {
    if (peek() == '\\' && is_among(peek(1), "$`\\")) ++at_;
    inside.push_back(text_[at_]);
  }
  expect("`", opened);
  context_.spend_bytes(inside.size());
  return {.kind = Part::command,
          .body = std::make_shared<SyntaxNode>(Parser(context_, inside).list())};
}

std::optional<std::size_t> Parser::closing(std::size_t open) {
  const char opener = text_[open].c;
  const char closer = opener == '(' ? ')' : ']';
  std::size_t end = open;
  for (std::size_t depth = 0; end < text_.size(); ++end) {
    if (text_[end].c == opener) ++depth;
    if (text_[end].c == closer && --depth == 0) break;
  }
  context_.spend_bytes(end - open);
  return end < text_.size() ? std::optional(end) : std::nullopt;
}

Word Parser::inner_word(std::size_t begin, std::size_t end) {
  return Parser(context_, text_.subspan(begin, end - begin)).word("");
}

std::optional<Word> Parser::bracketed() {
  const std::optional<std::size_t> end = peek() == '[' ? closing(at_) : std::nullopt;
  if (!end) return std::nullopt;
  return inner_word(std::exchange(at_, *end + 1) + 1, *end);
}

std::optional<std::span<const Symbol>> Parser::double_parentheses() {
  const std::optional<std::size_t> end = sees("((") ? closing(at_ + 1) : std::nullopt;
  if (!end || peek(*end + 1 - at_) != ')') return std::nullopt;
  const std::size_t begin = std::exchange(at_, *end + 2) + 2;
  return text_.subspan(begin, *end - begin);
}

std::string Parser::parameter_name(bool is_braced) {
  if (is_among(peek(), "@*#?$!-") || (!is_braced && is_numeral(peek()))) return {text_[at_++].c};
  std::string name;
  while (is_name_letter(peek()) && name.size() < kLongestName) name += text_[at_++].c;
  return name;
}

Part Parser::braces(Quoting quoting) {
  const int opened = line();
  Part part{.kind = Part::parameter};
  if (is_among(peek(), "#!") && (is_name_letter(peek(1)) || is_among(peek(1), "@*"))) {
    part.prefix = text_[at_++].c;
  }
  part.name = parameter_name(true);
  part.subscript = bracketed();
  for (const char* operation : {":-", ":=", ":+", ":?", "-", "=",  "+", "?",  "##", "#", "%%",
                                "%",  "//", "/#", "/%", "/", "^^", "^", ",,", ",",  ":"}) {
    if (part.operation.empty() && take(operation)) part.operation = operation;
  }
  const std::string& operation = part.operation;
  // Such as ${X^^[ab]}, which changes only some letters.
  if (!operation.empty() && is_among(operation[0], "^,") && peek() != '}')
    part.kind = Part::unsupported;
  if (part.name.empty() || (operation.empty() && peek() != '}')) part.kind = Part::unsupported;
  if (operation == ":" || operation.starts_with('/')) {
    part.operands.push_back(word(operation == ":" ? ":}" : "/}"));
    if (take(operation.substr(0, 1))) part.operands.push_back(word("}"));
  } else {
    // Quotes around the braces reach a default, but not a pattern.
    const bool is_default = !operation.empty() && is_among(operation.back(), "-=+?");
    const bool is_quoted = is_default && quoting != Quoting::none;
    part.operands.push_back(word("}", is_quoted ? Quoting::double_quotes : Quoting::none));
    const auto has_escapes = [](const Part& each) {
      return letters(each.text).find("$'") != std::string::npos;
    };
    if (std::ranges::any_of(part.operands[0], has_escapes)) part.kind = Part::unsupported;
  }
  expect("}", opened);
  return part;
}

void Parser::dollar(Word& word, Quoting quoting) {
  const bool is_quoted = quoting != Quoting::none;
  if (!is_quoted && take("$'")) return single_quotes(word, true);
  if (!is_quoted && take("$\"")) return double_quotes(word);
  if (!is_name_letter(peek(1)) && !is_among(peek(1), "({[@*#?$!-")) {
    return add_literal(word, 1, is_quoted);
  }
  const int opened = line();
  context_.spend_steps();
  ++at_;
  Part part{.kind = Part::arithmetic};
  if (const auto inside = double_parentheses()) {
    part.operands.push_back(Parser(context_, *inside).word(""));
  } else if (std::optional<Word> old_style = bracketed()) {
    part.operands.push_back(std::move(*old_style));
  } else if (take("(")) {
    part = {.kind = Part::command, .body = std::make_shared<SyntaxNode>(list())};
    expect(")", opened);
  } else if (take("{")) {
    part = braces(quoting);
  } else {
    if (peek() == '[') expect("]", opened);
    part = {.kind = Part::parameter, .name = parameter_name(false)};
  }
  part.is_quoted = is_quoted;
  word.push_back(std::move(part));
}

Word Parser::word(std::string_view stops, Quoting quoting) {
  const Context::Level level(context_, Context::Level::syntax);
  context_.spend_steps();
  const bool is_quoted = quoting != Quoting::none;
  Word result;
  while (peek() != '\0' && !is_among(peek(), stops)) {
    if (peek() == '\\') {
      escape(result, quoting);
    } else if (peek() == '$') {
      dollar(result, quoting);
    } else if (!is_quoted && take("'")) {
      single_quotes(result, false);
    } else if (quoting != Quoting::document && take("\"")) {
      double_quotes(result);
    } else if (take("`")) {
      result.push_back(backquotes());
      result.back().is_quoted = is_quoted;
    } else {
      add_literal(result, 1, is_quoted);
    }
  }
  return result;
}

Word Parser::plain_word() {
  const int opened = line();
  if (take("<(") || take(">(")) {
    list();
    expect(")", opened);
    return {{.kind = Part::unsupported}};
  }
  const std::size_t start = at_;
  Word result = word(" \t\n;&|()<>");
  if (at_ == start) unexpected();
  // An extended pattern, such as @(a|b).
  if (peek() == '(' && is_among(text_[at_ - 1].c, "@+?*!")) {
    at_ = closing(at_).value_or(at_) + 1;
    result.push_back({.kind = Part::unsupported});
    word(" \t\n;&|()<>");
  }
  return result;
}

std::optional<Assignment> Parser::assignment(bool is_item) {
  const std::size_t start = at_;
  const int opened = line();
  Assignment result;
  if (!is_item && is_name_letter(peek())) result.name = parameter_name(true);
  const bool is_named = is_name(result.name);
  if (is_named || is_item) result.subscript = bracketed();
  result.appends = take("+");
  if (!(is_named || result.subscript) || !take("=")) {
    at_ = start;
    return std::nullopt;
  }
  result.is_array = !is_item && take("(");
  if (!result.is_array) {
    result.value = word(" \t\n;&|()<>");
    return result;
  }
  for (skip_lines(); peek() != '\0' && peek() != ')'; skip_lines()) {
    std::optional<Assignment> item = assignment(true);
    result.items.push_back(item ? std::move(*item) : Assignment{.value = plain_word()});
  }
  expect(")", opened);
  return result;
}

bool Parser::starts_with_flag() {
  skip_lines();
  return sees("--") || sees("\"--") || sees("'--");
}

std::vector<Word> Parser::flags() {
  std::vector<Word> words;
  for (skip_lines(); peek() != '\0'; skip_lines()) words.push_back(word(" \t\n"));
  return words;
}

Word Parser::document() { return word("", Quoting::document); }

}  // namespace memest::shell
