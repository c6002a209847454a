#include "support/expression.hpp"

#include <array>
#include <cctype>
#include <cmath>

#include "support/text.hpp"

namespace memest {
namespace {

using Instruction = Expression::Instruction;
using Code = Instruction::Code;

constexpr int kDeepest = 64;
/// Each level of nesting can leave a call's argument and one operand of each precedence pending.
constexpr std::size_t kStackSize = 5 * (kDeepest + 1) + 1;

class Parser {
 public:
  Parser(std::string_view text, const std::function<int(std::string_view)>& resolve)
      : text_(text), resolve_(resolve) {}

  std::vector<Instruction> parse() {
    comparison();
    if (!at_end()) fail("an operator");
    return std::move(program_);
  }

 private:
  bool at_end() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ == text_.size();
  }

  bool take(std::string_view token) {
    if (at_end() || !text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  [[noreturn]] void fail(std::string_view expected) {
    refuse("expected {} at {} of {}", expected,
           at_end() ? "the end" : fmt::format("character {}", at_ + 1), in_quotes(text_));
  }

  void comparison() {
    static constexpr std::array<std::pair<std::string_view, Code>, 6> comparisons = {
        {{"<=", Code::at_most},
         {"<", Code::below},
         {">=", Code::at_least},
         {">", Code::above},
         {"==", Code::equal},
         {"!=", Code::unequal}}};
    sum();
    for (const auto& [token, code] : comparisons) {
      if (!take(token)) continue;
      sum();
      return program_.push_back({code});
    }
  }

  void sum() {
    product();
    for (;;) {
      const bool adds = take("+");
      if (!adds && !take("-")) return;
      product();
      program_.push_back({adds ? Code::add : Code::subtract});
    }
  }

  void product() {
    unary();
    for (;;) {
      Code code = Code::multiply;
      if (take("//")) {
        code = Code::floor_divide;
      } else if (take("/")) {
        code = Code::divide;
      } else if (take("%")) {
        code = Code::modulo;
      } else if (!take("*")) {
        return;
      }
      unary();
      program_.push_back({code});
    }
  }

  void unary() {
    if (++depth_ > kDeepest) refuse("the expression is nested past the limit of {}", kDeepest);
    if (take("-")) {
      unary();
      program_.push_back({Code::negate});
    } else if (take("+")) {
      unary();
    } else {
      atom();
      if (take("**")) {
        unary();
        program_.push_back({Code::power});
      }
    }
    --depth_;
  }

  std::string_view word() {
    const std::size_t start = at_;
    const bool is_number = std::isdigit(static_cast<unsigned char>(text_[start])) != 0;
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      const bool exponent_sign =
          is_number && (c == '-' || c == '+') && std::tolower(text_[at_ - 1]) == 'e';
      if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' && c != '.' &&
          !exponent_sign) {
        break;
      }
    }
    return text_.substr(start, at_ - start);
  }

  void atom() {
    if (take("(")) {
      comparison();
      if (!take(")")) fail("')'");
      return;
    }
    const std::string_view name = at_end() ? "" : word();
    if (name.empty()) fail("a number, a name or '('");
    if (const std::optional<double> number = parse_number(name)) {
      program_.push_back({Code::constant, *number});
    } else if (take("(")) {
      call(name);
    } else {
      program_.push_back({Code::variable, static_cast<double>(resolve_(name))});
    }
  }

  void call(std::string_view name) {
    const std::vector<std::string> functions = {"min", "max", "abs", "round"};
    if (!contains(functions, name)) {
      refuse("unknown function {}{}", in_quotes(name), suggestion_and_list(name, functions));
    }
    comparison();
    if (name == "abs") {
      program_.push_back({Code::absolute});
    } else if (name == "round") {
      const bool has_digits = take(",");
      if (has_digits) comparison();
      program_.push_back({has_digits ? Code::round_to : Code::round});
    } else {
      while (take(",")) {
        comparison();
        program_.push_back({name == "min" ? Code::least : Code::most});
      }
    }
    if (!take(")")) fail("')'");
  }

