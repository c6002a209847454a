#include "estimate/hook.hpp"

#include "pricing/variables.hpp"

namespace memest {

Value checked_for(const Extensions::OwnField& field, const Value& value) {
  if (field.fallback.is_text()) return value.is_text() ? value.text() : to_text(value);
  const std::optional<bool> flag = to_flag(value);
  const std::optional<double> number = flag ? Value(*flag).number() : to_number(value);
  if (!number) refuse("{} must be a number, not {}", field.name, in_quotes(to_text(value)));
  return *number;
}

void JobEditor::refuse_to_run(std::string_view reason) {
  // A search counts its refusals by their addresses, after its threads have ended.
  static std::mutex mutex;
  static Names reasons;
  const std::lock_guard lock(mutex);
  if (resolution_.refusal == nullptr) resolution_.refusal = keep_name(reasons, reason);
}

void JobEditor::note_read(int id) {
  resolution_.read_strategy = resolution_.read_strategy || varies_within_layout(id);
}

void JobEditor::set(int id, const Value& value, bool as_default) {
  if (const std::optional<std::size_t> own = plugin_field_index(id)) {
    const Extensions::OwnField& field = extensions_.fields[*own];
    const Value checked = checked_for(field, value);
    const Level level = as_default ? level::hook_default : level_;
    // Plugins that declare the same field share its value.
    for (std::size_t index = 0; index < extensions_.fields.size(); ++index) {
      if (extensions_.fields[index].name == field.name && level >= job_.plugin_fields[index].level)
        job_.plugin_fields[index].value = checked;
    }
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

void JobEditor::set_variable(const std::string& name, std::any value) {
  // Copies of the job share the old ones.
  auto variables = std::make_shared<std::map<std::string, std::any>>();
  if (job_.variables) *variables = *job_.variables;
  variables->insert_or_assign(name, std::move(value));
  job_.variables = std::move(variables);
}

void JobEditor::assign_kind(Count layer, std::size_t kind) {
  const Count layers = job_.layers() + job_.mtp_layers();
  if (layer < 0 || layer >= layers) refuse("there is no layer {} among {}", layer, layers);
  if (std::ssize(job_.assigned_kinds) < layers) job_.assigned_kinds.resize(layers);
  job_.assigned_kinds[layer] = static_cast<std::uint8_t>(kind + 1);
}

}  // namespace memest
