#include "pricing/timing.hpp"

#include "job/quantities.hpp"
#include "pricing/load.hpp"
#include "pricing/network.hpp"

namespace memest {
namespace {

/// The operations of a dense layer, for which `layer_launch` is stated.
constexpr double kUsualLaunches = 9;

/// Seconds of one pass, added up by cause. Each step only raises the total, and by no more for a
/// micro-batch than for its halves together. The search's bounds rest on both.
class Clock {
 public:
  Clock(const Speeds& speeds, TimeParts* parts) : speeds_(speeds), parts_(parts) {}

  void add(Cause cause, double seconds) {
    total_ += seconds;
    if (parts_ != nullptr) (*parts_)[index_of(cause)] += seconds;
  }
  /// Where it overlaps, it hides as far as there is `work` to hide behind.
  void add_behind(bool overlaps, double work, Cause cause, double seconds) {
    add(cause, seconds - (overlaps ? speeds_.overlap_efficiency * std::min(work, seconds) : 0));
  }
  void wait_for_host(double seconds) { add(Cause::launch, std::max(0.0, seconds - total_)); }
  double total() const { return total_; }

 private:
  const Speeds& speeds_;
  TimeParts* parts_;
  double total_ = 0;
};

/// Seconds to move a block's state once.
struct StateTimes {
  double gather = 0;      ///< Its weights, over dp.
  double reduce = 0;      ///< Its gradients.
  double accumulate = 0;  ///< Adding one micro-batch's gradients to the others'.
  double update = 0;
  double fetch = 0;  ///< Its weights, from the host.
  double host = 0;   ///< What lies on the host, there and back.
};

class BlockTimer {
 public:
  BlockTimer(const Block& block, const Job& job, const Speeds& speeds, Bits doubts)
      : block_(block),
        job_(job),
        speeds_(speeds),
        doubts_(doubts),
        network_(speeds),
        tokens_(tokens(job)),
        tp_{job.number(Field::tp)},
        cp_{job.number(Field::cp), tp_.count},
        token_bytes_(job.number(Field::hidden) * job.compute_bytes()) {}

  BlockTime time(BlockTimeParts* parts) const {
    TimeParts* const per_pass = parts != nullptr ? &parts->pass : nullptr;
    if (block_.key.role == Role::inputs) return handover(per_pass);
    const Load load = load_of(block_, job_, doubts_);
    const StateTimes state = state_times();
    Clock forward(speeds_, per_pass);
    Clock backward(speeds_, per_pass);
    const Exchanges exchanges = exchanges_of(load);
    pass(load, exchanges, {1, 1, 1}, forward);
    if (block_.key.in_decoder || !job_.freeze() || job_.input_needs_gradient) {
      // Backward multiplies once for the input and once for the weight. Attention has five matmuls
      // for forward's two, since it builds the scores again.
      const bool trains = !job_.freeze() && job_.lora_rank() == 0;
      pass(load, exchanges, {trains ? 2.0 : 1.0, 2.5, 2}, backward);
      backward.add(Cause::recompute, block_.key.recompute == Recompute::full
                                         ? forward.total()
                                         : selective_rerun(load, exchanges));
      backward.add(Cause::kernels, state.accumulate);
    }
    Clock once(speeds_, parts != nullptr ? &parts->once : nullptr);
    add_state(load, state, forward, backward, once);
    return {load.dense.flops + load.experts.flops + load.kernel_flops, forward.total(),
            backward.total(), once.total()};
  }

 private:
  /// Seconds of one forward pass.
  struct Exchanges {
    double tp = 0;
    double ring = 0;  ///< It runs beside attention.
    double cp = 0;
    double ep = 0;
    double sorting = 0;  ///< Of the rows around the experts' exchange.
  };
  /// A pass's work, in forward passes.
  struct Scale {
    double matmuls, attention, kernels;
  };

  /// Under interleaving, a chunk's output travels while the next chunk runs.
  BlockTime handover(TimeParts* parts) const {
    const double stages = job_.number(Field::pp);
    const double send =
        network_.send(stream_tokens(job_) * token_bytes_ * job_.number(Field::residual_streams),
                      {stages, job_.number(Field::devices) / stages});
    Clock clock(speeds_, parts);
    clock.add_behind(job_.vpp() > 1, 2 * send, Cause::pipeline, 2 * send);
    return {.forward = clock.total() / 2, .backward = clock.total() / 2};
  }

