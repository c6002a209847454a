#include "model/pattern.hpp"

#include <ranges>

namespace memest {
namespace {

/// Stands for the experts in the layers that `moe_layers` marks, and for the MLP in the others.
constexpr std::string_view kMlpOrExperts = "ffn";

/// A plugin's part of the same name does not change the usual layer.
const NamedPart* builtin_part(const Extensions& extensions, std::string_view name) {
  return extensions.registry->parts.first(name);
}

Problem unknown_name(Field field, const char* what, std::string_view name,
                     const std::vector<std::string>& known) {
  return {field, "unknown kind of layer",
          fmt::format("{} names the unknown {} {}{}. A plugin's part needs its --hooks-dir",
                      info(field).name, what, in_quotes(name), suggestion_and_list(name, known))};
}

Check state_as(Field field, const std::string& name, const Part& part, const Value& stated,
               std::span<std::optional<double>> values) {
  try {
    state_properties(name, part.properties, stated, values);
    return {};
  } catch (const InputError& error) {
    return Problem{field, "a wrong property", error.what()};
  }
}

std::vector<std::string> listable_parts(const Shelf<Part>& parts) {
  std::vector<std::string> names = parts.names();
  std::ranges::replace(names, "mtp", std::string(kMlpOrExperts));
  return names;
}

}  // namespace

Pattern::Pattern(const Extensions& extensions)
    : extensions_(extensions),
      norm_(builtin_part(extensions, "norm")),
      attention_(builtin_part(extensions, "attention")),
      latent_attention_(builtin_part(extensions, "latent_attention")),
      mlp_(builtin_part(extensions, "mlp")),
      experts_(builtin_part(extensions, "experts")),
      mtp_(builtin_part(extensions, "mtp")) {}

Pattern::Variant Pattern::variant_of(int layer) const {
  const Job* edited = job_->layer_jobs ? (*job_->layer_jobs)[layer].get() : nullptr;
  const Job& job = edited != nullptr ? *edited : *job_;
  Variant variant{.is_moe = job.is_moe_layer(layer),
                  .windowed = job.is_windowed_layer(layer),
                  .edited = edited};
  if (layer < std::ssize(job.assigned_kinds) && job.assigned_kinds[layer] != 0) {
    variant.assigned = &extensions_.kinds[job.assigned_kinds[layer] - 1];
    variant.name = variant.assigned->name;
  } else if (layer >= job.layers() && !job.layer_kinds()["mtp"].is_null()) {
    variant.name = "mtp";
  } else if (job.is_set(Field::layer_pattern)) {
    // Else an MTP layer is of the last layer's kind.
    const Value::List& names = job.layer_pattern().list();
    variant.name = names[std::clamp<Count>(job.layers() - 1, 0, layer) % names.size()].text();
    if (variant.name == "dense" || variant.name == "moe") {
      variant.is_moe = variant.name == "moe";
      variant.name = {};
    }
  }
  return variant;
}

bool Pattern::keeps_basis(const Job& job) {
  static constexpr std::array numbers = {
      Field::role,        Field::layers,         Field::mtp_layers,      Field::dense_layers,
      Field::experts,     Field::sliding_window, Field::norms_per_layer, Field::post_norm,
      Field::kv_lora_rank};
  static constexpr std::array trees = {Field::layer_pattern, Field::layer_kinds, Field::properties,
                                       Field::moe_layers, Field::sliding_layers};
  const auto number = [&](Field field) { return job.number(field); };
  const auto tree = [&](Field field) -> const Value& { return job.get<Value>(field); };
  if (basis_ && job_ == &job && std::ranges::equal(numbers, basis_->numbers, {}, number) &&
      std::ranges::equal(trees, basis_->trees, {}, tree) &&
      basis_->assigned_kinds == job.assigned_kinds) {
    return true;
  }
  basis_ = {.assigned_kinds = job.assigned_kinds};
  std::ranges::transform(numbers, basis_->numbers.begin(), number);
  std::ranges::transform(trees, basis_->trees.begin(), tree);
  return false;
}

Check Pattern::lay_out(const Job& job) {
  if (job.layer_jobs) {
    job_ = &job;
    basis_.reset();
    return lay_out_anew();
  }
  if (keeps_basis(job)) {
    for (std::size_t index = 0; index < used_.size(); ++index) {
      if (Check problem = set_own_sizes(stored_[index])) return problem;
    }
    return {};
  }
  job_ = &job;
  const std::optional<Basis> basis = std::exchange(basis_, {});
  Check problem = lay_out_anew();
  if (!problem) basis_ = basis;
  return problem;
}

Check Pattern::lay_out_anew() {
  const Job& job = *job_;
  used_.clear();
  by_layer_.clear();
  if (Check problem = check_properties()) return problem;
  for (Stored& end : ends_) {
    end.job = job_;
    end.definition = job.layer_kinds()[&end == ends_.data() ? "embedding" : "output"];
    if (Check problem = list_stated_parts(end)) return problem;
    if (Check problem = take_listed_parts(end)) return problem;
  }
  if (job.role() == ModuleRole::projector) return {};
  const auto layers = static_cast<int>(std::max<Count>(job.layers(), 1) + job.mtp_layers());
  const bool differs_anywhere = !job.assigned_kinds.empty() || job.is_set(Field::layer_pattern) ||
                                job.is_set(Field::layer_kinds) || job.is_set(Field::moe_layers) ||
                                job.is_set(Field::sliding_layers) || job.layer_jobs;
  for (int layer = 0, end = 0; layer < layers; layer = end) {
    end = layer < job.dense_layers() ? std::min(layers, static_cast<int>(job.dense_layers()))
                                     : layers;
    if (differs_anywhere) end = layer + 1;
    const Variant variant = variant_of(layer);
    std::size_t index = 0;
    while (index < used_.size() && stored_[index].variant != variant) ++index;
    if (index == used_.size()) {
      if (Check problem = add_kind(variant)) return problem;
    }
    by_layer_.resize(end, used_[index]);
  }
  return {};
}

Check Pattern::add_kind(const Variant& variant) {
  if (used_.size() == stored_.size()) stored_.emplace_back();
  Stored& kind = stored_[used_.size()];
  used_.push_back(&kind);
  kind.variant = variant;
  kind.name = variant.name;
  kind.windowed = variant.windowed;
  kind.job = job_;
  const bool may_be_defined = !variant.name.empty() && variant.assigned == nullptr;
  kind.definition = may_be_defined ? job_->layer_kinds()[variant.name] : Value();
  if (Check problem = set_own_sizes(kind)) return problem;
  if (Check problem = list_parts(kind)) return problem;
  return take_listed_parts(kind);
}

Check Pattern::check_properties() const {
  const Shelf<Part>& parts = extensions_.registry->parts;
  for (const auto& [name, stated] : job_->properties().map()) {
    const Part* part = parts.find(name);
    if (part == nullptr) return unknown_name(Field::properties, "part", name, parts.names());
    std::vector<std::optional<double>> values(part->properties.size());
    if (Check problem = state_as(Field::properties, name, *part, stated, values)) return problem;
  }
  return {};
}

Check Pattern::take_listed_parts(Stored& kind) {
  kind.parts.resize(listed_.size());
  for (std::size_t index = 0; index < listed_.size(); ++index) {
    const auto& [entry, own] = listed_[index];
    DescribedPart& described = kind.parts[index];
    described.entry = entry == attention_ ? builtin(Part::Slots::attention, *kind.job) : entry;
    described.part = &described.entry->get();
    described.basis.part = nullptr;
    const std::string& name = described.entry->name;
    const std::vector<Property>& known = described.part->properties;
    described.stated.assign(known.size(), {});
    state_properties(name, known, job_->properties()[name], described.stated);
    if (Check problem = state_as(Field::layer_kinds, name, *described.part, own, described.stated))
      return problem;
    for (std::size_t at = 0; at < known.size(); ++at) {
      if (described.stated[at] || !known[at].stated_default.is_null()) continue;
      return Problem{Field::layer_pattern, "a part lacks a property",
                     fmt::format("the part {0} needs its property {1}; pass --set {0}.{1}=N", name,
                                 known[at].name)};
    }
  }
  return {};
}

bool Pattern::takes_property(std::string_view part, std::string_view name) const {
  const auto takes = [&](const Stored& kind) {
    const Value::List& listed = kind.definition["parts"].list();
    for (std::size_t index = 0; index < kind.parts.size(); ++index) {
      const bool has_own = index < listed.size() && listed[index].is_map() &&
                           !listed[index].map().front().second[name].is_null();
      if (is_same_name(kind.parts[index].entry->name, part) && !has_own) return true;
    }
    return false;
  };
  return std::ranges::any_of(ends_, takes) ||
         std::ranges::any_of(stored_ | std::views::take(used_.size()), takes);
}

Check Pattern::set_own_sizes(Stored& kind) const {
  const Value& definition = kind.definition;
  const Job* edited = kind.variant.edited;
  if (edited == nullptr && definition.map().size() == (definition["parts"].is_null() ? 0 : 1))
    return {};
  kind.own_job = edited != nullptr ? *edited : *job_;
  kind.job = &*kind.own_job;
  for (const auto& [name, value] : definition.map()) {
    bool is_known = name == "parts";
    for (std::size_t index = 0; index < extensions_.fields.size(); ++index) {
      const Extensions::OwnField& field = extensions_.fields[index];
      if (field.name != name || !field.is_known() ||
          (!field.fallback.is_text() && !to_number(value)))
        continue;
      kind.own_job->plugin_fields[index].value =
          field.fallback.is_text() ? value : *to_number(value);
      is_known = true;
    }
    if (is_known) continue;
    const std::optional<Field> field = find_field(name);
    if (!field) {
      return Problem{Field::layer_kinds, "unknown field",
                     fmt::format("layer_kinds: {} has no field {} that can be {}{} (a plugin's "
                                 "field needs its --hooks-dir)",
                                 in_quotes(kind.name), in_quotes(name), in_quotes(to_text(value)),
                                 suggestion(name, field_names()))};
    }
    kind.own_job->assign(*field, value, std::numeric_limits<Level>::max());
  }
  if (kind.own_job->has_experts() && !job_->has_experts()) {
    return Problem{
        Field::layer_kinds, "only a kind has experts",
        "layer_kinds: a kind has experts, but the job has none; state experts for the job too"};
  }
  if (definition["sliding_window"].number() > 0) kind.windowed = true;
  return derive(*kind.own_job);
}

const NamedPart* Pattern::part_named(std::string_view name, const Stored& kind) const {
  if (name == kMlpOrExperts) return kind.variant.is_moe ? experts_ : mlp_;
  const NamedPart* part = extensions_.registry->parts.entry(name);
  return part == mtp_ ? nullptr : part;
}

Check Pattern::list_stated_parts(const Stored& kind) {
  listed_.clear();
  for (const Value& item : kind.definition["parts"].list()) {
    const std::string& name = item.is_map() ? item.map().front().first : item.text();
    listed_.push_back({part_named(name, kind), item[name]});
    if (listed_.back().entry == nullptr)
      return unknown_name(Field::layer_kinds, "part", name,
                          listable_parts(extensions_.registry->parts));
  }
  return {};
}

Check Pattern::list_parts(const Stored& kind) {
  if (Check problem = list_stated_parts(kind); problem || !listed_.empty()) return problem;
  const Value& definition = kind.definition;
  const Extensions::OwnKind* assigned = kind.variant.assigned;
  const NamedPart* alone =
      kind.name.empty() || definition.is_map() ? nullptr : part_named(kind.name, kind);
  // A kind that a plugin assigns is a usual layer, unless that plugin has a part of the same name.
  if (alone != nullptr && (assigned == nullptr || alone->origin == assigned->plugin)) {
    listed_ = {{norm_}, {alone}};
  } else if (kind.name.empty() || definition.is_map() || assigned != nullptr) {
    list_usual_parts(*kind.job, kind.variant.is_moe);
  } else {
    std::vector<std::string> known = listable_parts(extensions_.registry->parts);
    known.insert(known.end(), {"dense", "moe"});
    for (const auto& defined : job_->layer_kinds().map()) known.push_back(defined.first);
    return unknown_name(Field::layer_pattern, "kind", kind.name, known);
  }
  return {};
}

/// Attention, and an MLP or the experts. The first norm leads, and beyond two the last one trails.
void Pattern::list_usual_parts(const Job& job, bool is_moe) {
  const Count norms = job.norms_per_layer();
  const Count leading = norms > 0 && !job.post_norm() ? 1 : 0;
  const Count trailing = norms > (job.post_norm() ? 1 : 2) ? 1 : 0;
  listed_.assign(leading, {norm_});
  listed_.push_back({attention_});
  listed_.insert(listed_.end(), norms - leading - trailing, {norm_});
  listed_.push_back({is_moe ? experts_ : mlp_});
  listed_.insert(listed_.end(), trailing, {norm_});
}

bool Pattern::lacks(Field field) const {
  for (const LayerKind* kind : used_) {
    if (kind->job->is_set(field)) continue;
    for (const DescribedPart& described : kind->parts) {
      if (std::ranges::count(described.part->needs, field) > 0) return true;
    }
  }
  return false;
}

Check Pattern::describe(Record* record, bool traces) {
  for (auto& [key, spare] : spares_) spare.part = nullptr;
  for (std::size_t index = 0; index < used_.size(); ++index) {
    if (Check problem = describe(stored_[index], record, traces)) return problem;
  }
  for (Stored& end : ends_) {
    if (Check problem = describe(end, record, traces)) return problem;
  }
  return {};
}

Check Pattern::describe(Stored& kind, Record* record, bool traces) {
  if (kind.job != job_) {
    if (Check problem = validate(*kind.job)) return problem;
  }
  kind.has_experts = false;
  kind.routed_width = kind.job->number(Field::hidden);
  for (DescribedPart& described : kind.parts) {
    if (Check problem =
            described.part->check != nullptr ? described.part->check(*kind.job) : Check())
      return problem;
    Description::describe(described, *kind.job, kind.windowed, record, traces, names_);
    for (const Operation& operation : described.operations) {
      kind.has_experts |= operation.is_routed() || operation.split == Split::shared;
      if (operation.stretch == Stretch::into_latent) kind.routed_width = operation.outputs;
    }
  }
  return check_heads(kind, *kind.job);
}

int Pattern::end_of_run(int layer, int end) const {
  const LayerKind* kind = by_layer_[layer];
  while (layer < end && by_layer_[layer] == kind) ++layer;
  return layer;
}

const NamedPart* Pattern::builtin(Part::Slots slots, const Job& job) const {
  switch (slots) {
    case Part::Slots::attention: return job.is_latent() ? latent_attention_ : attention_;
    case Part::Slots::mlp: return mlp_;
    case Part::Slots::experts: return experts_;
    case Part::Slots::mtp: return mtp_;
    default: return norm_;
  }
}

const DescribedPart& Pattern::spare(Part::Slots slots, const Job& job, Record* record) {
  DescribedPart& described = spares_[{slots, &job}];
  if (described.part != nullptr) return described;
  described.entry = builtin(slots, job);
  described.part = &described.entry->get();
  const std::string& name = described.entry->name;
  described.basis.part = nullptr;
  described.stated.assign(described.part->properties.size(), {});
  state_properties(name, described.part->properties, job.properties()[name], described.stated);
  Description::describe(described, job, false, record, record != nullptr, names_);
  return described;
}

}  // namespace memest
