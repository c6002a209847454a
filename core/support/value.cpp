#include "support/value.hpp"

#include <unordered_map>

namespace memest {
namespace {

template <class T>
const T& contents_or_empty(bool right_kind, const std::shared_ptr<const void>& contents) {
  static const T empty;
  return right_kind ? *static_cast<const T*>(contents.get()) : empty;
}

}  // namespace

Value::Value(std::string text)
    : kind_(Kind::text), contents_(std::make_shared<const std::string>(std::move(text))) {}
Value::Value(List items)
    : kind_(Kind::list), contents_(std::make_shared<const List>(std::move(items))) {}
Value::Value(Map entries)
    : kind_(Kind::map), contents_(std::make_shared<const Map>(std::move(entries))) {}

const std::string& Value::text() const {
  return contents_or_empty<std::string>(is_text(), contents_);
}
const Value::List& Value::list() const { return contents_or_empty<List>(is_list(), contents_); }
const Value::Map& Value::map() const { return contents_or_empty<Map>(is_map(), contents_); }

const Value& Value::operator[](std::string_view key) const {
  static const Value absent;
  for (const auto& [name, value] : map()) {
    if (name == key) return value;
  }
  return absent;
}

std::string Value::place() const { return file_ ? *file_ + ":" + std::to_string(line_) : ""; }

Value Value::located(std::shared_ptr<const std::string> file, int line) const {
  Value copy = *this;
  copy.file_ = std::move(file);
  copy.line_ = line;
  return copy;
}

bool Value::operator==(const Value& other) const {
  if (kind_ != other.kind_ || number_ != other.number_) return false;
  return contents_ == other.contents_ ||
         (text() == other.text() && list() == other.list() && map() == other.map());
}

Value merged(const Value& base, const Value& top) {
  if (!base.is_map() || !top.is_map()) return top;
  Value::Map entries = base.map();
  std::unordered_map<std::string_view, std::size_t> index;
  for (const auto& [key, value] : base.map()) index.emplace(key, index.size());
  for (const auto& [key, value] : top.map()) {
    const auto known = index.find(key);
    if (known == index.end()) {
      entries.emplace_back(key, value);
    } else {
      entries[known->second].second = merged(entries[known->second].second, value);
    }
  }
  return entries;
}

}  // namespace memest
