#include "schedule/actions.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "job/quantities.hpp"

namespace memest {
namespace {

using Order = Schedule::Order;

/// Writes one stage's actions, and leaves out any that has no micro-batch to work on.
class Script {
 public:
  Script(int chunks, int passes_per_chunk)
      : limit_(passes_per_chunk), forwards_(chunks), backwards_(chunks) {}

  void forward(int chunk) {
    if (forwards_[chunk]++ < limit_) actions_.push_back({Pass::forward, chunk});
  }
  void backward(int chunk) {
    if (backwards_[chunk]++ < limit_) actions_.push_back({Pass::backward, chunk});
  }
  void backward_input(int chunk) {
    if (backwards_[chunk]++ >= limit_) return;
    actions_.push_back({Pass::backward_input, chunk});
    waiting_.push_back(chunk);
  }
  /// Runs the oldest weight pass that waits.
  void backward_weight() {
    if (waiting_.empty()) return;
    actions_.push_back({Pass::backward_weight, waiting_.front()});
    waiting_.pop_front();
  }
  std::size_t waiting() const { return waiting_.size(); }

  Actions finish() {
    while (!waiting_.empty()) backward_weight();
    return std::move(actions_);
  }

 private:
  int limit_;
  std::vector<int> forwards_;
  std::vector<int> backwards_;
  std::deque<int> waiting_;
  Actions actions_;
};

template <class Step>
void repeat(int times, Step step) {
  for (int turn = 0; turn < times; ++turn) step();
}

void gpipe(const ScheduleShape& shape, Script& script) {
  for (int chunk = 0; chunk < shape.chunks; ++chunk) {
    repeat(shape.micro_batches, [&] { script.forward(chunk); });
  }
  for (int chunk = shape.chunks - 1; chunk >= 0; --chunk) {
    repeat(shape.micro_batches, [&] { script.backward(chunk); });
  }
}

/// 1F1B, its interleaved and sequence-split forms, and zero bubble, which delays each weight pass
/// by as many turns as there are stages before this one.
void one_f_one_b(const ScheduleShape& shape, int stage, Script& script) {
  std::vector<int> chunk_of_turn;
  for (int first = 0; first < shape.micro_batches; first += shape.group) {
    const int size = std::min(shape.group, shape.micro_batches - first) * shape.pieces;
    for (int chunk = 0; chunk < shape.chunks; ++chunk) {
      chunk_of_turn.insert(chunk_of_turn.end(), size, chunk);
    }
  }
  const auto turns = static_cast<Count>(chunk_of_turn.size());
  const Count warmup = std::min(turns, Count{shape.stages - 1 - stage} * shape.warmup_slope +
                                           Count{shape.chunks - 1} * shape.group * shape.pieces +
                                           shape.pieces - 1 + shape.extra_warmup);
  for (Count turn = 0; turn < turns + warmup; ++turn) {
    if (turn < turns) script.forward(chunk_of_turn[turn]);
    if (turn < warmup) continue;
    const int chunk = shape.chunks - 1 - chunk_of_turn[turn - warmup];
    if (shape.order != Order::zero_bubble) {
      script.backward(chunk);
      continue;
    }
    script.backward_input(chunk);
    if (std::cmp_greater(script.waiting(), stage)) script.backward_weight();
  }
}

/// Qi et al., "Pipeline Parallelism with Controllable Memory" (2024), in PyTorch's order.
void zero_bubble_v(const ScheduleShape& shape, int stage, Script& script) {
  const int later = shape.stages - stage;
  const int rounds = std::max(shape.micro_batches, 2 * shape.stages - 1);
  repeat(2 * later - 1, [&] { script.forward(0); });
  repeat(stage, [&] {
    script.forward(1);
    script.forward(0);
  });
  repeat(later, [&] {
    script.forward(1);
    script.backward(1);
  });
  repeat(rounds - shape.stages, [&] {
    script.forward(0);
    script.backward(0);
    script.forward(1);
    script.backward(1);
  });
  repeat(stage, [&] {
    script.backward_input(0);
    script.backward_input(1);
  });
  repeat(later, [&] {
    script.backward_input(0);
    script.backward_weight();
  });
}

/// DeepSeek's DualPipeV. Where it overlaps a forward with a backward, the forward comes first.
void dualpipe_v(const ScheduleShape& shape, int stage, Script& script) {
  const int later = shape.stages - 1 - stage;
  repeat(2 * later, [&] { script.forward(0); });
  repeat(stage + 1, [&] {
    script.forward(0);
    script.forward(1);
  });
  repeat(later, [&] {
    script.backward(1);
    script.forward(1);
  });
  // Once the first chunk has run out of forwards, its part of this cycle drops away.
  repeat(shape.micro_batches - shape.stages, [&] {
    script.forward(0);
    script.backward(1);
    script.forward(1);
    script.backward(0);
  });
  for (int turn = 0; turn < 2 * (stage + 1); ++turn) {
    const int chunk = 1 - turn % 2;
    turn <= stage ? script.backward(chunk) : script.backward_input(chunk);
  }
  repeat(later, [&] {
    script.backward_weight();
    script.backward_input(0);
  });
}

}  // namespace

void add_builtin_schedules(Registry& registry) {
  const auto add = [&](const char* name, const Schedule& schedule) {
    registry.schedules.add(name, "", [schedule] { return std::make_shared<Schedule>(schedule); });
  };
  // The bubbles are those that the papers of these schedules give.
  add("1f1b", {});
  add("gpipe", {.order = Order::gpipe});
  add("zero_bubble", {.order = Order::zero_bubble, .has_short_warmup = true, .bubble = 1.0 / 3});
  add("zero_bubble_v", {.turns_back = true, .order = Order::zero_bubble_v, .bubble = 0});
  add("dualpipe_v", {.turns_back = true,
                     .least_batches_per_stage = 2,
                     .order = Order::dualpipe_v,
                     .bubble = 1.0 / 3});
  add("seqpipe", {.splits_sequence = true});
  add("seqvpp", {.splits_sequence = true});
  add("seqsmartvpp", {.splits_sequence = true, .has_short_warmup = true});
}

ScheduleShape shape_of(const Job& job, bool even_rounds) {
  ScheduleShape shape{.order = job.schedule().order,
                      .stages = static_cast<int>(job.pp()),
                      .chunks = static_cast<int>(job.vpp()),
                      .micro_batches = static_cast<int>(job.micro_batches()),
                      .pieces = static_cast<int>(seq_chunks(job))};
  shape.extra_warmup = job.overlap_ep() ? 1 : 0;
  if (shape.chunks == 1 || job.is_v_shaped()) return shape;
  const int rounds = std::max(1, shape.micro_batches / shape.stages);
  shape.group = even_rounds ? shape.micro_batches / rounds : shape.stages;
  if (job.is_set(Field::micro_batch_group)) shape.group = static_cast<int>(job.micro_batch_group());
  shape.warmup_slope = job.vpp_less_mem() || job.schedule().has_short_warmup ? 1 : 2;
  return shape;
}

ScheduleShape shortened(ScheduleShape shape) {
  if (shape.order == Order::gpipe) return shape;
  // Room for the warm-up, two whole periods and the cool-down.
  const int enough = 3 * shape.stages + 4 * shape.group;
  if (shape.micro_batches > enough) {
    shape.micro_batches = enough + (shape.micro_batches - enough) % shape.group;
  }
  return shape;
}

Actions actions_of(const ScheduleShape& shape, int stage) {
  Script script(shape.chunks, shape.micro_batches * shape.pieces);
  switch (shape.order) {
    case Order::gpipe: gpipe(shape, script); break;
    case Order::one_f_one_b:
    case Order::zero_bubble: one_f_one_b(shape, stage, script); break;
    case Order::zero_bubble_v: zero_bubble_v(shape, stage, script); break;
    case Order::dualpipe_v: dualpipe_v(shape, stage, script); break;
  }
  return script.finish();
}

double bubble_share(const Job& job) {
  if (job.micro_batches() == 1 && seq_chunks(job) == 1) return 1;
  if (job.is_v_shaped()) return job.schedule().bubble;
  // Interleaving shortens the wait only while there are micro-batches to fill the stages with.
  const double filled = std::min(1.0, job.number(Field::micro_batches) / job.number(Field::pp));
  return job.schedule().bubble * (1 - filled + filled / job.number(Field::vpp));
}

int closed_form_in_flight(const Job& job, int stage, int chunk) {
  const auto full = static_cast<int>(std::min(job.pp(), job.micro_batches()));
  const bool is_last = chunk == job.vpp() - 1;
  int last = full - stage + static_cast<int>(seq_chunks(job)) - 1;
  if (job.schedule().order == Order::gpipe) return static_cast<int>(job.pp());
  if (job.is_v_shaped()) return std::max(1, is_last ? stage : 2 * full - 1 - stage);
  if (job.vpp() == 1 || job.vpp_less_mem()) return std::max(1, is_last ? last : full);
  int extra = full - stage - 1;
  if (last > full) {
    --last;
    ++extra;
  } else if (last < full) {
    last += std::min(1, extra);
    extra = std::max(0, extra - 1);
  }
  if (stage == 0 && !job.schedule().splits_sequence) --extra;
  if (is_last) return std::max(1, last);
  return std::max(1, chunk == 0 ? full + extra : full);
}

}  // namespace memest
