#pragma once

#include "logs/dump.hpp"
#include "logs/log.hpp"

namespace memest {

/// A rule's match, with what its line's prefix and the traceback before it say.
struct Message {
  const LogRule& rule;
  const Captures& captures;
  const Figures& source;
  std::string_view phase;
  std::int64_t line;
};

/// Builds a `Log` from messages, in bounded memory.
class Recorder {
 public:
  explicit Recorder(const std::string& name) : log_{name}, dump_(name) {}

  void record(const Message& message);
  Dump& dump() { return dump_; }
  Log finish();

 private:
  void add_failure(const Message& message);
  void add_reading(const Message& message);
  void add_settings(const Message& message);
  void add_setting(std::string_view name, const Value& value, std::int64_t line);
  void add_mesh(std::string_view names, std::string_view sizes, std::int64_t line);

  Log log_;
  Dump dump_;
  bool has_steps_ = false;
  std::map<std::string, Value, std::less<>> settings_;
  std::map<std::string, Figures> notices_;  // by backend
  std::map<double, LogReading> highest_;    // by rank, of the readings past the limit
  std::map<const LogRule*, double> peak_parts_;
  std::int64_t peak_line_ = 0;
  std::optional<double> rough_capacity_;
};

}  // namespace memest
