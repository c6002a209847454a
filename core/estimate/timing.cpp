#include "estimate/timing.hpp"

#include "job/quantities.hpp"

namespace memest {
namespace {

class BlockTimer {
 public:
  BlockTimer(const Block& block, const Job& job, const Speeds& speeds)
      : block_(block),
        job_(job),
        speeds_(speeds),
        tokens_(tokens(job)),
        tp_(job.number(Field::tp)),
        cp_(job.number(Field::cp)),
        token_bytes_(job.number(Field::hidden) * job.compute_bytes()) {}

  BlockTime time(double expert_flops) const {
    const BlockKey& key = block_.key;
    if (key.role == Role::inputs) {
      const double ranks = job_.number(Field::devices);
      const double send =
          job_.pp() == 1 ? 0 : stream_tokens(job_) * token_bytes_ / bandwidth(ranks);
      return {.forward = send, .backward = send};
    }
    const bool is_layer = key.role == Role::layer;
    const double matmul_flops = dense_flops() + expert_flops;
    const double attention_flops = is_layer ? core_attention_flops() : 0;
    const double matmuls = matmul_flops / matmul_speed();
    const double attention = attention_flops / (speeds_.flops * speeds_.attention_efficiency);
    const auto [kept, dropped] = saved_bytes();
    const double exchanges = tensor_exchange() + (is_layer ? context_exchange(attention) : 0) +
                             (key.moe ? expert_exchange() : 0);
    const double launch = is_layer ? speeds_.layer_launch / 3 : 0;
    const double forward =
        std::max(launch, matmuls + attention + touch(kept + dropped) + exchanges);

    // Backward multiplies once for the input and once for the weight. Attention has five matmuls
    // for forward's two, since it builds the scores again.
    const bool trains = !job_.freeze() && job_.lora_rank() == 0;
    double backward = std::max(2 * launch, (trains ? 2 : 1) * matmuls + 2.5 * attention +
                                               2 * touch(kept + dropped) + exchanges);
    if (key.recompute == Recompute::full) backward += forward;
    if (key.recompute == Recompute::selective)
      backward += touch(dropped) + selective_rerun(attention, expert_flops);
    if (!key.in_decoder && job_.freeze() && !job_.input_needs_gradient) backward = 0;
    return with_state({matmul_flops + attention_flops, forward, backward});
  }

 private:
  double matmul_speed() const {
    const bool is_fp8 = job_.fp8() != Fp8::none && block_.key.role == Role::layer;
    return speeds_.flops * speeds_.matmul_efficiency * (is_fp8 ? speeds_.fp8_speedup : 1);
  }

  /// Seconds to write these bytes and read them back.
  double touch(double bytes) const { return 2 * bytes / speeds_.memory_bandwidth; }

  /// Of a group that reaches over this many neighbouring ranks. They lie in the order tp, cp, dp.
  double bandwidth(double reach) const {
    return speeds_.link_efficiency *
           (reach <= speeds_.node_devices ? speeds_.node_bandwidth : speeds_.network_bandwidth);
  }

  /// An all-gather or a reduce-scatter. Its rings leave a node over every member's own link.
  double gather(double bytes, double ranks, double stride) const {
    const double links = std::clamp(speeds_.node_devices / stride, 1.0, std::max(ranks, 1.0));
    const double speed = std::min(bandwidth(1), links * bandwidth(ranks * stride));
    return bytes * (ranks - 1) / ranks / speed;
  }

  double all_to_all(double bytes, double ranks, double stride) const {
    return bytes * (ranks - 1) / ranks / bandwidth(ranks * stride);
  }

  /// Every matmul but those of the experts and their router.
  double dense_flops() const {
    double flops = 0;
    if (block_.key.role == Role::output && block_.key.in_decoder) {
      flops = 2 * tokens_ * job_.number(Field::hidden) * vocab_rows(job_) / vocab_ranks(job_) *
              (1 + job_.number(Field::mtp_layers));
    }
    for (const Parameter& parameter : block_.parameters) {
      using Kind = Parameter::Kind;
      const bool multiplies = parameter.kind == Kind::matrix || parameter.kind == Kind::adapter ||
                              (parameter.kind == Kind::count && block_.key.role == Role::layer);
      if (!multiplies || parameter.split == Life::routed || parameter.split == Life::shared)
        continue;
      const double rows = parameter.split == Life::replicated ? stream_tokens(job_) : tokens_;
      flops += 2 * rows * parameter.local;
    }
    return flops;
  }

  /// The widths of one head's queries and values, added.
  double head_widths() const {
    const double query = job_.number(Field::head_dim);
    return query + (job_.is_latent() ? job_.number(Field::v_head_dim) : query);
  }

  double core_attention_flops() const {
    double keys = job_.number(Field::seq);
    // A fused kernel skips what the causal mask and the window hide.
    if (block_.key.in_decoder && job_.attention() != Attention::eager) {
      keys /= 2;
      if (block_.key.windowed) keys = std::min(keys, job_.number(Field::sliding_window));
    }
    return 2 * tokens_ * keys * job_.number(Field::heads) / tp_ * head_widths();
  }

