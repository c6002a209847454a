#include "estimate/precedence.hpp"

#include "pricing/census.hpp"
#include "pricing/original_names.hpp"
#include "runtimes/runtime.hpp"

namespace memest {
namespace {

/// A plugin's formula for its own kind of layer beats another plugin's for all layers, whichever
/// is stronger. So a chip's plugin cannot give a model's layers back what that model took out.
bool is_lifted(const Hook& hook, const Binding& binding) {
  const auto covers_it = [&](const Binding& later) {
    return &later > &binding && later.slot == binding.slot && !later.scope.names_layers();
  };
  return binding.scope.names_layers() && !hook.path.empty() &&
         std::ranges::none_of(hook.bindings, covers_it);
}

void check_conflict(const Hook& first, const Hook& second) {
  if (first.precedence != second.precedence || second.beats_input) return;
  for (const Binding& a : first.bindings) {
    for (const Binding& b : second.bindings) {
      if (a.slot != b.slot || !a.scope.overlaps(b.scope) ||
          is_lifted(first, a) != is_lifted(second, b))
        continue;
      throw PluginError(fmt::format(
          "{} ({}) and {} ({}) both bind {} with equal precedence; remove one, or choose the "
          "winner with --hook",
          first.id, first.path, second.id, second.path, info(a.slot).name));
    }
  }
}

class Binder {
 public:
  Binder(const Spec& spec, const std::vector<Hook>& hooks, const Extensions& extensions)
      : spec_(spec), hooks_(hooks), extensions_(extensions) {}

  Bindings bind() && {
    gather_overwrites();
    bind_runtime();
    const auto is_plugin = [](const Hook& hook) { return !hook.path.empty(); };
    bind_hooks([&](const Hook& hook, const Binding& one) {
      return is_plugin(hook) && !is_lifted(hook, one);
    });
    bind_hooks(is_lifted);
    bind_overwrites();
    // An evaluator file states defaults, which a hook replaces.
    bind_formulas(level::unset, level::hook_default);
    bind_hooks(
        [&](const Hook& hook, const Binding&) { return !is_plugin(hook) && !hook.beats_input; });
    bind_census();
    bind_formulas(level::hook_default + 1, level::first_option - 1);
    bind_formulas(level::first_option, std::numeric_limits<Level>::max());
    bind_hooks([](const Hook& hook, const Binding&) { return hook.beats_input; });
    return std::move(bindings_);
  }

 private:
  Binding parsed(const std::string& slot, const Value& text, const std::string& place) const {
    try {
      return parse_binding(slot, text.is_text() ? text.text() : to_text(text), extensions_,
                           all_builtins());
    } catch (const InputError& error) {
      refuse("{}: {}", place.empty() ? text.place() : place, error.what());
    }
  }

  void gather_overwrites() {
    for (const Hook& hook : hooks_) {
      for (const auto& [original, stand_in] : hook.overwrites) {
        overwrites_[original] = &stand_in;
        if (stand_in.original == original) overwrites_.erase(original);
      }
    }
  }

  /// Binds each stand-in where MemEst binds the formula that it replaces.
  void bind_overwrites() {
    for (const auto& [original, stand_in] : overwrites_) {
      for (const std::string& target : split(original->targets))
        bindings_.add(standing_in(*stand_in, parse_target(target, extensions_)));
    }
  }

  static Binding standing_in(Binding stand_in, const Binding& replaced) {
    stand_in.slot = replaced.slot;
    stand_in.scope = replaced.scope;
    stand_in.target = replaced.target;
    return stand_in;
  }

  void add_or_stand_in(const Binding& binding) {
    const auto found = overwrites_.find(binding.original);
    bindings_.add(found == overwrites_.end() ? binding : standing_in(*found->second, binding));
  }

  void bind_runtime() {
    Value::Map slots = spec_.job().runtime().data().slots.map();
    if (spec_.job().role() == ModuleRole::encoder) {
      slots.insert(slots.end(), {{"embedding.activations", "encoder_embedding"},
                                 {"output.activations", "encoder_output"}});
    }
    if (spec_.job().role() == ModuleRole::projector)
      slots.emplace_back("output.activations", "projector_activations");
    for (const auto& [slot, formula] : slots) {
      if (formula.is_null()) continue;
      Binding binding = parsed(slot, formula, "");
      binding.origin = "built-in";
      binding.is_builtin = true;
      bindings_.add(std::move(binding));
    }
  }

  template <class Chosen>
  void bind_hooks(Chosen chosen) {
    for (const Hook& hook : hooks_) {
      for (const Binding& binding : hook.bindings) {
        if (!chosen(hook, binding)) continue;
        Binding marked = binding;
        marked.is_bundled = hook.is_bundled();
        add_or_stand_in(marked);
      }
    }
  }

  void bind_census() {
    const auto customizes = [](const Hook& hook) { return !hook.customizers.empty(); };
    if (!spec_.job().is_set(Field::census) && std::ranges::none_of(hooks_, customizes)) return;
    const auto add = [&](Slot slot, Formula formula) {
      bindings_.add({.slot = slot,
                     .formula = std::move(formula),
                     .target = info(slot).name,
                     .text = "census",
                     .origin = std::string(kCensusOrigin)});
    };
    for (const Slot slot :
         {Slot::embedding_activations, Slot::layer_activations, Slot::output_activations})
      add(slot, census_activations);
    add(Slot::layer_params, census_parameters);
  }

  void bind_formulas(Level lowest, Level highest) {
    for (const Setting& formula : spec_.formulas) {
      if (formula.level < lowest || formula.level > highest) continue;
      Binding binding = parsed(formula.name, formula.value, formula.place);
      binding.origin = formula.place;
      add_or_stand_in(binding);
    }
  }

  const Spec& spec_;
  const std::vector<Hook>& hooks_;
  const Extensions& extensions_;
  std::map<const OriginalName*, const Binding*> overwrites_;
  Bindings bindings_;
};

}  // namespace

Bindings bind_slots(const Spec& spec, const std::vector<Hook>& hooks,
                    const Extensions& extensions) {
  for (auto hook = hooks.begin(); hook != hooks.end(); ++hook)
    std::for_each(hooks.begin(), hook, [&](const Hook& other) { check_conflict(other, *hook); });
  return Binder(spec, hooks, extensions).bind();
}

}  // namespace memest
