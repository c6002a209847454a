#include "hooks/data_entries.hpp"

#include <filesystem>

#include "memest/plugin.h"
#include "model/parts/parts.hpp"
#include "readers/family.hpp"
#include "readers/logs.hpp"
#include "readers/section.hpp"

namespace memest {
namespace {

/// A file's data if its text has the mark of one of `data_kinds`; else null.
Value marked_data(const std::filesystem::path& path) {
  std::error_code error;
  if (!matches_any(".yaml .yml .json", fold_key(path.extension().string())) ||
      !std::filesystem::is_regular_file(path, error))
    return {};
  Source source;
  try {
    source = read_source(path.string());
  } catch (const InputError&) {
    return {};  // too large for a data file, or no text
  }
  // Only a file that is meant for memest has to be well formed.
  const auto is_mentioned = [&](const DataKind& kind) {
    return source.text.find(fmt::format("memest_{}", kind.name)) != std::string::npos;
  };
  Warnings ignored;
  return std::ranges::any_of(data_kinds(), is_mentioned) ? parse_document(source, ignored)
                                                         : Value();
}

}  // namespace

void check_part_name(const std::string& name) {
  if (matches_any("norm attention latent_attention mlp experts", name))
    refuse("memest has a part named {} already", name);
  if (matches_any(kReservedKinds, name) || name == "ffn")
    refuse("memest uses the name {} already", name);
}

std::span<const DataKind> data_kinds() {
  static constexpr std::array kinds = {
      DataKind{MEMEST_PART, "part",
               [](Registry& registry, const DataEntry& entry) {
                 check_part_name(fold_key(entry.name));
                 add_part_file(registry, fold_key(entry.name), entry.origin, entry.data);
                 registry.parts.last().plugin_path = entry.plugin_path;
               }},
      DataKind{MEMEST_FAMILY, "family",
               [](Registry& registry, const DataEntry& entry) {
                 add_family(registry, entry.name, entry.origin, entry.data);
                 registry.families.last().plugin_path = entry.plugin_path;
               }},
      DataKind{MEMEST_RUNTIME, "runtime",
               [](Registry& registry, const DataEntry& entry) {
                 add_runtime(registry, fold_key(entry.name), entry.origin, entry.data);
                 registry.runtimes.last().plugin_path = entry.plugin_path;
               }},
      DataKind{MEMEST_FORMAT, "format",
               [](Registry& registry, const DataEntry& entry) {
                 add_format(registry, entry.name, entry.origin, entry.data, entry.reader);
                 registry.formats.last().plugin_path = entry.plugin_path;
               }},
      DataKind{MEMEST_DEVICE, "device",
               [](Registry& registry, const DataEntry& entry) {
                 add_device(registry, entry.name, entry.origin, entry.data);
                 registry.devices.last().plugin_path = entry.plugin_path;
               }},
      DataKind{MEMEST_LOG, "log",
               [](Registry& registry, const DataEntry& entry) {
                 add_log_format(registry, entry.name, entry.origin, entry.data);
                 registry.logs.last().plugin_path = entry.plugin_path;
               }},
      DataKind{MEMEST_OPTIMIZER, "optimizer", [](Registry& registry, const DataEntry& entry) {
                 add_optimizer(registry, fold_key(entry.name), entry.origin, entry.data());
                 registry.optimizers.last().plugin_path = entry.plugin_path;
               }}};
  return kinds;
}

void add_data_files(Registry& registry, const std::string& folder) {
  std::error_code error;
  std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder, error), {});
  std::ranges::sort(files);
  for (const std::filesystem::path& file : files) {
    const Value data = marked_data(file);
    for (const DataKind& kind : data_kinds()) {
      const std::string mark = fmt::format("memest_{}", kind.name);
      const Value& version = look_up(data, mark);
      if (version.is_null()) continue;
      if (to_number(version) != 1) {
        refuse("{}: this file says `{}: {}`, but this memest reads version 1; upgrade memest",
               version.place(), mark, to_text(version));
      }
      kind.add(registry,
               {file.stem().string(), file.string(), "", [file_data = data] { return file_data; }});
    }
  }
}

}  // namespace memest
