#include "pricing/variables.hpp"

#include "pricing/shapes.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

template <Where where>
double position(Call& call) {
  return call.at(where);
}

double parameters(Call& call, double Parameter::*member) {
  double total = 0;
  for (const Parameter& parameter : call.parameters()) total += parameter.*member;
  return total;
}

double trainable_parameters(Call& call) {
  double total = 0;
  for (const Parameter& parameter : call.parameters())
    total += parameter.trainable ? parameter.local : 0;
  return total;
}

constexpr const char* kKind = "kind";

constexpr std::array kBlockVariables = {
    BlockVariable{"micro_factor", "", position<Where::micro_factor>,
                  "Micro-batches that the chunk holds. A formula that reads it gives the bytes of "
                  "all of them"},
    BlockVariable{"stage", "current_stage_id", position<Where::stage>, "The pipeline stage"},
    BlockVariable{"chunk", "current_chunk_id", position<Where::chunk>, "The chunk on that stage"},
    BlockVariable{"layer", "current_lay_id", position<Where::layer>, "The layer, from 0"},
    BlockVariable{"is_first_layer", "", position<Where::is_first_layer>, "1 in the model's first"},
    BlockVariable{"is_last_layer", "", position<Where::is_last_layer>, "1 in its last, MTP aside"},
    BlockVariable{"is_moe", "", [](Call& call) { return call.key().has_experts() ? 1.0 : 0.0; },
                  "1 in a layer with experts"},
    BlockVariable{"is_mtp", "", [](Call& call) { return call.key().mtp ? 1.0 : 0.0; },
                  "1 in an MTP layer, and in the embedding that feeds it"},
    BlockVariable{"layer_recompute", "",
                  [](Call& call) { return static_cast<double>(call.key().recompute); },
                  "This layer's mode: 0 none, 1 selective, 2 full"},
    BlockVariable{"params", "", [](Call& call) { return parameters(call, &Parameter::count); },
                  "What the block's params slot gave"},
    BlockVariable{"local_params", "",
                  [](Call& call) { return parameters(call, &Parameter::local); },
                  "The part of that on one device, before data-parallel sharding"},
    BlockVariable{"trainable_params", "", trainable_parameters,
                  "The part of local_params that is trained", 1},
    BlockVariable{kKind, "", nullptr, "The layer's kind, as text: dense, moe, or its name", 1},
};

/// A few fields stay unset unless stated. A formula reads what is in force instead.
double effective(const Job& job, Field field) {
  if (job.is_set(field)) return job.number(field);
  switch (field) {
    case Field::padded_vocab: return vocab_rows(job);
    case Field::shard_size: return dense_shard(job);
    case Field::micro_batch_group: return job.number(Field::pp);
    default: return 0;
  }
}

constexpr int kFirstQuantity = kFieldCount;
int first_block_variable() { return kFirstQuantity + static_cast<int>(all_quantities().size()); }
int first_plugin_field() {
  return first_block_variable() + static_cast<int>(kBlockVariables.size());
}

}  // namespace

std::span<const BlockVariable> all_block_variables() { return kBlockVariables; }

std::optional<int> find_builtin_variable(std::string_view name) {
  if (const std::optional<Field> field = find_field(name)) return static_cast<int>(*field);
  if (const Quantity* quantity = find_quantity(name)) {
    return kFirstQuantity + static_cast<int>(quantity - all_quantities().data());
  }
  const std::string wanted = fold_key(name);
  int id = first_block_variable();
  for (const BlockVariable& variable : kBlockVariables) {
    if (!wanted.empty() && (variable.name == wanted || variable.aliases == wanted)) return id;
    ++id;
  }
  return std::nullopt;
}

std::optional<int> find_variable(std::string_view name, const Extensions& extensions) {
  const std::string wanted = fold_key(name);
  std::optional<int> always_known;
  for (std::size_t index = 0; index < extensions.fields.size(); ++index) {
    const Extensions::OwnField& field = extensions.fields[index];
    if (field.name != wanted) continue;
    if (field.applies) return plugin_field_id(index);
    if (field.is_always_known) always_known = plugin_field_id(index);
  }
  const std::optional<int> builtin = find_builtin_variable(name);
  return builtin ? builtin : always_known;
}

int first_minor_of(int id) {
  if (id < kFirstQuantity) return info(static_cast<Field>(id)).type.first_minor;
  if (id < first_block_variable()) return all_quantities()[id - kFirstQuantity].first_minor;
  return kBlockVariables[id - first_block_variable()].first_minor;
}

