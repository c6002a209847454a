#include "pricing/timing.hpp"

#include "job/quantities.hpp"
#include "pricing/bindings.hpp"

namespace memest {
namespace {

/// What a block's operations come to, in forward and on one device.
struct Load {
  double matmul_flops = 0;  ///< The experts' too.
  double expert_flops = 0;
  double kernel_flops = 0;  ///< Of attention, and of scans and the like.
  double rerun_matmul_flops = 0;
  double rerun_kernel_flops = 0;
  bool reruns_experts = false;
  int gathers = 0;  ///< Over tp.
};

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

  BlockTime time() const {
    const BlockKey& key = block_.key;
    if (key.role == Role::inputs) {
      const double ranks = job_.number(Field::devices);
      const double send = job_.pp() == 1
                              ? 0
                              : stream_tokens(job_) * token_bytes_ *
                                    job_.number(Field::residual_streams) / bandwidth(ranks);
      return {.forward = send, .backward = send};
    }
    const bool is_layer = key.role == Role::layer;
    const Load load = load_of_block();
    const double matmuls = load.matmul_flops / matmul_speed();
    const double attention = load.kernel_flops / kernel_speed();
    const auto [kept, dropped] = saved_bytes();
    double exchanges = tensor_exchange(load.gathers) + (key.has_experts() ? expert_exchange() : 0);
    if (is_layer && cp_ > 1) {
      key.kind->for_each(Operation::Type::attention, [&](const Operation& core) {
        exchanges += context_exchange(core.heads, attention);
      });
      // A scan trades its share of the sequence for a share of the heads, and back.
      key.kind->for_each(Operation::Type::kernel, [&](const Operation& scan) {
        const double width = scan.heads.count > 0 ? scan.inputs + scan.outputs : 0;
        exchanges += all_to_all(tokens_ * width / tp_ * job_.compute_bytes(), cp_, tp_);
      });
    }
    const double launch = is_layer ? speeds_.layer_launch / 3 : 0;
    const double forward =
        std::max(launch, matmuls + attention + touch(kept + dropped) + exchanges);

    // Backward multiplies once for the input and once for the weight. Attention has five matmuls
    // for forward's two, since it builds the scores again.
    const bool trains = !job_.freeze() && job_.lora_rank() == 0;
    double backward = std::max(2 * launch, (trains ? 2 : 1) * matmuls + 2.5 * attention +
                                               2 * touch(kept + dropped) + exchanges);
    if (key.recompute == Recompute::full) backward += forward;
    if (key.recompute == Recompute::selective) backward += touch(dropped) + selective_rerun(load);
    if (!key.in_decoder && job_.freeze() && !job_.input_needs_gradient) backward = 0;
    return with_state({load.matmul_flops + load.kernel_flops, forward, backward});
  }

 private:
  double matmul_speed() const {
    const bool is_fp8 = job_.fp8() != Fp8::none && block_.key.role == Role::layer;
    const double speedup = speeds_.fp8_speedup * (job_.fp8() == Fp8::nvfp4 ? 2 : 1);
    return speeds_.flops * speeds_.matmul_efficiency * (is_fp8 ? speedup : 1);
  }

