#include "model/pattern.hpp"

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
  const Job& job = *job_;
  Variant variant{.is_moe = job.is_moe_layer(layer), .windowed = job.is_windowed_layer(layer)};
  if (layer < std::ssize(job.assigned_kinds) && job.assigned_kinds[layer] != 0) {
    variant.assigned = &extensions_.kinds[job.assigned_kinds[layer] - 1];
    variant.name = variant.assigned->name;
  } else if (job.is_set(Field::layer_pattern)) {
    // An MTP layer is of the last layer's kind.
    const Value::List& names = job.layer_pattern().list();
    variant.name = names[std::clamp<Count>(job.layers() - 1, 0, layer) % names.size()].text();
    if (variant.name == "dense" || variant.name == "moe") {
      variant.is_moe = variant.name == "moe";
      variant.name = {};
    }
  }
  return variant;
}

Check Pattern::lay_out(const Job& job) {
  job_ = &job;
  used_.clear();
  by_layer_.clear();
  if (job.role() == ModuleRole::projector) return {};
  const auto layers = static_cast<int>(std::max<Count>(job.layers(), 1) + job.mtp_layers());
  const bool differs_anywhere = !job.assigned_kinds.empty() || job.is_set(Field::layer_pattern) ||
                                job.is_set(Field::moe_layers) || job.is_set(Field::sliding_layers);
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
  const Value definition = may_be_defined ? job_->layer_kinds()[variant.name] : Value();
  listed_.clear();
  if (Check problem = set_own_sizes(kind, definition)) return problem;
  if (Check problem = list_parts(kind, definition)) return problem;
  kind.parts.resize(listed_.size());
  for (std::size_t index = 0; index < listed_.size(); ++index) {
    const bool is_attention = listed_[index] == attention_;
    kind.parts[index].entry =
        is_attention ? builtin(Part::Slots::attention, *kind.job) : listed_[index];
    kind.parts[index].part = &kind.parts[index].entry->get();
  }
  return {};
}

Check Pattern::set_own_sizes(Stored& kind, const Value& definition) const {
  if (definition.map().size() == (definition["parts"].is_null() ? 0 : 1)) return {};
  kind.own_job = *job_;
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

Check Pattern::list_parts(const Stored& kind, const Value& definition) {
  const Shelf<Part>& parts = extensions_.registry->parts;
  const auto part_named = [&](std::string_view name) {
    if (name == kMlpOrExperts) return kind.variant.is_moe ? experts_ : mlp_;
    const NamedPart* part = parts.entry(name);
    return part == mtp_ ? nullptr : part;
  };
  const auto known_parts = [&] {
    std::vector<std::string> names = parts.names();
    std::ranges::replace(names, mtp_->name, std::string(kMlpOrExperts));
    return names;
  };
  for (const Value& name : definition["parts"].list()) {
    listed_.push_back(part_named(name.text()));
    if (listed_.back() == nullptr)
      return unknown_name(Field::layer_kinds, "part", name.text(), known_parts());
  }
  if (!listed_.empty()) return {};
  const Extensions::OwnKind* assigned = kind.variant.assigned;
  const NamedPart* alone =
      kind.name.empty() || definition.is_map() ? nullptr : part_named(kind.name);
  // A kind that a plugin assigns is a usual layer, unless that plugin has a part of the same name.
  if (alone != nullptr && (assigned == nullptr || alone->origin == assigned->plugin)) {
    listed_ = {norm_, alone};
  } else if (kind.name.empty() || definition.is_map() || assigned != nullptr) {
    list_usual_parts(*kind.job, kind.variant.is_moe);
  } else {
    std::vector<std::string> known = known_parts();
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
  listed_.assign(leading, norm_);
  listed_.push_back(attention_);
  listed_.insert(listed_.end(), norms - leading - trailing, norm_);
  listed_.push_back(is_moe ? experts_ : mlp_);
  listed_.insert(listed_.end(), trailing, norm_);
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
    Stored& kind = stored_[index];
    if (kind.job != job_) {
      if (Check problem = validate(*kind.job)) return problem;
    }
    kind.has_experts = false;
    for (DescribedPart& described : kind.parts) {
      if (Check problem =
              described.part->check != nullptr ? described.part->check(*kind.job) : Check())
        return problem;
      Description::describe(described, *kind.job, kind.windowed, record, traces, names_);
      for (const Operation& operation : described.operations)
        kind.has_experts |= operation.is_routed() || operation.split == Split::shared;
    }
    if (Check problem = check_heads(kind)) return problem;
  }
  return {};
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
  Description::describe(described, job, false, record, record != nullptr, names_);
  return described;
}

}  // namespace memest