  double seconds_of(const Matmuls& matmuls) const {
    const bool is_narrow = block_.key.role == Role::layer && job_.fp8() != Fp8::none;
    double speedup = job_.fp8() == Fp8::nvfp4 ? speeds_.fp4_speedup : speeds_.fp8_speedup;
    if (!is_narrow) speedup = 1;
    // Quantising passes over the inputs again, and they are half of the operands.
    const double moves = is_narrow ? 1.5 : 1;
    return matmuls.flops / (speeds_.flops * speeds_.matmul_efficiency * speedup) +
           moves * matmuls.bytes / speeds_.memory_bandwidth;
  }

  double attention_seconds(double flops) const {
    return flops / (speeds_.flops * speeds_.attention_efficiency);
  }

  /// Seconds to write these bytes and read them back.
  double touch(double bytes) const { return 2 * bytes / speeds_.memory_bandwidth; }

  void pass(const Load& load, const Exchanges& exchanges, Scale scale, Clock& clock) const {
    const double dense = scale.matmuls * seconds_of(load.dense);
    const double attention = scale.attention * attention_seconds(load.kernel_flops);
    clock.add(Cause::matmuls, dense + scale.matmuls * seconds_of(load.experts));
    clock.add(Cause::attention, attention);
    clock.add(Cause::kernels, scale.kernels * touch(load.saved_bytes) + exchanges.sorting);
    clock.add_behind(job_.overlap_tp(), dense, Cause::tp, exchanges.tp);
    clock.add_behind(true, attention, Cause::cp, exchanges.ring);
    clock.add(Cause::cp, exchanges.cp);
    // The other micro-batch's work is what the overlapped exchange hides behind.
    clock.add_behind(job_.overlap_ep(), clock.total(), Cause::ep, exchanges.ep);
    clock.wait_for_host(scale.kernels * speeds_.layer_launch / 3 * load.launches / kUsualLaunches);
  }

  Exchanges exchanges_of(const Load& load) const {
    Exchanges seconds{.tp = load.gathers * network_.gather(tokens_ * token_bytes_, tp_)};
    if (block_.key.role != Role::layer) return seconds;
    if (block_.key.has_experts()) {
      seconds.ep = expert_exchange();
      // Permuting and its reverse. A plain all-to-all also sorts what arrives by expert, and back.
      const double sorts = job_.moe_dispatcher() == Dispatcher::all_to_all && job_.ep() > 1 ? 4 : 2;
      seconds.sorting =
          sorts * touch(expert_rows(job_) * block_.key.kind->routed_width * job_.compute_bytes());
    }
    if (cp_.count == 1) return seconds;
    const double column = tokens_ / tp_.count * job_.compute_bytes();
    block_.key.kind->for_each(Operation::Type::attention, [&](const Operation& core) {
      const double head = column * (core.heads.key_size + core.heads.value_size);
      const double keys_and_values = head * core.heads.key_value_count;
      if (job_.cp_algorithm() == CpAlgorithm::ring) {
        seconds.ring += (cp_.count - 1) * network_.send(keys_and_values, cp_);
        // Each step reads the queries again, and merges its output with the earlier ones.
        seconds.cp += (cp_.count - 1) * touch(head * core.heads.count);
      } else if (job_.cp_algorithm() == CpAlgorithm::all_gather) {
        seconds.cp += network_.gather(cp_.count * keys_and_values, cp_);
      } else {
        seconds.cp += 2 * network_.all_to_all((head * core.heads.count + keys_and_values) / 2, cp_);
      }
    });
    // A scan trades its share of the sequence for a share of the heads, and back.
    block_.key.kind->for_each(Operation::Type::kernel, [&](const Operation& scan) {
      if (scan.heads.count > 0)
        seconds.cp += 2 * network_.all_to_all(column * (scan.inputs + scan.outputs) / 2, cp_);
    });
    return seconds;
  }

  /// Dispatch and combine, with the gather and scatter of tensor-parallel experts.
  double expert_exchange() const {
    const Ranks etp{job_.number(Field::etp)};
    const Ranks ep{job_.number(Field::ep), etp.count};
    const double row = block_.key.kind->routed_width * job_.compute_bytes();
    if (job_.moe_dispatcher() == Dispatcher::all_gather) {
      const Ranks all{etp.count * ep.count};
      return 2 * network_.gather(all.count * stream_tokens(job_) * row, all);
    }
    const double bytes = expert_rows(job_) * row;
    const double copies =
        job_.moe_dispatcher() == Dispatcher::all_to_all ? 1 : job_.number(Field::top_k);
    return 2 * (network_.all_to_all(bytes / etp.count, ep, copies) + network_.gather(bytes, etp));
  }

