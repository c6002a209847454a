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

}  // namespace memest
