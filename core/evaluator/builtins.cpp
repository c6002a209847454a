#include "evaluator/builtins.hpp"

#include <filesystem>

#include "model/parts/parts.hpp"
#include "readers/catalog.hpp"
#include "readers/data/data_files.hpp"
#include "readers/formats.hpp"
#include "readers/logs.hpp"
#include "schedule/actions.hpp"

namespace memest {

std::shared_ptr<Registry> builtin_registry() {
  auto registry = std::make_shared<Registry>();
  add_builtin_parts(*registry);
  add_builtin_schedules(*registry);
  add_builtin_readers(*registry);
  for (const EmbeddedFile& file : embedded_files()) {
    const auto parse = [path = file.path] { return load_config(path); };
    const auto name = [&] { return std::filesystem::path(file.path).stem().string(); };
    if (file.path.starts_with("parts/")) add_part_file(*registry, name(), "", parse);
    if (file.path.starts_with("logs/")) add_log_format(*registry, name(), "", parse);
    if (file.path.starts_with("runtimes/") && file.path != "runtimes/common.yaml")
      add_runtime(*registry, name(), "", parse);
  }
  for (auto& [name, figures] : config_entries("devices.yaml"))
    add_device(*registry, name, "", std::move(figures));
  const Value optimizers = load_config("optimizers.yaml");
  for (const auto& [name, file] : optimizers.map()) add_optimizer(*registry, name, "", file);
  return registry;
}

}  // namespace memest
