// Finds the messages in a log's lines. Most lines hold none, so each is first screened, at one
// table look-up for each byte, for the first characters of any pattern.

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "logs/lines.hpp"
#include "logs/recorder.hpp"
#include "logs/tracebacks.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

using RuleKind = LogRule::Kind;
using Printer = Tracebacks::Printer;

/// How far before and after its first words the rest of a message may lie.
constexpr std::size_t kLookBack = 512;
constexpr std::size_t kLongestMessage = 4096;
/// A wrapped message ends within this many lines, those of other processes included.
constexpr std::size_t kMostWrappedLines = 24;

/// The rules by the first characters of their patterns.
class Screen {
 public:
  void add(const LogRule& rule) {
    std::uint16_t& slot = slots_[hash(rule.match.anchor().data())];
    if (slot == 0) {
      slot = static_cast<std::uint16_t>(groups_.size());
      groups_.emplace_back();
    }
    groups_[slot].push_back(&rule);
  }

  /// The next place at which a pattern may start, or else the line's end.
  std::size_t next(std::string_view line, std::size_t from) const {
    const std::uint16_t* const slots = slots_.data();
    const char* const text = line.data();
    for (std::size_t at = from, size = line.size(); at + LinePattern::kAnchorSize <= size; ++at) {
      if (slots[hash(text + at)] != 0) return at;
    }
    return line.size();
  }
  const std::vector<const LogRule*>& rules_at(std::string_view line, std::size_t at) const {
    return groups_[slots_[hash(line.data() + at)]];
  }

 private:
  static constexpr unsigned kBits = 14;

  /// Knuth's multiplicative hash.
  static std::uint32_t hash(const char* text) {
    std::uint32_t word = 0;
    static_assert(sizeof word == LinePattern::kAnchorSize);
    std::memcpy(&word, text, sizeof word);
    return word * 2654435761U >> (32 - kBits);
  }

  std::vector<std::uint16_t> slots_ = std::vector<std::uint16_t>(std::size_t{1} << kBits);
  std::vector<std::vector<const LogRule*>> groups_{1};
};

/// What the prefixes of a line say.
struct Origin {
  Figures figures;
  std::size_t end = 0;

  Printer printer() const {
    return figures.rank().value_or(figures[Fact::pid].value_or(Tracebacks::kAnyone));
  }
};

/// Notebooks and Rich print numbered lines of source around each frame, and mark the one that ran
/// with an arrow. The others say nothing of the phase.
bool is_nearby_source(std::string_view line) {
  const std::size_t number = line.find_first_not_of(" |\xE2\x94\x82");  // Rich's border, in UTF-8
  if (number == 0 || number == std::string_view::npos) return false;
  const std::size_t end = line.find_first_not_of("0123456789", number);
  return end != number && end != std::string_view::npos && line[end] == ' ';
}

/// Where a message starts, and what was known of its process then.
struct Place {
  std::size_t at;
  Origin origin;
  std::string_view phase;
  std::int64_t line;
};

/// A message that may go on in a later line.
struct Unfinished : Place {
  std::string text;
  std::size_t age = 0;
};

class LogReader {
 public:
  LogReader(const std::string& name, LogFormats formats) : recorder_(name) {
    // A format that was added later is asked first.
    for (auto format = formats.rbegin(); format != formats.rend(); ++format) {
      for (const LogRule& rule : (*format)->rules) {
        rule.kind == RuleKind::prefix ? prefixes_.push_back(&rule.match) : screen_.add(rule);
      }
    }
  }

  void feed(std::string_view bytes) { lines_.feed(bytes); }

  Log finish() {
    lines_.finish();
    for (const Unfinished& message : unfinished_) conclude(message, true);
    return recorder_.finish();
  }

