#include "readers/evaluator_file.hpp"

#include "pricing/original_names.hpp"
#include "readers/given.hpp"

namespace memest {
namespace {

constexpr std::string_view kFormulaSections = "nodes_mem_comp base_arch_mem_comp";
constexpr std::string_view kEvaluatorKeys =
    "nodes_mem_comp base_arch_mem_comp pp_sched default_pp_sched passes comm_expr trace_fun";

/// The path of a key, and the slot that it binds. A leading dot stands for the node's block.
using KeyedSlot = std::pair<std::string_view, std::string_view>;

constexpr std::array kNodeSlots = {
    KeyedSlot{"num_param_fun", ".params"},
    KeyedSlot{"stat_fun.p", ".weights"},
    KeyedSlot{"stat_fun.os", ".optimizer"},
    KeyedSlot{"stat_fun.grad", ".grads"},
    KeyedSlot{"dyn_fun.activation", ".activations"},
    KeyedSlot{"dyn_fun.comm.dp", ".comm.dp"},
    KeyedSlot{"dyn_fun.comm.tp", ".comm.tp"},
    KeyedSlot{"dyn_fun.comm.cp", ".comm.cp"},
    KeyedSlot{"dyn_fun.comm.ep", ".comm.ep"},
    KeyedSlot{"dyn_fun.comm.ep_balanced", "layer.comm.ep_balanced"},
    KeyedSlot{"dyn_fun.comm.ep_imbalanced", "layer.comm.ep_imbalanced"},
    KeyedSlot{"dyn_fun.compute.router", "flops.router"},
    KeyedSlot{"dyn_fun.compute.expert_balanced", "flops.expert_balanced"},
    KeyedSlot{"dyn_fun.compute.expert_imbalanced", "flops.expert_imbalanced"},
    KeyedSlot{"dyn_fun.compute.shared_expert", "flops.shared_expert"},
};

constexpr std::array kPartSlots = {
    KeyedSlot{"attention.num_param_fun", "attn.params"},
    KeyedSlot{"attention.qkv", "attn.qkv"},
    KeyedSlot{"attention.score", "attn.score"},
    KeyedSlot{"attention.proj", "attn.proj"},
    KeyedSlot{"feedforward.num_param_fun", "ffn.params"},
    KeyedSlot{"feedforward.routed_num_fun", "ffn.routed_params"},
    KeyedSlot{"feedforward.shared_num_fun", "ffn.shared_params"},
    KeyedSlot{"feedforward.activation", "ffn.activations"},
    KeyedSlot{"feedforward.moe_activ", "ffn.moe_activations"},
    KeyedSlot{"norm.num_param_fun", "norm.params"},
    KeyedSlot{"norm.activation", "norm.activations"},
};

/// The slots under one key of the file.
struct SlotTree {
  std::span<const KeyedSlot> slots;
  std::string block = "layer";
  std::string scope = {};

  /// What may follow `path`, which is empty or ends with a dot.
  std::vector<std::string> keys_under(const std::string& path) const {
    std::vector<std::string> keys;
    for (const auto& [whole, slot] : slots) {
      if (whole.starts_with(path)) add_once(keys, split(whole.substr(path.size()), ".").front());
    }
    return keys;
  }
};

class EvaluatorFile {
 public:
  EvaluatorFile(const std::string& name, Spec& spec) : name_(name), spec_(spec) {}

  void read(const Value& document) {
    const Value file = known_keys(document, split(kEvaluatorKeys), "an evaluator file");
    read_nodes(known_keys(file["nodes_mem_comp"], {"head", "tail", "body"}, "nodes_mem_comp"));
    read_slots({kPartSlots}, "", file["base_arch_mem_comp"]);
    read_default_schedule(file["default_pp_sched"]);
    for (const Value& entry : entries_of(file["pp_sched"])) read_schedule(entry);
    read_passes(file["passes"]);
    if (const Value& text = file["comm_expr"]; !is_unset(text))
      spec_.set(Field::comm_expr, text, place(text));
    read_trace(file["trace_fun"]);
  }

 private:
  std::string place(const Value& value) const {
    return value.place().empty() ? name_ : value.place();
  }

  static Value::List entries_of(const Value& value) {
    if (is_unset(value)) return {};
    return value.is_list() ? value.list() : Value::List{value};
  }

  /// The mapping with its keys folded. Any other key draws a warning.
  Value known_keys(const Value& mapping, const std::vector<std::string>& keys,
                   std::string_view noun) {
    if (!mapping.is_map() && !is_unset(mapping))
      refuse("{}: {} must be a mapping of {}", place(mapping), noun, join(keys));
    Value::Map known;
    for (const auto& [key, value] : mapping.map()) {
      if (contains(keys, fold_key(key))) {
        known.emplace_back(fold_key(key), value);
      } else if (!is_unset(value) && value != Value(Value::List{})) {
        spec_.notes.warnings.push_back(fmt::format("{}: the unknown key {} binds nothing{}",
                                                   place(value), in_quotes(key),
                                                   suggestion_and_list(fold_key(key), keys)));
      }
    }
    return known;
  }

