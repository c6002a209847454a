#include "readers/document/document.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

constexpr std::size_t kMostWarnings = 20;

}  // namespace

TreeBuilder::TreeBuilder(const std::string& name, Warnings& warnings)
    : name_(std::make_shared<const std::string>(name)), warnings_(warnings) {}

void TreeBuilder::fail(int line, std::string_view cause) const {
  refuse("{}:{}: {}", *name_, line, cause);
}

void TreeBuilder::warn(int line, std::string_view text) {
  if (warnings_.size() < kMostWarnings)
    warnings_.push_back(fmt::format("{}:{}: {}", *name_, line, text));
}

void TreeBuilder::open(bool is_map, int line) {
  if (open_.size() >= kDeepestNesting) {
    fail(line,
         fmt::format("nested past the limit of {} levels; flatten the file", kDeepestNesting));
  }
  open_.push_back({.is_map = is_map, .line = line, .nodes_before = nodes_++});
}

TreeBuilder::Node TreeBuilder::close() {
  Open done = std::move(open_.back());
  open_.pop_back();
  for (const Value& base : done.merged) {
    for (const auto& entry : base.map()) {
      if (done.index.emplace(entry.first, 0).second) done.entries.push_back(entry);
    }
  }
  Node node{done.is_map ? Value(std::move(done.entries)) : Value(std::move(done.items)),
            nodes_ - done.nodes_before, done.height + 1};
  attach(node, done.line);
  return node;
}

void TreeBuilder::add(const Node& node, int line) {
  nodes_ += node.size;
  if (open_.size() + node.height > kDeepestNesting) {
    fail(line, fmt::format("an alias nests past the limit of {} levels", kDeepestNesting));
  }
  attach(node, line);
}

void TreeBuilder::attach(const Node& node, int line) {
  if (nodes_ > kMostNodes) {
    fail(line,
         fmt::format("more than the limit of {} nodes, counting each use of an alias", kMostNodes));
  }
  if (open_.empty()) {
    root_ = node.value.located(name_, line);
    return;
  }
  Open& parent = open_.back();
  parent.height = std::max(parent.height, node.height);
  if (!parent.is_map) {
    parent.items.push_back(node.value.located(name_, line));
  } else if (parent.key_line == 0) {
    if (node.height > 0) fail(line, "a key must be text, not a list or a mapping");
    parent.key = node.value;
    parent.key_line = line;
  } else {
    add_entry(parent, node.value.located(name_, parent.key_line));
    parent.key_line = 0;
  }
}

void TreeBuilder::add_entry(Open& parent, const Value& value) {
  const std::string key =
      parent.key.is_text() ? without_look_alikes(parent.key.text()) : to_text(parent.key);
  if (key == "<<" && (value.is_map() || value.is_list())) {
    if (value.is_map()) parent.merged.push_back(value);
    parent.merged.insert(parent.merged.end(), value.list().begin(), value.list().end());
    return;
  }
  const auto [known, is_new] = parent.index.emplace(key, parent.entries.size());
  if (is_new) {
    parent.entries.emplace_back(key, value);
    return;
  }
  warn(parent.key_line, fmt::format("{} is given twice; the last one counts", in_quotes(key)));
  parent.entries[known->second].second = value;
}

Value parse_document(const Source& source, Warnings& warnings) {
  const std::string_view text = trim(source.text);
  const std::string_view inside = trim(text.substr(std::min<std::size_t>(1, text.size())));
  const bool is_json = text.starts_with("//") || text.starts_with("/*") ||
                       (text.starts_with('{') && inside.find_first_of("\"}/") == 0);
  try {
    if (is_json) return parse_json(source, warnings);
  } catch (const InputError&) {
    // YAML in braces starts as JSON does, but may hold `#` comments and `True`.
    if (!matches_any("*.yml *.yaml", source.name)) throw;
    return parse_yaml(source, warnings);
  }
  const bool is_toml = (source.name.ends_with(".toml") && !text.empty()) || looks_like_toml(text);
  return is_toml ? parse_toml(source, warnings) : parse_yaml(source, warnings);
}

Value parse_option_value(std::string_view text) {
  const std::string_view trimmed = trim(text);
  if (trimmed == "null" || trimmed == "~") return {};
  const Source source = decode_source("the value", trimmed);
  if (trimmed.find_first_of("[{\"'") != 0) return source.text;
  Warnings ignored;
  return parse_yaml(source, ignored);
}

}  // namespace memest
