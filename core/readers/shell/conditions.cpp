#include "readers/shell/conditions.hpp"

#include <algorithm>
#include <utility>

#include "readers/shell/pattern.hpp"

namespace memest::shell {
namespace {

constexpr std::string_view kNumberComparisons = "-eq -ne -lt -le -gt -ge";
constexpr std::string_view kOtherComparisons = "= == != =~ < > -nt -ot -ef";

constexpr int kFaultyTest = 2;  // the status of a test that bash complains of

Status negated(Status status) { return {!status.ok, status.doubt}; }

bool in_order(std::string_view sign, std::int64_t a, std::int64_t b) {
  if (a == b) return is_listed(sign, "-eq -le -ge");
  return is_listed(sign, a < b ? "-ne -lt -le" : "-ne -gt -ge");
}

/// The pattern for a regular expression that is only text and anchors.
std::optional<Text> as_pattern(const Text& expression) {
  std::string text = letters(expression);
  const bool from_start = text.starts_with('^');
  const bool to_end = text.ends_with('$');
  if (to_end) text.pop_back();
  if (from_start) text.erase(0, 1);
  if (text.find_first_of("^$.*+?|()[]{}\\") != std::string::npos) return std::nullopt;
  return text_of((from_start ? "" : "*") + text + (to_end ? "" : "*"));
}

}  // namespace

Status is_filled(Context& context, const Text& text) {
  if (text.empty() || is_missing(text)) return {false};
  if (std::ranges::any_of(text, [](const Symbol& symbol) { return symbol.doubt == 0; })) return {};
  return {true, context.doubt_of(text)};
}

struct Conditions::Test {
  Arguments rest;
  bool is_extended;
  bool is_faulty = false;

