#pragma once

#include <chrono>
#include <functional>

namespace memest {

/// Receives the part of a plan's work that is done, on the calling thread. It may throw to cancel.
using ProgressCallback = std::function<void(double)>;

/// Lets an inner loop report as often as it likes, and calls back some tens of times a second.
class Pulse {
 public:
  static constexpr std::chrono::milliseconds kInterval{20};

  explicit Pulse(ProgressCallback callback) : callback_(std::move(callback)) {}

  /// The first call is always passed on.
  void beat(double done) {
    if (!callback_) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < due_) return;
    due_ = now + kInterval;
    callback_(done);
  }

 private:
  ProgressCallback callback_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace memest
