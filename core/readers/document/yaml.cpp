// The only user of libyaml. It takes the parser's events, so that the limits hold while it reads.

#include <utf8.h>
#include <yaml.h>

#include <map>
#include <new>
#include <span>
#include <utility>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

/// An alias costs one node however long its text is, and readers copy that text.
constexpr std::size_t kMostTextBytes = 4 * kLargestFile;
/// libyaml compares each %TAG directive with all before it.
constexpr int kMostTagDirectives = 64;

int line_of(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

std::string_view view_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

std::string scalar_of(const yaml_event_t& event) {
  return {reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length};
}

/// libyaml's parser, over text that outlives it.
class YamlParser {
 public:
  explicit YamlParser(std::string_view text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
  }
  YamlParser(const YamlParser&) = delete;
  YamlParser& operator=(const YamlParser&) = delete;
  ~YamlParser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  /// The event lasts until the next call. Null at the end of the text, or at an error.
  const yaml_event_t* next() {
    yaml_event_delete(&event_);
    const bool is_read = yaml_parser_parse(&parser_, &event_) != 0;
    return is_read && event_.type != YAML_STREAM_END_EVENT ? &event_ : nullptr;
  }
  const yaml_parser_t& state() const { return parser_; }

 private:
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

/// libyaml refuses these even in a comment, or takes them for line ends as YAML 1.1 did.
bool is_unreadable(char32_t code) {
  return (code < ' ' && code != '\t' && code != '\n') || (code >= 0x7F && code < 0xA0) ||
         code == 0x2028 || code == 0x2029 || code == 0xFFFE || code == 0xFFFF;
}

/// YAML 1.2 allows tabs that indent no node, and libyaml does not.
void replace_idle_tabs(std::string& text) {
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t indented = std::min(text.find_first_not_of(" \t", start), text.size());
    const std::size_t first = std::min(text.find_first_not_of(" \t-", indented), text.size());
    bool is_idle = indented == text.size() ||
                   std::string_view("\n#,]}").find(text[indented]) != std::string_view::npos;
    for (char& c : std::span(text).subspan(start, first - start)) {
      is_idle = is_idle || c == '-';
      if (is_idle && c == '\t') c = ' ';
    }
    start = std::min(text.find('\n', first), text.size()) + 1;
  }
}

/// The text that libyaml gets. It has one character for each that is typed and has a width.
std::string for_libyaml(std::string_view typed) {
  std::string text = without_look_alikes(typed);
  if (text.find('\t') != std::string::npos) replace_idle_tabs(text);
  if (std::ranges::none_of(text, [](unsigned char c) { return c > 0x7F || is_unreadable(c); }))
    return text;
  std::u32string codes = utf8::utf8to32(text);
  std::ranges::replace_if(codes, is_unreadable, U'\uFFFD');
  return utf8::utf32to8(codes);
}

/// Finds what was typed between two of libyaml's marks, which count characters. It only goes on.
class TypedText {
 public:
  explicit TypedText(std::string_view typed) : rest_(typed) {}

  std::string_view between(std::size_t start, std::size_t end) {
    advance(start);
    const char* first = rest_.data();
    advance(end);
    return {first, rest_.data()};
  }

 private:
  void advance(std::size_t index) {
    while (index_ < index && !rest_.empty()) {
      const char* next = rest_.begin();
      utf8::next(next, rest_.end());
      const auto size = static_cast<std::size_t>(next - rest_.begin());
      if (size == 1 || !without_look_alikes(rest_.substr(0, size)).empty()) ++index_;
      rest_.remove_prefix(size);
    }
  }

  std::string_view rest_;
  std::size_t index_ = 0;
};

class YamlReader {
 public:
  YamlReader(const Source& source, Warnings& warnings)
      : builder_(source.name, warnings),
        text_(for_libyaml(source.as_typed())),
        is_as_typed_(text_ == source.as_typed()),
        typed_(source.as_typed()) {}

  Value read() {
    check_directives();
    YamlParser parser(text_);
    while (const yaml_event_t* event = parser.next()) take(*event);
    if (parser.state().error != YAML_NO_ERROR) explain(parser.state());
    return builder_.finish();
  }

 private:
  struct Anchored {
    TreeBuilder::Node node;
    std::size_t text_bytes;
  };
  struct Open {
    bool is_flow_map;
    std::string anchor;
    std::size_t text_bytes_before;
    std::size_t children = 0;
  };

  void check_directives() const {
    int count = 0;
    for (std::size_t at = 0; (at = text_.find("\n%TAG", at)) != std::string::npos; ++at) {
      if (++count <= kMostTagDirectives) continue;
      builder_.fail(2 + static_cast<int>(std::ranges::count(text_.substr(0, at), '\n')),
                    fmt::format("more than the limit of {} %TAG lines", kMostTagDirectives));
    }
  }

  void take(const yaml_event_t& event) {
    const int line = line_of(event.start_mark);
    switch (event.type) {
      case YAML_SCALAR_EVENT: return scalar(event, line);
      case YAML_ALIAS_EVENT: return alias(view_of(event.data.alias.anchor), line);
      case YAML_SEQUENCE_START_EVENT:
        begin(line, view_of(event.data.sequence_start.tag).size());
        builder_.open(false, line);
        return open(view_of(event.data.sequence_start.anchor), false);
      case YAML_MAPPING_START_EVENT:
        begin(line, view_of(event.data.mapping_start.tag).size());
        builder_.open(true, line);
        return open(view_of(event.data.mapping_start.anchor),
                    event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE);
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT: return close();
      default: return;
    }
  }

  void scalar(const yaml_event_t& event, int line) {
    std::string text = scalar_of(event);
    const bool is_plain = event.data.scalar.plain_implicit != 0;
    const bool is_null = is_plain && (text.empty() || text == "~" || text == "null" ||
                                      text == "Null" || text == "NULL");
    if (is_null && open_.empty()) return;  // an empty document
    if (is_null && text.empty()) check_colon(event.start_mark);
    if (is_plain) warn_of_number(text, line);
    if (!is_plain && !is_as_typed_) restore_quoted(event, text);

    const std::size_t size = text.size();
    begin(line, size + view_of(event.data.scalar.tag).size());
    if (is_plain && !open_.empty() && open_.back().is_flow_map && open_.back().children % 2 == 1) {
      flow_key_ = text;
      flow_key_end_ = event.end_mark;
    }
    const TreeBuilder::Node node{is_null ? Value() : Value(std::move(text))};
    if (const std::string_view anchor = view_of(event.data.scalar.anchor); !anchor.empty())
      anchors_[std::string(anchor)] = {node, size};
    builder_.add(node, line);
  }

  /// Reads a scalar in quotes again, from the characters that were typed.
  void restore_quoted(const yaml_event_t& event, std::string& text) {
    const bool is_double = event.data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (!is_double && event.data.scalar.style != YAML_SINGLE_QUOTED_SCALAR_STYLE) return;
    std::string_view typed = typed_.between(event.start_mark.index, event.end_mark.index);
    // An anchor or a tag may come before the quote.
    typed.remove_prefix(std::min(typed.find(is_double ? '"' : '\''), typed.size()));
    if (for_libyaml(typed) == typed) return;
    YamlParser parser(typed);
    while (const yaml_event_t* again = parser.next()) {
      if (again->type != YAML_SCALAR_EVENT) continue;
      text = scalar_of(*again);
      return;
    }
    builder_.fail(line_of(event.start_mark),
                  "this quoted text holds a control character; remove it, or write it as \\xNN");
  }

  void warn_of_number(const std::string& text, int line) {
    if (text.size() > 2 && text[0] == '0' &&
        text.find_first_not_of("01234567") == std::string::npos) {
      builder_.warn(line, in_quotes(text) + " is read as decimal; Python would read octal");
    }
    if (may_group_thousands(text)) {
      builder_.warn(line, fmt::format("{} is read as {}; write thousands without a separator",
                                      in_quotes(text), *parse_number(text)));
    }
  }

  /// Between braces, `tp:2` and `tp = 2` are valid YAML: each is a key without a value.
  void check_colon(const yaml_mark_t& value_start) {
    if (flow_key_.find_first_of(":= ") == std::string::npos &&
        flow_key_.find("\uFF1A") == std::string::npos) {  // the full-width colon
      return;
    }
    if (typed_.between(flow_key_end_.index, value_start.index).find(':') == std::string::npos)
      fail_for_colon(flow_key_, line_of(flow_key_end_));
  }

  void alias(std::string_view anchor, int line) {
    const auto found = anchors_.find(std::string(anchor));
    if (found == anchors_.end()) {
      builder_.fail(line, fmt::format("the alias {} refers to no anchor above it, or to a node "
                                      "that holds it; write the value out",
                                      in_quotes(anchor)));
    }
    begin(line, found->second.text_bytes);
    builder_.add(found->second.node, line);
  }

  void open(std::string_view anchor, bool is_flow_map) {
    open_.push_back({is_flow_map, std::string(anchor), text_bytes_});
    anchors_.erase(open_.back().anchor);
  }

  void close() {
    TreeBuilder::Node node = builder_.close();
    const Open& done = open_.back();
    if (!done.anchor.empty())
      anchors_[done.anchor] = {std::move(node), text_bytes_ - done.text_bytes_before};
    open_.pop_back();
  }

  /// Counts a node that is about to be added.
  void begin(int line, std::size_t text_bytes) {
    if (open_.empty() && std::exchange(has_root_, true)) fail_for_second_document(line);
    if (!open_.empty()) ++open_.back().children;
    flow_key_.clear();
    text_bytes_ += text_bytes;
    if (text_bytes_ <= kMostTextBytes) return;
    builder_.fail(
        line, fmt::format("more than the limit of {} MiB of text, counting each use of an alias",
                          kMostTextBytes >> 20U));
  }

  [[noreturn]] void fail_for_colon(std::string_view key, int line) const {
    builder_.fail(line,
                  in_quotes(key) +
                      " has no value; write `key: value`, with a plain colon and a space after it");
  }

  [[noreturn]] void fail_for_second_document(int line) const {
    builder_.fail(line, "a second document starts here; keep one, and check the indentation above");
  }

  std::string_view line_at(const yaml_mark_t& mark) const {
    std::string_view rest = text_;
    for (std::size_t line = 0; line < mark.line; ++line) rest.remove_prefix(rest.find('\n') + 1);
    return rest.substr(0, rest.find('\n'));
  }

  /// Words the commonest mistakes anew, since libyaml's own messages give no remedy.
  [[noreturn]] void explain(const yaml_parser_t& parser) const {
    if (parser.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const std::string_view problem = parser.problem;
    const std::string_view context = parser.context == nullptr ? "" : parser.context;
    const int line = line_of(parser.problem_mark);
    if (context.ends_with("quoted scalar") && problem.starts_with("found unexpected")) {
      builder_.fail(line_of(parser.context_mark),
                    "this quote is never closed; add the closing one");
    }
    if (context.ends_with("simple key"))
      fail_for_colon(trim(line_at(parser.context_mark)), line_of(parser.context_mark));
    if (const std::string_view text = line_at(parser.problem_mark);
        text.find('\t') < text.find_first_not_of(" \t")) {
      builder_.fail(line, "a tab indents this line, which YAML forbids; use spaces");
    }
    if (problem.ends_with("<document start>")) fail_for_second_document(line);
    const int opened = line_of(parser.context_mark);
    const bool is_in_brackets =
        context.ends_with("flow sequence") || context.ends_with("flow mapping");
    builder_.fail(line, fmt::format("not valid YAML ({}); check this line and {}", problem,
                                    is_in_brackets ? fmt::format("the bracket on line {}", opened)
                                                   : "the one above"));
  }

  TreeBuilder builder_;
  std::string text_;
  bool is_as_typed_;
  TypedText typed_;
  std::map<std::string, Anchored> anchors_;
  std::vector<Open> open_;
  std::size_t text_bytes_ = 0;
  std::string flow_key_;  // the last node, if it was a key between braces and without quotes
  yaml_mark_t flow_key_end_{};
  bool has_root_ = false;
};

}  // namespace

Value parse_yaml(const Source& source, Warnings& warnings) {
  try {
    return YamlReader(source, warnings).read();
  } catch (const utf8::exception&) {
    refuse("{}: the text is not valid UTF-8; save it as that", source.name);
  }
}

}  // namespace memest
