// A device: a preset from configs/, or a user's file of the same keys.

#include <filesystem>

#include "readers/catalog.hpp"
#include "readers/document/document.hpp"
#include "readers/section.hpp"

namespace memest {
namespace {

double size_of(const Entry& entry) {
  if (!entry) return 0;
  const std::optional<double> bytes = parse_size(entry.text());
  if (!bytes)
    refuse("{}: must be bytes or a size like 80GB, not {}", entry.place(), in_quotes(entry.text()));
  return *bytes;
}

Spread spread_of_sizes(const Entry& entry) {
  const Value::List& items = entry.value.list();
  if (entry.value.is_list() && items.size() != 3)
    refuse("{}: must be one size, or [low, likely, high]", entry.place());
  Spread spread{};
  for (std::size_t bound = 0; bound < spread.size(); ++bound) {
    spread[bound] = size_of({items.empty() ? entry.value : items[bound], entry.key});
  }
  if (!std::ranges::is_sorted(spread))
    refuse("{}: must be in the order low, likely, high", entry.place());
  return spread;
}

Speeds speeds_of(const Value& data) {
  const auto positive = [&](const char* key) {
    const Entry entry{data[key], key};
    const double number = entry.number(0);
    if (number < 1e-6 || number > 1e9)
      refuse("{}: must be a positive number, not {}", entry.place(), in_quotes(entry.text()));
    return number;
  };
  constexpr double kGiga = 1e9;
  constexpr double kTera = 1e12;
  return {.flops = positive("tflops") * kTera,
          .fp8_speedup = positive("fp8_speedup"),
          .matmul_efficiency = positive("matmul_efficiency"),
          .attention_efficiency = positive("attention_efficiency"),
          .memory_bandwidth = positive("memory_gb_per_s") * kGiga,
          .node_bandwidth = positive("node_gb_per_s") * kGiga,
          .network_bandwidth = positive("network_gb_per_s") * kGiga,
          .link_efficiency = positive("link_efficiency"),
          .node_devices = positive("node_devices"),
          .layer_launch = positive("layer_launch_ms") / 1000};
}

Value preset_named(const std::string& name, const std::string& place) {
  const Value presets = load_config("devices.yaml");
  std::vector<std::string> names;
  for (const auto& [preset, figures] : presets.map()) {
    if (fold_name(preset) == fold_name(name)) return merged(presets["generic"], figures);
    if (preset != "generic") names.push_back(preset);
  }
  refuse("{}: unknown device {}{}; or give the path of a device file", place, in_quotes(name),
         suggestion_and_list(name, names));
}

Value read_device_file(const std::string& path) {
  Warnings ignored;
  const Value file = parse_document(read_source(path), ignored);
  if (to_number(look_up(file, "memest_device")) != 1) {
    refuse(
        "{}: a device file needs the line `memest_device: 1`; this memest reads no other version",
        path);
  }
  const Entry base{look_up(file, "base"), "base"};
  const Value preset = preset_named(base.text("generic"), base.place());
  std::vector<std::string> keys = {"memest_device", "base", "capacity", "is_accelerator"};
  for (const auto& [key, value] : preset.map()) add_once(keys, key);
  Value::Map folded;
  for (const auto& [key, value] : file.map()) {
    folded.emplace_back(fold_key(key), value);
    if (contains(keys, folded.back().first)) continue;
    refuse("{}: unknown key {}{}", value.place(), in_quotes(key), suggestion_and_list(key, keys));
  }
  return merged(preset, folded);
}

Value device_data(const Spec& spec) {
  const std::string& name = spec.job().device().text();
  if (name.empty()) return preset_named("generic", "");
  if (!matches_any("*/* *.yaml *.yml *.json", fold_key(name)))
    return preset_named(name, spec.origin(Field::device));
  // A path in a file is looked for beside that file first.
  const std::string& origin = spec.origin(Field::device);
  const auto beside =
      std::filesystem::path(origin.substr(0, origin.rfind(':'))).parent_path() / name;
  std::error_code ignored;
  const bool in_file = spec.job().level_of(Field::device) < level::first_option;
  return read_device_file(in_file && std::filesystem::exists(beside, ignored) ? beside.string()
                                                                              : name);
}

}  // namespace

Device load_device(const Spec& spec) {
  const Value data = device_data(spec);
  const auto entry = [&](const char* key) { return Entry{data[key], key}; };
  const Entry attention = entry("cudnn_attention");
  const std::optional<int> choice = find_choice(kCudnnAttentions, attention.text());
  if (!choice)
    refuse("{}: must be one of {}", attention.place(), join(choice_names(kCudnnAttentions)));
  return {.capacity = size_of(entry("capacity")),
          .blas_workspace = size_of(entry("blas_workspace")),
          .gemm_workspace = size_of(entry("gemm_workspace")),
          .context = spread_of_sizes(entry("context")),
          .communicator = spread_of_sizes(entry("communicator")),
          .is_accelerator = entry("is_accelerator").flag(true),
          .fp8_needs_transpose = entry("fp8_needs_transpose").flag(true),
          .cudnn_attention = static_cast<CudnnAttention>(*choice),
          .speeds = speeds_of(data)};
}

}  // namespace memest
