#pragma once

#include <map>

#include "logs/format.hpp"

namespace memest {

/// Follows each process's latest traceback, to tell in which phase it failed.
class Tracebacks {
 public:
  /// Tells the processes of one log apart. `kAnyone` is for lines that have no prefix.
  using Printer = double;
  static constexpr Printer kAnyone = -1;

  /// Takes a rule for a traceback's start, for a frame or for a phase.
  void note(const LogRule& rule, Printer printer, std::int64_t line);
  /// Empty if no traceback of that process came shortly before the line.
  std::string_view phase(Printer printer, std::int64_t line) const;
  bool is_empty() const { return latest_.empty(); }

 private:
  struct Traceback {
    std::int64_t last_frame = 0;
    std::string_view phase;
  };
  static bool reaches(const Traceback& traceback, Printer printer, std::int64_t line);

  std::map<Printer, Traceback> latest_;
};

}  // namespace memest
