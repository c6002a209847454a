// MemEst's setters: each keyword stands for one slot, or for a group of them.

#include "evaluator/session.hpp"

namespace memest {
namespace {

struct Keyword {
  const char* name;
  std::string_view slots;  ///< A leading dot stands for embedding, layer or output.
};

constexpr std::array kNodeKeywords = {
    Keyword{"num_p", ".params"},
    Keyword{"stat_p", ".weights"},
    Keyword{"stat_os", ".optimizer"},
    Keyword{"stat_grad", ".grads"},
    Keyword{"dyn_activ", ".activations"},
    Keyword{"dyn_dp_comm", ".comm.dp"},
    Keyword{"dyn_tp_comm", ".comm.tp"},
    Keyword{"dyn_cp_comm", ".comm.cp"},
    Keyword{"dyn_ep_comm", ".comm.ep"},
    Keyword{"stat", ".weights .optimizer .grads"},
    Keyword{"dyn", ".activations .comm.dp .comm.tp .comm.cp .comm.ep"},
    Keyword{"dyn_comm", ".comm.dp .comm.tp .comm.cp .comm.ep"},
    Keyword{"dyn_ep_comm_balanced", "layer.comm.ep_balanced"},
    Keyword{"dyn_ep_comm_imbalanced", "layer.comm.ep_imbalanced"},
    Keyword{"router", "flops.router"},
    Keyword{"expert_balanced", "flops.expert_balanced"},
    Keyword{"expert_imbalanced", "flops.expert_imbalanced"},
    Keyword{"shared_expert", "flops.shared_expert"},
};

/// A group's formula gives the group's whole size: its first slot takes it, and the rest are 0.
/// A callback that passes leaves them all alone.
SlotFormula rest_of_group(const SlotFormula& formula) {
  const auto* callback = std::get_if<Callback>(&formula);
  if (callback == nullptr) return 0.0;
  return Callback([function = *callback](Context& context) {
    return function(context) ? std::optional(0.0) : std::nullopt;
  });
}

void bind_keywords(Evaluator& evaluator, std::span<const Keyword> known, const Keywords& given,
                   std::string_view block = "", std::string_view scope = "") {
  std::vector<std::pair<std::string, SlotFormula>> bindings;
  for (const auto& [name, formula] : given) {
    const auto keyword = std::ranges::find(known, std::string_view(name), &Keyword::name);
    if (keyword == known.end()) {
      std::vector<std::string> names;
      for (const Keyword& entry : known) names.emplace_back(entry.name);
      refuse("unknown keyword {}{}", in_quotes(name), suggestion_and_list(name, names));
    }
    const std::vector<std::string> slots = split(keyword->slots);
    for (const std::string& slot : slots) {
      const bool of_block = slot.starts_with('.');
      // Only a layer has experts.
      if (!of_block && !block.empty() && block != "layer") continue;
      bindings.emplace_back(fmt::format("{}{}{}", of_block ? block : "", slot, scope),
                            &slot == slots.data() ? formula : rest_of_group(formula));
    }
  }
  session_of(evaluator).change([](Session::Inputs&) {},
                               [&] {
                                 for (const auto& [slot, formula] : bindings)
                                   evaluator.bind(slot, formula);
                               });
}

}  // namespace

void Evaluator::set_head_eval_fun(const Keywords& node) {
  bind_keywords(*this, kNodeKeywords, node, "embedding");
}

void Evaluator::set_tail_eval_fun(const Keywords& node) {
  bind_keywords(*this, kNodeKeywords, node, "output");
}

void Evaluator::set_body_eval_fun(const Keywords& node, std::optional<LayerType> type) {
  if (type && !is_body(*type)) {
    refuse(
        "set_body_eval_fun takes a body layer's type; use set_head_eval_fun or set_tail_eval_fun");
  }
  const std::string scope = type ? "@" + choice_name(kRecomputeModes, recompute_of(*type)) : "";
  bind_keywords(*this, kNodeKeywords, node, "layer", scope);
}

void Evaluator::set_attn_eval_fun(const Keywords& formulas) {
  static constexpr std::array known = {Keyword{"num_p", "attn.params"}, Keyword{"qkv", "attn.qkv"},
                                       Keyword{"score", "attn.score"},
                                       Keyword{"proj", "attn.proj"}};
  bind_keywords(*this, known, formulas);
}

void Evaluator::set_ffn_eval_fun(const Keywords& formulas) {
  static constexpr std::array known = {Keyword{"num_p", "ffn.params"},
                                       Keyword{"activation", "ffn.activations"},
                                       Keyword{"moe_activ", "ffn.moe_activations"}};
  bind_keywords(*this, known, formulas);
}

void Evaluator::set_expert_param_eval_fun(const Keywords& formulas) {
  static constexpr std::array known = {Keyword{"routed_num_p", "ffn.routed_params"},
                                       Keyword{"shared_num_p", "ffn.shared_params"}};
  bind_keywords(*this, known, formulas);
}

void Evaluator::set_norm_eval_fun(const Keywords& formulas) {
  static constexpr std::array known = {Keyword{"num_p", "norm.params"},
                                       Keyword{"activation", "norm.activations"}};
  bind_keywords(*this, known, formulas);
}

void Evaluator::set_pp_micro_factor_eval_fun(const std::string& schedule, SlotFormula formula) {
  bind(schedule.empty() ? info(Slot::micro_factor).name
                        : micro_factor_target(schedule, session_->inputs().spec.registry()),
       std::move(formula));
}

}  // namespace memest