  std::string_view text_;
  const std::function<int(std::string_view)>& resolve_;
  std::vector<Instruction> program_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

double apply(Code code, double left, double right) {
  const bool divides = code == Code::divide || code == Code::floor_divide || code == Code::modulo;
  if (divides && right == 0) refuse("division by zero");
  switch (code) {
    case Code::negate: return -left;
    case Code::absolute: return std::abs(left);
    case Code::round: return std::nearbyint(left);  // halves go to the even neighbour
    case Code::add: return left + right;
    case Code::subtract: return left - right;
    case Code::multiply: return left * right;
    case Code::divide: return left / right;
    case Code::floor_divide: return std::floor(left / right);
    case Code::modulo: return left - right * std::floor(left / right);
    case Code::power: return std::pow(left, right);
    case Code::round_to: {
      const double scale = std::pow(10.0, right);
      return std::nearbyint(left * scale) / scale;
    }
    case Code::below: return left < right ? 1 : 0;
    case Code::at_most: return left <= right ? 1 : 0;
    case Code::above: return left > right ? 1 : 0;
    case Code::at_least: return left >= right ? 1 : 0;
    case Code::equal: return left == right ? 1 : 0;
    case Code::unequal: return left != right ? 1 : 0;
    case Code::least: return std::isnan(right) ? right : std::min(left, right);
    default: return std::isnan(right) ? right : std::max(left, right);
  }
}

struct Booked {
  double value;
  std::array<double, 4> shares;
};

Booked apply(Code code, const Booked& left, const Booked& right) {
  Booked result{apply(code, left.value, right.value), {}};
  const bool left_is_constant = left.shares == std::array<double, 4>{};
  const bool picks = code == Code::least || code == Code::most;
  const Booked& owner = (picks ? result.value != left.value : left_is_constant) ? right : left;
  for (std::size_t id = 0; id < result.shares.size(); ++id) {
    if (code == Code::add || code == Code::subtract) {
      result.shares[id] = apply(code, left.shares[id], right.shares[id]);
    } else if (owner.value != 0) {
      result.shares[id] = owner.shares[id] / owner.value * result.value;
    }
  }
  return result;
}

/// `leaf` gives the value of a constant or a variable.
template <class T, class Leaf>
T run(const std::vector<Instruction>& program, Leaf leaf) {
  std::array<T, kStackSize> stack;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t top = 0;
  stack[0] = {};
  for (const Instruction& instruction : program) {
    if (instruction.code <= Code::variable) {
      stack[top++] = leaf(instruction);
    } else if (instruction.code <= Code::round) {
      stack[top - 1] = apply(instruction.code, stack[top - 1], T{});
    } else {
      --top;
      stack[top - 1] = apply(instruction.code, stack[top - 1], stack[top]);
    }
  }
  return stack[0];
}

}  // namespace

Expression::Expression(std::string_view text, const std::function<int(std::string_view)>& resolve)
    : program_(Parser(without_look_alikes(text), resolve).parse()) {}

double Expression::evaluate(const std::function<double(int)>& read) const {
  return run<double>(program_, [&](const Instruction& leaf) {
    return leaf.code == Code::constant ? leaf.operand : read(static_cast<int>(leaf.operand));
  });
}

double Expression::apportion(std::span<const double, 4> values, std::span<double, 4> shares) const {
  const auto result = run<Booked>(program_, [&](const Instruction& leaf) {
    Booked booked{leaf.operand, {}};
    if (leaf.code == Code::variable) {
      const auto id = static_cast<std::size_t>(leaf.operand);
      booked.value = booked.shares[id] = values[id];
    }
    return booked;
  });
  std::ranges::copy(result.shares, shares.begin());
  return result.value;
}

}  // namespace memest
