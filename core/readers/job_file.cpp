// memest's own format: a mapping of fields.

#include "readers/formats.hpp"
#include "readers/section.hpp"
#include "runtimes/runtime.hpp"

namespace memest {
namespace {

/// A saved job spells out the fields that it derived. Those that still follow from the rest are
/// taken back, so that they go on following; one that was edited stands.
void take_back_derived(const Value& names, const std::string& path, Spec& spec) {
  std::vector<Field> fields;
  Job bare = spec.job();
  for (const Value& name : names.list()) {
    const std::optional<Field> field = find_field(name.text());
    if (!field)
      refuse("{}: derived names {}, which is no field", name.place(), in_quotes(name.text()));
    fields.push_back(*field);
    bare.reset(*field);
  }
  if (bare.runtime().derive(bare)) return;
  for (const Field field : fields) {
    if (bare.value(field) == spec.job().value(field)) spec.set(field, {}, path);
  }
}

/// A census file's stand-in for the family that memest lacks. Like a family's class defaults, it
/// yields to what the model's config states.
void read_unknown_family(const Value& fields, const std::string& place, Spec& spec) {
  if (!fields.is_map()) refuse("{}: unknown_family must be a mapping of fields", place);
  for (const auto& [name, value] : fields.map()) {
    const std::optional<Field> field = find_field(name);
    if (!field)
      refuse("{}: unknown field {}{}", place, in_quotes(name), suggestion(name, field_names()));
    if (!spec.unknown_structure.empty()) spec.set_format_default(*field, value, place);
  }
}

}  // namespace

void read_job_file(const Input& input, Spec& spec) {
  const Value& version = look_up(input.document, "memest");
  if (!version.is_null() && to_number(version) != 1) {
    refuse("{}: this file says `memest: {}`, but this memest reads version 1; upgrade memest",
           version.place(), to_text(version));
  }
  std::map<Field, std::string> keys;
  for (const auto& [key, value] : input.document.map()) {
    const std::optional<Field> field = find_field(key);
    const std::string place = value.place().empty() ? input.path : value.place();
    const bool is_unstated =
        field && (spec.registry().choices(*field).empty() ? is_unset(value) : value.is_null());
    if (is_unstated || matches_any("memest derived config_read", fold_key(key))) continue;
    if (fold_key(key) == "unknown_family") {
      read_unknown_family(value, place, spec);
      continue;
    }
    const Value before = field ? spec.job().value(*field) : Value();
    spec.set(key, value, place);
    if (field && !keys.emplace(*field, key).second && before != spec.job().value(*field)) {
      refuse("{}: {} and {} are the same field but differ; keep one", place,
             in_quotes(keys[*field]), in_quotes(key));
    }
  }
  const Value& derived = look_up(input.document, "derived");
  take_back_derived(derived, input.path, spec);
  if (derived.is_list()) spec.forget_typed();
}

}  // namespace memest
