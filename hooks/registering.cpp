// What a plugin calls during `create`.

#include "hooks/boundary.hpp"
#include "hooks/data_entries.hpp"
#include "model/parts/parts.hpp"
#include "pricing/variables.hpp"
#include "readers/data/keys.hpp"

namespace memest {
namespace {

std::string new_name(const char* text) {
  std::string name = fold_key(required(text));
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    refuse("the name {} may hold only letters, digits and _", in_quotes(text));
  }
  return name;
}

void require_callback(memest_callback callback) {
  if (callback == nullptr) refuse("it registered NULL for a callback");
}

Host& host_of(memest_registry* registry) { return *registry->instance->host; }

/// A plugin's own fields come first, since they hide the newer names of memest.
std::optional<int> visible_variable(memest_registry* registry, std::string_view name) {
  const std::vector<Extensions::OwnField>& fields = host_of(registry).extensions.fields;
  const std::string wanted = fold_key(name);
  std::optional<int> others;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (fields[index].name != wanted) continue;
    if (fields[index].plugin_path == registry->hook.path) return plugin_field_id(index);
    others = plugin_field_id(index);
  }
  const std::optional<int> builtin = find_builtin_variable(name);
  return builtin ? builtin : others;
}

int32_t declare(memest_registry* registry, const char* name, const Value& fallback,
                const char* help) {
  const Plugin& plugin = registry->instance->plugin;
  const std::string key = new_name(name);
  const std::optional<int> builtin = find_builtin_variable(key);
  if (builtin && std::cmp_less_equal(first_minor_of(*builtin), plugin.descriptor.minor))
    refuse("memest has a field named {} already", key);
  std::vector<Extensions::OwnField>& fields = host_of(registry).extensions.fields;
  const auto is_own = [&](const Extensions::OwnField& field) {
    return field.name == key && field.plugin_path == plugin.path;
  };
  if (std::ranges::none_of(fields, is_own)) {
    fields.push_back({.name = key,
                      .fallback = fallback,
                      .help = help != nullptr ? help : "",
                      .plugin = plugin.id,
                      .plugin_path = plugin.path,
                      .is_always_known = plugin.may_add_entries()});
  }
  return *visible_variable(registry, key);
}

void register_schedule(memest_registry* registry, const std::string& name, const LazyData& yaml,
                       memest_callback callback, void* data) {
  Shelf<Schedule>& schedules = host_of(registry).registry.schedules;
  // memest's schedules are all as old as the ABI.
  if (const auto* known = schedules.entry(name); known != nullptr && known->origin.empty())
    refuse("memest has a schedule named {} already", name);
  schedules
      .add(name, registry->hook.id,
           [=, instance = registry->instance] {
             const Value keys = with_known_keys(yaml ? yaml() : Value::Map{},
                                                {"turns_back", "splits_sequence"}, "a schedule");
             const auto list = [=](const Job& job, int stage) {
               Actions actions;
               memest_call call{
                   .instance = *instance, .job = job, .actions = &actions, .stage = stage};
               invoke_outside_formula(callback, data, call, "its schedule");
               return actions;
             };
             return std::make_shared<Schedule>(Schedule{
                 .turns_back = Entry{keys["turns_back"], "turns_back"}.flag(false),
                 .splits_sequence = Entry{keys["splits_sequence"], "splits_sequence"}.flag(false),
                 .actions = list,
                 .plugin_path = instance->plugin.path});
           })
      .plugin_path = registry->hook.path;
}

void register_part(memest_registry* registry, const std::string& name, const LazyData& yaml,
                   memest_callback callback, void* data) {
  Shelf<Part>& parts = host_of(registry).registry.parts;
  check_part_name(name);
  const auto folder_of = [](const std::string& path) { return path.substr(0, path.rfind('/')); };
  if (const NamedPart* twin = parts.entry(name);
      twin != nullptr && folder_of(twin->plugin_path) == folder_of(registry->hook.path)) {
    refuse("{} adds the part {} too; remove one, or rename its part", twin->plugin_path,
           in_quotes(name));
  }
  parts
      .add(name, registry->hook.id,
           [=, instance = registry->instance] {
             const auto describe = [=, doing = "its part " + name](Description& description) {
               memest_call call{
                   .instance = *instance, .job = description.job(), .part = &description};
               invoke_outside_formula(callback, data, call, doing.c_str());
             };
             auto part = std::make_shared<Part>(declared_part(yaml ? yaml() : Value()));
             part->describe = describe;
             part->version = instance->plugin.version;
             return part;
           })
      .plugin_path = registry->hook.path;
}

Reader reader_of(memest_registry* registry, memest_callback callback, void* data) {
  if (callback == nullptr) return {};
  return [=, instance = registry->instance](const Input& input, Spec& spec) {
    Reading reading{input.document, input.path, spec};
    memest_call call{.instance = *instance, .job = spec.job(), .reading = &reading};
    invoke_outside_formula(callback, data, call, "its reader");
  };
}

