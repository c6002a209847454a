#include "evaluator/session.hpp"
#include "plan/balance.hpp"
#include "plan/largest.hpp"
#include "plan/search.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

struct Cancelled {};
constexpr const char* kLongPlan = "layers: 12, pp: 3, devices: 12, global_batch: 48";

}  // namespace

TEST_CASE("a plan's callback can cancel it", "[progress_of_plans]") {
  Evaluator evaluator = toy(kLongPlan);
  const Engine& engine = session_of(evaluator).engine();
  const auto cancel = [](double) { throw Cancelled(); };
  CHECK_THROWS_AS(balance_both_ways(engine, 1e9, cancel), Cancelled);
  CHECK_THROWS_AS(balance_expressibly(engine, 1e9, cancel), Cancelled);
  CHECK_THROWS_AS(find_largest(engine, Field::seq, 1e9, cancel), Cancelled);
  CHECK_THROWS_AS(find_largest(engine, Field::micro_batch, 1e9, cancel), Cancelled);
  for (const int threads : {1, 3}) {
    const SearchOptions options{varied_fields(engine.model(), {}), 1e9, 1, threads, cancel};
    CHECK_THROWS_AS(search(engine, options), Cancelled);
  }
}

TEST_CASE("a plan's progress rises from 0 to at most 1", "[progress_of_plans]") {
  Evaluator evaluator = toy(kLongPlan);
  const Engine& engine = session_of(evaluator).engine();
  std::vector<double> reports;
  const auto record = [&](double done) { reports.push_back(done); };
  SECTION("search") { search(engine, {varied_fields(engine.model(), {}), 1e9, 0, 1, record}); }
  SECTION("balance") { balance_expressibly(engine, 1e9, record); }
  REQUIRE(reports.size() > 1);
  CHECK(reports.front() == 0);
  CHECK(reports.back() <= 1);
  CHECK(std::ranges::is_sorted(reports));
}

}  // namespace memest::test
