#include "readers/logs.hpp"

#include <filesystem>

#include "readers/builtin.hpp"

namespace memest {

void add_log_format(Registry& registry, const std::string& name, const std::string& origin,
                    std::function<Value()> data) {
  registry.logs.add(name, origin, [data = std::move(data)] {
    auto format = std::make_shared<LogFormat>(log_format_of(data()));
    for (const LogRule& rule : format->rules) {
      for (const auto& [field, value] : rule.fields.map()) {
        if (!find_field(field)) refuse("{}: unknown field {}", value.place(), in_quotes(field));
      }
    }
    return format;
  });
}

std::vector<const LogFormat*> log_formats(const Registry& registry) {
  std::vector<const LogFormat*> formats;
  for (const auto* entry : registry.logs.entries()) formats.push_back(&entry->get());
  return formats;
}

Value config_in(const Log& log) {
  if (log.arguments["hidden_size"].is_null()) return {};
  return Value::Map{{"megatron_log", log.arguments}};
}

Value config_in_text(const std::string& name, std::string_view text, const Registry& registry) {
  if (text.find("hidden_size ....") == std::string_view::npos) return {};
  return config_in(read_log_text(name, text, log_formats(registry)));
}

Value config_in_file(const std::string& path, const Registry& registry) {
  // The dump comes first, and the file may be a checkpoint that was passed by mistake.
  constexpr std::size_t kStart = std::size_t{32} << 20U;
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) return {};
  const std::vector<const LogFormat*> formats = log_formats(registry);
  try {
    return config_in(read_log(path, formats, kStart));
  } catch (const InputError&) {
    return {};  // the caller has its own error
  }
}

void read_megatron_log(const Value& table, const Input& input, Spec& spec) {
  read_as_megatron(table, input, spec);
  // No one edits a log, so a plan is given as the flags that made it.
  spec.recipe.reset();
  spec.dialect = Dialect::megatron;
}

}  // namespace memest
