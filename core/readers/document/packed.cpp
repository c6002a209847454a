// A node is its kind, its line and its contents. Text, lists and maps start with their size, and so
// does each value of a map, which can thus be skipped.
// Numbers take seven bits to a byte, lowest first.

#include "readers/document/packed.hpp"

#include "support/text.hpp"

namespace memest {
namespace {

constexpr unsigned kDigitBits = 7;
constexpr std::size_t kMoreDigits = 1U << kDigitBits;

void pack_number(std::size_t number, std::string& bytes) {
  for (; number >= kMoreDigits; number >>= kDigitBits)
    bytes += static_cast<char>(number % kMoreDigits + kMoreDigits);
  bytes += static_cast<char>(number);
}

void pack_text(std::string_view text, std::string& bytes) {
  pack_number(text.size(), bytes);
  bytes += text;
}

void pack_node(const Value& node, std::string& bytes) {
  pack_number(static_cast<std::size_t>(node.kind()), bytes);
  pack_number(node.line(), bytes);
  if (node.is_text()) {
    pack_text(node.text(), bytes);
  } else if (node.is_list()) {
    pack_number(node.list().size(), bytes);
    for (const Value& item : node.list()) pack_node(item, bytes);
  } else if (node.is_map()) {
    pack_number(node.map().size(), bytes);
    for (const auto& [key, value] : node.map()) {
      pack_text(key, bytes);
      pack_text(pack(value), bytes);
    }
  } else if (!node.is_null()) {
    refuse("{}: only the values of a YAML file can be packed", node.place());
  }
}

class Unpacker {
 public:
  Unpacker(std::string_view bytes, std::string name)
      : rest_(bytes), name_(std::make_shared<const std::string>(std::move(name))) {}

  Value node() {
    const auto kind = static_cast<Value::Kind>(number());
    const auto line = static_cast<int>(number());
    return contents(kind).located(name_, line);
  }

  std::vector<PackedEntry> entries() {
    const bool is_map = static_cast<Value::Kind>(number()) == Value::Kind::map;
    number();
    std::vector<PackedEntry> entries(is_map ? number() : 0);
    for (PackedEntry& entry : entries) entry = {text(), text()};
    return entries;
  }

 private:
  std::size_t number() {
    std::size_t total = 0;
    for (unsigned shift = 0;; shift += kDigitBits) {
      const std::size_t digit = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      total |= (digit % kMoreDigits) << shift;
      if (digit < kMoreDigits) return total;
    }
  }

  std::string_view text() {
    const std::size_t size = number();
    const std::string_view letters = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return letters;
  }

  Value contents(Value::Kind kind) {
    if (kind == Value::Kind::null) return {};
    if (kind == Value::Kind::text) return text();
    const std::size_t size = number();
    if (kind == Value::Kind::list) {
      Value::List items;
      items.reserve(size);
      while (items.size() < size) items.push_back(node());
      return items;
    }
    Value::Map entries;
    entries.reserve(size);
    while (entries.size() < size) {
      const std::string_view key = text();
      number();
      entries.emplace_back(key, node());
    }
    return entries;
  }

  std::string_view rest_;
  std::shared_ptr<const std::string> name_;
};

}  // namespace

std::string pack(const Value& document) {
  std::string bytes;
  pack_node(document, bytes);
  return bytes;
}

Value unpack(std::string_view bytes, std::string name) {
  return Unpacker(bytes, std::move(name)).node();
}

std::vector<PackedEntry> packed_entries(std::string_view bytes) {
  return Unpacker(bytes, "").entries();
}

}  // namespace memest
