#include "readers/shell/context.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>

#include "readers/document/document.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

constexpr std::size_t kMostScriptSteps = 500000;
constexpr std::size_t kMostExpandedBytes = 4 * kLargestFile;
/// Above the limit on syntax, since each arm of an undecided `case` is one level.
constexpr std::size_t kDeepestCalls = 256;
constexpr std::size_t kMostCausesOfOneValue = 16;
constexpr std::size_t kMostScriptWarnings = 16;

}  // namespace

bool is_listed(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(' '), list.size());
    if (list.substr(0, end) == word) return true;
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return false;
}

bool is_name(std::string_view text) {
  return !text.empty() && text.size() <= kLongestName && !is_numeral(text[0]) &&
         std::ranges::all_of(text, is_name_letter);
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

Text text_of(std::string_view text, int line) {
  Text result;
  result.reserve(text.size());
  for (const char c : text) {
    if (c != '\0') result.push_back({.c = c, .line = line});  // bash drops them too
  }
  return result;
}

Text numbered_text(std::string_view text, int first_line) {
  Text result = text_of(text);
  int line = first_line;
  for (Symbol& symbol : result) {
    symbol.line = line;
    if (symbol.c == '\n') ++line;
  }
  return result;
}

Text hole(Doubt doubt, Mark mark) { return {{.c = kBareHole, .mark = mark, .doubt = doubt}}; }

std::string letters(std::span<const Symbol> text) {
  std::string result(text.size(), ' ');
  auto end = result.begin();
  for (const Symbol& symbol : text) {
    if (symbol.mark <= Mark::gap) *end++ = symbol.c;
  }
  result.erase(end, result.end());
  return result;
}

std::string base_name(const Text& path) {
  const std::string text = letters(path);
  return text.substr(text.rfind('/') + 1);
}

void append(Text& text, std::span<const Symbol> more) {
  text.insert(text.end(), more.begin(), more.end());
}

Text joined(std::span<const Text> words) {
  Text text;
  for (const Text& word : words) {
    if (&word != words.data()) {
      // The space between two conditional words is conditional too.
      const bool is_between = !text.empty() && text.back().doubt != 0 && !word.empty() &&
                              text.back().mark == Mark::letter && word[0].mark == Mark::letter;
      text.push_back({.doubt = is_between ? word[0].doubt : Doubt{0}});
    }
    append(text, word);
  }
  return text;
}

Text joined(std::span<const Text> words, const Text& glue) {
  Text text;
  for (const Text& word : words) {
    if (&word != words.data()) append(text, glue);
    append(text, word);
  }
  return text;
}

bool is_missing(const Text& text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](const Symbol& symbol) { return symbol.mark == Mark::unset; });
}

bool vanishes(const Text& word) {
  return is_missing(word) && std::ranges::count(word, kQuotedHole, &Symbol::c) == 0;
}

bool has_unknown(std::span<const Symbol> text) {
  return std::ranges::count(text, Mark::unknown, &Symbol::mark) > 0;
}

Text with_case(Text text, bool is_upper) {
  for (Symbol& symbol : text) {
    const auto c = static_cast<unsigned char>(symbol.c);
    symbol.c = static_cast<char>(is_upper ? std::toupper(c) : std::tolower(c));
  }
  return text;
}

std::string Context::located(std::string_view cause) const {
  const File& file = holder_of(line);
  return fmt::format("{}:{}: {}", file.name, line - file.offset, cause);
}

void Context::fail(std::string_view cause) const { refuse("{}", located(cause)); }

void Context::warn(std::string_view cause) {
  if (warnings_.size() < kMostScriptWarnings) add_once(warnings_, located(cause));
}

Text Context::add_file(const std::string& name, std::string_view text) {
  spend_bytes(name.size() + text.size());
  files_.push_back({name, next_offset_, script_line(line)});
  next_offset_ += static_cast<int>(text.size()) + 1;
  return numbered_text(text, files_.back().offset + 1);
}

const Context::File& Context::holder_of(int number) const {
  return *(std::ranges::lower_bound(files_.begin() + 1, files_.end(), number, {}, &File::offset) -
           1);
}

