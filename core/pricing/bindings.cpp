#include "pricing/bindings.hpp"

#include "pricing/builtins.hpp"
#include "pricing/variables.hpp"
#include "support/expression.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

void narrow(Binding& binding, const std::string& word, const Extensions& extensions) {
  Scope& scope = binding.scope;
  const std::string_view slot = info(binding.slot).name;
  if (binding.slot == Slot::micro_factor) {
    if (!contains(extensions.schedules, word)) {
      refuse("unknown schedule {}{}", in_quotes(word),
             suggestion_and_list(word, extensions.schedules));
    }
    scope.schedule = word;
    return;
  }
  for (const char* prefix : {"embedding.", "output.", "pipeline.", "rank."}) {
    if (slot.starts_with(prefix)) refuse("{} is not part of a layer, so it takes no @", slot);
  }
  std::vector<std::string> known = {"none", "selective", "full", "dense", "moe"};
  const std::size_t builtin_scopes = known.size();
  known.insert(known.end(), extensions.kinds.begin(), extensions.kinds.end());
  const auto index = static_cast<std::size_t>(std::ranges::find(known, word) - known.begin());
  if (index == known.size()) {
    refuse("unknown scope {}{}", in_quotes(word), suggestion_and_list(word, known));
  }
  if (index >= builtin_scopes) {
    scope.kind = static_cast<std::uint8_t>(index - builtin_scopes + 1);
  } else if (index > index_of(Recompute::full)) {
    scope.moe = word == "moe";
  } else {
    scope.recompute = static_cast<Recompute>(index);
  }
}

Formula from_expression(std::string_view text, const Extensions& extensions) {
  const Expression expression(text, [&](std::string_view name) {
    const std::optional<int> id = find_variable(name, extensions);
    if (!id) {
      std::vector<std::string> known = variable_names(extensions);
      if (name == trim(text)) {
        for (const Builtin& builtin : all_builtins()) known.emplace_back(builtin.name);
      }
      const std::string near = suggestion(name, known);
      refuse("{} is no field or built-in formula{}", in_quotes(name),
             near.empty() ? "; `memest show` lists both" : near);
    }
    if (!is_number(*id)) refuse("{} is not a number, so an expression cannot use it", name);
    return *id;
  });
  return [expression](Call& call) {
    call.result(expression.evaluate([&](int id) { return read_variable(call, id); }));
    return Outcome::done;
  };
}

}  // namespace

Slot slot_named(std::string_view name) {
  const std::string wanted = fold_key(trim(name));
  for (std::size_t index = 0; index < kSlotCount; ++index) {
    if (kSlots[index].name == wanted) return static_cast<Slot>(index);
  }
  std::vector<std::string> names;
  names.reserve(kSlotCount);
  for (const SlotInfo& slot : kSlots) names.emplace_back(slot.name);
  const std::string near = suggestion(wanted, names);
  refuse("unknown slot {}{}", in_quotes(name), near.empty() ? "; `memest show` lists them" : near);
}

bool Scope::overlaps(const Scope& other) const {
  return (!recompute || !other.recompute || recompute == other.recompute) &&
         (!moe || !other.moe || moe == other.moe) &&
         (kind == 0 || other.kind == 0 || kind == other.kind) &&
         (schedule.empty() || other.schedule.empty() || schedule == other.schedule);
}

Binding parse_target(std::string_view target, const Extensions& extensions) {
  Binding binding;
  binding.target = fold_key(trim(target));
  const std::size_t at = std::min(binding.target.find('@'), binding.target.size());
  binding.slot = slot_named(binding.target.substr(0, at));
  for (const std::string& word : split(binding.target.substr(at), "@")) {
    narrow(binding, word, extensions);
  }
  return binding;
}

Binding parse_binding(std::string_view target, std::string_view text,
                      const Extensions& extensions) {
  Binding binding = parse_target(target, extensions);
  binding.text = trim(text);
  const Builtin* builtin = find_builtin(binding.text);
  try {
    if (builtin == nullptr) {
      binding.formula = from_expression(binding.text, extensions);
      return binding;
    }
    if (builtin->natural != info(binding.slot).natural &&
        !(counts_parameters(builtin->natural) && counts_parameters(info(binding.slot).natural))) {
      refuse("the built-in {} prices another kind of slot", builtin->name);
    }
  } catch (const InputError& error) {
    refuse("the formula for {}: {}", binding.target, error.what());
  }
  binding.formula = [price = builtin->price](Call& call) {
    price(call);
    return Outcome::done;
  };
  return binding;
}

}  // namespace memest
