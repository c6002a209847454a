// Parses commands: lists, pipelines, compound commands and redirections.

#include "readers/shell/syntax.hpp"
#include "support/text.hpp"

namespace memest::shell {

bool is_declaration(std::string_view command) {
  return is_listed(command, "export local declare typeset readonly");
}

SyntaxNode Parser::node(SyntaxNode::Kind kind) {
  context_.spend_steps();
  return {.kind = kind, .line = line()};
}

void Parser::unexpected() {
  line();
  std::string token;
  while (peek() != '\0' && !is_blank(peek())) token += text_[at_++].c;
  context_.fail(fmt::format("bash would not accept {} here; correct the line, or quote the text",
                            token.empty() ? "the end of a line" : in_quotes(token)));
}

std::optional<SyntaxNode> Parser::next() {
  skip_lines();
  if (peek() == '\0') return std::nullopt;
  return statement();
}

SyntaxNode Parser::list() {
  SyntaxNode result = node(SyntaxNode::sequence);
  const auto is_over = [&] {
    const auto closers = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};
    return peek() == '\0' || peek() == ')' || sees(";;") || sees(";&") ||
           std::ranges::any_of(closers, [&](const char* word) { return sees_keyword(word); });
  };
  for (skip_lines(); !is_over(); skip_lines()) result.children.push_back(statement());
  return result;
}

SyntaxNode Parser::statement() {
  SyntaxNode result = node(SyntaxNode::chain);
  result.children.push_back(pipeline());
  while (sees("&&") || sees("||")) {
    const char link = peek();
    at_ += 2;
    skip_lines();
    result.children.push_back(pipeline());
    result.children.back().link = link;
  }
  result.is_background = peek() == '&';
  if (!sees(";;") && !sees(";&") && is_among(peek(), ";&")) ++at_;
  skip_lines();  // which reads the bodies of its here-documents
  return result;
}

SyntaxNode Parser::pipeline() {
  SyntaxNode result = node(SyntaxNode::pipeline);
  result.is_negated = take_keyword("!");
  skip_blanks();
  if (take_keyword("time")) skip_blanks();
  result.children.push_back(command());
  while (!sees("||") && (take("|&") || take("|"))) {
    skip_lines();
    result.children.push_back(command());
  }
  return result;
}

SyntaxNode Parser::command() {
  const Context::Level level(context_, Context::Level::syntax);
  std::optional<SyntaxNode> result = compound();
  if (!result) return simple();
  for (skip_blanks(); redirection(*result);) skip_blanks();
  return std::move(*result);
}

std::optional<SyntaxNode> Parser::compound() {
  const int opened = line();
  if (take_keyword("if")) return choice();
  if (take_keyword("case")) return selection();
  if (take_keyword("for")) return for_loop();
  if (take_keyword("select")) {  // the user picks the items
    SyntaxNode menu = for_loop();
    menu.words = {{{.kind = Part::unsupported}}};
    return menu;
  }
  if (take_keyword("[[")) return test();
  if (take_keyword("function")) {
    skip_blanks();
    return definition(bare_text(plain_word()));
  }
  SyntaxNode result = node(SyntaxNode::sequence);
  if (const bool is_until = take_keyword("until"); is_until || take_keyword("while")) {
    result.kind = SyntaxNode::repetition;
    result.children.push_back(list());
    result.children[0].is_negated = is_until;
    result.children.push_back(loop_body());
  } else if (const auto inside = double_parentheses()) {
    result.kind = SyntaxNode::calculation;
    result.words.push_back(Parser(context_, *inside).word(""));
  } else if (take("(")) {
    result.kind = SyntaxNode::subshell;
    result.children.push_back(list());
    expect(")", opened);
  } else if (take_keyword("{")) {
    result = list();
    expect("}", opened);
  } else {
    return std::nullopt;
  }
  return result;
}

SyntaxNode Parser::simple() {
  SyntaxNode result = node(SyntaxNode::simple);
  const std::size_t start = at_;
  bool takes_assignments = true;
  for (; peek() != '\0' && (sees("&>") || !is_among(peek(), "\n;&|)")); skip_blanks()) {
    if (redirection(result)) continue;
    if (std::optional<Assignment> found = takes_assignments ? assignment(false) : std::nullopt) {
      result.assignments.push_back(std::move(*found));
      continue;
    }
    if (peek() == '(' && result.words.size() == 1) return definition(bare_text(result.words[0]));
    const std::size_t word_start = at_;
    result.words.push_back(plain_word());
    if (result.words.size() > 1) continue;
    const std::string name = bare_text(result.words[0]);
    takes_assignments = is_declaration(name);
    if (word_start == start && is_listed(name, "then elif else fi do done esac }")) {
      at_ = start;
      unexpected();
    }
  }
  if (at_ == start) unexpected();
  return result;
}

SyntaxNode Parser::definition(std::string name) {
  SyntaxNode result = node(SyntaxNode::definition);
  result.name = std::move(name);
  skip_blanks();
  if (take("(")) {
    skip_blanks();
    if (!take(")")) unexpected();
  }
  skip_lines();
  result.function = std::make_shared<SyntaxNode>(command());
  return result;
}