  double selective_rerun(const Load& load, const Exchanges& exchanges) const {
    if (block_.key.recompute != Recompute::selective) return 0;
    return touch(load.rebuilt_bytes) + attention_seconds(load.rerun_kernel_flops) +
           seconds_of(load.rerun) +
           (load.reruns_experts ? seconds_of(load.experts) + exchanges.ep : 0);
  }

  double reduction(double bytes, Ranks sharing, Ranks copies) const {
    if (const double bucket = job_.all_reduce_bucket; bucket > 0) {
      const Ranks all{sharing.count * copies.count, sharing.stride};
      return 2 * bytes / bucket * network_.gather_in_buckets(bucket, all);
    }
    return network_.gather_in_buckets(bytes, sharing) +
           2 * network_.gather_in_buckets(bytes / sharing.count, copies);
  }

  StateTimes state_times() const {
    StateTimes seconds;
    if ((doubts_ & doubt::parameters) != 0) return seconds;
    std::array<double, 2> local{};  // dense, routed
    std::array<double, 2> trained{};
    for (const Parameter& parameter : block_.parameters) {
      const std::size_t group = parameter.is_routed() ? 1 : 0;
      local[group] += parameter.local;
      if (parameter.trainable) trained[group] += parameter.local;
    }
    const std::array replicas = {job_.number(Field::dp) * cp_.count, expert_dp(job_)};
    const std::array shards = {dense_shard(job_), expert_shard(job_)};
    const std::array strides = {tp_.count, job_.number(Field::etp) * job_.number(Field::ep)};
    const double state = job_.weight_bytes() + job_.master_bytes() + 2 * job_.moment_bytes();
    for (const std::size_t group : {0, 1}) {
      const Ranks sharing{shards[group], strides[group]};
      const Ranks copies{replicas[group] / sharing.count, sharing.count * sharing.stride};
      const double weights = local[group] * job_.compute_bytes();
      const double gradients = trained[group] * job_.gradient_bytes();
      seconds.gather += network_.gather_in_buckets(weights, sharing);
      seconds.reduce += reduction(gradients, sharing, copies);
      seconds.accumulate += touch(gradients);
      seconds.update += touch((trained[group] * state + gradients) / sharing.count);
      if (job_.offload_params()) seconds.fetch += weights / sharing.count / speeds_.host_bandwidth;
    }
    if ((doubts_ & doubt::state) != 0) return seconds;
    for (const Term& term : block_.terms) {
      if (term.life == Life::on_host && is_static(term.category))
        seconds.host += 2 * term.size / speeds_.host_bandwidth;
    }
    return seconds;
  }

  /// What is sent for each micro-batch is fetched ahead, behind that micro-batch's work. The rest
  /// can hide only behind one micro-batch: the step's first forward, or its last backward.
  void add_state(const Load& load, const StateTimes& state, Clock& forward, Clock& backward,
                 Clock& once) const {
    const bool regathers = shards_weights(job_.sharding()) && job_.reshard_after_forward();
    const bool reduces_each = job_.shard_gradients() && job_.pp() == 1 && job_.sync_each_batch();
    const double gather = regathers ? state.gather : 0;
    const double offload = load.offloaded_bytes / speeds_.host_bandwidth + state.fetch;
    forward.add_behind(true, forward.total(), Cause::dp, gather);
    backward.add_behind(true, backward.total(), Cause::dp,
                        gather + (reduces_each ? state.reduce : 0));
    forward.add_behind(true, forward.total(), Cause::offload, offload);
    backward.add_behind(true, backward.total(), Cause::offload, offload);
    once.add_behind(job_.overlap_dp(), forward.total(), Cause::dp, state.gather - gather);
    once.add_behind(job_.overlap_dp(), backward.total(), Cause::dp,
                    reduces_each ? 0 : state.reduce);
    once.add(Cause::update, state.update);
    once.add(Cause::offload, state.host);
  }

  const Block& block_;
  const Job& job_;
  const Speeds& speeds_;
  Bits doubts_;
  Network network_;
  double tokens_;
  Ranks tp_;
  Ranks cp_;
  double token_bytes_;
};

}  // namespace

BlockTime time_of(const Block& block, const Job& job, const Speeds& speeds, Bits doubts,
                  BlockTimeParts* parts) {
  return BlockTimer(block, job, speeds, doubts).time(parts);
}

}  // namespace memest
