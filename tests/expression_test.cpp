#include "support/expression.hpp"

#include "pricing/pricer.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

double evaluate(const std::string& text) {
  return Expression(text, [](std::string_view) { return 0; }).evaluate([](int) { return 10.0; });
}

}  // namespace

TEST_CASE("expressions mean what they do in Python", "[expression]") {
  const auto [text, value] = GENERATE(table<const char*, double>({
      {"1 + 2 * 3", 7},
      {"(1 + 2) * 3", 9},
      {"7 / 2", 3.5},
      {"1 + 1 == 2", 1},
      {"8 + 8 * (x < 4)", 8},
      {"(x <= 10) + (x > 10) + (x >= 10) + (x != 10)", 2},
      {"-7 // 2", -4},
      {"-7 % 3", 2},
      {"7 % -3", -2},
      {"-2 ** 2", -4},
      {"2 ** 3 ** 2", 512},
      {"2 ** -1", 0.5},
      {"round(2.5)", 2},
      {"round(3.5)", 4},
      {"round(1234, -2)", 1200},
      {"abs(3 - x)", 7},
      {"min(x, 3, 5)", 3},
      {"max(1, x)", 10},
      {"1e3 - 1_000 + 2e-1", 0.2},
      {"10 - 2 - 3", 5},
  }));
  CHECK(evaluate(text) == Approx(value));
}

TEST_CASE("malformed expressions are refused", "[expression]") {
  CHECK_THROWS_WITH(evaluate("1 +"), Contains("at the end"));
  CHECK_THROWS_WITH(evaluate("1 2"), Contains("character 3"));
  CHECK_THROWS_WITH(evaluate("mux(1, 2)"), Contains("did you mean 'max'?"));
  CHECK_THROWS_WITH(evaluate("1 / (x - 10)"), Contains("division by zero"));
  CHECK_THROWS_WITH(evaluate(std::string(1000, '(')), Contains("limit of 64"));
}

TEST_CASE("comm_expr books each term to its variable", "[expression]") {
  const std::array<double, 4> sizes = {10, 30, 20, 5};
  std::array<double, 4> shares{};
  CHECK(parse_comm_expr(kDefaultCommExpr).apportion(sizes, shares) == 35);
  CHECK(shares == std::array<double, 4>{0, 30, 0, 5});
  CHECK(parse_comm_expr("min(dp, tp) + 2 * ep + cp / 4 + 1").apportion(sizes, shares) == 26);
  CHECK(shares == std::array<double, 4>{10, 0, 5, 10});
  CHECK_THROWS_WITH(parse_comm_expr("tq"), Contains("dp, tp, cp, ep"));
}

}  // namespace memest::test
