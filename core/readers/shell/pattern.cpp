#include "readers/shell/pattern.hpp"

#include <algorithm>

namespace memest::shell {
namespace {

/// The bytes that the text between [ and ] accepts.
std::bitset<256> bracket_set(std::string_view inside) {
  static constexpr std::pair<std::string_view, std::string_view> kClasses[] = {
      {"[:digit:]", "0-9"},    {"[:lower:]", "a-z"},       {"[:upper:]", "A-Z"},
      {"[:alpha:]", "a-zA-Z"}, {"[:alnum:]", "a-zA-Z0-9"}, {"[:space:]", " \t\n\r"},
      {"[:blank:]", " \t"}};
  const bool is_negated = inside.starts_with('!') || inside.starts_with('^');
  std::bitset<256> set;
  for (inside.remove_prefix(is_negated ? 1 : 0); !inside.empty();) {
    const auto* named = std::ranges::find_if(
        kClasses, [&](const auto& each) { return inside.starts_with(each.first); });
    if (named != std::end(kClasses)) {
      set |= bracket_set(named->second);
      inside.remove_prefix(named->first.size());
      continue;
    }
    if (inside.size() > 1 && inside[0] == '\\') inside.remove_prefix(1);
    const std::size_t last = inside.size() > 2 && inside[1] == '-' ? 2 : 0;
    const std::size_t low = static_cast<unsigned char>(inside[0]);
    const std::size_t high = static_cast<unsigned char>(inside[last]);
    const std::bitset<256> all = ~std::bitset<256>();
    set |= (all << low) & (all >> (255 - high));
    inside.remove_prefix(last + 1);
  }
  return is_negated ? ~set : set;
}

std::size_t bracket_end(std::string_view pattern, std::size_t open) {
  std::size_t end = pattern.find(']', open + 2);
  while (end != std::string_view::npos && pattern[end - 1] == ':' && end > open + 8) {
    end = pattern.find(']', end + 1);  // that one closed a class
  }
  return end;
}

}  // namespace

Pattern::Pattern(Context& context, std::string_view pattern) : context_(context) {
  context.spend_bytes(pattern.size() * sizeof(Item));
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    Item& item = items_.emplace_back();
    const std::size_t end = pattern[at] == '[' ? bracket_end(pattern, at) : at;
    context.spend_bytes(std::min(end, pattern.size()) - at);
    if (is_among(pattern[at], "*?")) {
      item.accepts.set();
      item.repeats = pattern[at] == '*';
    } else if (end != at && end != std::string_view::npos) {
      item.accepts = bracket_set(pattern.substr(at + 1, end - at - 1));
      at = end;
    } else {
      if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
      item.accepts.set(static_cast<unsigned char>(pattern[at]));
    }
  }
}

std::vector<std::size_t> Pattern::match_lengths(std::span<const Cell> text) const {
  std::vector<std::size_t> lengths;
  std::vector<std::size_t> places;  // in the pattern, rising
  std::vector<std::size_t> before;
  const auto reach = [&](std::size_t place) {
    if (!places.empty() && places.back() >= place) return;
    places.push_back(place);
    while (place < items_.size() && items_[place].repeats) places.push_back(++place);
  };
  reach(0);
  for (std::size_t at = 0; !places.empty(); ++at) {
    context_.spend_bytes(places.size() + (at == 0 ? sizeof(Cell) : 0));
    if (places.back() == items_.size()) lengths.push_back(at);
    if (at == text.size()) break;
    before.swap(places);
    places.clear();
    for (const std::size_t place : before) {
      if (place < items_.size() && items_[place].accepts[static_cast<unsigned char>(text[at].c)]) {
        reach(items_[place].repeats ? place : place + 1);
      }
    }
  }
  return lengths;
}

bool Pattern::matches(std::span<const Cell> text) const {
  const std::vector<std::size_t> lengths = match_lengths(text);
  return !lengths.empty() && lengths.back() == text.size();
}

Text Pattern::removed(const Text& text, std::string_view operation) const {
  const bool is_suffix = operation[0] == '%';
  Pattern pattern = *this;
  Text result = text;
  if (is_suffix) {
    std::ranges::reverse(pattern.items_);
    std::ranges::reverse(result);
  }
  context_.spend_bytes(items_.size());
  if (const auto lengths = pattern.match_lengths(result); !lengths.empty()) {
    const std::size_t length = operation.size() == 2 ? lengths.back() : lengths.front();
    result.erase(result.begin(), result.begin() + static_cast<std::ptrdiff_t>(length));
  }
  if (is_suffix) std::ranges::reverse(result);
  return result;
}

Text Pattern::replaced(const Text& text, std::string_view operation,
                       const Text& replacement) const {
  const bool is_anchored = operation == "/#" || operation == "/%";
  Text result;
  std::span<const Cell> rest = text;
  while (true) {
    const std::vector<std::size_t> lengths = match_lengths(rest);
    if (!lengths.empty() && (is_anchored || lengths.back() > 0) &&
        (operation != "/%" || lengths.back() == rest.size())) {
      context_.spend_bytes(replacement.size());
      append(result, replacement);
      rest = rest.subspan(lengths.back());
      if (operation != "//") break;
    } else {
      if (rest.empty() || operation == "/#") break;
      result.push_back(rest.front());
      rest = rest.subspan(1);
    }
  }
  append(result, rest);
  return result;
}

}  // namespace memest::shell