  bool take(std::string_view sign) {
    if (rest.empty() || letters(rest[0]) != sign) return false;
    rest = rest.subspan(1);
    return true;
  }
};

Status Conditions::both(Status first, Status second) {
  if ((!first.ok && first.doubt == 0) || (!second.ok && second.doubt == 0)) return {false};
  return {true, context_.unite(first.doubt, second.doubt)};
}

Status Conditions::any(Status first, Status second) {
  return negated(both(negated(first), negated(second)));
}

Status Conditions::matches(const Text& text, const Text& pattern) {
  const Status ignores_case = option_status(context_, state_, "nocasematch");
  if (!ignores_case.ok) return matches_exactly(text, pattern);
  if (letters(pattern).find("[:") != std::string::npos)
    return {true, context_.unsupported("a class of letters")};
  const Status status = matches_exactly(with_case(text, false), with_case(pattern, false));
  return {status.ok, context_.unite(status.doubt, ignores_case.doubt)};
}

Status Conditions::matches_exactly(const Text& text, const Text& pattern) {
  context_.spend_bytes(text.size());
  if (pattern.empty()) return negated(inspect("-n", text));
  if (const Doubt doubt = context_.doubt_of(pattern); doubt != 0) {
    return {true, context_.unite(doubt, context_.doubt_of(text))};
  }
  const std::string source = letters(pattern);
  const bool is_match = Pattern(context_, source).matches(text);
  // A star takes in a hole whatever it holds, as in [[ $OPTIONS == *--bf16* ]].
  const bool is_sure = is_match && source.find_first_of("?[") == std::string::npos &&
                       std::ranges::none_of(text, [](const Symbol& symbol) {
                         return symbol.doubt != 0 && symbol.mark == Mark::letter;
                       });
  return {is_match, is_sure ? Doubt{0} : context_.doubt_of(text)};
}

Status Conditions::compare(const Text& left, const std::string& sign, const Text& right,
                           bool is_extended) {
  if (sign == "!=") return negated(compare(left, "=", right, is_extended));
  const Doubt doubt = context_.unite(context_.doubt_of(left), context_.doubt_of(right));
  const std::string first = letters(left);
  const std::string second = letters(right);
  if (sign == "=" || sign == "==") {
    // [ "x$A" = x ] and [ "$A" = "" ] are ways to write -z.
    const auto is_settled = [](const Symbol& symbol) {
      return symbol.doubt == 0 || symbol.mark == Mark::unset;
    };
    if (right.empty()) return negated(inspect("-n", left));
    if (left.empty() && (!is_extended || is_missing(right))) return negated(inspect("-n", right));
    if (first == second && std::ranges::all_of(left, is_settled) && context_.doubt_of(right) == 0 &&
        second.find_first_of("[\\") == std::string::npos) {
      return {};
    }
    return is_extended ? matches(left, right) : Status{first == second, doubt};
  }
  if (doubt != 0) return {true, doubt};
  if (sign == "<" || sign == ">") return {sign == "<" ? first < second : first > second};
  if (sign == "=~") {
    const std::optional<Text> pattern = as_pattern(right);
    return pattern ? matches(left, *pattern)
                   : Status{true, context_.unsupported("a regular expression")};
  }
  if (!is_listed(sign, kNumberComparisons)) return {true, context_.command_status()};
  if (is_extended) {
    const Number a = expander_.evaluate(left);
    const Number b = expander_.evaluate(right);
    return {in_order(sign, a.value, b.value), context_.unite(a.doubt, b.doubt)};
  }
  const std::optional<std::int64_t> a = to_integer(first);
  const std::optional<std::int64_t> b = to_integer(second);
  return {a && b && in_order(sign, *a, *b), 0, a && b ? 1 : kFaultyTest};
}

Status Conditions::inspect(const std::string& option, const Text& operand) {
  if (option == "-z") return negated(inspect("-n", operand));
  if (option == "-n") {
    if (is_missing(operand))
      clues_.tested = context_.unite(clues_.tested, context_.doubt_of(operand));
    return is_filled(context_, operand);
  }
  if (const std::string name = letters(operand); option == "-v" && is_name(name)) {
    const std::optional<Text> value = state_.variables.get(name);
    return {value.has_value(),
            context_.unite(state_.variables.find(name).absence,
                           value ? is_filled(context_, *value).doubt : Doubt{0})};
  }
  if (is_listed(option, "-f -e -r") && files_.find(operand)) return {};
  return {true, context_.command_status()};
}

Status Conditions::test_one(Test& test) {
  const Context::Level level(context_, Context::Level::syntax);
  const Arguments words = test.rest;
  if (words.empty()) {
    test.is_faulty = true;
    return {false};
  }
  const std::string sign = words.size() > 2 ? letters(words[1]) : "";
  if (is_listed(sign, kNumberComparisons) || is_listed(sign, kOtherComparisons)) {
    test.rest = words.subspan(3);
    return compare(words[0], sign, words[2], test.is_extended);
  }
  if (words.size() > 1 && test.take("!")) return negated(test_one(test));
  if (words.size() > 1 && test.take("(")) {
    const Status status = test_any(test);
    test.is_faulty |= !test.take(")");
    return status;
  }
  const std::string option = letters(words[0]);
  const bool is_unary = words.size() > 1 && option.size() == 2 && option[0] == '-';
  test.rest = words.subspan(is_unary ? 2 : 1);
  // [ -n $UNSET ] is [ -n ], which tests the text "-n".
  if (is_unary && option == "-n" && !test.is_extended && vanishes(words[1])) {
    return {true, test.rest.empty() ? Doubt{0} : context_.doubt_of(words[1])};
  }
  return is_unary ? inspect(option, words[1]) : inspect("-n", words[0]);
}

Status Conditions::test_any(Test& test) {
  Status result{false};
  bool is_first = true;
  do {
    Status all = test_one(test);
    while (test.take(test.is_extended ? "&&" : "-a")) all = both(all, test_one(test));
    result = std::exchange(is_first, false) ? all : any(result, all);
  } while (test.take(test.is_extended ? "||" : "-o"));
  return result;
}

Status Conditions::test(Arguments words, bool is_extended) {
  if (words.empty()) return {false};
  Test test{words, is_extended};
  const Status status = test_any(test);
  if (!test.is_faulty && test.rest.empty()) return status;
  return {false, context_.doubt_of(joined(words)), kFaultyTest};  // bash complains, and goes on
}

Status Conditions::extended_test(std::span<const Word> written) {
  Words words;
  for (const Word& word : written) {
    const bool is_pattern = !words.empty() && is_listed(letters(words.back()), "= == !=");
    words.push_back(is_pattern ? expander_.pattern(word) : expander_.whole(word));
  }
  return test(words, true);
}

Status Conditions::matches_a_label(const Text& subject, std::span<const Word> labels) {
  Status status{false};
  for (const Word& label : labels) status = any(status, matches(subject, expander_.pattern(label)));
  return status;
}

}  // namespace memest::shell
