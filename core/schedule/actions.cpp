#include "schedule/actions.hpp"

#include <algorithm>

#include "job/quantities.hpp"

namespace memest {
namespace {

using Order = Schedule::Order;

/// 1F1B and its kin. In each turn a stage runs one action of each lane. Every lane takes the
/// micro-batches through the chunks in the same order, group by group, but starts at its own turn.
class Lanes {
 public:
  Lanes(const ScheduleShape& shape, int stage, Script& script) : shape_(shape), script_(script) {
    const bool is_gpipe = shape.order == Order::gpipe;
    const Count group = is_gpipe || shape.chunks == 1 ? shape.micro_batches : shape.group;
    const Count per_batch = Count{shape.pieces} * shape.chunks;
    turns_ = shape.micro_batches * per_batch;
    period_ = group * per_batch;
    in_whole_groups_ = turns_ - turns_ % period_;
    Count warmup = Count{shape.stages - 1 - stage} * shape.warmup_slope +
                   (shape.chunks - 1) * group * shape.pieces + shape.pieces - 1;
    if (is_gpipe || warmup > turns_) warmup = turns_;
    lanes_ = {{Pass::forward, 0}, {Pass::backward, warmup}};
    if (shape.order != Order::zero_bubble) return;
    // Each weight pass waits for as many turns as there are stages before this one.
    lanes_.back().pass = Pass::backward_input;
    lanes_.push_back({Pass::backward_weight, warmup + stage});
  }

  void write() {
    std::vector<Count> changes;
    for (const Lane& lane : lanes_)
      changes.insert(changes.end(),
                     {lane.start, lane.start + in_whole_groups_, lane.start + turns_});
    std::ranges::sort(changes);
    for (std::size_t next = 1; next < changes.size(); ++next) {
      const Count from = changes[next - 1];
      const Count periods = (changes[next] - from) / period_;
      script_.repeat(periods, [&] { write_turns(from, from + period_); });
      write_turns(from + periods * period_, changes[next]);
    }
  }

 private:
  struct Lane {
    Pass pass;
    Count start;
  };

  /// No lane starts or ends between these turns.
  void write_turns(Count from, Count to) {
    while (from < to) {
      Count alike = to - from;
      turn_.clear();
      for (const Lane& lane : lanes_) {
        const Count done = from - lane.start;
        if (done < 0 || done >= turns_) continue;
        const Count in_chunk =
            (done < in_whole_groups_ ? period_ : turns_ % period_) / shape_.chunks;
        const auto chunk = static_cast<int>(done % period_ / in_chunk);
        alike = std::min(alike, in_chunk - done % period_ % in_chunk);
        turn_.push_back(
            {lane.pass, lane.pass == Pass::forward ? chunk : shape_.chunks - 1 - chunk});
      }
      script_.repeat(alike, [&] {
        for (const Action action : turn_) script_.run(action);
      });
      from += alike;
    }
  }

  const ScheduleShape& shape_;
  Script& script_;
  Count turns_;
  Count period_;           // the turns of one group
  Count in_whole_groups_;  // the turns before a last, smaller group
  std::vector<Lane> lanes_;
  Actions turn_;
};

/// Qi et al., "Pipeline Parallelism with Controllable Memory" (2024), in PyTorch's order.
void zero_bubble_v(const ScheduleShape& shape, int stage, Script& script) {
  const int later = shape.stages - stage;
  const int rounds = std::max(shape.micro_batches, 2 * shape.stages - 1);
  script.repeat(2 * later - 1, [&] { script.forward(0); });
  script.repeat(stage, [&] {
    script.forward(1);
    script.forward(0);
  });
  script.repeat(later, [&] {
    script.forward(1);
    script.backward(1);
  });
  script.repeat(rounds - shape.stages, [&] {
    script.forward(0);
    script.backward(0);
    script.forward(1);
    script.backward(1);
  });
  script.repeat(stage, [&] {
    script.backward_input(0);
    script.backward_input(1);
  });
  script.repeat(later, [&] {
    script.backward_input(0);
    script.oldest_weight_pass();
  });
}

/// DeepSeek's DualPipeV. Where it overlaps a forward with a backward, the forward comes first.
void dualpipe_v(const ScheduleShape& shape, int stage, Script& script) {
  const int later = shape.stages - 1 - stage;
  script.repeat(2 * later, [&] { script.forward(0); });
  script.repeat(stage + 1, [&] {
    script.forward(0);
    script.forward(1);
  });
  script.repeat(later, [&] {
    script.backward(1);
    script.forward(1);
  });
  // Once the first chunk has run out of forwards, its part of this cycle drops away.
  script.repeat(shape.micro_batches - shape.stages, [&] {
    script.forward(0);
    script.backward(1);
    script.forward(1);
    script.backward(0);
  });
  // The chunks alternate, and the second half of these backwards is split.
  script.repeat((stage + 1) / 2, [&] {
    script.backward(1);
    script.backward(0);
  });
  if (stage % 2 == 0) {
    script.backward(1);
    script.backward_input(0);
  }
  script.repeat((stage + 1) / 2, [&] {
    script.backward_input(1);
    script.backward_input(0);
  });
  script.repeat(later, [&] {
    script.oldest_weight_pass();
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

Outline outline_of(const ScheduleShape& shape, int stage, Count window) {
  Script script(shape.chunks, shape.micro_batches * shape.pieces, window);
  switch (shape.order) {
    case Order::gpipe:
    case Order::one_f_one_b:
    case Order::zero_bubble: Lanes(shape, stage, script).write(); break;
    case Order::zero_bubble_v: zero_bubble_v(shape, stage, script); break;
    case Order::dualpipe_v: dualpipe_v(shape, stage, script); break;
  }
  return script.finish();
}

double bubble_share(const Schedule& schedule, Count micro_batches, Count stages, Count chunks) {
  if (schedule.turns_back) return schedule.bubble;
  // Interleaving shortens the wait only while there are micro-batches to fill the stages with.
  const double filled =
      std::min(1.0, static_cast<double>(micro_batches) / static_cast<double>(stages));
  return schedule.bubble * (1 - filled + filled / static_cast<double>(chunks));
}

double bubble_share(const Job& job) {
  if (job.micro_batches() == 1 && seq_chunks(job) == 1) return 1;
  return bubble_share(job.schedule(), job.micro_batches(), job.pp(), job.vpp());
}

}  // namespace memest
