#include "estimate/hook.hpp"

#include "pricing/variables.hpp"

namespace memest {

void JobEditor::set(int id, const Value& value, bool as_default) {
  if (const std::optional<std::size_t> own = plugin_field_index(id)) {
    const std::optional<double> number = to_number(value);
    if (!number) refuse("a plugin's field must be a number, not {}", in_quotes(to_text(value)));
    const Level level = as_default ? level::hook_default : level_;
    if (level >= job_.plugin_field_levels[*own]) job_.plugin_fields[*own] = *number;
    return;
  }
  if (std::cmp_less(id, kFieldCount)) return set_field(static_cast<Field>(id), value, as_default);
  // MemEst's hooks restate values that are derived here.
  const Quantity* quantity = find_quantity(variable_name(id, {}));
  if (quantity != nullptr && !value.is_text() && !value.is_null() &&
      value.number() == quantity->read(job_))
    return;
  const auto setting = resolve_setting(variable_name(id, {}), value);
  if (!setting) refuse("{} belongs to a layer, and cannot be set", variable_name(id, {}));
  // Its has_op leaves the gradients to has_grad_shard.
  if (setting->first == Field::sharding)
    set_field(Field::shard_gradients, value.number() != 0 && job_.shard_gradients(), as_default);
  set_field(setting->first, setting->second, as_default);
}

void JobEditor::set_field(Field field, const Value& value, bool as_default) {
  if (info(field).type.is_fixed) {
    refuse(
        "{} is part of the strategy, which a hook may read but not change; use set_strategy or "
        "--set",
        info(field).name);
  }
  const Level level = as_default ? level::hook_default : level_;
  if (level < job_.level_of(field)) return;
  const bool was_set = job_.is_set(field);
  const double number = job_.number(field);
  const Value tree = is_tree(field) ? job_.value(field) : Value();
  job_.assign(field, value, level);
  if (!was_set || job_.number(field) != number || (is_tree(field) && job_.value(field) != tree)) {
    changed_.set(index_of(field));
  }
}

void JobEditor::assign_kind(Count layer, std::size_t kind) {
  const Count layers = job_.layers() + job_.mtp_layers();
  if (layer < 0 || layer >= layers) refuse("there is no layer {} among {}", layer, layers);
  if (std::ssize(job_.layer_kinds) < layers) job_.layer_kinds.resize(layers);
  job_.layer_kinds[layer] = static_cast<std::uint8_t>(kind + 1);
}

}  // namespace memest
