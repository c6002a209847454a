#include <deque>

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
                      .stages = upto(upto(24)),
                      .chunks = upto(4),
                      .micro_batches = upto(upto(200))};
  if (shape.order == Order::zero_bubble_v || shape.order == Order::dualpipe_v) {
    shape.chunks = 2;
    if (shape.order == Order::dualpipe_v) shape.micro_batches += 2 * shape.stages;
    return shape;
  }
  if (random() % 50 == 0) shape.chunks = 18;
  if (shape.order == Order::one_f_one_b) shape.pieces = upto(upto(8));
  if (shape.chunks > 1) shape.group = upto(2) == 1 ? shape.stages : upto(30);
  if (shape.chunks > 1 && shape.order == Order::one_f_one_b) shape.warmup_slope = upto(2);
  return shape;
}

/// 1F1B, GPipe and zero bubble, written out action by action as their papers give them.
Actions written_out(const ScheduleShape& shape, int stage) {
  const int group = shape.order == Order::gpipe ? shape.micro_batches : shape.group;
  std::vector<int> chunk_of_turn;
  for (int first = 0; first < shape.micro_batches; first += group) {
    const int size = std::min(group, shape.micro_batches - first) * shape.pieces;
    for (int chunk = 0; chunk < shape.chunks; ++chunk)
      chunk_of_turn.insert(chunk_of_turn.end(), size, chunk);
  }
  const auto turns = static_cast<int>(chunk_of_turn.size());
  int warmup = (shape.stages - 1 - stage) * shape.warmup_slope +
               (shape.chunks - 1) * group * shape.pieces + shape.pieces - 1;
  if (shape.order == Order::gpipe) warmup = turns;
  const bool splits = shape.order == Order::zero_bubble;
  Actions actions;
  std::deque<int> waiting;
  for (int turn = 0; turn < turns + warmup; ++turn) {
    if (turn < turns) actions.push_back({Pass::forward, chunk_of_turn[turn]});
    if (turn < warmup) continue;
    const int chunk = shape.chunks - 1 - chunk_of_turn[turn - warmup];
    actions.push_back({splits ? Pass::backward_input : Pass::backward, chunk});
    if (splits) waiting.push_back(chunk);
    if (std::ssize(waiting) <= stage) continue;
    actions.push_back({Pass::backward_weight, waiting.front()});
    waiting.pop_front();
  }
  for (const int chunk : waiting) actions.push_back({Pass::backward_weight, chunk});
  return actions;
}

/// Every action of a stage. A window of one skips nothing.
Outline all_actions(const ScheduleShape& shape, int stage) {
  const bool is_v = shape.order == Order::zero_bubble_v || shape.order == Order::dualpipe_v;
  return is_v ? outline_of(shape, stage, 1) : outline_of(written_out(shape, stage));
}

std::vector<ChunkBytes> random_bytes(std::mt19937& random, int count) {
  const auto bytes = [&] { return static_cast<double>(random() % 1000); };
  // Peaks that dwarf what is saved put the highest moment far from the most micro-batches.
  const double scale = random() % 2 == 0 ? 1 : 50;
  std::vector<ChunkBytes> chunks(count);
  for (ChunkBytes& chunk : chunks) {
    chunk = {bytes(), scale * bytes(), scale * bytes(), scale * bytes(), scale * bytes()};
    chunk.forward_peak += chunk.saved;
  }
  return chunks;
}

/// The most bytes in each `window` actions.
std::vector<double> highest_by_window(const Outline& outline, std::span<const ChunkBytes> chunks,
                                      Count window) {
  std::vector<double> most;
  walk(outline, chunks, [&](const Moment& now, double bytes) {
    most.resize(now.index / window + 1);
    most.back() = std::max(most.back(), bytes);
  });
  return most;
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

TEST_CASE("an outline and its moments equal the plain walk", "[schedule]") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const ScheduleShape shape = random_shape(random);
    const auto stage = static_cast<int>(random() % shape.stages);
    const std::vector<ChunkBytes> chunks = random_bytes(random, shape.chunks);
    const Outline actions = all_actions(shape, stage);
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
    const StageSchedule plain = reduce(actions, shape.chunks);
    for (const ScheduleShape& form : {shape, shortened(shape)}) {
      const StageSchedule reduced = reduce(outline_of(form, stage), shape.chunks);
      Moment when;
      REQUIRE(highest(reduced, chunks, &when) == walked);
      REQUIRE(bytes_at(when, chunks) == walked);
      REQUIRE(reduced.in_flight == plain.in_flight);
      REQUIRE(reduced.chunk_in_flight == plain.chunk_in_flight);
    }
    const auto window = static_cast<Count>(1 + random() % (1 + random() % actions.size()));
    REQUIRE(highest_by_window(outline_of(shape, stage, window), chunks, window) ==
            highest_by_window(actions, chunks, window));
  }
}

TEST_CASE("an outline stays short at the limits", "[schedule]") {
  for (const Order order : {Order::gpipe, Order::one_f_one_b, Order::zero_bubble,
                            Order::zero_bubble_v, Order::dualpipe_v}) {
    for (const int group : {1, kMostStages, 30'000}) {
      const ScheduleShape shape{.order = order,
                                .stages = kMostStages,
                                .chunks = 2,
                                .micro_batches = kMostMicroBatches,
                                .group = group,
                                .pieces = order == Order::one_f_one_b ? 1024 : 1};
      for (const int stage : {0, 1, 500, kMostStages - 1})
        CHECK(outline_of(shape, stage).size() < 500);
    }
  }
}

TEST_CASE("the counts at the limits follow the published warm-ups", "[schedule]") {
  const auto first_stage = [](const std::string& fields) {
    return estimate_toy("layers: 10000, pp: 1024, micro_batches: 65536, " + fields)
        .stages[0]
        .in_flight;
  };
  CHECK(first_stage("schedule: gpipe, vpp: 8") == 65536 * 8);
  CHECK(first_stage("schedule: seqvpp, vpp: 8, seq_split: 64") == 7 * 1024 * 64 + 2 * 1023 + 64);
  CHECK(first_stage("schedule: dualpipe_v") == 2 * 1024 + 1);
  CHECK_THROWS_WITH(estimate_toy("layers: 40, vpp: 40, micro_batches: 65536, micro_batch_group: "
                                 "65536, schedule: seqvpp, seq: 1024, seq_split: 1024"),
                    Contains("lower seq_split"));
}

TEST_CASE("blocks that differ by stage are told apart, however many", "[schedule]") {
  const Estimate estimate =
      estimate_toy("layers: 200, pp: 100, formulas: {layer.activations: 1000 * (stage + 1)}");
  for (const StageEstimate& stage : estimate.stages)
    REQUIRE(stage.layer_log[1].saved_bytes == 1000 * (stage.stage + 1));
}

}  // namespace memest::test
