// memest's own format: a mapping of fields.

#include "job/quantities.hpp"
#include "readers/formats.hpp"
#include "readers/section.hpp"

namespace memest {

void read_job_file(const Value& document, const std::string& path, Spec& spec) {
  const Value& version = look_up(document, "memest");
  if (!version.is_null() && to_number(version) != 1) {
    refuse("{}: this file says `memest: {}`, but this memest reads version 1; upgrade memest",
           version.place(), to_text(version));
  }
  std::map<Field, std::string> keys;
  for (const auto& [key, value] : document.map()) {
    const std::optional<Field> field = find_field(key);
    const std::string place = value.place().empty() ? path : value.place();
    const bool is_unstated =
        field && info(*field).type.choices.empty() ? is_unset(value) : value.is_null();
    if (fold_key(key) == "memest" || (is_unstated && field)) continue;
    const Value before = field ? spec.job().value(*field) : Value();
    spec.set(key, value, place);
    if (field && !keys.emplace(*field, key).second && before != spec.job().value(*field)) {
      refuse("{}: {} and {} are the same field but differ; keep one", place,
             in_quotes(keys[*field]), in_quotes(key));
    }
  }
  // A saved job spells out that it shards over all of dp. That should hold for another dp too.
  if (keys.contains(Field::dp) && keys.contains(Field::dp_shard) &&
      spec.job().dp() == spec.job().dp_shard()) {
    spec.set(Field::dp_shard, {}, path);
  }
}

}  // namespace memest