  std::pair<double, double> saved_bytes() const {
    std::pair<double, double> bytes;
    for (const Term& term : block_.terms) {
      if (term.life != Life::saved || term.category == Category::checkpoints) continue;
      (term.dropped ? bytes.second : bytes.first) += term.size;
    }
    return bytes;
  }

  /// A gather and a scatter around attention, and again around the MLP.
  double tensor_exchange() const {
    if (job_.overlap_tp()) return 0;
    return (block_.key.role == Role::layer ? 4 : 1) * gather(tokens_ * token_bytes_, tp_, 1);
  }

  double context_exchange(double attention) const {
    const double head = tokens_ * head_widths() / tp_ * job_.compute_bytes();
    const double keys_and_values =
        head * job_.number(job_.is_latent() ? Field::heads : Field::kv_heads);
    if (job_.cp_algorithm() == CpAlgorithm::all_to_all)
      return all_to_all(head * job_.number(Field::heads) + keys_and_values, cp_, tp_);
    const double passing = (cp_ - 1) * keys_and_values / bandwidth(cp_ * tp_);
    return job_.cp_algorithm() == CpAlgorithm::ring ? std::max(0.0, passing - attention) : passing;
  }

  /// Dispatch and combine, with the gather and scatter of tensor-parallel experts.
  double expert_exchange() const {
    if (job_.overlap_ep()) return 0;
    const double etp = job_.number(Field::etp);
    const double bytes = expert_rows(job_) * token_bytes_;
    return 2 * (all_to_all(bytes / etp, job_.number(Field::ep), etp) + gather(bytes, etp, 1));
  }

  double selective_rerun(double attention, double expert_flops) const {
    const BlockKey& key = block_.key;
    double seconds = (key.ops & (op::core_attn | op::all_but_matmuls)) != 0 ? attention : 0;
    if (key.moe && (key.ops & op::moe) != 0)
      seconds += expert_flops / matmul_speed() + expert_exchange();
    if (!key.moe && (key.ops & op::mlp) != 0) {
      seconds += 2 * tokens_ * (job_.gated_mlp() ? 3 : 2) * job_.number(Field::hidden) *
                 job_.number(Field::ffn) / tp_ / matmul_speed();
    }
    return seconds;
  }

  /// Adds what the weights, gradients and optimizer state cost.
  BlockTime with_state(BlockTime time) const {
    std::array<double, 2> local{};  // dense, routed
    std::array<double, 2> trained{};
    for (const Parameter& parameter : block_.parameters) {
      const std::size_t group = parameter.split == Life::routed ? 1 : 0;
      local[group] += parameter.local;
      if (parameter.trainable) trained[group] += parameter.local;
    }
    const std::array replicas = {job_.number(Field::dp) * cp_, expert_dp(job_)};
    const std::array shards = {dense_shard(job_), expert_shard(job_)};
    const std::array strides = {tp_, job_.number(Field::etp) * job_.number(Field::ep)};
    const double state = job_.weight_bytes() + job_.master_bytes() + 2 * job_.moment_bytes();
    double weights = 0;
    double gradients = 0;
    for (const std::size_t group : {0, 1}) {
      const double reduced = trained[group] * job_.gradient_bytes();
      weights += gather(local[group] * job_.compute_bytes(), shards[group], strides[group]);
      gradients += gather(reduced, replicas[group], strides[group]) * (shards[group] > 1 ? 1 : 2);
      time.backward += touch(reduced);  // added to the earlier micro-batches'
      time.once += touch((trained[group] * state + reduced) / shards[group]);
    }
    // What is sent for each micro-batch hides behind that micro-batch's work.
    const bool regathers = shards_weights(job_) && job_.reshard_after_forward();
    const bool reduces_each = job_.shard_gradients() && job_.pp() == 1;
    if (regathers) time.forward = std::max(time.forward, weights);
    time.backward =
        std::max(time.backward, (regathers ? weights : 0) + (reduces_each ? gradients : 0));
    time.once += (regathers ? 0 : weights) + (reduces_each ? 0 : gradients);
    return time;
  }

  const Block& block_;
  const Job& job_;
  const Speeds& speeds_;
  double tokens_;
  double tp_;
  double cp_;
  double token_bytes_;
};

}  // namespace

BlockTime time_of(const Block& block, double expert_flops, const Job& job, const Speeds& speeds) {
  return BlockTimer(block, job, speeds).time(expert_flops);
}

double bubble_share(const Job& job) {
  if (job.micro_batches() == 1 && seq_chunks(job) == 1) return 1;
  const std::string& schedule = job.schedule().text();
  // The bubbles that the papers of these schedules give, with three passes of equal length.
  if (schedule == "zero_bubble_v") return 0;
  if (schedule == "dualpipe_v") return 1.0 / 3;
  // Interleaving shortens the wait only while there are micro-batches to fill the stages with.
  const double filled = std::min(1.0, job.number(Field::micro_batches) / job.number(Field::pp));
  const double share = 1 - filled + filled / job.number(Field::vpp);
  return schedule == "zero_bubble" ? share / 3 : share;
}

}  // namespace memest
