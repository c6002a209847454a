#pragma once

#include <forward_list>

#include "hooks/guard.hpp"
#include "hooks/plugin.hpp"
#include "pricing/call.hpp"

// The host's side of plugin.h. No exception leaves a function of the table: the first one is kept,
// and thrown once the plugin has returned.

namespace memest {

/// One run of a plugin's `create`, and the state that it left.
struct Instance {
  Instance(Plugin loaded, std::shared_ptr<Host> shared)
      : plugin(std::move(loaded)), host(std::move(shared)) {}
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() {
    const InPlugin guard(plugin.path, "destroy");
    if (created && plugin.descriptor.destroy != nullptr) plugin.descriptor.destroy(state);
  }

  Plugin plugin;
  std::shared_ptr<Host> host;
  void* state = nullptr;
  bool created = false;
};

/// A file that a plugin's reader is reading.
struct Reading {
  const Value& document;
  const std::string& path;
  Spec& spec;
};

}  // namespace memest

struct memest_registry {
  std::shared_ptr<memest::Instance> instance;
  memest::Hook& hook;
  std::exception_ptr error = {};
};

/// One of its pointers is set, and says which kind of callback this is.
struct memest_call {
  const memest::Instance& instance;
  const memest::Job& job;
  memest::Call* formula = nullptr;
  memest::JobEditor* editor = nullptr;
  memest::Description* part = nullptr;
  memest::Reading* reading = nullptr;
  memest::Actions* actions = nullptr;
  int stage = 0;
  std::optional<memest::Life> open_temporaries = {};  ///< In a part: those that the next may join.
  std::exception_ptr error = {};
  std::string reason = {};
  std::forward_list<std::string> texts = {};
};

namespace memest {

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

inline std::string_view required(const char* text) {
  if (text == nullptr) refuse("it passed NULL for a name");
  return text;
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

/// The same for a callback whose errors have no slot to name.
void invoke_outside_formula(memest_callback callback, void* data, memest_call& call,
                            const char* what);

/// The table's functions for `create`.
void fill_registering(memest_host& table);
/// Those for callbacks.
void fill_calls(memest_host& table);

}  // namespace memest
