// The only user of spdlog.

#include "evaluator/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "support/text.hpp"

namespace memest {

void log(Severity severity, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("memest", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  std::vector<std::string> lines = split(message, "\n");
  for (std::string& line : lines) line = printable(line);
  const std::string text = join(lines, "\n");
  switch (severity) {
    case Severity::progress: logger.info("{}", text); break;
    case Severity::warning: logger.warn("memest: warning: {}", text); break;
    case Severity::error: logger.error("memest: error: {}", text); break;
  }
}

}  // namespace memest
