#include "readers/catalog.hpp"

#include <algorithm>

#include <map>
#include <mutex>

#include "readers/document/packed.hpp"

namespace memest {

Value load_config(std::string_view path) {
  static std::mutex mutex;
  // Never freed: doing so at exit takes half as long as unpacking.
  static auto& parsed = *new std::map<std::string_view, Value>;
  const auto file = std::ranges::find(embedded_files(), path, &EmbeddedFile::path);
  if (file == embedded_files().end() || !path.ends_with(".yaml")) return {};
  const std::lock_guard lock(mutex);
  Value& value = parsed[file->path];
  if (value.is_null()) value = unpack(file->text, "configs/" + std::string(path));
  return value;
}

std::vector<std::pair<std::string, std::function<Value()>>> config_entries(std::string_view path) {
  const auto file = std::ranges::find(embedded_files(), path, &EmbeddedFile::path);
  if (file == embedded_files().end() || !path.ends_with(".yaml")) return {};
  std::vector<std::pair<std::string, std::function<Value()>>> entries;
  for (const PackedEntry& entry : packed_entries(file->text)) {
    entries.emplace_back(entry.key, [own = file->path, bytes = entry.bytes] {
      return unpack(bytes, "configs/" + std::string(own));
    });
  }
  return entries;
}

}  // namespace memest
