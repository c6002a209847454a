#include "readers/shell/context.hpp"

#include <algorithm>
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

Text hole(Doubt doubt, Mark mark) { return {{.c = '\1', .mark = mark, .doubt = doubt}}; }

std::string letters(std::span<const Symbol> text) {
  std::string result;
  for (const Symbol& symbol : text) {
    if (symbol.mark <= Mark::gap) result += symbol.c;
  }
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

bool is_missing(const Text& text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](const Symbol& symbol) { return symbol.mark == Mark::unset; });
}

void Context::fail(std::string_view cause) const { refuse("{}:{}: {}", name_, line, cause); }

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
  return cause(fmt::format("a value on line {} {}: write the value there", line, predicate),
               predicate);
}

Doubt Context::command_status() {
  const std::string predicate =
      fmt::format("depends on a file or command on line {}, which memest does not try", line);
  return cause(fmt::format("a branch {}: write true or false there", predicate), predicate);
}

Doubt Context::unsupported(std::string_view what) {
  const std::string predicate =
      fmt::format("depends on {} on line {}, which memest does not work out", what, line);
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