 private:
  void read_line(std::string_view line, std::int64_t number) {
    if (recorder_.dump().is_open()) recorder_.dump().add_line(line, number);
    std::optional<Unfinished> started;
    bool has_message = false;
    for (std::size_t at = screen_.next(line, 0); at < line.size();) {
      const auto [rule, result] = first_match(line, at);
      if (rule != nullptr && may_wrap(*rule) && (result || !started)) {
        // Two messages may share a line, and neither owns the other's figures.
        const std::size_t from = has_message ? at : at - std::min(at, kLookBack);
        const Origin origin = origin_of(line, at);
        const Place place{at - from, origin, tracebacks_.phase(origin.printer(), number), number};
        begin_message(*rule, result, line.substr(from, place.at + kLongestMessage), place, started);
        has_message = has_message || result;
      } else if (result) {
        take(*rule, line, at, number);
      }
      // A frame's pattern may end in the words that name its phase.
      at = screen_.next(line, result && rule->kind != RuleKind::frame ? result.end : at + 1);
    }
    if (!unfinished_.empty()) continue_messages(has_message ? "" : line);
    if (started) unfinished_.push_back(std::move(*started));
  }

  /// A message ends those that its process began before. `started` is the line's unfinished one.
  void begin_message(const LogRule& rule, LinePattern::Result result, std::string_view text,
                     const Place& place, std::optional<Unfinished>& started) {
    if (result && (started || !unfinished_.empty())) {
      if (started) conclude(*started, true);
      end_messages_of(place.origin.printer());
      first_match(text, place.at);  // for its captures, which those have replaced
    }
    started.reset();
    if (!result || !settle(rule, text, place.at + result.end - result.start, place, false))
      started = Unfinished{place, std::string(text)};
  }

  static bool may_wrap(const LogRule& rule) {
    return rule.kind == RuleKind::failure || rule.kind == RuleKind::reading;
  }

  /// The first rule that matches here; else one that the next line may yet complete.
  std::pair<const LogRule*, LinePattern::Result> first_match(std::string_view text,
                                                             std::size_t at) {
    std::pair<const LogRule*, LinePattern::Result> found = {nullptr, {}};
    captures_.clear();
    for (const LogRule* rule : screen_.rules_at(text, at)) {
      const LinePattern::Result result = rule->match.match(text, at, captures_);
      if (result) return {rule, result};
      if (result.kind == LinePattern::Result::Kind::ran_out && may_wrap(*rule))
        found = {rule, result};
    }
    return found;
  }

  /// A prefix that starts with a number stands at the line's start. Of the others the last counts.
  Origin origin_of(std::string_view line, std::size_t before) {
    Origin origin;
    const std::string_view head = line.substr(0, before);
    for (const LinePattern* prefix : prefixes_) {
      const bool floats = prefix->starts_with_literal();
      prefix_captures_.clear();
      LinePattern::Result found =
          floats ? prefix->find(head, before - std::min(before, kLookBack), prefix_captures_)
                 : prefix->match(head, 0, prefix_captures_);
      while (found) {
        origin.end = std::max(origin.end, found.end);
        found = floats ? prefix->find(head, found.end, prefix_captures_) : LinePattern::Result{};
      }
      for (const Capture& capture : prefix_captures_) {
        if (Figures::holds(capture.fact)) origin.figures.set(capture.fact, capture.number);
      }
    }
    return origin;
  }

  void capture_rest(const LogRule& rule, std::string_view text) {
    for (const LinePattern& pattern : rule.also) {
      for (LinePattern::Result found = pattern.find(text, 0, captures_); found;)
        found = pattern.find(text, found.end, captures_);
    }
  }

  /// Takes a match that is neither a failure nor a reading.
  void take(const LogRule& rule, std::string_view line, std::size_t at, std::int64_t number) {
    if (rule.kind == RuleKind::ignored || (rule.kind == RuleKind::phase && tracebacks_.is_empty()))
      return;
    if (rule.kind >= RuleKind::traceback && rule.kind <= RuleKind::phase) {
      const Origin origin = origin_of(line, at);
      if (rule.kind != RuleKind::phase || !is_nearby_source(line.substr(origin.end)))
        tracebacks_.note(rule, origin.printer(), number);
      return;
    }
    capture_rest(rule, line.substr(at, kLongestMessage));
    recorder_.record({rule, captures_, Figures(), "", number});
  }

