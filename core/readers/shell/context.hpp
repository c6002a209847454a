#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Text that may be partly unknown, the reasons why, and the limits on reading one script.

namespace memest::shell {

/// Names a set of root causes in a Context. Zero is certainty.
using Doubt = std::uint16_t;

/// A gap parts the alternatives of a branch. The last two are holes, which stand for text.
enum class Mark : std::uint8_t { letter, gap, unset, unknown };

/// One byte or one hole. Each has its own doubt and line, so that both survive splitting and
/// `eval`. A letter with a doubt is there only if some undecided branch is taken.
struct Symbol {
  char c = ' ';
  Mark mark = Mark::letter;
  Doubt doubt = 0;
  int line = 0;
  bool operator==(const Symbol& other) const {
    return c == other.c && mark == other.mark && doubt == other.doubt;
  }
};

using Text = std::vector<Symbol>;
using Words = std::vector<Text>;

constexpr std::size_t kLongestName = 256;
constexpr std::string_view kBlanks = " \t\n";
/// The byte of an unset variable's hole that stood in quotes, and so leaves an empty word.
constexpr char kQuotedHole = '\2';
constexpr char kBareHole = '\1';

inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n'; }
inline bool is_numeral(char c) { return c >= '0' && c <= '9'; }
inline bool is_name_letter(char c) {
  return is_numeral(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
inline bool is_among(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
/// Whether `word` is in a list that has a space between its items.
bool is_listed(std::string_view word, std::string_view list);
bool is_name(std::string_view text);
std::optional<std::int64_t> to_integer(std::string_view text);

Text text_of(std::string_view text, int line = 0);
/// With a line number that rises from `first_line`.
Text numbered_text(std::string_view text, int first_line = 1);
Text hole(Doubt doubt, Mark mark = Mark::unknown);
/// The letters alone.
std::string letters(std::span<const Symbol> text);
/// What follows the last slash.
std::string base_name(const Text& path);
void append(Text& text, std::span<const Symbol> more);
Text joined(std::span<const Text> words);
Text joined(std::span<const Text> words, const Text& glue);
/// Whether it is nothing but unset variables.
bool is_missing(const Text& text);
/// The same, outside quotes: bash would give no word at all.
bool vanishes(const Text& word);
/// Whether a part of it is beyond the reader, which an unset variable is not.
bool has_unknown(std::span<const Symbol> text);
Text with_case(Text text, bool is_upper);

class Context {
 public:
  explicit Context(std::string name) : files_{{std::move(name)}} {}

  /// The line being read, for messages.
  int line = 1;
  [[noreturn]] void fail(std::string_view cause) const;
  /// Repeats, and all past a limit, are dropped.
  void warn(std::string_view cause);
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Gives the text of a file that the current line sources line numbers of its own, past those
  /// of the script, so that one number names both a file and a line.
  Text add_file(const std::string& name, std::string_view text);
  const std::string& file_of(int number) const;
  /// "line 3", or "line 3 of conf.sh".
  std::string where(int number) const;
  std::string where() const { return where(line); }
  /// The line of the script itself that leads to this one.
  int script_line(int number) const;

  void spend_steps(std::size_t count = 1);
  void spend_bytes(std::size_t count);

  /// Holds one level of recursion: of syntax, or of commands that run commands.
  class Level {
   public:
    enum Kind { syntax, calls };
    Level(Context& context, Kind kind);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    std::size_t& depth_;
  };

  /// `predicate` words the cause anew for a variable that comes to hold it; see `pinned_on`.
  Doubt cause(const std::string& remedy, const std::string& predicate = "");
  Doubt command_output();
  Doubt command_status();
  Doubt unsupported(std::string_view what);
  /// The same doubt, with `--env variable` as the remedy for causes that had no name.
  Doubt pinned_on(Doubt doubt, const std::string& variable);
  Doubt unite(Doubt first, Doubt second);
  Doubt doubt_of(std::span<const Symbol> text);
  std::vector<std::string> remedies(Doubt doubt) const;

 private:
  using Cause = std::pair<std::string, std::string>;  // remedy, predicate
  using Causes = std::vector<Doubt>;                  // each a set of one
  struct File {
    std::string name;
    int offset = 0;  // what is added to its line numbers
    int sourced_on = 0;
  };
  Doubt add(Causes causes);
  const File& holder_of(int number) const;
  std::string located(std::string_view cause) const;

  std::vector<File> files_;
  int next_offset_ = 1 << 23;  // more lines than a file may have
  std::vector<std::string> warnings_;
  std::size_t steps_ = 0;
  std::size_t bytes_ = 0;
  std::size_t syntax_depth_ = 0;
  std::size_t call_depth_ = 0;
  std::vector<Causes> sets_{{}};
  std::map<Causes, Doubt> set_ids_;
  std::map<Doubt, Cause> causes_;
  std::map<std::string, Doubt> cause_ids_;
};

}  // namespace memest::shell
