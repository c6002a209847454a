#include "readers/shell/pattern.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace memest::shell {
namespace {

/// So many comparisons take about as long as expanding one byte.
constexpr std::size_t kComparisonsPerByte = 32;

/// One byte for each symbol, holes included, so that positions carry over.
std::string bytes_of(std::span<const Symbol> text) {
  std::string bytes(text.size(), ' ');
  std::ranges::transform(text, bytes.begin(), &Symbol::c);
  return bytes;
}

}  // namespace

Pattern::Pattern(Context& context, std::string pattern)
    : context_(context),
      pattern_(std::move(pattern)),
      longest_match_(is_among('*', pattern_) ? std::string::npos : pattern_.size()),
      // At worst, fnmatch tries the whole pattern at each byte, and reads on from each [.
      cost_per_byte_(pattern_.size() * (1 + std::ranges::count(pattern_, '['))) {}

bool Pattern::fits(const std::string& pattern, std::string_view text) const {
  context_.spend_bytes(1 + cost_per_byte_ * (text.size() + 1) / kComparisonsPerByte);
  return fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

std::optional<std::size_t> Pattern::match_at(Side side, std::string_view text,
                                             bool wants_longest) const {
  const auto part = [&](std::size_t length) {
    return text.substr(side == Side::start ? 0 : text.size() - length, length);
  };
  const std::size_t most = std::min(text.size(), longest_match_);
  // One call rules out most places, before each length is tried.
  if (!fits(side == Side::start ? pattern_ + '*' : '*' + pattern_, part(most))) return std::nullopt;
  for (std::size_t tried = 0; tried <= most; ++tried) {
    const std::size_t length = wants_longest ? most - tried : tried;
    if (fits(pattern_, part(length))) return length;
  }
  return std::nullopt;
}

bool Pattern::matches(std::span<const Symbol> text) const { return fits(pattern_, bytes_of(text)); }

Text Pattern::removed(const Text& text, std::string_view operation) const {
  const Side side = operation[0] == '#' ? Side::start : Side::end;
  const std::size_t length = match_at(side, bytes_of(text), operation.size() == 2).value_or(0);
  const auto kept = std::span(text).subspan(side == Side::start ? length : 0, text.size() - length);
  return {kept.begin(), kept.end()};
}

Text Pattern::replaced(const Text& text, std::string_view operation,
                       const Text& replacement) const {
  const std::string bytes = bytes_of(text);
  Text result;
  std::size_t copied = 0;
  const auto replace = [&](std::size_t at, std::size_t length) {
    context_.spend_bytes(replacement.size());
    append(result, std::span(text).subspan(copied, at - copied));
    append(result, replacement);
    copied = at + length;
  };
  if (operation == "/#") {
    if (const auto length = match_at(Side::start, bytes, true)) replace(0, *length);
  } else if (operation == "/%") {
    if (const auto length = match_at(Side::end, bytes, true))
      replace(text.size() - *length, *length);
  } else {
    for (std::size_t at = 0; at < text.size(); at = std::max(at + 1, copied)) {
      const std::size_t length =
          match_at(Side::start, std::string_view(bytes).substr(at), true).value_or(0);
      if (length == 0) continue;
      replace(at, length);
      if (operation == "/") break;
    }
  }
  append(result, std::span(text).subspan(copied));
  return result;
}

}  // namespace memest::shell