  /// Records or drops a message, and says so. Unless it is `final`, one that lacks its end waits.
  bool conclude(const Unfinished& message, bool is_final) {
    const auto [rule, result] = first_match(message.text, message.at);
    if (!result || !may_wrap(*rule)) return rule == nullptr || result || is_final;
    return settle(*rule, message.text, result.end, message, is_final);
  }

  /// The same once its first pattern has matched, up to `end`.
  bool settle(const LogRule& rule, std::string_view text, std::size_t end, const Place& place,
              bool is_final) {
    bool has_ended = is_final || rule.until.empty();
    if (!rule.also.empty()) {
      prefix_captures_.clear();
      const LinePattern::Result next = rule.match.find(text, end, prefix_captures_);
      capture_rest(rule, next ? text.substr(0, next.start) : text);
      has_ended = has_ended || next;
    }
    has_ended = has_ended || std::ranges::find_first_of(captures_, rule.until, {},
                                                        &Capture::fact) != captures_.end();
    if (has_ended)
      recorder_.record({rule, captures_, place.origin.figures, place.phase, place.line});
    return has_ended;
  }

  void end_messages_of(Printer printer) {
    std::erase_if(unfinished_, [&](const Unfinished& message) {
      return message.origin.printer() == printer && conclude(message, true);
    });
  }

  /// A terminal that wraps a line repeats no prefix, and may break it inside a word.
  void continue_messages(std::string_view line) {
    const Origin origin = origin_of(line, std::min(line.size(), kLookBack));
    const Printer printer = origin.printer();
    std::string_view rest = line.substr(origin.end);
    rest.remove_prefix(std::min(rest.find_first_not_of(" >"), rest.size()));
    std::erase_if(unfinished_, [&](Unfinished& message) {
      const bool is_own =
          !rest.empty() && (printer == Tracebacks::kAnyone || printer == message.origin.printer());
      if (is_own) message.text += rest.substr(0, kLongestMessage);
      const bool is_final =
          ++message.age >= kMostWrappedLines || message.text.size() > kLookBack + kLongestMessage;
      return (is_own || is_final) && conclude(message, is_final);
    });
  }

  Screen screen_;
  std::vector<const LinePattern*> prefixes_;
  Recorder recorder_;
  Tracebacks tracebacks_;
  std::vector<Unfinished> unfinished_;
  Captures captures_;
  Captures prefix_captures_;
  LineSplitter lines_{
      [this](std::string_view line, std::int64_t number) { read_line(line, number); }};
};

}  // namespace

Log read_log_text(const std::string& name, std::string_view text, LogFormats formats) {
  LogReader reader(name, formats);
  reader.feed(text);
  return reader.finish();
}

Log read_log(const std::string& path, LogFormats formats, std::size_t most_bytes) {
  const bool is_piped = path == "-";
  const std::string name = is_piped ? "<stdin>" : path;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      is_piped ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose);
  std::FILE* const file = is_piped ? stdin : opened.get();
  const auto check = [&] {
    if (file != nullptr && std::ferror(file) == 0) return;
    refuse("{}: cannot read the log ({}); check the path", name,
           std::generic_category().message(errno));
  };
  check();
  LogReader reader(name, formats);
  std::string piece(std::size_t{1} << 16U, '\0');
  for (std::size_t done = 0; done < most_bytes && std::feof(file) == 0;) {
    const std::string_view bytes(piece.data(), std::fread(piece.data(), 1, piece.size(), file));
    check();
    if (done == 0 && (bytes.starts_with("\x1F\x8B") || bytes.starts_with("PK\x03\x04")))
      refuse("{}: the log is compressed; unpack it, as in `zcat LOG | memest diagnose -`", name);
    reader.feed(bytes);
    done += bytes.size();
  }
  return reader.finish();
}

}  // namespace memest
