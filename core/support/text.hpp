#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "memest/error.hpp"
#include "memest/value.hpp"

namespace memest {

constexpr double kMiB = 1024.0 * 1024.0;
constexpr double kGiB = 1024.0 * kMiB;
/// Sizes are whole numbers held in doubles, whose sums are exact up to here.
constexpr double kLargestSize = 9007199254740992.0;

/// False for NaN too.
constexpr bool is_size(double bytes) { return bytes >= 0 && bytes < kLargestSize; }

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

/// With plain blanks and dashes for those that web pages and input methods leave, and without
/// characters of no width. No one can see the difference, yet each would make a key an unknown one.
std::string without_look_alikes(std::string_view text);
/// Lower case, with `-` as `_` and without look-alikes: how keys and choices compare.
std::string fold_key(std::string_view text);
/// Lower-case letters and digits only: how model and device names compare.
std::string fold_name(std::string_view text);
/// Whether the two fold to the same name, and that is not empty.
bool is_same_name(std::string_view one, std::string_view other);

/// Without blanks at its ends, look-alikes included.
std::string_view trim(std::string_view text);
/// The non-empty pieces between any of `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators = " ");
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");
bool contains(const std::vector<std::string>& items, std::string_view item);
/// Whether a space-separated list holds a name. Entries may start or end with `*`.
bool matches_any(std::string_view patterns, std::string_view name);
void add_once(std::vector<std::string>& items, std::string item);

/// "; did you mean 'x'?" for the candidate nearest to `word`, or nothing when none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);
/// The same, followed by every candidate.
std::string suggestion_and_list(std::string_view word, const std::vector<std::string>& candidates);
/// Whether one letter is wrong, missing or extra, or two are swapped.
bool is_slip_for(std::string_view word, std::string_view meant);

/// A finite number as people write it: 4096, 4_096, "4096", 4096.0, 4e3.
std::optional<double> parse_number(std::string_view text);
/// Bytes, from a number with an optional unit in powers of 1024: 58GB, 52.5 GiB.
std::optional<double> parse_size(std::string_view text);
std::optional<double> to_number(const Value& value);
/// Such as 32.000, which is 32000 in much of the world.
bool may_group_thousands(std::string_view text);
std::optional<bool> to_flag(const Value& value);
/// Null, or the text that Python writes for it.
bool is_unset(const Value& value);

/// A value on one line, as YAML that reads back the same.
std::string to_text(const Value& value);
/// Users' text, shortened and in quotes, for a message.
std::string in_quotes(std::string_view text);
/// Escapes control characters, so that users' text cannot drive a terminal.
std::string printable(std::string_view text);
/// One word for a shell, in quotes if it needs them.
std::string shell_word(std::string_view text);

std::string format_size(double bytes);
/// 46.7B, 124M or 3584.
std::string format_count(double count);

}  // namespace memest
