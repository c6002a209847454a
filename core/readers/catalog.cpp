#include "readers/catalog.hpp"

#include <map>
#include <mutex>

#include "readers/document/document.hpp"
#include "readers/section.hpp"

namespace memest {
namespace {

Spread spread_of(const Value& list) {
  Spread spread{};
  for (std::size_t bound = 0; bound < list.list().size(); ++bound) {
    spread.at(bound) = to_number(list.list()[bound]).value_or(0);
  }
  return spread;
}

Value runtime_data(const std::string& name) {
  Value own = load_config(fmt::format("runtimes/{}.yaml", name));
  if (name == "common") return own;
  return merged(runtime_data(own["base"].is_null() ? "common" : own["base"].text()), own);
}

}  // namespace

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

RuntimeProfile load_runtime(Runtime runtime) {
  const Value data = runtime_data(choice_name(kRuntimes, runtime));
  const auto slack = [&](const char* key) { return spread_of(data["pool_slack"][key]); };
  return {.validation = data["validation"].text(),
          .gradient_preallocation = static_cast<Preallocation>(
              find_choice(kPreallocations, data["gradient_preallocation"].text()).value_or(0)),
          .even_rounds = to_flag(data["even_rounds"]).value_or(false),
          .slack = {slack("plain"), slack("unfused_loss"), slack("experts"),
                    slack("dropless_exchange"), slack("context"), slack("ring")},
          .expert_imbalance = spread_of(data["expert_imbalance"]),
          .defaults = data["defaults"],
          .unpriced = data["unpriced"],
          .slots = data["slots"].map()};
}

}  // namespace memest
