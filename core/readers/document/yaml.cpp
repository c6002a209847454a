// The only user of yaml-cpp. Its own tree is unsafe on untrusted input, so this takes its events.

#include <yaml-cpp/anchor.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <sstream>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

/// An alias costs one node however long its text is, and readers copy that text.
constexpr std::size_t kMostTextBytes = 4 * kLargestFile;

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
  Events(TreeBuilder& builder, std::string_view source) : builder_(builder), source_(source) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override { finished_ = has_content_; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (open_.empty()) return;
    if (!plain_key_.empty()) check_colon();
    leaf({}, mark, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag == "?" && text.size() > 2 && text[0] == '0' &&
        text.find_first_not_of("01234567") == std::string::npos) {
      builder_.warn(mark.line + 1,
                    in_quotes(text) + " is read as decimal; Python would read octal");
    }
    if (tag == "?" && may_group_thousands(text)) {
      builder_.warn(mark.line + 1,
                    fmt::format("{} is read as {}; write thousands without a separator",
                                in_quotes(text), *parse_number(text)));
    }
    const bool is_key = !open_.empty() && open_.back().is_map && open_.back().children % 2 == 0;
    leaf(text, mark, anchor);
    if (tag != "?" || anchor != YAML::NullAnchor || !is_key) return;
    plain_key_ = text;
    key_mark_ = mark;
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      builder_.fail(mark.line + 1,
                    "this alias refers to a node that holds it; write the value out");
    }
    begin(mark, found->second.text_bytes);
    builder_.add(found->second.node, mark.line + 1);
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
  struct Anchored {
    TreeBuilder::Node node;
    std::size_t text_bytes;
  };
  struct Open {
    bool is_map;
    YAML::anchor_t anchor;
    std::size_t text_bytes_before;
    std::size_t children = 0;
  };

  /// At the end of a mapping, yaml-cpp takes `tp:2` or `tp = 2` for a key without a value.
  void check_colon() const {
    if (plain_key_.find_first_of(":= ") == std::string::npos &&
        plain_key_.find("\uFF1A") == std::string::npos) {  // the full-width colon
      return;
    }
    const std::size_t end = source_.find_first_not_of(" \t", key_mark_.pos + plain_key_.size());
    if (end != std::string_view::npos && source_[end] == ':') return;
    builder_.fail(key_mark_.line + 1,
                  in_quotes(plain_key_) +
                      " has no value; write `key: value`, with a plain colon and a space after it");
  }
  void begin(const YAML::Mark& mark, std::size_t text_bytes) {
    if (finished_) {
      builder_.fail(mark.line + 1,
                    "a second document starts here; keep one, and check the indentation above");
    }
    has_content_ = true;
    plain_key_.clear();
    if (!open_.empty()) ++open_.back().children;
    text_bytes_ += text_bytes;
    if (text_bytes_ > kMostTextBytes) {
      builder_.fail(
          mark.line + 1,
          fmt::format("more than the limit of {} MiB of text, counting each use of an alias",
                      kMostTextBytes >> 20U));
    }
  }
  void leaf(Value value, const YAML::Mark& mark, YAML::anchor_t anchor) {
    const TreeBuilder::Node node{std::move(value)};
    begin(mark, node.value.text().size());
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {node, node.value.text().size()};
    builder_.add(node, mark.line + 1);
  }
  void open(bool is_map, const YAML::Mark& mark, YAML::anchor_t anchor) {
    begin(mark, 0);
    builder_.open(is_map, mark.line + 1);
    open_.push_back({is_map, anchor, text_bytes_});
  }
  void close() {
    TreeBuilder::Node node = builder_.close();
    const Open& done = open_.back();
    if (done.anchor != YAML::NullAnchor)
      anchors_[done.anchor] = {std::move(node), text_bytes_ - done.text_bytes_before};
    open_.pop_back();
  }

  TreeBuilder& builder_;
  std::string_view source_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  std::vector<Open> open_;
  std::size_t text_bytes_ = 0;
  std::string plain_key_;  // the last node, if it was a key without quotes
  YAML::Mark key_mark_;
  bool has_content_ = false;
  bool finished_ = false;
};

}  // namespace

Value parse_yaml(const Source& source, Warnings& warnings) {
  TreeBuilder builder(source.name, warnings);
  Screen(builder).check(source.text);
  std::istringstream stream(source.text);
  Events events(builder, source.text);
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
