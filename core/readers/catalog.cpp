#include "readers/catalog.hpp"

#include <algorithm>

#include <map>
#include <mutex>

#include "readers/document/document.hpp"

namespace memest {

Value load_config(std::string_view path) {
  static std::mutex mutex;
  static std::map<std::string_view, Value> parsed;
  const auto file = std::ranges::find(embedded_files(), path, &EmbeddedFile::path);
  if (file == embedded_files().end()) return {};
  const std::lock_guard lock(mutex);
  Value& value = parsed[file->path];
  if (value.is_null()) {
    Warnings ignored;
    value = parse_yaml({"configs/" + std::string(path), std::string(file->text)}, ignored);
  }
  return value;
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
