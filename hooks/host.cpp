// The host's side of plugin.h. No exception leaves a function of the table: the first one is kept,
// and thrown once the plugin has returned.

#include <forward_list>

#include "hooks/guard.hpp"
#include "hooks/plugin.hpp"
#include "pricing/variables.hpp"
#include "readers/document/document.hpp"
#include "readers/section.hpp"

namespace memest {

/// One run of a plugin's `create`, and the state that it left.
struct Instance {
  Instance(Plugin loaded, std::vector<Value> files)
      : plugin(std::move(loaded)), documents(std::move(files)) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() {
    const InPlugin guard(plugin.path, "destroy");
    if (created && plugin.descriptor.destroy != nullptr) plugin.descriptor.destroy(state);
  }

  Plugin plugin;
  std::vector<Value> documents;
  Extensions extensions;  // as they stood after `create`
  void* state = nullptr;
  bool created = false;
};

}  // namespace memest

struct memest_registry {
  std::shared_ptr<memest::Instance> instance;
  memest::Hook& hook;
  memest::Extensions& extensions;
  std::exception_ptr error = {};
};

struct memest_call {
  const memest::Instance& instance;
  const memest::Job& job;
  memest::Call* formula = nullptr;
  memest::JobEditor* editor = nullptr;
  memest::Actions* actions = nullptr;
  int stage = 0;
  std::exception_ptr error = {};
  std::string reason = {};
  std::forward_list<std::string> texts = {};
};

