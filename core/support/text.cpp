#include "support/text.hpp"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

namespace memest {
namespace {

constexpr std::size_t kLongestQuote = 60;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
bool is_letter(char c) { return lower_case(c) >= 'a' && lower_case(c) <= 'z'; }
bool ends_word(char c) { return c == ' ' || c == '\n'; }

/// The word of a space-separated list in which a position lies.
std::string_view word_at(std::string_view words, std::size_t position) {
  std::size_t start = position;
  std::size_t end = position;
  while (start > 0 && !ends_word(words[start - 1])) --start;
  while (end < words.size() && !ends_word(words[end])) ++end;
  return words.substr(start, end - start);
}

/// Lists of flags run to many kilobytes. There memmem is much faster, but it takes time to start.
std::size_t find_in_list(std::string_view words, std::string_view name, std::size_t from) {
  constexpr std::size_t kShortList = 128;
  if (words.size() <= from + kShortList) return words.find(name, from);
  const void* found = memmem(words.data() + from, words.size() - from, name.data(), name.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - words.data();
}

bool matches_wildcard(std::string_view pattern, std::string_view name) {
  if (pattern == "*") return true;
  const bool any_start = pattern.starts_with('*');
  const bool any_end = pattern.ends_with('*');
  if (any_start) pattern.remove_prefix(1);
  if (any_end) pattern.remove_suffix(1);
  if (any_start && any_end) return name.find(pattern) != std::string_view::npos;
  return (any_start && name.ends_with(pattern)) || (any_end && name.starts_with(pattern));
}

/// Edits between two words, with a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string scalar_text(const std::string& text) {
  const bool plain = !text.empty() && text != "null" && std::ranges::all_of(text, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
  });
  if (plain && text != "-") return text;
  YAML::Emitter quoted;
  quoted << YAML::DoubleQuoted << text;
  return printable(quoted.c_str());
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

struct LookAlike {
  std::string_view pasted;
  std::string_view plain;
};

constexpr std::array kLookAlikes = {
    LookAlike{"\u00A0", " "}, LookAlike{"\u2002", " "}, LookAlike{"\u2003", " "},
    LookAlike{"\u2007", " "}, LookAlike{"\u2009", " "}, LookAlike{"\u202F", " "},
    LookAlike{"\u3000", " "}, LookAlike{"\u2010", "-"}, LookAlike{"\u2011", "-"},
    LookAlike{"\u2212", "-"}, LookAlike{"\u00AD", ""},  LookAlike{"\u200B", ""},
    LookAlike{"\u200E", ""},  LookAlike{"\u2060", ""},  LookAlike{"\uFEFF", ""},
};

}  // namespace

std::string without_look_alikes(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  std::string plain;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (static_cast<unsigned char>(text[at]) < 0xC2) continue;  // starts no longer character
    for (const auto& [pasted, meant] : kLookAlikes) {
      if (text[at] != pasted[0] || !text.substr(at).starts_with(pasted)) continue;
      plain.append(text.substr(copied, at - copied)).append(meant);
      copied = at + pasted.size();
      break;
    }
  }
  return plain.append(text.substr(copied));
}

std::string fold_key(std::string_view text) {
  std::string folded = without_look_alikes(text);
  for (char& c : folded) c = c == '-' ? '_' : lower_case(c);
  return folded;
}

std::string fold_name(std::string_view text) {
  std::string folded = fold_key(text);
  std::erase_if(folded, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return folded;
}

bool is_same_name(std::string_view one, std::string_view other) {
  const bool have_initials =
      !one.empty() && !other.empty() && is_letter(one[0]) && is_letter(other[0]);
  if (have_initials && lower_case(one[0]) != lower_case(other[0])) return false;
  if (!is_ascii(one) || !is_ascii(other)) {
    const std::string folded = fold_name(one);
    return !folded.empty() && folded == fold_name(other);
  }
  const auto next = [](std::string_view& text) {
    while (!text.empty()) {
      const auto letter = static_cast<unsigned char>(text.front());
      text.remove_prefix(1);
      if (std::isalnum(letter) != 0) return std::tolower(letter);
    }
    return 0;
  };
  for (bool has_letters = false;; has_letters = true) {
    const int letter = next(one);
    if (letter != next(other)) return false;
    if (letter == 0) return has_letters;
  }
}

std::string_view trim(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    text.remove_suffix(text.size() - (text.find_last_not_of(" \t\r\n") + 1));
    if (is_ascii(text.substr(0, 1)) && (text.empty() || is_ascii({&text.back(), 1}))) return text;
    const std::size_t before = text.size();
    for (const auto& [pasted, plain] : kLookAlikes) {
      if (plain == "-") continue;
      if (text.starts_with(pasted)) text.remove_prefix(pasted.size());
      if (text.ends_with(pasted)) text.remove_suffix(pasted.size());
    }
    if (text.size() == before) return text;
  }
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    // find_first_of calls memchr for each letter.
    const std::size_t found = separators.size() == 1 ? text.find(separators[0], start)
                                                     : text.find_first_of(separators, start);
    const std::size_t end = std::min(found, text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string joined;
  for (const std::string& item : items) {
    if (&item != items.data()) joined += separator;
    joined += item;
  }
  return joined;
}

bool contains(const std::vector<std::string>& items, std::string_view item) {
  return std::ranges::find(items, item) != items.end();
}

bool matches_any(std::string_view patterns, std::string_view name) {
  // Each search goes on after the word that it last looked at.
  const auto end_of = [&](std::string_view word) { return word.end() - patterns.begin(); };
  for (std::size_t at = 0;
       !name.empty() && (at = find_in_list(patterns, name, at)) < patterns.size();) {
    const std::string_view word = word_at(patterns, at);
    if (word == name) return true;
    at = end_of(word) + 1;
  }
  for (std::size_t at = 0; (at = patterns.find('*', at)) < patterns.size();) {
    const std::string_view word = word_at(patterns, at);
    if (matches_wildcard(word, name)) return true;
    at = end_of(word);
  }
  return false;
}

void add_once(std::vector<std::string>& items, std::string item) {
  if (!contains(items, item)) items.push_back(std::move(item));
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > kLongestQuote) return "";
  const std::string folded = fold_key(word);
  const std::string* nearest = nullptr;
  std::size_t least = word.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    const std::string other = fold_key(candidate);
    const bool extends = std::min(folded.size(), other.size()) >= 4 &&
                         (folded.starts_with(other) || other.starts_with(folded));
    const std::size_t distance = std::min(edit_distance(folded, other), extends ? 2 : least);
    if (distance < least && distance < std::max(other.size(), std::size_t{2})) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean '{}'?", *nearest);
}

