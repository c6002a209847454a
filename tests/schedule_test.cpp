#include "schedule/moments.hpp"
#include "support/support.hpp"

namespace memest::test {
namespace {

using Order = Schedule::Order;

std::vector<int> in_flight(const std::string& fields) {
  return by_stage(estimate_toy("layers: 24, pp: 4, " + fields), &StageEstimate::in_flight);
}

ScheduleShape random_shape(std::mt19937& random) {
  const auto upto = [&](unsigned most) { return static_cast<int>(1 + random() % most); };
  ScheduleShape shape{.order = static_cast<Order>(upto(5) - 1),
                      .stages = upto(6),
                      .chunks = upto(4),
                      .micro_batches = upto(70)};
  if (shape.order == Order::zero_bubble_v || shape.order == Order::dualpipe_v) {
    shape.chunks = 2;
    if (shape.order == Order::dualpipe_v) shape.micro_batches += 2 * shape.stages;
    return shape;
  }
  if (random() % 50 == 0) shape.chunks = 18;
  if (shape.order == Order::one_f_one_b) shape.pieces = upto(3);
  if (shape.chunks > 1) shape.group = shape.stages + upto(3) - 1;
  if (shape.chunks > 1 && shape.order == Order::one_f_one_b) shape.warmup_slope = upto(2);
  return shape;
}

}  // namespace

// The expected counts follow from each schedule's published warm-up, worked by hand.
TEST_CASE("micro-batches in flight", "[schedule]") {
  CHECK(in_flight("micro_batches: 6, schedule: gpipe") == std::vector{6, 6, 6, 6});
  CHECK(in_flight("micro_batches: 8") == std::vector{4, 3, 2, 1});
  CHECK(in_flight("micro_batches: 2") == std::vector{2, 2, 2, 1});
  CHECK(in_flight("micro_batches: 8, vpp: 2") == std::vector{11, 9, 7, 5});
  CHECK(in_flight("micro_batches: 10, vpp: 3, micro_batch_group: 5") ==
        std::vector{17, 15, 13, 11});
  CHECK(in_flight("micro_batches: 8, vpp: 2, vpp_less_mem: true") == std::vector{8, 7, 6, 5});
  CHECK(in_flight("micro_batches: 8, vpp: 2, schedule: zero_bubble") == std::vector{8, 8, 8, 8});
  CHECK(in_flight("micro_batches: 8, schedule: zero_bubble_v") == std::vector{8, 8, 8, 8});
  CHECK(in_flight("micro_batches: 3, schedule: zero_bubble_v") == std::vector{4, 5, 6, 6});
  CHECK(in_flight("micro_batches: 8, schedule: dualpipe_v") == std::vector{9, 9, 9, 9});
  CHECK(in_flight("micro_batches: 8, schedule: seqpipe, seq_split: 4") == std::vector{7, 6, 5, 4});
  CHECK(in_flight("micro_batches: 8, vpp: 2, schedule: seqsmartvpp, seq_split: 2") ==
        std::vector{13, 12, 11, 10});
}

TEST_CASE("MemEst's closed forms are an option", "[schedule]") {
  const std::string closed = "layers: 12, pp: 3, micro_batches: 9, in_flight_rule: closed_form, ";
  using Counts = std::vector<std::vector<int>>;
  CHECK(toy(closed + "schedule: gpipe").all_stage_micro_factors() == Counts{{3}, {3}, {3}});
  CHECK(toy(closed + "vpp: 2").all_stage_micro_factors() == Counts{{4, 3}, {3, 3}, {3, 1}});
  CHECK(toy(closed + "schedule: dualpipe_v").all_stage_micro_factors() ==
        Counts{{5, 1}, {4, 1}, {3, 2}});
}

TEST_CASE("a formula can set the count, for one schedule or all", "[schedule]") {
  CHECK(
      in_flight("micro_batches: 8, formulas: {schedule.micro_factor: 2 * micro_factor + stage}") ==
      std::vector{8, 7, 6, 5});
  CHECK(in_flight("micro_batches: 8, formulas: {schedule.micro_factor@gpipe: 7}") ==
        std::vector{4, 3, 2, 1});
}

TEST_CASE("moments equal the plain walk", "[schedule]") {
  std::mt19937 random(1);
  const auto bytes = [&] { return static_cast<double>(random() % 1000); };
  for (int trial = 0; trial < 1500; ++trial) {
    const ScheduleShape shape = random_shape(random);
    const auto stage = static_cast<int>(random() % shape.stages);
    std::vector<ChunkBytes> chunks(shape.chunks);
    for (ChunkBytes& chunk : chunks) {
      chunk = {bytes(), bytes(), bytes(), bytes(), bytes()};
      chunk.forward_peak += chunk.saved;
    }
    const Actions actions = actions_of(shape, stage);
    double walked = 0;
    int forwards = 0;
    bool can_run = true;
    walk(actions, chunks, [&](const Moment& now, double live) {
      walked = std::max(walked, live);
      forwards += now.action.pass == Pass::forward ? 1 : 0;
      can_run = can_run && (now.action.pass == Pass::forward || now.live[now.action.chunk] > 0);
    });
    CAPTURE(trial);
    REQUIRE(can_run);
    REQUIRE(forwards == shape.micro_batches * shape.chunks * shape.pieces);
    const StageSchedule reduced = reduce(actions_of(shortened(shape), stage), shape.chunks);
    REQUIRE(highest(reduced, chunks, nullptr) == walked);
    REQUIRE(reduced.chunk_in_flight == reduce(actions, shape.chunks).chunk_in_flight);
  }
}

}  // namespace memest::test