  void bind(const std::string& target, const Value& formula) {
    if (!formula.is_text() && formula.kind() != Value::Kind::number)
      refuse("{}: the formula for {} must be a number or a formula's name", place(formula), target);
    const Setting setting{target, formula.is_text() ? formula : to_text(formula), place(formula),
                          level::hook_default};
    spec_.formulas.push_back(setting);
    for (Spec& module : spec_.modules) module.formulas.push_back(setting);
  }

  void read_slots(const SlotTree& tree, const std::string& path, const Value& value) {
    if (is_unset(value)) return;
    const auto leaf = std::ranges::find(tree.slots, path, &KeyedSlot::first);
    if (leaf != tree.slots.end()) {
      const bool is_of_block = leaf->second.starts_with('.');
      // Only a layer has experts.
      if (is_of_block || tree.block == "layer")
        bind(fmt::format("{}{}{}", is_of_block ? tree.block : "", leaf->second, tree.scope), value);
      return;
    }
    const std::string prefix = path.empty() ? "" : path + ".";
    const std::vector<std::string> keys = tree.keys_under(prefix);
    if (to_number(value) == 0) {
      for (const std::string& key : keys) read_slots(tree, prefix + key, value);
      return;
    }
    const Value group = known_keys(value, keys, path.empty() ? "this entry" : path);
    for (const auto& [key, inner] : group.map()) read_slots(tree, prefix + key, inner);
  }

  /// A node's `name` is one of `types`; `scopes` has the scope of each.
  void read_node(const Value& node, const char* block, std::string_view types,
                 std::string_view scopes = "") {
    SlotTree tree{kNodeSlots, block};
    Value::Map formulas;
    for (const auto& [key, value] : node.map()) {
      if (fold_key(key) != "name") {
        formulas.emplace_back(key, value);
        continue;
      }
      const std::vector<std::string> known = split(types);
      const auto type = std::ranges::find_if(known, [&name = value](const std::string& each) {
        return is_same_name(name.text(), each) || is_same_name(name.text(), "LayerType" + each);
      });
      if (type == known.end()) {
        refuse("{}: name cannot be {} here{}", place(value), in_quotes(to_text(value)),
               suggestion_and_list(value.text(), known));
      }
      if (!scopes.empty()) tree.scope = "@" + split(scopes)[type - known.begin()];
    }
    read_slots(tree, "", node.is_map() ? Value(formulas) : node);
  }

  void read_nodes(const Value& nodes) {
    read_node(nodes["head"], "embedding", "EMBEDDING_LAYER");
    read_node(nodes["tail"], "output", "OUTPUT_LAYER");
    for (const Value& node : entries_of(nodes["body"]))
      read_node(node, "layer", "NOT_REC_LAYER SEL_REC_LAYER FULL_REC_LAYER", "none selective full");
  }

  /// The schedule of a job that states none, or the formula of the schedules that are not listed.
  void read_default_schedule(const Value& value) {
    if (is_unset(value)) return;
    if (to_number(value) || find_original_name(value.text()) != nullptr)
      return bind(info(Slot::micro_factor).name, value);
    spec_.set_format_default(Field::schedule, value, place(value));
  }

  void read_schedule(const Value& entry) {
    const Value schedule = known_keys(entry, {"name", "fun"}, "an entry of pp_sched");
    const std::string name(trim(schedule["name"].text()));
    if (name.empty()) refuse("{}: an entry of pp_sched needs a schedule's name", place(entry));
    if (is_unset(schedule["fun"])) return;
    bind(micro_factor_target(name, spec_.registry()), schedule["fun"]);
  }

  void read_passes(const Value& stated) {
    const Value passes =
        known_keys(stated, {"vpp_less_memory", "swap_optimizer", "dropless_tok_factor"}, "passes");
    const auto read_pass = [&](const char* key, Field field) {
      if (!is_unset(passes[key])) spec_.set(field, passes[key], place(passes[key]));
    };
    read_pass("vpp_less_memory", Field::vpp_less_mem);
    read_pass("swap_optimizer", Field::offload_optimizer);
    read_pass("dropless_tok_factor", Field::dropless_tok_factor);
  }

  void read_trace(const Value& name) {
    if (is_unset(name) || name == Value("") || to_flag(name) == false) return;
    spec_.traced = name.is_text() ? name.text() : to_text(name);
    try {
      traced_slot(spec_.traced);
    } catch (const InputError& error) {
      refuse("{}: trace_fun: {}", place(name), error.what());
    }
  }

  const std::string& name_;
  Spec& spec_;
};

}  // namespace

bool is_evaluator_file(const Value& document) {
  const auto has_key_of = [](std::string_view keys) {
    return [keys](const auto& entry) { return matches_any(keys, entry.first); };
  };
  if (document.map().empty() || !document[kJobFormat].is_null()) return false;
  // As text, pp_sched is a job's own field.
  return std::ranges::any_of(document.map(), has_key_of(kFormulaSections)) ||
         (std::ranges::all_of(document.map(), has_key_of(kEvaluatorKeys)) &&
          !document["pp_sched"].is_text());
}

void read_evaluator_file(const Value& document, const std::string& name, Spec& spec) {
  begin_input(document, name, spec);
  const auto yield_to_this_file = [](Spec& each) {
    for (Setting& earlier : each.formulas) earlier.level = level::hook_default;
  };
  yield_to_this_file(spec);
  std::ranges::for_each(spec.modules, yield_to_this_file);
  EvaluatorFile(name, spec).read(document);
}

}  // namespace memest
