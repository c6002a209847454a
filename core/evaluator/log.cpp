// The only user of spdlog.

#include "evaluator/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <condition_variable>

#include "support/text.hpp"

namespace memest {
namespace {

/// The terminal's last line. It uses no escape codes, so any terminal can show it.
struct StatusLine {
  std::mutex mutex;
  std::size_t width = 0;

  void show(std::string_view text) {
    if (width == 0 && text.empty()) return;
    std::fputs(fmt::format("\r{:{}}\r{}", "", width, text).c_str(), stderr);
    width = text.size();
  }
} status_line;

}  // namespace

void log(Severity severity, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made("memest", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  std::vector<std::string> lines = split(message, "\n");
  for (std::string& line : lines) line = printable(line);
  const std::string text = join(lines, "\n");
  const std::scoped_lock lock(status_line.mutex);
  status_line.show("");
  switch (severity) {
    case Severity::progress: logger.info("{}", text); break;
    case Severity::warning: logger.warn("memest: warning: {}", text); break;
    case Severity::error: logger.error("memest: error: {}", text); break;
  }
}

std::string forgotten_unit_warning(std::string_view name, double bytes) {
  if (bytes <= 0 || bytes >= kMiB) return "";
  return fmt::format(
      "{0} is only {1} bytes: a number without a unit counts bytes, so write {1}GB or {1}MB if "
      "you meant that",
      name, bytes);
}

ProgressLine::ProgressLine(bool is_wanted) {
  if (is_wanted && isatty(STDERR_FILENO) != 0)
    ticker_ = std::jthread([this](const std::stop_token& stop) { tick(stop); });
}

void ProgressLine::erase_line() {
  const std::scoped_lock lock(status_line.mutex);
  status_line.show("");
}

void ProgressLine::tick(const std::stop_token& stop) const {
  std::unique_lock lock(status_line.mutex);
  std::condition_variable_any sleeper;
  const auto is_over = [&] { return stop.stop_requested(); };
  for (int seconds = 1; !sleeper.wait_for(lock, stop, std::chrono::seconds(1), is_over);
       ++seconds) {
    const double share = share_done_;
    status_line.show(fmt::format("memest: working for {} s{}; Ctrl-C stops it", seconds,
                                 share < 0 ? "" : fmt::format(", {:.0f}% done", 100 * share)));
  }
  status_line.show("");
}

}  // namespace memest
