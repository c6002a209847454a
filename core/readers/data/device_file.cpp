// A device: a preset from configs/, or a user's file of the same keys.

#include <filesystem>

#include "readers/data/data_files.hpp"
#include "readers/data/device_names.hpp"
#include "readers/data/keys.hpp"
#include "readers/document/document.hpp"

namespace memest {
namespace {

double positive_number(const Entry& entry) {
  const double number = entry.number(0);
  if (number < 1e-6 || number > 1e9)
    refuse("{}: must be a positive number, not {}", entry.place(), in_quotes(entry.text()));
  return number;
}

Bits features_of(const Entry& entry) {
  Bits features = 0;
  for (const Entry& item : items_of(entry)) features |= 1U << choice_of<Bits>(item, kFeatures);
  return features;
}

Speeds speeds_of(const Value& data) {
  const auto positive = [&](const char* key) { return positive_number({data[key], key}); };
  constexpr double kGiga = 1e9;
  constexpr double kTera = 1e12;
  constexpr double kMicro = 1e-6;
  const auto level = [&](double devices, const char* rate, const char* latency,
                         const char* efficiency = "link_efficiency") {
    return Speeds::Level{devices, positive(rate) * kGiga * positive(efficiency),
                         positive(latency) * kMicro};
  };
  const Speeds::Level node = level(positive("node_devices"), "node_gb_per_s", "node_latency_us");
  const Speeds::Level rack = level(positive("rack_devices"), "rack_gb_per_s", "rack_latency_us");
  const Entry overlap{data["overlap_efficiency"], "overlap_efficiency"};
  if (overlap.number(0) < 0 || overlap.number(0) > 1)
    refuse("{}: must be from 0 to 1, not {}", overlap.place(), in_quotes(overlap.text()));
  return {.flops = positive("tflops") * kTera,
          .fp8_speedup = positive("fp8_speedup"),
          .fp4_speedup = positive("fp4_speedup"),
          .matmul_efficiency = positive("matmul_efficiency"),
          .attention_efficiency = positive("attention_efficiency"),
          .overlap_efficiency = overlap.number(0),
          .memory_bandwidth = positive("memory_gb_per_s") * kGiga * positive("memory_efficiency"),
          .host_bandwidth = positive("host_gb_per_s") * kGiga,
          .layer_launch = positive("layer_launch_ms") / 1000,
          .node = node,
          .rack = rack.devices > node.devices ? rack : node,
          .fabric =
              level(kLargestSize, "network_gb_per_s", "network_latency_us", "network_efficiency")};
}

/// The generic device has every key, and all others lie over it.
Device device_of(const Registry& registry, const std::string& name, const Value& file,
                 bool is_generic) {
  Value data = file;
  if (!is_generic) {
    const Value base =
        base_named(registry.devices, {look_up(file, "base"), "base"}, "generic").file;
    std::vector<std::string> keys =
        split("memest_device base capacity is_accelerator pool_slack hooks names lacks");
    for (const auto& [key, value] : base.map()) add_once(keys, key);
    data = merged(base, with_known_keys(file, keys, "a device"));
  }
  const auto entry = [&](const char* key) { return Entry{data[key], key}; };
  return {.name = name,
          .names = names_of({look_up(file, "names"), "names"}),
          .file = data,
          .capacity = size_of(entry("capacity")),
          .blas_workspace = size_of(entry("blas_workspace")),
          .gemm_workspace = size_of(entry("gemm_workspace")),
          .context = spread_of(entry("context"), size_of),
          .communicator = spread_of(entry("communicator"), size_of),
          .is_accelerator = entry("is_accelerator").flag(true),
          .fp8_needs_transpose = entry("fp8_needs_transpose").flag(true),
          .cudnn_attention = choice_of<CudnnAttention>(entry("cudnn_attention"), kCudnnAttentions),
          .pool_slack = entry("pool_slack") ? std::optional(spread_of_shares(entry("pool_slack")))
                                            : std::nullopt,
          .hooks = names_of(entry("hooks")),
          .lacks = features_of(entry("lacks")),
          .speeds = speeds_of(data)};
}

Device read_device_file(const Registry& registry, const std::string& path) {
  Warnings ignored;
  const Value file = parse_document(read_source(path), ignored);
  if (to_number(look_up(file, "memest_device")) != 1) {
    refuse(
        "{}: a device file needs the line `memest_device: 1`; this memest reads no other version",
        path);
  }
  return device_of(registry, "", file, false);
}

}  // namespace

void add_device(Registry& registry, const std::string& name, const std::string& origin,
                LazyData data) {
  const bool is_generic = name == "generic" && origin.empty();
  registry.devices.add(name, origin, [&registry, name, is_generic, data = std::move(data)] {
    return std::make_shared<Device>(device_of(registry, name, data(), is_generic));
  });
}

Device load_device(const Spec& spec) {
  const Registry& registry = spec.registry();
  const std::string& name = spec.job().device().text();
  const std::string& origin = spec.origin(Field::device);
  const bool is_path = matches_any("*/* *.yaml *.yml *.json", fold_key(name));
  // An MI250X calls itself MI250X/MI250.
  if (!is_path || (name.find('.') == std::string::npos && name.find(' ') != std::string::npos)) {
    std::vector<std::string> names;
    const auto found = devices_called(registry.devices, name.empty() ? "generic" : name);
    if (found.size() == 1) return *found.front();
    names.reserve(found.size());
    for (const Device* device : found) names.push_back(device->name);
    if (found.size() > 1)
      refuse("{}: {} may be several devices; choose from: {}", origin, in_quotes(name),
             join(names));
    names = registry.devices.names();
    std::erase(names, "generic");
    if (!is_path) {
      // None is suggested, since a like name often has other memory: a 910B4 has half a 910B's.
      refuse(
          "{}: unknown device {}. Choose from: {}. For another, name the nearest and add --set "
          "capacity=SIZE, "
          "or give the path of a device file",
          origin, in_quotes(name), join(names));
    }
  }
  // A path in a file is looked for beside that file first.
  const auto beside =
      std::filesystem::path(origin.substr(0, origin.rfind(':'))).parent_path() / name;
  std::error_code ignored;
  const bool in_file = spec.job().level_of(Field::device) < level::first_option;
  return read_device_file(
      registry, in_file && std::filesystem::exists(beside, ignored) ? beside.string() : name);
}

}  // namespace memest
