// The only user of yaml-cpp. Its own tree is unsafe on untrusted input, so this takes its events.

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>

#include "job/text.hpp"
#include "readers/document.hpp"

namespace memest {
namespace {

/// Finds, before parsing, what yaml-cpp would misread, misreport or run out of memory on.
class Screen {
 public:
  explicit Screen(const TreeBuilder& builder) : builder_(builder) {}

  void check(std::string_view text) {
    for (std::size_t start = 0; start < text.size();) {
      const std::size_t end = std::min(text.find('\n', start), text.size());
      ++line_;
      check_line(text.substr(start, end - start));
      start = end + 1;
    }
    if (quote_ != 0) builder_.fail(quote_line_, "this quote is never closed; add the closing one");
  }

 private:
  void check_line(std::string_view line) {
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent == std::string_view::npos || indent > block_indent_) return;
    block_indent_ = std::string_view::npos;
    if (quote_ == 0 && depth_ == 0 && line[indent] != '#' && line.find('\t') < indent) {
      builder_.fail(line_, "a tab indents this line, which YAML forbids; use spaces");
    }
    bool scalar_may_start = true;
    for (std::size_t at = indent; at < line.size(); ++at) {
      const char c = line[at];
      const bool before_space = at + 1 == line.size() || line[at + 1] == ' ';
      if (quote_ != 0) {
        at += skip_quoted(c);
      } else if (c == '#' && (at == indent || line[at - 1] == ' ' || line[at - 1] == '\t')) {
        return;
      } else if (scalar_may_start && (c == '"' || c == '\'')) {
        quote_ = c;
        quote_line_ = line_;
      } else if (scalar_may_start && depth_ == 0 && (c == '|' || c == '>')) {
        block_indent_ = indent;
        return;
      } else if (scalar_may_start && (c == '&' || c == '!')) {
        at = std::min(line.find_first_of(" [{,]}", at), line.size()) - 1;
      } else if (c != ' ' && c != '\t') {
        scalar_may_start = structure(c, scalar_may_start, before_space);
      }
    }
  }

  /// Returns how many further characters to skip.
  std::size_t skip_quoted(char c) {
    if (c == quote_) quote_ = 0;
    return quote_ == '"' && c == '\\' ? 1 : 0;
  }

  /// Returns whether a scalar may start after this character.
  bool structure(char c, bool scalar_may_start, bool before_space) {
    if ((c == '[' || c == '{') && (scalar_may_start || depth_ > 0)) {
      if (++depth_ > kDeepestNesting) {
        builder_.fail(line_, fmt::format("nested past the limit of {} levels; flatten the file",
                                         kDeepestNesting));
      }
      return true;
    }
    if ((c == ']' || c == '}') && depth_ > 0) --depth_;
    const bool separates = (c == ',' && depth_ > 0) ||
                           (c == ':' && (before_space || (depth_ > 0 && scalar_may_start))) ||
                           ((c == '-' || c == '?') && before_space && scalar_may_start);
    if (separates) nodes_ += c == ':' && depth_ == 0 ? 2 : 1;
    if (nodes_ > kMostNodes) {
      builder_.fail(line_, fmt::format("more than the limit of {} nodes", kMostNodes));
    }
    return separates;
  }

  const TreeBuilder& builder_;
  int line_ = 0;
  int quote_line_ = 0;
  char quote_ = 0;
  std::size_t depth_ = 0;
  std::size_t nodes_ = 0;
  std::size_t block_indent_ = std::string_view::npos;  // deeper lines are a block of text
};

class Events : public YAML::EventHandler {
 public:
  explicit Events(TreeBuilder& builder) : builder_(builder) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override { finished_ = has_content_; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_anchors_.empty()) leaf({}, mark, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag == "?" && text.size() > 2 && text[0] == '0' &&
        text.find_first_not_of("01234567") == std::string::npos) {
      builder_.warn(mark.line + 1,
                    in_quotes(text) + " is read as decimal; Python would read octal");
    }
    leaf(text, mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      builder_.fail(mark.line + 1,
                    "this alias refers to a node that holds it; write the value out");
    }
    builder_.add(found->second, mark.line + 1);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(false, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(true, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void begin(const YAML::Mark& mark) {
    if (finished_) {
      builder_.fail(mark.line + 1,
                    "a second document starts here; keep one, and check the indentation above");
    }
    has_content_ = true;
  }
  void leaf(Value value, const YAML::Mark& mark, YAML::anchor_t anchor) {
    begin(mark);
    const TreeBuilder::Node node{std::move(value)};
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    builder_.add(node, mark.line + 1);
  }
  void open(bool is_map, const YAML::Mark& mark, YAML::anchor_t anchor) {
    begin(mark);
    builder_.open(is_map, mark.line + 1);
    open_anchors_.push_back(anchor);
  }
  void close() {
    TreeBuilder::Node node = builder_.close();
    if (open_anchors_.back() != YAML::NullAnchor) anchors_[open_anchors_.back()] = std::move(node);
    open_anchors_.pop_back();
  }

  TreeBuilder& builder_;
  std::map<YAML::anchor_t, TreeBuilder::Node> anchors_;
  std::vector<YAML::anchor_t> open_anchors_;
  bool has_content_ = false;
  bool finished_ = false;
};

}  // namespace

Value parse_yaml(const Source& source, Warnings& warnings) {
  TreeBuilder builder(source.name, warnings);
  Screen(builder).check(source.text);
  std::istringstream stream(source.text);
  Events events(builder);
  try {
    YAML::Parser parser(stream);
    // Empty documents are harmless, but on a stray comma the parser yields them without end.
    constexpr int kMostDocuments = 4;
    for (int count = 0; parser.HandleNextDocument(events); ++count) {
      if (count == kMostDocuments) {
        refuse("{}: stray text lies outside the document, such as a comma; remove it", source.name);
      }
    }
  } catch (const YAML::Exception& error) {
    builder.fail(error.mark.line + 1,
                 fmt::format("not valid YAML ({}); check this line and the one above",
                             printable(error.msg)));
  }
  return builder.finish();
}

}  // namespace memest
