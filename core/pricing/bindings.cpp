#include "pricing/bindings.hpp"

#include "pricing/original_names.hpp"
#include "pricing/variables.hpp"
#include "support/expression.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

/// Before a schedule's name in a scope, it says that the name is no slip.
constexpr std::string_view kNewSchedule = "new:";

void narrow(Binding& binding, const std::string& word, const Extensions& extensions) {
  Scope& scope = binding.scope;
  const std::string_view slot = info(binding.slot).name;
  if (binding.slot == Slot::micro_factor) {
    const Shelf<Schedule>& schedules = extensions.registry->schedules;
    const bool may_be_new = word.starts_with(kNewSchedule) && word != kNewSchedule;
    const std::string name = word.substr(may_be_new ? kNewSchedule.size() : 0);
    const auto* schedule = schedules.entry(name);
    if (schedule == nullptr && !may_be_new)
      refuse("unknown schedule {}{}", in_quotes(word),
             suggestion_and_list(word, schedules.names()));
    scope.schedule = schedule != nullptr ? schedule->name : name;
    return;
  }
  for (const char* prefix : {"embedding.", "output.", "pipeline.", "rank."}) {
    if (slot.starts_with(prefix)) refuse("{} is not part of a layer, so it takes no @", slot);
  }
  std::vector<std::string> known = choice_names(kRecomputeModes);
  if (contains(known, word)) {
    scope.recompute = static_cast<Recompute>(*find_choice(kRecomputeModes, word));
  } else if (word == "dense" || word == "moe") {
    scope.moe = word == "moe";
  } else if (std::ranges::count(extensions.kinds, word, &Extensions::OwnKind::name) > 0) {
    scope.kind = word;
  } else if (const NamedPart* part = extensions.registry->parts.entry(word)) {
    scope.part = part;
  } else {
    known.insert(known.end(), {"dense", "moe"});
    for (const Extensions::OwnKind& kind : extensions.kinds) add_once(known, kind.name);
    for (const std::string& name : extensions.registry->parts.names()) add_once(known, name);
    refuse("unknown scope {}{}", in_quotes(word), suggestion_and_list(word, known));
  }
}

Formula from_expression(std::string_view text, const Extensions& extensions,
                        std::span<const Builtin> builtins) {
  const Expression expression(text, [&](std::string_view name) {
    const std::optional<int> id = find_variable(name, extensions);
    if (!id) {
      std::vector<std::string> known = variable_names(extensions);
      if (name == trim(text)) {
        for (const Builtin& builtin : builtins) known.emplace_back(builtin.name);
        for (const OriginalName& original : all_original_names()) known.emplace_back(original.name);
      }
      const std::string near = suggestion(name, known);
      refuse("{} is no field or built-in formula{}", in_quotes(name),
             near.empty() ? "; `memest show` lists both" : near);
    }
    if (!is_number(*id, extensions))
      refuse("{} is not a number, so an expression cannot use it", name);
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
    if (kSlots[index].name[0] == wanted[0] && kSlots[index].name == wanted)
      return static_cast<Slot>(index);
  }
  std::vector<std::string> names;
  names.reserve(kSlotCount);
  for (const SlotInfo& slot : kSlots) names.emplace_back(slot.name);
  const std::string near = suggestion(wanted, names);
  refuse("unknown slot {}{}", in_quotes(name), near.empty() ? "; `memest show` lists them" : near);
}

bool Scope::covers_part(const BlockKey& key, const DescribedPart* priced) const {
  if (priced != nullptr && priced->part->slots == Part::Slots::part) return priced->entry == part;
  return key.kind != nullptr &&
         std::ranges::count(key.kind->parts, part, &DescribedPart::entry) > 0;
}

bool Scope::overlaps(const Scope& other) const {
  return (!recompute || !other.recompute || recompute == other.recompute) &&
         (!moe || !other.moe || moe == other.moe) &&
         (kind.empty() || other.kind.empty() || kind == other.kind) &&
         (part == nullptr || other.part == nullptr || part == other.part) &&
         (schedule.empty() || other.schedule.empty() || schedule == other.schedule);
}

Bits doubt_of(Slot slot) {
  const SlotInfo& about = info(slot);
  Bits doubts = doubt::activations;
  if (about.natural.counts_parameters()) doubts |= doubt::parameters;
  if (is_static(about.category)) doubts |= doubt::state;
  if (about.natural.unit == Meaning::Unit::count) doubts |= doubt::expert_flops;
  if (slot == Slot::attn_score) doubts |= doubt::attention;
  return doubts;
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

std::string micro_factor_target(std::string_view schedule, const Registry& registry) {
  return fmt::format("{}@{}{}", info(Slot::micro_factor).name,
                     registry.schedules.entry(schedule) == nullptr ? kNewSchedule : "", schedule);
}

Binding parse_binding(std::string_view target, std::string_view text, const Extensions& extensions,
                      std::span<const Builtin> builtins) {
  Binding binding = parse_target(target, extensions);
  binding.text = trim(text);
  const auto builtin = std::ranges::find(builtins, binding.text, &Builtin::name);
  try {
    if (builtin == builtins.end()) {
      binding.original = find_original_name(binding.text);
      binding.formula = binding.original != nullptr
                            ? formula_of(*binding.original, binding.slot, extensions)
                            : from_expression(binding.text, extensions, builtins);
      return binding;
    }
    if (!builtin->natural.suits(info(binding.slot).natural)) {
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