namespace memest {
namespace {

constexpr std::size_t kMostKinds = 255;
constexpr std::size_t kMostTerms = 100000;

template <class Handle, class Result, class Body>
Result guarded(Handle* handle, Result on_error, Body body) noexcept {
  try {
    if (!handle->error) return body();
  } catch (...) {
    handle->error = std::current_exception();
  }
  return on_error;
}

template <class Handle, class Body>
memest_status attempt(Handle* handle, Body body) noexcept {
  return guarded(handle, memest_status{MEMEST_ERROR}, [&] {
    body();
    return memest_status{MEMEST_OK};
  });
}

std::string_view required(const char* text) {
  if (text == nullptr) refuse("it passed NULL for a name");
  return text;
}

template <class Part>
Part& only_in(Part* part, const char* function, const char* callback) {
  if (part == nullptr) refuse("{} may only be called in a {}", function, callback);
  return *part;
}

int checked_id(const memest_call* call, int32_t id) {
  if (!is_variable(id, call->instance.extensions)) refuse("{} is not an id that field_id gave", id);
  return id;
}

/// Runs a callback, and throws the cause if it failed. `rejected` throws for MEMEST_REJECT.
template <class Rejected>
memest_status invoke(memest_callback callback, void* data, memest_call& call, const char* doing,
                     Rejected rejected) {
  std::unique_lock<std::recursive_mutex> lock;
  if (call.instance.plugin.serial_lock) lock = std::unique_lock(*call.instance.plugin.serial_lock);
  memest_status status = MEMEST_ERROR;
  try {
    const InPlugin guard(call.instance.plugin.path, doing);
    status = callback(&call, data);
  } catch (...) {
    refuse("it threw an exception, which may not cross the plugin boundary");
  }
  if (call.error) std::rethrow_exception(call.error);
  if (status == MEMEST_OK || status == MEMEST_PASS) return status;
  const std::string reason = call.reason.empty() ? "it gave no reason" : printable(call.reason);
  if (status == MEMEST_REJECT) rejected(reason);
  refuse("it returned {}: {}",
         status == MEMEST_ERROR ? "an error" : fmt::format("status {}", status), reason);
}

/// The same for a customizer or a schedule, whose errors have no slot to name.
void invoke_outside_formula(memest_callback callback, void* data, memest_call& call,
                            const char* what) {
  const Plugin& plugin = call.instance.plugin;
  try {
    invoke(callback, data, call, what, [&](const std::string& reason) {
      throw Rejection(
          fmt::format("plugin {} does not support this strategy: {}", plugin.id, reason));
    });
  } catch (const Rejection&) {
    throw;
  } catch (const InputError& error) {
    throw PluginError(fmt::format("{}: in {}: {}", plugin.path, what, error.what()));
  }
}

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

namespace table {

int32_t field_id(memest_registry* registry, const char* name) {
  return guarded(registry, -1,
                 [&] { return variable_named(required(name), registry->extensions); });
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
    const std::string key = new_name(name);
    const std::optional<int> known = find_variable(key, registry->extensions);
    if (known && !plugin_field_index(*known)) refuse("memest has a field named {} already", key);
    if (!std::isfinite(fallback)) refuse("the default of {} is not a finite number", key);
    if (!known) registry->extensions.fields.push_back({key, fallback, help != nullptr ? help : ""});
    return variable_named(key, registry->extensions);
  });
}

int32_t declare_kind(memest_registry* registry, const char* name) {
  return guarded(registry, -1, [&] {
    const std::string key = new_name(name);
    std::vector<std::string>& kinds = registry->extensions.kinds;
    if (matches_any("none selective full dense moe mtp layer embedding output", key)) {
      refuse("memest uses the name {} already", key);
    }
    add_once(kinds, key);
    if (kinds.size() > kMostKinds) refuse("more than the limit of {} kinds of layer", kMostKinds);
    return static_cast<int32_t>(std::ranges::find(kinds, key) - kinds.begin());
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
    Binding binding = parse_target(required(slot), registry->extensions);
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
    const std::string key = new_name(name);
    if (contains(schedule_names(), key)) refuse("memest has a schedule named {} already", key);
    add_once(registry->extensions.schedules, key);
    const auto list = [=, instance = registry->instance](const Job& job, int stage) {
      Actions actions;
      memest_call call{.instance = *instance, .job = job, .actions = &actions, .stage = stage};
      invoke_outside_formula(callback, data, call, "its schedule");
      return actions;
    };
    registry->hook.schedules.push_back({key, list, registry->hook.path});
  });
}

double get(memest_call* call, int32_t field) {
  return guarded(call, 0.0, [&]() -> double {
    const int id = checked_id(call, field);
    if (!is_number(id)) refuse("{} is not a number; read it with get_text", variable_name(id, {}));
    if (call->formula != nullptr) return read_variable(*call->formula, id);
    if (call->actions != nullptr && id == variable_named("stage", {})) return call->stage;
    return read_variable(call->job, id);
  });
}

const char* keep_text(memest_call* call, const Value& value) {
  return call->texts.emplace_front(value.is_text() ? value.text() : to_text(value)).c_str();
}

const char* get_text(memest_call* call, int32_t field) {
  return guarded(call, "", [&] {
    if (std::cmp_greater_equal(checked_id(call, field), kFieldCount))
      return keep_text(call, get(call, field));
    const auto own = static_cast<Field>(field);
    if (call->formula != nullptr) call->formula->read(own);
    if (info(own).type.form == FieldType::Form::choice) {
      return call->texts.emplace_front(choice_name(info(own).type.choices, call->job.get<int>(own)))
          .c_str();
    }
    return keep_text(call, call->job.value(own));
  });
}

const char* config_text(memest_call* call, const char* path) {
  return guarded(call, static_cast<const char*>(nullptr), [&] {
    const char* text = nullptr;
    for (const Value& document : call->instance.documents) {
      const Value& value = look_up(document, required(path));
      if (!value.is_null()) text = keep_text(call, value);
    }
    return text;
  });
}

memest_status fail(memest_call* call, memest_status status, const char* reason) {
  attempt(call, [&] { call->reason = reason != nullptr ? reason : ""; });
  return status;
}

template <bool as_default>
memest_status set(memest_call* call, int32_t field, double value) {
  return attempt(call, [&] {
    only_in(call->editor, "set", "customizer").set(checked_id(call, field), value, as_default);
  });
}

template <bool as_default>
memest_status set_text(memest_call* call, int32_t field, const char* yaml) {
  return attempt(call, [&] {
    only_in(call->editor, "set_text", "customizer")
        .set(checked_id(call, field), parse_option_value(required(yaml)), as_default);
  });
}

memest_status assign_kind(memest_call* call, int32_t layer, int32_t kind) {
  return attempt(call, [&] {
    if (kind < 0 || kind >= std::ssize(call->instance.extensions.kinds)) {
      refuse("{} is not an id that declare_kind gave", kind);
    }
    only_in(call->editor, "assign_kind", "customizer").assign_kind(layer, kind);
  });
}

memest_status emit(memest_call* call, const char* name, int32_t term_class, double value) {
  return attempt(call, [&] {
    if (term_class < 0 || term_class > MEMEST_FLOPS)
      refuse("{} is not a class of term", term_class);
    Call& formula = only_in(call->formula, "emit", "formula");
    if (formula.terms().size() + formula.parameters().size() > kMostTerms) {
      refuse("it emits more than the limit of {} terms", kMostTerms);
    }
    formula.emit_foreign(required(name), kPublicLives[term_class], value);
  });
}

memest_status end_operation(memest_call* call) {
  return attempt(call, [&] { only_in(call->formula, "end_operation", "formula").end_operation(); });
}

double call_overridden(memest_call* call, double scale) {
  return guarded(call, 0.0, [&] {
    return only_in(call->formula, "call_overridden", "formula").call_overridden(scale);
  });
}

double call_slot(memest_call* call, int32_t slot, double scale) {
  return guarded(call, 0.0, [&] {
    if (slot_name(nullptr, slot) == nullptr) refuse("{} is not an id that slot_id gave", slot);
    return only_in(call->formula, "call_slot", "formula").call_slot(static_cast<Slot>(slot), scale);
  });
}

memest_status add_action(memest_call* call, int32_t action, int32_t chunk) {
  return attempt(call, [&] {
    if (action < 0 || action > MEMEST_BACKWARD_WEIGHT) refuse("{} is not an action", action);
    Actions& actions = only_in(call->actions, "add_action", "schedule");
    if (std::ssize(actions) >= 3 * call->job.micro_batches() * call->job.vpp()) {
      refuse("it lists more actions than the micro-batches have passes");
    }
    actions.push_back({static_cast<Pass>(action), chunk});
  });
}

constexpr memest_host kHost = {
    .size = offsetof(memest_host, add_action) + sizeof(memest_host::add_action),
    .minor = MEMEST_ABI_MINOR,
    .field_id = field_id,
    .slot_id = slot_id,
    .slot_name = slot_name,
    .declare_field = declare_field,
    .declare_kind = declare_kind,
    .add_customizer = add_customizer,
    .bind = bind,
    .add_schedule = add_schedule,
    .get = get,
    .get_text = get_text,
    .config_text = config_text,
    .fail = fail,
    .set = set<false>,
    .set_text = set_text<false>,
    .set_default = set<true>,
    .set_default_text = set_text<true>,
    .assign_kind = assign_kind,
    .emit = emit,
    .end_operation = end_operation,
    .call_overridden = call_overridden,
    .call_slot = call_slot,
    .add_action = add_action,
};

}  // namespace table
}  // namespace

Hook instantiate(const Plugin& plugin, Extensions& extensions,
                 const std::vector<Value>& documents) {
  Hook hook{.id = plugin.id,
            .version = plugin.version,
            .path = plugin.path,
            .precedence = plugin.precedence};
  memest_registry registry{std::make_shared<Instance>(plugin, documents), hook, extensions};
  Instance& instance = *registry.instance;
  try {
    memest_status status = MEMEST_ERROR;
    try {
      const InPlugin guard(plugin.path, "create");
      status = plugin.descriptor.create(&table::kHost, &registry, &instance.state);
    } catch (...) {
      refuse("it threw an exception, which may not cross the plugin boundary");
    }
    instance.created = status == MEMEST_OK;
    if (registry.error) std::rethrow_exception(registry.error);
    if (!instance.created) refuse("it returned status {}", status);
  } catch (const InputError& error) {
    throw PluginError(fmt::format("{}: in create: {}", plugin.path, error.what()));
  }
  instance.extensions = extensions;
  return hook;
}

}  // namespace memest