const std::string& Context::file_of(int number) const { return holder_of(number).name; }

std::string Context::where(int number) const {
  const File& file = holder_of(number);
  return fmt::format("line {}{}", number - file.offset, file.offset == 0 ? "" : " of " + file.name);
}

int Context::script_line(int number) const {
  const File& file = holder_of(number);
  return file.offset == 0 ? number : file.sourced_on;
}

void Context::spend_steps(std::size_t count) {
  steps_ += count;
  if (steps_ <= kMostScriptSteps) return;
  fail(fmt::format("the script takes more than the limit of {} steps to read; shorten it",
                   kMostScriptSteps));
}

void Context::spend_bytes(std::size_t count) {
  bytes_ += count;
  if (bytes_ <= kMostExpandedBytes) return;
  fail(fmt::format("the script expands or matches more than the limit of {} MiB; shorten it",
                   kMostExpandedBytes >> 20U));
}

Context::Level::Level(Context& context, Kind kind)
    : depth_(kind == syntax ? context.syntax_depth_ : context.call_depth_) {
  const std::size_t limit = kind == syntax ? kDeepestNesting : kDeepestCalls;
  if (depth_ >= limit) {
    context.fail(fmt::format("{} deeper than the limit of {} levels; simplify the script",
                             kind == syntax ? "the text nests" : "calls and branches nest", limit));
  }
  ++depth_;
}

Doubt Context::add(Causes causes) {
  if (sets_.size() > std::numeric_limits<Doubt>::max()) {
    fail(fmt::format("the script has more than the limit of {} unknown values; shorten it",
                     std::numeric_limits<Doubt>::max()));
  }
  sets_.push_back(std::move(causes));
  return set_ids_[sets_.back()] = static_cast<Doubt>(sets_.size() - 1);
}

Doubt Context::cause(const std::string& remedy, const std::string& predicate) {
  Doubt& id = cause_ids_[remedy];
  if (id == 0) {
    id = add({static_cast<Doubt>(sets_.size())});
    causes_[id] = {remedy, predicate};
  }
  return id;
}

Doubt Context::command_output() {
  const std::string predicate = "comes from a command, which memest does not run";
  return cause(fmt::format("a value on {} {}: write the value there", where(), predicate),
               predicate);
}

Doubt Context::command_status() {
  const std::string predicate =
      fmt::format("depends on a file or command on {}, which memest does not try", where());
  return cause(fmt::format("a branch {}: write true or false there", predicate), predicate);
}

Doubt Context::unsupported(std::string_view what) {
  const std::string predicate =
      fmt::format("depends on {} on {}, which memest does not work out", what, where());
  return cause(fmt::format("a value {}: write the result there", predicate), predicate);
}

Doubt Context::pinned_on(Doubt doubt, const std::string& variable) {
  Doubt result = 0;
  for (Doubt id : Causes(sets_[doubt])) {
    spend_steps();
    if (const std::string& predicate = causes_[id].second; !predicate.empty()) {
      id = cause(fmt::format("${0} {1}: pass --env {0}=VALUE", variable, predicate));
    }
    result = unite(result, id);
  }
  return result;
}

Doubt Context::unite(Doubt first, Doubt second) {
  if (first == 0 || first == second) return second;
  if (second == 0) return first;
  spend_steps();
  Causes both;
  std::ranges::set_union(sets_[first], sets_[second], std::back_inserter(both));
  both.resize(std::min(both.size(), kMostCausesOfOneValue));
  const auto known = set_ids_.find(both);
  return known != set_ids_.end() ? known->second : add(std::move(both));
}

Doubt Context::doubt_of(std::span<const Symbol> text) {
  Doubt all = 0;
  Doubt last = 0;
  for (const Symbol& symbol : text) {
    if (symbol.doubt != last) all = unite(all, symbol.doubt);
    last = symbol.doubt;
  }
  return all;
}

std::vector<std::string> Context::remedies(Doubt doubt) const {
  std::vector<std::string> result;
  for (const Doubt id : sets_[doubt]) result.push_back(causes_.at(id).first);
  return result;
}

}  // namespace memest::shell
