// A header-only C++17 convenience over plugin.h. It adds nothing to the ABI.
//
//   void setup(memest::plugin::Registry& registry) {
//     const auto hidden = registry.field("hidden");
//     registry.bind("attn.params", [=](memest::plugin::Call& call) {
//       call.emit("projections", MEMEST_PARAM_DENSE, 10 * call[hidden] * call[hidden]);
//       return MEMEST_OK;
//     });
//   }
//   MEMEST_PLUGIN("acme", "1.0", setup, "acme", "acme-7b")
#pragma once

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string_view>

#include "memest/plugin.h"

namespace memest::plugin {

struct FieldId {
  int32_t id;
};
struct SlotId {
  int32_t id;
};
struct KindId {
  int32_t id;
};

/// One callback's handle. plugin.h says where each function may be used.
class Call {
 public:
  Call(const memest_host* host, memest_call* call) : host_(host), call_(call) {}

  double operator[](FieldId field) const { return host_->get(call_, field.id); }
  std::string_view text(FieldId field) const { return host_->get_text(call_, field.id); }
  double property(const char* name) const { return host_->get_property(call_, name); }
  const char* config_text(const char* path) const { return host_->config_text(call_, path); }
  memest_status reject(const char* reason) { return host_->fail(call_, MEMEST_REJECT, reason); }
  void note(int32_t kind, const char* text) { host_->note(call_, kind, text); }

  void set(FieldId field, double value) { host_->set(call_, field.id, value); }
  void set_text(FieldId field, const char* yaml) { host_->set_text(call_, field.id, yaml); }
  void set_default(FieldId field, double value) { host_->set_default(call_, field.id, value); }
  void set_default_text(FieldId field, const char* yaml) {
    host_->set_default_text(call_, field.id, yaml);
  }
  void assign_kind(int32_t layer, KindId kind) { host_->assign_kind(call_, layer, kind.id); }

  void emit(const char* name, int32_t term_class, double value) {
    host_->emit(call_, name, term_class, value);
  }
  /// Fills in the operation's `size`.
  void add(memest_operation operation) {
    operation.size = MEMEST_OPERATION_SIZE;
    host_->add_operation(call_, &operation);
  }
  void end_operation() { host_->end_operation(call_); }
  double call_overridden(double scale = 1) { return host_->call_overridden(call_, scale); }
  double call_slot(SlotId slot, double scale = 1) {
    return host_->call_slot(call_, slot.id, scale);
  }

  void add_action(int32_t action, int32_t chunk) { host_->add_action(call_, action, chunk); }

 private:
  const memest_host* host_;
  memest_call* call_;
};

using Callback = std::function<memest_status(Call&)>;

/// Registers a plugin's callbacks, and then owns them.
class Registry {
 public:
  Registry(const memest_host* host, memest_registry* registry) : host_(host), registry_(registry) {}

  FieldId field(const char* name) { return {host_->field_id(registry_, name)}; }
  std::optional<FieldId> find_field(const char* name) {
    const int32_t id = host_->find_field(registry_, name);
    return id < 0 ? std::nullopt : std::optional(FieldId{id});
  }
  SlotId slot(const char* name) { return {host_->slot_id(registry_, name)}; }
  FieldId declare_field(const char* name, double fallback, const char* help) {
    return {host_->declare_field(registry_, name, fallback, help)};
  }
  FieldId declare_text_field(const char* name, const char* fallback, const char* help) {
    return {host_->declare_text_field(registry_, name, fallback, help)};
  }
  KindId declare_kind(const char* name) { return {host_->declare_kind(registry_, name)}; }

  void customize(Callback callback) {
    host_->add_customizer(registry_, run, keep(std::move(callback)));
  }
  void bind(const char* slot, Callback callback) {
    host_->bind(registry_, slot, run, keep(std::move(callback)));
  }
  void add_schedule(const char* name, Callback callback) {
    host_->add_schedule(registry_, name, run, keep(std::move(callback)));
  }
  void add_part(const char* name, Callback callback) {
    add(MEMEST_PART, name, nullptr, std::move(callback));
  }
  void add(int32_t kind, const char* name, const char* yaml, Callback callback = {}) {
    const memest_callback function = callback ? run : nullptr;
    host_->add_entry(registry_, kind, name, yaml, function, keep(std::move(callback)));
  }

  template <void (*setup)(Registry&)>
  static memest_status create(const memest_host* host, memest_registry* registry, void** state) {
    try {
      auto owner = std::make_unique<Registry>(host, registry);
      setup(*owner);
      *state = owner.release();
      return MEMEST_OK;
    } catch (...) {
      return MEMEST_ERROR;
    }
  }
  static void destroy(void* state) { delete static_cast<Registry*>(state); }

 private:
  struct Entry {
    const memest_host* host;
    Callback callback;
  };

  void* keep(Callback callback) {
    return &entries_.emplace_back(Entry{host_, std::move(callback)});
  }

  static memest_status run(memest_call* handle, void* data) {
    const Entry& entry = *static_cast<const Entry*>(data);
    try {
      Call call(entry.host, handle);
      return entry.callback(call);
    } catch (const std::exception& error) {
      return entry.host->fail(handle, MEMEST_ERROR, error.what());
    } catch (...) {
      return entry.host->fail(handle, MEMEST_ERROR, "it threw an exception");
    }
  }

  const memest_host* host_;
  memest_registry* registry_;
  std::list<Entry> entries_;
};

}  // namespace memest::plugin

/// Defines the entry point. The arguments after `setup` are the names of the models; give nullptr
/// for a plugin that only adds to the registry.
#define MEMEST_PLUGIN(id, version, setup, ...) \
  MEMEST_PLUGIN_WITH_FLAGS(id, version, 0, setup, __VA_ARGS__)

#define MEMEST_PLUGIN_WITH_FLAGS(id, version, flags, setup, ...)                  \
  extern "C" const memest_plugin* memest_plugin_v1(void) {                        \
    static const char* const models[] = {__VA_ARGS__, nullptr};                   \
    static const memest_plugin plugin = {MEMEST_PLUGIN_SIZE,                      \
                                         MEMEST_ABI_MINOR,                        \
                                         id,                                      \
                                         version,                                 \
                                         models,                                  \
                                         flags,                                   \
                                         memest::plugin::Registry::create<setup>, \
                                         memest::plugin::Registry::destroy};      \
    return &plugin;                                                               \
  }
