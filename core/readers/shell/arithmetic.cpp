// Bash's integer arithmetic, over values that may be unknown.

#include <charconv>
#include <limits>

#include "readers/shell/variables.hpp"
#include "support/text.hpp"

namespace memest::shell {
namespace {

struct Operator {
  std::string_view sign;
  int rank;
};

/// Longer signs come first, so that the first match is the right one.
constexpr Operator kBinaryOperators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6},  {"<=", 7},
                                         {">=", 7}, {"<<", 8}, {">>", 8}, {"**", 11}, {"|", 3},
                                         {"^", 4},  {"&", 5},  {"<", 7},  {">", 7},   {"+", 9},
                                         {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

std::optional<std::int64_t> raised(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) return std::nullopt;
  // Only -1, 0 and 1 survive so many turns, and only the exponent's parity matters to them.
  if (exponent > 64) exponent = 64 + exponent % 2;
  std::int64_t result = 1;
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(result, base, &result)) return std::nullopt;
  }
  return result;
}

bool holds(std::string_view sign, std::int64_t a, std::int64_t b) {
  if (sign == "&&") return a != 0 && b != 0;
  if (sign == "||") return a != 0 || b != 0;
  if (sign == "!=") return a != b;
  return a == b ? sign.ends_with('=') : sign[0] == (a < b ? '<' : '>');
}

/// Nothing on overflow or division by zero.
std::optional<std::int64_t> operate(std::string_view sign, std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  const auto unless = [&](bool failed) { return failed ? std::nullopt : std::optional(result); };
  if (sign == "+") return unless(__builtin_add_overflow(a, b, &result));
  if (sign == "-") return unless(__builtin_sub_overflow(a, b, &result));
  if (sign == "*") return unless(__builtin_mul_overflow(a, b, &result));
  if (sign == "**") return raised(a, b);
  if (sign == "/" || sign == "%") {
    if (b == 0 || (b == -1 && a == std::numeric_limits<std::int64_t>::min())) return std::nullopt;
    return sign == "/" ? a / b : a % b;
  }
  if (sign == "<<" || sign == ">>") {
    if (b < 0 || b > 62) return std::nullopt;
    return sign == ">>" ? a >> b : operate("*", a, std::int64_t{1} << b);
  }
  if (sign == "&") return a & b;
  if (sign == "|") return a | b;
  if (sign == "^") return a ^ b;
  return holds(sign, a, b) ? 1 : 0;
}

std::optional<std::int64_t> numeral_value(std::string_view digits) {
  std::int64_t base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    base = 16;
    digits.remove_prefix(2);
  } else if (const std::size_t sign = digits.find('#'); sign != std::string_view::npos) {
    base = to_integer(digits.substr(0, sign)).value_or(0);
    digits.remove_prefix(sign + 1);
  }
  if (base < 2 || base > 36) return std::nullopt;
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, static_cast<int>(base));
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

class Calculator {
 public:
  Calculator(Context& context, Variables& variables, const Text& text)
      : context_(context), variables_(variables), text_(text) {}

  Number result() {
    if (peek() == '\0') return {};
    const Number number = sequence();
    if (peek() != '\0') reject();
    if (fault_.empty()) return number;
    if (const Doubt doubt = context_.doubt_of(text_); doubt != 0) return {.doubt = doubt};
    return {
        .doubt = context_.cause(fmt::format(
            "{} on {} {}: correct it", in_quotes(trim(letters(text_))), context_.where(), fault_))};
  }

 private:
  char peek() {
    while (at_ < text_.size() && is_blank(text_[at_].c)) ++at_;
    return at_ < text_.size() ? text_[at_].c : '\0';
  }

  bool sees(std::string_view sign) {
    return peek() == sign[0] && text_.size() - at_ >= sign.size() &&
           std::ranges::equal(std::span(text_).subspan(at_, sign.size()), sign, {}, &Symbol::c);
  }

  bool take(std::string_view sign) {
    if (!sees(sign)) return false;
    at_ += sign.size();
    return true;
  }

  Number reject(std::string_view fault = "is not whole-number arithmetic") {
    if (fault_.empty()) fault_ = fault;
    at_ = text_.size();
    return {};
  }

  Number apply(std::string_view sign, Number a, Number b) {
    if (const Doubt doubt = context_.unite(a.doubt, b.doubt); doubt != 0) return {.doubt = doubt};
    const std::optional<std::int64_t> value = operate(sign, a.value, b.value);
    if (!value && is_live_) return reject("divides by zero or passes the limit of 64 bits");
    return {value.value_or(0)};
  }