  double kernel_speed() const { return speeds_.flops * speeds_.attention_efficiency; }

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
      if (!multiplies || parameter.is_routed() || parameter.split == Split::shared) continue;
      const double rows = parameter.split == Split::replicated ? stream_tokens(job_) : tokens_;
      flops += 2 * rows * parameter.local;
    }
    return flops;
  }

  double attention_flops(const Heads& heads) const {
    double keys = job_.number(Field::seq);
    // A fused kernel skips what the causal mask and the window hide.
    if (block_.key.in_decoder && job_.attention() != Attention::eager) {
      keys /= 2;
      if (heads.window > 0) keys = std::min(keys, heads.window);
      // Eager PyTorch only masks the keys that an indexer leaves out.
      if (heads.chosen > 0 && !job_.has_autograd) keys = std::min(keys, heads.chosen);
    }
    return 2 * tokens_ * keys * heads.count / tp_ * (heads.key_size + heads.value_size);
  }

  /// `stated` is what the formula of attn.score gave as its FLOPs, in place of attention's own.
  void add_operation(const Operation& operation, std::optional<double> stated, Load& load) const {
    const Bits ops = block_.key.ops;
    const double ranks = operation.cut == Cut::none ? 1 : tp_;
    bool is_rerun = (ops & operation.rerun_by) != 0;
    double flops = tokens_ * operation.flops / ranks;
    if (operation.type == Operation::Type::attention) {
      flops = stated.value_or(attention_flops(operation.heads));
      is_rerun = is_rerun || (ops & (op::core_attn | op::all_but_matmuls)) != 0;
    }
    if (operation.flops > 0 && (ops & op::all_but_matmuls) != 0) is_rerun = true;
    load.kernel_flops += flops;
    if (!is_rerun) return;
    load.rerun_kernel_flops += flops;
    load.reruns_experts = load.reruns_experts || operation.is_routed();
    if (operation.type == Operation::Type::linear && !load.reruns_experts)
      load.rerun_matmul_flops += 2 * tokens_ * operation.inputs * operation.outputs / ranks;
  }

  Load load_of_block() const {
    Load load{.matmul_flops = dense_flops()};
    std::optional<double> stated;
    for (const Work& work : block_.work) {
      if (work.source->slot == Slot::attn_score) {
        stated = stated.value_or(0) + work.size;
        continue;
      }
      load.matmul_flops += work.size;
      if (info(work.source->slot).natural.unit == Meaning::Unit::count)
        load.expert_flops += work.size;
    }
    if (block_.key.role != Role::layer) {
      load.gathers = 1;
      return load;
    }
    for (const DescribedPart& part : block_.key.kind->parts) {
      for (const Operation& operation : part.operations) add_operation(operation, stated, load);
      // A gather before a part that tp cuts, and a scatter after it.
      const auto is_cut = [](const Operation& operation) { return operation.cut != Cut::none; };
      if (std::ranges::any_of(part.operations, is_cut)) load.gathers += 2;
    }
    return load;
  }

  std::pair<double, double> saved_bytes() const {
    std::pair<double, double> bytes;
    for (const Term& term : block_.terms) {
      if (term.life != Life::saved || term.category == Category::checkpoints) continue;
      (term.dropped ? bytes.second : bytes.first) += term.size;
    }
    return bytes;
  }

  double tensor_exchange(int gathers) const {
    return job_.overlap_tp() ? 0 : gathers * gather(tokens_ * token_bytes_, tp_, 1);
  }

  double context_exchange(const Heads& heads, double attention) const {
    const double head = tokens_ * (heads.key_size + heads.value_size) / tp_ * job_.compute_bytes();
    const double keys_and_values = head * heads.key_value_count;
    if (job_.cp_algorithm() == CpAlgorithm::all_to_all)
      return all_to_all(head * heads.count + keys_and_values, cp_, tp_);
    const double passing = (cp_ - 1) * keys_and_values / bandwidth(cp_ * tp_);
    return job_.cp_algorithm() == CpAlgorithm::ring ? std::max(0.0, passing - attention) : passing;
  }

  /// Dispatch and combine, with the gather and scatter of tensor-parallel experts.
  double expert_exchange() const {
    if (job_.overlap_ep()) return 0;
    const double etp = job_.number(Field::etp);
    const double bytes = expert_rows(job_) * block_.key.kind->routed_width * job_.compute_bytes();
    return 2 * (all_to_all(bytes / etp, job_.number(Field::ep), etp) + gather(bytes, etp, 1));
  }

  double selective_rerun(const Load& load) const {
    const double seconds =
        load.rerun_kernel_flops / kernel_speed() + load.rerun_matmul_flops / matmul_speed();
    return seconds +
           (load.reruns_experts ? load.expert_flops / matmul_speed() + expert_exchange() : 0);
  }

  /// Adds what the weights, gradients and optimizer state cost.
  BlockTime with_state(BlockTime time) const {
    std::array<double, 2> local{};  // dense, routed
    std::array<double, 2> trained{};
    for (const Parameter& parameter : block_.parameters) {
      const std::size_t group = parameter.is_routed() ? 1 : 0;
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
    const bool regathers = shards_weights(job_.sharding()) && job_.reshard_after_forward();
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

Traffic traffic_of(const Block& block, const Job& job) {
  if (block.key.role != Role::layer) return {};
  const double tp = job.number(Field::tp);
  const double cp = job.number(Field::cp);
  const double column = tokens(job) * job.compute_bytes();
  Traffic sent;
  if (sp(job) > 1) sent.tp = 2 * column * job.number(Field::hidden);
  if (block.key.has_experts() && job.ep() * job.etp() > 1)
    sent.ep = expert_rows(job) * block.key.kind->routed_width * job.compute_bytes();
  if (cp == 1) return sent;
  block.key.kind->for_each(Operation::Type::attention, [&](const Operation& core) {
    const Heads& heads = core.heads;
    const double head = column * (heads.key_size + heads.value_size) / tp;
    sent.cp += job.cp_algorithm() == CpAlgorithm::all_to_all
                   ? head * (heads.count + heads.key_value_count) * (cp - 1) / cp
                   : head * heads.key_value_count * (cp - 1);
  });
  return sent;
}

BlockTime time_of(const Block& block, const Job& job, const Speeds& speeds) {
  return BlockTimer(block, job, speeds).time();
}

}  // namespace memest