int plugin_field_id(std::size_t index) { return first_plugin_field() + static_cast<int>(index); }

int variable_named(std::string_view name, const Extensions& extensions) {
  const std::optional<int> id = find_variable(name, extensions);
  if (!id)
    refuse("unknown field {}{}", in_quotes(name), suggestion(name, variable_names(extensions)));
  return *id;
}

bool is_variable(int id, const Extensions& extensions) {
  return id >= 0 &&
         (id < kFirstQuantity || id < first_plugin_field() + std::ssize(extensions.fields));
}

std::string variable_name(int id, const Extensions& extensions) {
  if (id < kFirstQuantity) return info(static_cast<Field>(id)).name;
  if (id < first_block_variable()) return all_quantities()[id - kFirstQuantity].name;
  if (id < first_plugin_field()) return kBlockVariables[id - first_block_variable()].name;
  return extensions.fields[id - first_plugin_field()].name;
}

std::vector<std::string> variable_names(const Extensions& extensions) {
  std::vector<std::string> names;
  for (int id = 0; is_variable(id, extensions); ++id) {
    const std::optional<std::size_t> own = plugin_field_index(id);
    if (!own || extensions.fields[*own].is_known()) names.push_back(variable_name(id, extensions));
  }
  return names;
}

bool is_number(int id, const Extensions& extensions) {
  if (id >= first_plugin_field())
    return !extensions.fields[id - first_plugin_field()].fallback.is_text();
  if (id >= first_block_variable())
    return kBlockVariables[id - first_block_variable()].read != nullptr;
  if (id >= kFirstQuantity) return true;
  const auto field = static_cast<Field>(id);
  const FieldType::Form form = info(field).type.form;
  return !is_tree(field) && form != FieldType::Form::choice && form != FieldType::Form::set;
}

std::optional<std::size_t> plugin_field_index(int id) {
  if (id < kFirstQuantity || id < first_plugin_field()) return std::nullopt;
  return id - first_plugin_field();
}

double read_variable(const Job& job, int id) {
  if (id < kFirstQuantity) return effective(job, static_cast<Field>(id));
  if (id < first_block_variable()) return all_quantities()[id - kFirstQuantity].read(job);
  if (id >= first_plugin_field())
    return job.plugin_fields[id - first_plugin_field()].value.number();
  refuse("{} belongs to a layer, so only a formula can read it", variable_name(id, {}));
}

Value variable_value(const Job& job, int id) {
  if (const std::optional<std::size_t> own = plugin_field_index(id))
    return job.plugin_fields[*own].value;
  const auto field = static_cast<Field>(id);
  if (id < kFirstQuantity && (job.is_set(field) || effective(job, field) == 0))
    return job.value(field);
  return read_variable(job, id);
}

double read_variable(FieldReader& reader, int id, const Extensions& extensions) {
  if (id < kFirstQuantity && reader.job().is_set(static_cast<Field>(id)))
    return reader.read(static_cast<Field>(id));
  if (reader.is_traced())
    reader.note_read(variable_name(id, extensions), variable_value(reader.job(), id));
  return read_variable(reader.job(), id);
}

bool varies_within_layout(int id) {
  if (id >= first_plugin_field()) return false;
  if (id >= first_block_variable())
    return !matches_any("is_moe is_mtp *params kind",
                        kBlockVariables[id - first_block_variable()].name);
  if (id >= kFirstQuantity) return true;
  const auto field = static_cast<Field>(id);
  const Group group = info(field).group;
  return (group == Group::batch && field != Field::seq) || group == Group::pipeline ||
         group == Group::recompute || field == Field::loss_rows || field == Field::rollout_batch;
}

double read_variable(Call& call, int id) {
  if (varies_within_layout(id)) call.read_strategy();
  if (id == static_cast<int>(Field::blas_workspace)) return blas_workspace(call);
  if (id < first_block_variable() || id >= first_plugin_field())
    return read_variable(call, id, call.extensions());
  const BlockVariable& variable = kBlockVariables[id - first_block_variable()];
  const double value = variable.read != nullptr ? variable.read(call) : 0;
  if (call.is_traced()) call.note_read(variable.name, value);
  return value;
}

Value variable_value(Call& call, int id) {
  if (id >= first_block_variable() && variable_name(id, call.extensions()) == kKind &&
      !plugin_field_index(id))
    return kind_name(call.key());
  const double number = read_variable(call, id);
  const bool of_block = id >= first_block_variable() && id < first_plugin_field();
  return of_block ? number : variable_value(call.job(), id);
}

}  // namespace memest
