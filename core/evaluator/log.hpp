#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>

namespace memest {

enum class Severity : std::uint8_t { progress, warning, error };

/// Writes to standard error, which keeps standard output for results.
void log(Severity severity, std::string_view message);

/// The warning for a size so small that its unit was surely forgotten; else empty.
std::string forgotten_unit_warning(std::string_view name, double bytes);

/// Once it has lived for a second, keeps a line on standard error that says work is going on.
/// It does nothing unless that is a terminal.
class ProgressLine {
 public:
  explicit ProgressLine(bool is_wanted);

  bool is_shown() const { return ticker_.joinable(); }
  void set_share_done(double share) { share_done_ = share; }

  /// Makes way for other text. The line comes back at the next tick.
  static void erase_line();

 private:
  void tick(const std::stop_token& stop) const;

  std::atomic<double> share_done_ = -1;
  std::jthread ticker_;
};

}  // namespace memest
