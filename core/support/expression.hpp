#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace memest {

/// Arithmetic with Python's meaning: + - * / // % **, unary minus, min, max, abs, round, and one
/// comparison, which gives 0 or 1.
class Expression {
 public:
  /// `resolve` gives each name's id, or throws. Throws the cause of any other fault.
  Expression(std::string_view text, const std::function<int(std::string_view)>& resolve);

  /// Throws on a division by zero.
  double evaluate(const std::function<double(int)>& read) const;

  /// Evaluates over `values`, indexed by id, and books the result to them in `shares`: a sum to
  /// each of its terms, a min or max to its winner. Constants are booked to none.
  double apportion(std::span<const double, 4> values, std::span<double, 4> shares) const;

  struct Instruction {
    enum class Code : std::uint8_t {
      constant,
      variable,
      negate,
      absolute,
      round,
      add,
      subtract,
      multiply,
      divide,
      floor_divide,
      modulo,
      power,
      round_to,
      below,
      at_most,
      above,
      at_least,
      equal,
      unequal,
      least,
      most
    };
    Code code;
    double operand = 0;
  };

 private:
  std::vector<Instruction> program_;  // postfix
};

}  // namespace memest
