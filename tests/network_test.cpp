#include "pricing/network.hpp"

#include "support/support.hpp"

namespace memest::test {
namespace {

/// Nodes of 4 at 100 bytes a second, racks of 16 at 50, and a fabric at 10.
constexpr Speeds kRoundSpeeds = {.node = {4, 100, 1}, .rack = {16, 50, 2}, .fabric = {1e9, 10, 5}};

}  // namespace

TEST_CASE("a ring pays each hop's latency, at the widest level that it spans", "[network]") {
  const Network network(kRoundSpeeds);
  CHECK(network.gather(400, {4}) == Approx(3 * 1 + 300.0 / 100));
  CHECK(network.gather(400, {4, 2}) == Approx(3 * 2 + 300.0 / 50));
  // Each of two racks has two members: half moves inside, and a quarter over the fabric.
  CHECK(network.gather(400, {4, 8}) == Approx(3 * 5 + 200.0 / 50 + 100.0 / 10));
  CHECK(network.gather(400, {1}) == 0);
  CHECK(network.gather_in_buckets(1600, {16}) == Approx(4 * 2 + 1500.0 / 50));
}

TEST_CASE("part of an all-to-all stays in the rack", "[network]") {
  const Network network(kRoundSpeeds);
  CHECK(network.all_to_all(320, {32}) == Approx(5 + 160.0 / 10));
  // Two copies of a token reach the other rack as one with a chance of 3/4, not as one each.
  CHECK(network.all_to_all(320, {32}, 2) == Approx(5 + 160 * 0.75 / 10));
}

}  // namespace memest::test
