#include "pricing/load.hpp"

#include "job/quantities.hpp"
#include "pricing/bindings.hpp"

namespace memest {
namespace {

class LoadCounter {
 public:
  LoadCounter(const Block& block, const Job& job, Bits doubts)
      : block_(block),
        job_(job),
        doubts_(doubts),
        tokens_(tokens(job)),
        tp_(job.number(Field::tp)) {}

  Load count() && {
    if (!doubts(doubt::parameters)) add_matrices();
    if (!doubts(doubt::activations)) add_saved();
    const std::optional<double> attention_flops = add_work();
    if (block_.key.role == Role::output && block_.key.in_decoder) {
      const double rows = tokens_ * (1 + job_.number(Field::mtp_layers));
      add(load_.dense, rows, job_.number(Field::hidden), vocab_rows(job_) / vocab_ranks(job_));
    }
    if (block_.key.role != Role::layer) {
      load_.gathers = 1;
      return load_;
    }
    for (const DescribedPart& part : block_.key.kind->parts) add_part(part, attention_flops);
    return load_;
  }

 private:
  bool doubts(Bits what) const { return (doubts_ & what) != 0; }

  double operand_bytes(double rows, double inputs, double outputs, double weights) const {
    return (rows * (inputs + outputs) + weights) * job_.compute_bytes();
  }

  void add(Matmuls& matmuls, double rows, double inputs, double outputs) const {
    matmuls.flops += 2 * rows * inputs * outputs;
    matmuls.bytes += operand_bytes(rows, inputs, outputs, inputs * outputs);
  }

  /// The FLOPs of the experts and their router have slots of their own.
  void add_matrices() {
    for (const Parameter& parameter : block_.parameters) {
      using Kind = Parameter::Kind;
      const bool multiplies = parameter.kind == Kind::matrix || parameter.kind == Kind::adapter ||
                              (parameter.kind == Kind::count && block_.key.role == Role::layer);
      if (!multiplies) continue;
      double rows = parameter.split == Split::replicated ? stream_tokens(job_) : tokens_;
      if (parameter.is_routed()) rows = expert_rows(job_);
      const bool is_expert = parameter.is_routed() || parameter.split == Split::shared;
      (is_expert ? load_.experts : load_.dense).bytes +=
          operand_bytes(rows, parameter.inputs, parameter.outputs, parameter.local);
      if (!is_expert) load_.dense.flops += 2 * rows * parameter.local;
    }
  }

  void add_saved() {
    for (const Term& term : block_.terms) {
      if (term.life != Life::saved) continue;
      load_.offloaded_bytes += term.offloaded ? term.size : 0;
      if (term.category == Category::checkpoints) continue;
      load_.saved_bytes += term.size;
      load_.rebuilt_bytes += term.dropped && !term.offloaded ? term.size : 0;
    }
  }

  /// Returns what the formula of attn.score gave as its FLOPs, in place of attention's own.
  std::optional<double> add_work() {
    std::optional<double> stated;
    if (doubts(doubt::attention)) stated = 0;
    for (const Work& work : block_.work) {
      const bool is_expert = info(work.source->slot).natural.unit == Meaning::Unit::count;
      if (doubts(is_expert ? doubt::expert_flops : doubt::activations)) continue;
      if (work.source->slot == Slot::attn_score) {
        stated = stated.value_or(0) + work.size;
      } else {
        (is_expert ? load_.experts : load_.dense).flops += work.size;
      }
    }
    return stated;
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

  void add_operation(const Operation& operation, std::optional<double> stated) {
    const Bits ops = block_.key.ops;
    const double ranks = operation.cut == Cut::none ? 1 : tp_;
    bool is_rerun = (ops & operation.rerun_by) != 0;
    double flops = tokens_ * operation.flops / ranks;
    if (operation.type == Operation::Type::attention) {
      flops = stated.value_or(attention_flops(operation.heads));
      is_rerun = is_rerun || (ops & (op::core_attn | op::all_but_matmuls)) != 0;
    }
    if (operation.flops > 0 && (ops & op::all_but_matmuls) != 0) is_rerun = true;
    load_.kernel_flops += flops;
    const bool is_matrix = operation.type == Operation::Type::linear;
    if (is_matrix && (ops & operation.rebuilt_by & op::mla_up_proj) != 0) is_rerun = true;
    if (!is_rerun) return;
    load_.rerun_kernel_flops += flops;
    load_.reruns_experts = load_.reruns_experts || operation.is_routed();
    if (is_matrix && !load_.reruns_experts)
      add(load_.rerun, tokens_, operation.inputs, operation.outputs / ranks);
  }

  /// The share of a part's operations that CUDA graphs launch.
  double graphed_share(const DescribedPart& part) const {
    const auto has = [&](Bits parts) { return (job_.cuda_graphs() & parts) != 0; };
    if (has(graph::layer | graph::full_iteration)) return 1;
    switch (part.part->slots) {
      case Part::Slots::mlp: return has(graph::mlp) ? 1 : 0;
      case Part::Slots::experts: return has(graph::moe) ? 1 : (has(graph::moe_router) ? 0.5 : 0);
      default: return has(graph::attn | graph::mamba) ? 1 : 0;
    }
  }

  void add_part(const DescribedPart& part, std::optional<double> stated) {
    // Routing, sorting, dispatch and their reverses, which no operation stands for.
    constexpr double kAroundExperts = 6;
    const double each_expert = job_.moe_kernel() == MoeKernel::loop
                                   ? job_.number(Field::experts) / job_.number(Field::ep)
                                   : 1;
    double launches = part.part->slots == Part::Slots::experts ? kAroundExperts : 0;
    bool is_cut = false;
    for (const Operation& operation : part.operations) {
      add_operation(operation, stated);
      is_cut = is_cut || (operation.cut != Cut::none && !operation.is_routed());
      if (operation.type != Operation::Type::weights)
        launches += operation.is_routed() ? each_expert : 1;
    }
    load_.launches += launches * (1 - graphed_share(part));
    // A gather before a part that tp cuts, and a scatter after it.
    if (is_cut) load_.gathers += 2;
  }

  const Block& block_;
  const Job& job_;
  Bits doubts_;
  double tokens_;
  double tp_;
  Load load_;
};

}  // namespace

Load load_of(const Block& block, const Job& job, Bits doubts) {
  return LoadCounter(block, job, doubts).count();
}

}  // namespace memest
