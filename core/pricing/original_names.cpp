#include "pricing/original_names.hpp"

#include "job/closed_form.hpp"
#include "pricing/call.hpp"

namespace memest {
namespace {

constexpr std::array kOriginalNames = {
    OriginalName{"num_params_embed", "embedding.params"},
    OriginalName{"num_params_output", "output.params"},
    OriginalName{"num_params_layer", "layer.params"},
    OriginalName{"num_params_attn", "attn.params"},
    OriginalName{"num_params_mla", "attn.params@latent_attention"},
    OriginalName{"num_params_ffn", "ffn.params"},
    OriginalName{"num_params_routed_expert", "ffn.routed_params"},
    OriginalName{"num_params_shared_expert", "ffn.shared_params"},
    OriginalName{"num_params_norm", "norm.params"},
    OriginalName{"stat_embed_p", "embedding.weights"},
    OriginalName{"stat_embed_os", "embedding.optimizer"},
    OriginalName{"stat_embed_grad", "embedding.grads"},
    OriginalName{"stat_output_p", "output.weights"},
    OriginalName{"stat_output_os", "output.optimizer"},
    OriginalName{"stat_output_grad", "output.grads"},
    OriginalName{"stat_p_layer", "layer.weights"},
    OriginalName{"stat_os_layer", "layer.optimizer"},
    OriginalName{"stat_grad_layer", "layer.grads"},
    OriginalName{"activ_embed", "embedding.activations"},
    OriginalName{"activ_output", "output.activations"},
    OriginalName{"layer_activ", "layer.activations@none layer.activations@selective"},
    OriginalName{"fullrec_layer_activ", "layer.activations@full"},
    OriginalName{"attn_qkv_activations", "attn.qkv"},
    OriginalName{"attn_score_activations", "attn.score"},
    OriginalName{"attn_proj_activations", "attn.proj"},
    OriginalName{"ffn_activations", "ffn.activations"},
    OriginalName{"ffn_moe_activations", "ffn.moe_activations"},
    OriginalName{"norm_activations", "norm.activations"},
    OriginalName{"dp_comm_embed", "embedding.comm.dp"},
    OriginalName{"tp_comm_embed", "embedding.comm.tp"},
    OriginalName{"comm_output", "output.comm.dp", "output.comm.tp output.comm.cp output.comm.ep"},
    OriginalName{"dp_comm_layer", "layer.comm.dp"},
    OriginalName{"tp_comm_layer", "layer.comm.tp"},
    OriginalName{"cp_comm_layer", "layer.comm.cp"},
    OriginalName{"ep_comm_layer", "layer.comm.ep",
                 "layer.comm.ep_balanced layer.comm.ep_imbalanced"},
    OriginalName{"ep_comm_layer_balanced", "layer.comm.ep_balanced"},
    OriginalName{"ep_comm_layer_imbalanced", "layer.comm.ep_imbalanced"},
    OriginalName{"router_compute_cost", "flops.router"},
    OriginalName{"expert_compute_cost_balanced", "flops.expert_balanced"},
    OriginalName{"pp_1f1b_micro_factor",
                 "schedule.micro_factor@1f1b schedule.micro_factor@zero_bubble"},
    OriginalName{"pp_seq1f1b_micro_factor",
                 "schedule.micro_factor@seqpipe schedule.micro_factor@seqvpp "
                 "schedule.micro_factor@seqsmartvpp"},
    OriginalName{"pp_dualpipe_v_micro_factor",
                 "schedule.micro_factor@dualpipe_v schedule.micro_factor@zero_bubble_v"},
    OriginalName{"pp_gpipe_micro_factor", "schedule.micro_factor@gpipe"},
};

std::vector<std::string> spelt_names() {
  std::vector<std::string> names;
  names.reserve(kOriginalNames.size());
  for (const OriginalName& original : kOriginalNames) names.emplace_back(original.name);
  return names;
}

/// The closed form of the first schedule that the name is bound to.
Formula closed_form_of(const OriginalName& original, const Extensions& extensions) {
  const std::string name = split(original.targets, "@ ")[1];
  return [schedule = extensions.registry->schedules.first(name)->get()](Call& call) {
    call.result(
        closed_form_in_flight(call.job(), schedule, call.at(Where::stage), call.at(Where::chunk)));
    return Outcome::done;
  };
}

}  // namespace

Slot OriginalName::slot() const {
  return slot_named(targets.substr(0, targets.find_first_of("@ ")));
}

Slot OriginalName::slot_in(std::string_view bound) const {
  return contains(split(also), bound) ? slot_named(bound) : slot();
}

std::span<const OriginalName> all_original_names() { return kOriginalNames; }

const OriginalName* find_original_name(std::string_view name) {
  const auto* found = std::ranges::find(kOriginalNames, name, &OriginalName::name);
  return found == kOriginalNames.end() ? nullptr : found;
}

const OriginalName& original_named(std::string_view name) {
  if (const OriginalName* original = find_original_name(name)) return *original;
  refuse("{} is no formula of MemEst's{}", in_quotes(name),
         suggestion_and_list(name, spelt_names()));
}

Formula formula_of(const OriginalName& original, Slot slot, const Extensions& extensions) {
  const Slot own = original.slot_in(info(slot).name);
  if (!info(own).natural.suits(info(slot).natural) ||
      (own == Slot::micro_factor) != (slot == Slot::micro_factor))
    refuse("the built-in {} prices another kind of slot", original.name);
  if (own == Slot::micro_factor) return closed_form_of(original, extensions);
  const bool needs_experts = own == Slot::ep_balanced || own == Slot::ep_imbalanced;
  return [own, needs_experts](Call& call) {
    if (!needs_experts || call.key().has_experts()) call.include_own(own);
    return Outcome::done;
  };
}

Slot traced_slot(std::string_view name) {
  if (const OriginalName* original = find_original_name(trim(name))) return original->slot();
  // No name of MemEst's has a dot, and every slot's has.
  if (name.find('.') != std::string_view::npos) return slot_named(name);
  std::vector<std::string> names = spelt_names();
  for (const SlotInfo& slot : kSlots) names.emplace_back(slot.name);
  const std::string near = suggestion(name, names);
  refuse("unknown slot or formula {}{}", in_quotes(name),
         near.empty() ? "; `memest show` lists the slots" : near);
}

}  // namespace memest
