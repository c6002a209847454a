#include "hooks/boundary.hpp"

namespace memest {
namespace {

const memest_host& host_table() {
  static const memest_host table = [] {
    memest_host filled{
        .size = offsetof(memest_host, add_operation) + sizeof(memest_host::add_operation),
        .minor = MEMEST_ABI_MINOR};
    fill_registering(filled);
    fill_calls(filled);
    return filled;
  }();
  return table;
}

}  // namespace

void invoke_outside_formula(memest_callback callback, void* data, memest_call& call,
                            const char* what) {
  const Plugin& plugin = call.instance.plugin;
  try {
    invoke(callback, data, call, what, [&](const std::string& reason) {
      if (call.reading != nullptr)
        throw Rejection(fmt::format("{}: {}", call.reading->path, reason));
      throw Rejection(
          fmt::format("plugin {} does not support this strategy: {}", plugin.id, reason));
    });
  } catch (const Rejection&) {
    throw;
  } catch (const InputError& error) {
    throw PluginError(fmt::format("{}: in {}: {}", plugin.path, what, error.what()));
  }
}

Hook instantiate(const Plugin& plugin, const std::shared_ptr<Host>& host) {
  Hook hook{.id = plugin.id,
            .version = plugin.version,
            .path = plugin.path,
            .precedence = plugin.precedence};
  memest_registry registry{std::make_shared<Instance>(plugin, host), hook};
  Instance& instance = *registry.instance;
  try {
    memest_status status = MEMEST_ERROR;
    try {
      const InPlugin guard(plugin.path, "create");
      status = plugin.descriptor.create(&host_table(), &registry, &instance.state);
    } catch (...) {
      refuse("it threw an exception, which may not cross the plugin boundary");
    }
    instance.created = status == MEMEST_OK;
    if (registry.error) std::rethrow_exception(registry.error);
    if (!instance.created) refuse("it returned status {}", status);
  } catch (const InputError& error) {
    throw PluginError(fmt::format("{}: in create: {}", plugin.path, error.what()));
  }
  return hook;
}

}  // namespace memest
