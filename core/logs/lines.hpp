#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace memest {

/// Cuts a stream into lines without colour or control characters, in bounded memory. A progress
/// bar's `\r` ends a line, and a very long line comes in pieces.
class LineSplitter {
 public:
  using Sink = std::function<void(std::string_view line, std::int64_t number)>;

  explicit LineSplitter(Sink sink) : sink_(std::move(sink)) {}

  void feed(std::string_view bytes);
  void finish() { emit(); }

 private:
  enum class Escape : std::uint8_t { none, started, parameters };

  void take_special(char byte);
  void emit();

  Sink sink_;
  std::string line_;
  std::int64_t number_ = 1;
  Escape escape_ = Escape::none;
};

}  // namespace memest
