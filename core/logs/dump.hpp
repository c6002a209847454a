#pragma once

#include <map>

#include "logs/pattern.hpp"
#include "memest/value.hpp"

namespace memest {

/// Gathers the lines `name ...... value` in which Megatron prints its arguments.
class Dump {
 public:
  explicit Dump(const std::string& file) : file_(std::make_shared<const std::string>(file)) {}

  /// A log of several runs has several dumps, of which the first counts.
  void open() { is_open_ = entries_.empty(); }
  void close() { is_open_ = false; }
  bool is_open() const { return is_open_; }
  void add_line(std::string_view line, std::int64_t number);

  /// Null if it has no entries. The vocabulary in `settings` is the tokenizer's, and so the real
  /// one.
  Value arguments(const Value& settings) const;
  /// The few fields that can be read off the arguments as they are.
  Value settings() const;

 private:
  std::shared_ptr<const std::string> file_;
  std::map<std::string, Value> entries_;
  std::size_t lines_ = 0;
  bool is_open_ = false;
};

}  // namespace memest
