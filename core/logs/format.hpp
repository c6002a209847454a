#pragma once

#include "logs/pattern.hpp"
#include "memest/value.hpp"

// What one framework's lines mean; docs/data-files.md has the keys of its file.

namespace memest {

/// The phase of a traceback that lies in no training step is one of these.
constexpr std::string_view kOutsideStep = "start-up evaluation saving";

struct LogRule {
  /// In the order of `kKinds`, the keys of a file.
  enum class Kind : std::uint8_t {
    prefix,
    ignored,
    traceback,
    frame,
    phase,
    step,
    failure,
    notice,
    host_kill,
    reading,
    peak_part,
    setting,
    note,
    dump_start,
    dump_end,
  };
  static constexpr std::string_view kKinds =
      "prefixes ignored tracebacks frames phases steps failures notices host_kills readings "
      "peak_parts settings notes dump_starts dump_ends";

  Kind kind;
  LinePattern match;
  std::vector<LinePattern> also = {};  ///< Each is looked for anywhere in the message.
  std::vector<Fact> until = {};  ///< Without one of these, the message goes on in the next line.
  std::string backend = {};
  std::string phase = {};
  std::string note = {};
  Value fields = {};
  bool is_outside_pool = false;  ///< A library asked the driver itself.
  bool needs_steps = false;      ///< Start-up prints this line too.
  std::size_t of_its_kind = 0;   ///< How many rules of its file have its kind.
};

struct LogFormat {
  std::vector<LogRule> rules;
};

/// Throws with the line of a mistake.
LogFormat log_format_of(const Value& file);

}  // namespace memest