  /// Reads an operand that takes effect only if `condition` is `wanted`.
  template <class Read>
  Number guarded(Number condition, bool wanted, const Read& read) {
    const auto before = std::pair(is_live_, guard_);
    if (condition.doubt == 0 && (condition.value != 0) != wanted) is_live_ = false;
    guard_ = context_.unite(guard_, condition.doubt);
    const Number number = is_live_ ? read() : (read(), Number{});
    std::tie(is_live_, guard_) = before;
    return number;
  }

  Number sequence() {
    Number number = conditional();
    while (take(",")) number = conditional();
    return number;
  }

  Number conditional() {
    const Number condition = binary(1);
    if (!take("?")) return condition;
    const Context::Level level(context_, Context::Level::syntax);
    const Number yes = guarded(condition, true, [&] { return sequence(); });
    if (!take(":")) return reject();
    const Number no = guarded(condition, false, [&] { return conditional(); });
    if (condition.doubt != 0) return condition;
    return condition.value != 0 ? yes : no;
  }

  Number binary(int least_rank) {
    const Context::Level level(context_, Context::Level::syntax);
    Number left = unary();
    while (true) {
      const Operator* next =
          std::ranges::find_if(kBinaryOperators, [&](const auto& each) { return sees(each.sign); });
      if (next == std::end(kBinaryOperators) || next->rank < least_rank) return left;
      take(next->sign);
      const auto right = [&] { return binary(next->rank + (next->sign == "**" ? 0 : 1)); };
      const bool is_lazy = next->rank <= 2;
      left = apply(next->sign, left, is_lazy ? guarded(left, next->sign == "&&", right) : right());
    }
  }

  Number unary() {
    context_.spend_steps();
    if (take("(")) {
      const Number number = sequence();
      return take(")") ? number : reject();
    }
    if (!is_among(peek(), "+-!~")) return operand("");
    const Context::Level level(context_, Context::Level::syntax);
    if (take("++")) return operand("+");
    if (take("--")) return operand("-");
    if (take("!")) return apply("==", unary(), {});
    if (take("~")) return apply("^", unary(), {-1});
    const std::string_view sign = text_[at_++].c == '-' ? "-" : "+";
    return apply(sign, {}, unary());
  }

  /// `step` is the sign of a ++ or -- before it.
  Number operand(std::string_view step) {
    peek();
    Text token;
    for (; at_ < text_.size(); ++at_) {
      const Symbol& symbol = text_[at_];
      if (symbol.doubt == 0 && !is_name_letter(symbol.c) && symbol.c != '#') break;
      token.push_back(symbol);
    }
    if (const Doubt doubt = context_.doubt_of(token); doubt != 0) return {.doubt = doubt};
    const std::string name = letters(token);
    if (is_name(name)) return variable(name, step);
    const std::optional<std::int64_t> value = numeral_value(name);
    return value ? Number{*value} : reject();
  }

  /// Reads any [subscript] into `key`, and returns the doubt about it.
  Doubt subscript(const std::string& name, Key& key) {
    if (!take("[")) return 0;
    Number index;
    if (variables_.find(name).is_associative) {
      while (peek() != '\0' && peek() != ']') key.second += text_[at_++].c;
    } else {
      index = sequence();
    }
    if (!take("]")) reject();
    key.first = variables_.find(name).index_of(index.value);
    return index.doubt;
  }

  Number variable(const std::string& name, std::string_view step) {
    Key key;
    if (const Doubt doubt = subscript(name, key); doubt != 0) return {.doubt = doubt};
    const auto load = [&] {
      return is_live_ ? calculate(context_, variables_, variables_.get_or_hole(name, key))
                      : Number{};
    };
    const auto store = [&](Number number) {
      number.doubt = context_.unite(number.doubt, guard_);
      if (is_live_ && fault_.empty()) variables_.set(name, number_text(number, context_.line), key);
      return number;
    };
    if (!step.empty()) return store(apply(step, load(), {1}));
    if (const bool rises = take("++"); rises || take("--")) {
      const Number before = load();
      store(apply(rises ? "+" : "-", before, {1}));
      return before;
    }
    if (!sees("==") && take("=")) return store(conditional());
    for (const std::string_view sign :
         {"+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="}) {
      if (!take(sign)) continue;
      const Number before = load();
      return store(apply(sign.substr(0, sign.size() - 1), before, conditional()));
    }
    return load();
  }

  Context& context_;
  Variables& variables_;
  const Text& text_;
  std::size_t at_ = 0;
  bool is_live_ = true;  // false in an operand that && || or ?: skips
  Doubt guard_ = 0;      // why it is not known whether this operand is skipped
  std::string_view fault_;
};

}  // namespace

Text number_text(Number number, int line) {
  return number.doubt != 0 ? hole(number.doubt) : text_of(std::to_string(number.value), line);
}

Number calculate(Context& context, Variables& variables, const Text& expression) {
  return Calculator(context, variables, expression).result();
}

}  // namespace memest::shell
