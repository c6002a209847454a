// The two small languages of Megatron's flags that repeat things: layouts and list expressions.

#include <utility>

#include "readers/document/document.hpp"
#include "readers/megatron/megatron.hpp"

namespace memest {
namespace {

/// Room for a mark and a separator for each layer of the largest model.
constexpr std::size_t kLongestExpansion = 3 * kMostLayers;
/// `*1` and `*0` cost time without making the result longer.
constexpr double kMostRepeated = 100.0 * kLongestExpansion;

/// In both languages a unit is followed by any number of `*N`, and parentheses make a unit.
class Repeater {
 public:
  Repeater(std::string_view text, bool is_list) : is_list_(is_list) {
    for (const char c : text) {
      if (std::string_view(" \t\n\"'\\,").find(c) == std::string_view::npos) text_ += c;
    }
  }

  std::string expand() {
    std::string result = sequence(0);
    if (at_ < text_.size()) fail();
    return result;
  }

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  [[noreturn]] void fail() const {
    refuse("cannot read {} at {}", in_quotes(text_),
           at_ < text_.size() ? in_quotes(text_.substr(at_)) : "its end");
  }

  static void check_length(double length) {
    if (length > kLongestExpansion) refuse("it expands past the limit of {} layers", kMostLayers);
  }

  std::string sequence(std::size_t depth) {
    if (depth > kDeepestNesting) refuse("it is nested past the limit of {}", kDeepestNesting);
    std::string result;
    while (peek() != '\0' && peek() != ')') {
      if (is_list_ && peek() == '+') ++at_;
      std::string once = unit(depth);
      while (peek() == '*') once = repeated(once);
      result += once;
      check_length(static_cast<double>(result.size()));
    }
    return result;
  }

  std::string unit(std::size_t depth) {
    const char first = peek();
    if (std::string_view(is_list_ ? "([" : "(EtmL|").find(first) == std::string_view::npos) fail();
    ++at_;
    if (first != '(' && first != '[') return {first};
    std::string inner = first == '(' ? sequence(depth + 1) : take("01");
    if (peek() != (first == '(' ? ')' : ']')) fail();
    ++at_;
    return inner;
  }

  std::string take(const char* characters) {
    const std::size_t end = std::min(text_.find_first_not_of(characters, at_), text_.size());
    const std::size_t start = std::exchange(at_, end);
    return text_.substr(start, end - start);
  }

  std::string repeated(const std::string& once) {
    ++at_;
    const std::optional<double> times = parse_number(take("0123456789"));
    if (!times) fail();
    const double length = *times * static_cast<double>(std::max<std::size_t>(once.size(), 1));
    check_length(length);
    repeated_ += length;
    if (repeated_ > kMostRepeated) refuse("it repeats past the limit of {} marks", kMostRepeated);
    std::string result;
    for (int turn = 0; turn < *times; ++turn) result += once;
    return result;
  }

  bool is_list_;
  std::string text_;
  std::size_t at_ = 0;
  double repeated_ = 0;
};

}  // namespace

std::string expand_layout(std::string_view text) { return Repeater(text, false).expand(); }

std::vector<int> expand_list(std::string_view text) {
  std::vector<int> items;
  for (const char digit : Repeater(text, true).expand()) items.push_back(digit - '0');
  return items;
}

}  // namespace memest
