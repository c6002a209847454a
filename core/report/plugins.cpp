// What `memest hooks list` and `memest hooks check` print.

#include "report/report.hpp"
#include "report/text/layout.hpp"

namespace memest {
namespace {

std::string models_of(const Plugin& plugin) {
  if (plugin.is_for_every_model()) return "all";
  return plugin.models.empty() ? "none" : join(plugin.models);
}

}  // namespace

std::string plugins_text(const std::vector<Match>& matches, bool with_job) {
  std::string text;
  for (const auto& [plugin, applies, reason, lists_model] : matches) {
    text += wrapped("", plugin.id + " " + plugin.version) + wrapped("  file    ", plugin.path) +
            wrapped("  models  ", models_of(plugin));
    if (with_job) text += wrapped("  applies ", (applies ? "yes: " : "no: ") + reason);
    if (with_job && !applies && plugin.precedence > 0 && plugin.may_add_entries())
      text +=
          wrapped("          ", "Any part, format or other entry that it adds serves every job");
  }
  return text;
}

Value plugins_document(const std::vector<Match>& matches, bool with_job) {
  Value::List hooks;
  for (const auto& [plugin, applies, reason, lists_model] : matches) {
    hooks.emplace_back(Value::Map{{"id", plugin.id},
                                  {"version", plugin.version},
                                  {"path", plugin.path},
                                  {"models", Value::list_of(plugin.models)},
                                  {"applies", with_job ? applies : Value()},
                                  {"reason", with_job ? reason : Value()}});
  }
  return Value::Map{{"schema", kSchema}, {"hooks", hooks}};
}

std::string check_text(const PluginCheck& check) {
  const Plugin& plugin = check.plugin;
  std::string text =
      wrapped("ok: ", fmt::format("{} {} in {}", plugin.id, plugin.version, plugin.path)) +
      wrapped("  ABI      ", fmt::format("needs 1.{}; this memest has 1.{}",
                                         plugin.descriptor.minor, MEMEST_ABI_MINOR)) +
      wrapped("  exports  ", join(check.exports)) + wrapped("  models   ", models_of(plugin)) +
      wrapped("  answers  ",
              fmt::format("the same in repeated, shuffled and threaded calls on {} sample jobs",
                          check.priced));
  for (const CheckedJob& job : check.jobs) {
    text += wrapped(
        "  job      ",
        fmt::format(
            "{}: {} parameters, a peak of {} bytes{}", job.file, job.parameters, job.peak_bytes,
            job.figures > 0 ? fmt::format("; {} expected figure(s) met", job.figures) : ""));
  }
  for (const std::string& warning : check.warnings) text += wrapped("  warning  ", warning);
  return text;
}

Value check_document(const PluginCheck& check) {
  Value::List jobs;
  for (const CheckedJob& job : check.jobs) {
    jobs.emplace_back(Value::Map{
        {"file", job.file}, {"parameters", job.parameters}, {"peak_bytes", job.peak_bytes}});
  }
  return Value::Map{{"schema", kSchema},
                    {"id", check.plugin.id},
                    {"version", check.plugin.version},
                    {"path", check.plugin.path},
                    {"abi_minor", check.plugin.descriptor.minor},
                    {"exports", Value::list_of(check.exports)},
                    {"samples", check.priced},
                    {"jobs", jobs},
                    {"warnings", Value::list_of(check.warnings)}};
}

}  // namespace memest
