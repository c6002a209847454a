#include "pricing/original_names.hpp"
#include "readers/data/data_files.hpp"
#include "readers/data/keys.hpp"
#include "runtimes/runtime.hpp"

namespace memest {
namespace {

constexpr std::string_view kRuntimeKeys =
    "memest_runtime base rules validation unmeasured hooks defaults slots unpriced costless "
    "gradient_preallocation all_reduce_bucket "
    "even_rounds pool_slack expert_imbalance degrees tuning most_chunks recompute_modes "
    "recompute_sets recompute_counts "
    "sharding_groups ends_need_layers remedies lighter_training paste";

PoolSlack slack_of(const Entry& entry) {
  if (!entry.value.is_map()) return {.peak = spread_of_shares(entry)};
  const Value causes = with_known_keys(
      entry.value,
      split(
          "peak uneven_rows largest_tensor state_buffers update tp cp ep small_blocks expandable"),
      "pool_slack");
  const auto slack = [&](const char* key) { return spread_of_shares({causes[key], key}); };
  return {.peak = slack("peak"),
          .uneven_rows = slack("uneven_rows"),
          .largest_tensor = slack("largest_tensor"),
          .state_buffers = slack("state_buffers"),
          .update = slack("update"),
          .tp = slack("tp"),
          .cp = slack("cp"),
          .ep = slack("ep"),
          .small_blocks = spread_of({causes["small_blocks"], "small_blocks"}, size_of),
          .expandable =
              causes["expandable"].is_null() ? std::nullopt : std::optional(slack("expandable"))};
}

template <class Enum>
std::vector<Enum> choices_of(const Entry& entry, std::string_view choices) {
  std::vector<Enum> chosen;
  // Here `none` is a choice, not a value that is left out.
  for (const Entry& item : items_of(entry)) chosen.push_back(choice_of<Enum>(item, choices));
  return chosen;
}

Field field_named(std::string_view name, const Value& at) {
  const std::optional<Field> field = find_field(name);
  if (!field)
    refuse("{}: unknown field {}{}", at.place(), in_quotes(name), suggestion(name, field_names()));
  return *field;
}

Value mapping(const Entry& entry) {
  if (entry && !entry.value.is_map()) refuse("{}: must be a mapping of keys", entry.place());
  return entry.value;
}

/// A mapping of fields to their values.
Value settings(const Entry& entry) {
  Value values = mapping(entry);
  for (const auto& [name, value] : values.map()) {
    const Field field = field_named(name, value);
    if (field == Field::runtime || field == Field::device)
      refuse("{}: a runtime cannot choose the {}; leave it out", value.place(), name);
    try {
      if (!value.is_null()) check_value(field, value);
    } catch (const InputError& error) {
      refuse("{}: {} {}", value.place(), name, error.what());
    }
  }
  return values;
}

Value checked_paste(const Value& keys) {
  for (const auto& [key, inner] : keys.map()) {
    if (inner.is_map()) {
      checked_paste(inner);
    } else if (inner.is_list()) {
      if (inner.list().size() != 2 || !inner.list().back().is_map())
        refuse("{}: write a field, or [FIELD, {{VALUE: WORD, ...}}]", inner.place());
      field_named(inner.list().front().text(), inner);
    } else {
      field_named(inner.text(), inner);
    }
  }
  return keys;
}

/// Here one of MemEst's names means the base's formula, which this file's would otherwise hide.
Value with_base_formulas(const Value& own, const Value& base) {
  Value::Map slots = own["slots"].map();
  for (auto& [target, formula] : slots) {
    const OriginalName* original = find_original_name(formula.text());
    if (original == nullptr || original->slot() == Slot::micro_factor) continue;
    formula = base["slots"][info(original->slot_in(target.substr(0, target.find('@')))).name];
  }
  return slots == own["slots"].map() ? own : merged(own, Value::Map{{"slots", slots}});
}

RuntimeData runtime_data(const std::string& name, const Value& file) {
  const auto entry = [&](const char* key) { return Entry{file[key], key}; };
  RuntimeData data{
      .name = name,
      .file = file,
      .validation = entry("validation").text(),
      .gradient_preallocation =
          choice_of<Preallocation>(entry("gradient_preallocation"), kPreallocations),
      .even_rounds = entry("even_rounds").flag(false),
      .all_reduce_bucket = size_of(entry("all_reduce_bucket")),
      .slack = slack_of(entry("pool_slack")),
      .expert_imbalance = spread_of_shares(entry("expert_imbalance")),
      .defaults = settings(entry("defaults")),
      .unpriced = mapping(entry("unpriced")),
      .slots = mapping(entry("slots")),
      .hooks = names_of(entry("hooks")),
      .recompute_modes = choices_of<Recompute>(entry("recompute_modes"), kRecomputeModes),
      .recompute_counts = choice_of<RecomputeCounts>(entry("recompute_counts"), kRecomputeCounts),
      .ends_need_layers = entry("ends_need_layers").flag(false),
      .remedies = settings(entry("remedies")),
      .paste = checked_paste(mapping(entry("paste")))};
  for (const Entry& step : items_of(entry("lighter_training")))
    data.lighter_training.push_back(settings(step));
  for (const Entry& degree : items_of(entry("degrees")))
    data.degrees.push_back(field_named(degree.one_of("tp pp cp ep"), degree.value));
  for (const Entry& field : items_of(entry("tuning"))) {
    data.tuning.push_back(field_named(
        field.one_of("etp overlap_ep recompute_ops output_takes_slot embedding_takes_slot"),
        field.value));
  }
  for (const Entry& ops : items_of(entry("recompute_sets"))) {
    Bits& set = data.recompute_sets.emplace_back(0);
    for (const Bits choice : choices_of<Bits>(ops, kRecomputeOps)) set |= 1U << choice;
  }
  data.most_chunks = static_cast<Count>(std::clamp<double>(entry("most_chunks").number(1), 1, 64));
  for (const Entry& name : items_of(entry("costless")))
    data.costless.push_back(field_named(name.text(), name.value));
  for (const Entry& group : items_of(entry("sharding_groups")))
    data.sharding_groups.push_back(choices_of<Sharding>(group, kShardings));
  for (const auto& [key, what] : data.unpriced.map())
    field_named(key.substr(0, key.find('=')), what);
  return data;
}

}  // namespace

void add_runtime(Registry& registry, const std::string& name, const std::string& origin,
                 LazyData data) {
  registry.runtimes.add(name, origin, [&registry, name, origin, data = std::move(data)] {
    const Value own = with_known_keys(data(), split(kRuntimeKeys), "a runtime");
    const Entry base{own["base"], "base"};
    if (!base && !origin.empty())
      refuse("{}: the runtime {} needs a base: {}", origin, in_quotes(name),
             join(registry.runtimes.names()));
    Value file = base ? base_named(registry.runtimes, base).data().file
                      : load_config("runtimes/common.yaml");
    // What was measured of the base, or can be tuned in it, says little about a vendor's framework.
    if (!origin.empty())
      file = merged(
          file, Value::Map{{"unmeasured", Value()},
                           {"tuning", Value()},
                           {"validation",
                            fmt::format("not stated; the rules are those of {}", base.text())}});
    // Its conditions are not checked, so only the built-in runtimes have it.
    if (!origin.empty() && !own["unmeasured"].is_null())
      refuse("{}: only a built-in runtime has unmeasured; use validation",
             own["unmeasured"].place());
    file = merged(file, with_base_formulas(own, file));
    const Entry rules{file["rules"], "rules"};
    const auto made = std::ranges::find(runtime_classes(), rules.text(), &RuntimeClass::name);
    if (made == runtime_classes().end())
      refuse("{}: there are no such rules; leave the key out", rules.place());
    return made->make(runtime_data(name, file));
  });
}

}  // namespace memest
