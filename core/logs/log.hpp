#pragma once

#include <array>
#include <limits>
#include <span>

#include "logs/format.hpp"

// What a training log says about memory. Sizes are bytes.

namespace memest {

/// The numbers of one message. None is negative.
class Figures {
 public:
  Figures() { numbers_.fill(-1); }

  std::optional<double> operator[](Fact fact) const {
    const double number = numbers_[static_cast<std::size_t>(fact)];
    return number < 0 ? std::nullopt : std::optional(number);
  }
  void set(Fact fact, double number) { numbers_[static_cast<std::size_t>(fact)] = number; }
  /// Takes those of `other` that it lacks.
  void fill_from(const Figures& other);
  /// Whether every figure that both have is the same.
  bool agrees_with(const Figures& other) const;
  /// A launcher's own number for a process is its rank as far as the log shows.
  std::optional<double> rank() const {
    return (*this)[Fact::rank] ? (*this)[Fact::rank] : (*this)[Fact::task];
  }

  static constexpr bool holds(Fact fact) { return fact <= Fact::device_used; }

 private:
  std::array<double, static_cast<std::size_t>(Fact::device_used) + 1> numbers_{};
};

struct LogReading {
  std::int64_t line = 0;
  Figures figures;
};

/// A failure to get device memory.
struct Failure : LogReading {
  std::string backend;
  std::string phase;  ///< Empty if no traceback tells.
  bool is_outside_pool = false;
  double precision = 0;           ///< Of the request, as it is printed.
  std::vector<double> processes;  ///< What each that is listed by its id holds on the device.
};

struct Log {
  std::string name;
  std::vector<Failure> failures;
  std::vector<LogReading> readings;
  std::int64_t omitted = 0;  ///< Failures and readings past the limits on those lists.
  std::string host_kill;     ///< The note of the first sign that the host ran out.
  std::vector<std::string> notes;
  std::optional<double> capacity;
  std::optional<double> allowed;  ///< A cap on the allocator's pool.
  std::string device_name;
  Value settings;   ///< Fields of the job, and its `parameters` and `trainable_parameters`.
  Value arguments;  ///< Megatron's dump, with the line of each; null without one.
};

using LogFormats = std::span<const LogFormat* const>;

/// Reads a file, or standard input for `-`, up to about `most_bytes`.
Log read_log(const std::string& path, LogFormats formats,
             std::size_t most_bytes = std::numeric_limits<std::size_t>::max());
Log read_log_text(const std::string& name, std::string_view text, LogFormats formats);

}  // namespace memest