SyntaxNode Parser::choice() {
  SyntaxNode result = node(SyntaxNode::choice);
  do {
    result.children.push_back(list());
    expect("then", result.line);
    result.children.push_back(list());
  } while (take_keyword("elif"));
  if (take_keyword("else")) result.children.push_back(list());
  expect("fi", result.line);
  return result;
}

SyntaxNode Parser::selection() {
  SyntaxNode result = node(SyntaxNode::selection);
  skip_blanks();
  result.words.push_back(plain_word());
  skip_lines();
  expect("in", result.line);
  for (skip_lines(); peek() != '\0' && !sees_keyword("esac"); skip_lines()) {
    const int opened = line();
    take("(");
    std::vector<Word> labels;
    do {
      skip_blanks();
      labels.push_back(plain_word());
      skip_blanks();
    } while (take("|"));
    expect(")", opened);
    SyntaxNode& arm = result.children.emplace_back(list());
    arm.labels = std::move(labels);
    if (take(";;&")) {
      arm.link = ';';
    } else if (take(";&")) {
      arm.link = '&';
    } else if (!take(";;")) {
      break;
    }
  }
  expect("esac", result.line);
  return result;
}

SyntaxNode Parser::loop_body() {
  const int opened = line();
  skip_blanks();
  take(";");
  skip_lines();
  if (sees_keyword("{")) return command();
  expect("do", opened);
  SyntaxNode body = list();
  expect("done", opened);
  return body;
}

SyntaxNode Parser::for_loop() {
  skip_blanks();
  if (const auto header = double_parentheses()) return counting_loop(*header);
  SyntaxNode result = node(SyntaxNode::for_each);
  result.name = parameter_name(true);
  if (!is_name(result.name)) unexpected();
  skip_lines();
  if (take_keyword("in")) {
    for (skip_blanks(); !is_among(peek(), ";\n"); skip_blanks()) {
      result.words.push_back(plain_word());
    }
  } else {
    result.words.push_back({{.kind = Part::parameter, .is_quoted = true, .name = "@"}});
  }
  result.children.push_back(loop_body());
  return result;
}

SyntaxNode Parser::counting_loop(std::span<const Symbol> header) {
  Parser clauses(context_, header);
  const auto clause = [&] {
    SyntaxNode calculation = node(SyntaxNode::calculation);
    clauses.skip_lines();
    calculation.words.push_back(clauses.word(";"));
    clauses.take(";");
    if (calculation.words[0].empty()) calculation.words[0] = {{.text = text_of("1")}};
    return calculation;
  };
  SyntaxNode result = node(SyntaxNode::sequence);
  result.children.push_back(clause());
  SyntaxNode& loop = result.children.emplace_back(node(SyntaxNode::repetition));
  loop.children.push_back(clause());
  loop.children.push_back(loop_body());
  loop.children.push_back(clause());
  return result;
}

SyntaxNode Parser::test() {
  SyntaxNode result = node(SyntaxNode::test);
  for (skip_lines(); peek() != '\0' && !sees_keyword("]]"); skip_lines()) {
    const bool is_pair = sees("&&") || sees("||");
    Word next;
    if (!result.words.empty() && bare_text(result.words.back()) == "=~") {
      next = word(" \t\n");
    } else if (is_pair || is_among(peek(), "()<>") || sees("!(")) {
      add_literal(next, is_pair ? 2 : 1, false);
    } else {
      next = plain_word();
    }
    result.words.push_back(std::move(next));
  }
  expect("]]", result.line);
  return result;
}

bool Parser::redirection(SyntaxNode& command) {
  std::size_t digits = 0;
  while (digits < 3 && is_numeral(peek(digits))) ++digits;
  if (!sees("&>") && (!is_among(peek(digits), "<>") || peek(digits + 1) == '(')) return false;
  if (sees(">") || sees("1>") || sees("&>")) command.redirects_output = true;
  at_ += digits;
  std::string_view sign;
  for (const char* each :
       {"<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", "<>", ">", "<"}) {
    if (sign.empty() && take(each)) sign = each;
  }
  skip_blanks();
  const Word target = plain_word();
  if (is_among('>', sign)) command.outputs.push_back(target);
  if (sign == "<<<") command.input = std::make_shared<HereDocument>(HereDocument{.string = target});
  if (sign != "<<" && sign != "<<-") return true;
  command.input = pending_.emplace_back(std::make_shared<HereDocument>());
  command.input->strips_tabs = sign == "<<-";
  for (const Part& part : target) {
    command.input->delimiter += letters(part.text);
    command.input->is_quoted |= part.is_quoted;
  }
  return true;
}

void Parser::read_document(HereDocument& document) {
  while (peek() != '\0') {
    while (document.strips_tabs && peek() == '\t') ++at_;
    const std::size_t start = at_;
    while (peek() != '\0' && peek() != '\n') ++at_;
    const bool is_last = letters(text_.subspan(start, at_ - start)) == document.delimiter;
    take("\n");
    if (is_last) return;
    append(document.body, text_.subspan(start, at_ - start));
  }
}

}  // namespace memest::shell