namespace table {

int32_t field_id(memest_registry* registry, const char* name) {
  return guarded(registry, -1, [&] {
    const std::optional<int> id = visible_variable(registry, required(name));
    return id ? *id : variable_named(name, host_of(registry).extensions);
  });
}

int32_t find_field(memest_registry* registry, const char* name) {
  return guarded(registry, -1,
                 [&] { return visible_variable(registry, required(name)).value_or(-1); });
}

int32_t slot_id(memest_registry* registry, const char* name) {
  return guarded(registry, -1, [&] { return static_cast<int32_t>(slot_named(required(name))); });
}

const char* slot_name(memest_registry* /*registry*/, int32_t slot) {
  return slot >= 0 && std::cmp_less(slot, kSlotCount) ? kSlots[slot].name : nullptr;
}

int32_t declare_field(memest_registry* registry, const char* name, double fallback,
                      const char* help) {
  return guarded(registry, -1, [&] {
    if (!std::isfinite(fallback))
      refuse("the default of {} is not a finite number", required(name));
    return declare(registry, name, fallback, help);
  });
}

int32_t declare_text_field(memest_registry* registry, const char* name, const char* fallback,
                           const char* help) {
  return guarded(registry, -1, [&] {
    return declare(registry, name, fallback != nullptr ? fallback : "", help);
  });
}

int32_t declare_kind(memest_registry* registry, const char* name) {
  return guarded(registry, -1, [&] {
    const Extensions::OwnKind kind{new_name(name), registry->hook.id};
    if (matches_any(kReservedKinds, kind.name))
      refuse("memest uses the name {} already", kind.name);
    std::vector<Extensions::OwnKind>& kinds = host_of(registry).extensions.kinds;
    if (std::ranges::count(kinds, kind) == 0) kinds.push_back(kind);
    if (kinds.size() > kMostKinds) refuse("more than the limit of {} kinds of layer", kMostKinds);
    return static_cast<int32_t>(std::ranges::find(kinds, kind) - kinds.begin());
  });
}

memest_status add_customizer(memest_registry* registry, memest_callback callback, void* data) {
  return attempt(registry, [&] {
    require_callback(callback);
    registry->hook.customizers.emplace_back([=, instance = registry->instance](JobEditor& editor) {
      memest_call call{.instance = *instance, .job = editor.job(), .editor = &editor};
      invoke_outside_formula(callback, data, call, "its customizer");
    });
  });
}

memest_status bind(memest_registry* registry, const char* slot, memest_callback callback,
                   void* data) {
  return attempt(registry, [&] {
    require_callback(callback);
    Binding binding = parse_target(required(slot), host_of(registry).extensions);
    binding.origin = "plugin " + registry->hook.id;
    binding.plugin_id = registry->hook.id;
    binding.plugin_path = registry->hook.path;
    binding.formula = [=, instance = registry->instance](Call& formula) {
      memest_call call{.instance = *instance, .job = formula.job(), .formula = &formula};
      const memest_status status =
          invoke(callback, data, call, formula.slot_name(),
                 [&](const std::string& reason) { formula.reject(reason); });
      return status == MEMEST_OK ? Outcome::done : Outcome::pass;
    };
    registry->hook.bindings.push_back(std::move(binding));
  });
}

memest_status add_schedule(memest_registry* registry, const char* name, memest_callback callback,
                           void* data) {
  return attempt(registry, [&] {
    require_callback(callback);
    register_schedule(registry, new_name(name), {}, callback, data);
  });
}

memest_status add_entry(memest_registry* registry, int32_t kind, const char* name, const char* yaml,
                        memest_callback callback, void* data) {
  return attempt(registry, [&] {
    const Plugin& plugin = registry->instance->plugin;
    if (!plugin.may_add_entries()) refuse("add_entry needs a descriptor whose minor is at least 1");
    LazyData parse;
    if (yaml != nullptr) {
      parse = [source = Source{std::string(required(name)), yaml}] {
        Warnings ignored;
        return parse_yaml(source, ignored);
      };
    }
    if ((kind == MEMEST_PART && (callback != nullptr || !parse)) || kind == MEMEST_SCHEDULE) {
      require_callback(callback);
      return kind == MEMEST_PART
                 ? register_part(registry, new_name(name), parse, callback, data)
                 : register_schedule(registry, new_name(name), parse, callback, data);
    }
    const auto known = std::ranges::find(data_kinds(), kind, &DataKind::constant);
    if (known == data_kinds().end()) refuse("{} is not a kind of entry", kind);
    if (yaml == nullptr) refuse("the {} {} needs its YAML", known->name, in_quotes(required(name)));
    if (callback != nullptr && kind != MEMEST_FORMAT)
      refuse("the {} {} takes no callback; list this plugin under its `hooks`", known->name,
             in_quotes(name));
    known->add(host_of(registry).registry,
               {name, plugin.id, plugin.path, parse, reader_of(registry, callback, data)});
    if (kind != MEMEST_FORMAT) return;
    host_of(registry).registry.formats.last().marks = [name = std::string(name),
                                                       yaml = std::string(yaml)] {
      return marks_of_format(name, yaml);
    };
  });
}

}  // namespace table
}  // namespace

void fill_registering(memest_host& table) {
  table.field_id = table::field_id;
  table.find_field = table::find_field;
  table.slot_id = table::slot_id;
  table.slot_name = table::slot_name;
  table.declare_field = table::declare_field;
  table.declare_text_field = table::declare_text_field;
  table.declare_kind = table::declare_kind;
  table.add_customizer = table::add_customizer;
  table.bind = table::bind;
  table.add_schedule = table::add_schedule;
  table.add_entry = table::add_entry;
}

}  // namespace memest