bool is_slip_for(std::string_view word, std::string_view meant) {
  constexpr std::size_t kShortest = 6;  // shorter words differ by a letter on purpose
  const bool is_alike = word.size() + 1 >= meant.size() && word.size() <= meant.size() + 1;
  if (meant.size() < kShortest || !is_alike) return false;
  const std::size_t distance = edit_distance(word, meant);
  return distance == 1 || (distance == 2 && std::ranges::is_permutation(word, meant));
}

std::string suggestion_and_list(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string near = suggestion(word, candidates);
  return fmt::format("{} Choose from: {}", near.empty() ? "." : near, join(candidates));
}

std::optional<double> parse_number(std::string_view text) {
  if (text.empty() || is_letter(text[0])) return std::nullopt;
  const std::string plain = without_look_alikes(text);
  text = trim(plain);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool separator = text[i] == '_' && i > 0 && i + 1 < text.size() &&
                           is_digit(text[i - 1]) && is_digit(text[i + 1]);
    if (!separator) digits += text[i];
  }
  double number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<double> parse_size(std::string_view text) {
  const std::string plain = without_look_alikes(text);
  const std::string folded = fold_key(trim(plain));
  const std::size_t unit_at = folded.find_last_of("0123456789.") + 1;
  const std::optional<double> number = parse_number(trim(plain).substr(0, unit_at));
  const std::string_view unit = trim(std::string_view(folded).substr(unit_at));
  if (!number || *number < 0) return std::nullopt;
  std::size_t power = 0;
  if (!unit.empty() && unit != "b") {
    power = std::string_view("kmgt").find(unit[0]) + 1;
    const std::string_view rest = unit.substr(1);
    if (power == 0 || !(rest.empty() || rest == "b" || rest == "ib" || rest == "i")) {
      return std::nullopt;
    }
  }
  const double bytes = std::floor(*number * std::pow(1024.0, power));
  return bytes < kLargestSize ? std::optional(bytes) : std::nullopt;
}

bool may_group_thousands(std::string_view text) {
  return text.ends_with(".000") && text.size() <= 7 && parse_number(text) > 1;
}

std::optional<double> to_number(const Value& value) {
  if (value.is_text()) return parse_number(value.text());
  if (value.kind() != Value::Kind::number || !std::isfinite(value.number())) return std::nullopt;
  return value.number();
}

std::optional<bool> to_flag(const Value& value) {
  if (value.kind() == Value::Kind::boolean) return value.number() != 0;
  if (const std::optional<double> number = to_number(value); number == 0 || number == 1)
    return number == 1;
  const std::string word = fold_key(trim(value.text()));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool is_unset(const Value& value) { return value.is_null() || value.text() == "None"; }

std::string to_text(const Value& value) {
  std::vector<std::string> items;
  switch (value.kind()) {
    case Value::Kind::null: return "null";
    case Value::Kind::boolean: return value.number() != 0 ? "true" : "false";
    case Value::Kind::number: return fmt::format("{}", value.number());
    case Value::Kind::text: return scalar_text(value.text());
    case Value::Kind::list:
      for (const Value& item : value.list()) items.push_back(to_text(item));
      return "[" + join(items, ",") + "]";
    case Value::Kind::map: break;
  }
  for (const auto& [key, item] : value.map()) {
    items.push_back(scalar_text(key) + ": " + to_text(item));
  }
  return "{" + join(items) + "}";
}

std::string in_quotes(std::string_view text) {
  std::size_t length = std::min(text.size(), kLongestQuote);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  return fmt::format("'{}{}'", printable(text.substr(0, length)),
                     length < text.size() ? "..." : "");
}

std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // the C1 controls, in UTF-8
      safe += fmt::format("\\x{:02x}", next);
      ++i;
    } else if (byte < 0x20 || byte == 0x7F) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += text[i];
    }
  }
  return safe;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text)
    word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string format_size(double bytes) {
  if (std::abs(bytes) >= kGiB) return fmt::format("{:.1f} GiB", bytes / kGiB);
  return fmt::format("{:.{}f} MiB", bytes / kMiB, std::abs(bytes) >= kMiB ? 1 : 3);
}

std::string format_count(double count) {
  if (count >= 999.5e9) return fmt::format("{:.3g}T", count / 1e12);
  if (count >= 999.5e6) return fmt::format("{:.3g}B", count / 1e9);
  if (count >= 1e6) return fmt::format("{:.3g}M", count / 1e6);
  return fmt::format("{:.0f}", count);
}

}  // namespace memest
