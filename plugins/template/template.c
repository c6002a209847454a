/* A starting point for a plugin in plain C. It binds every slot, passes on each, and so changes
 * nothing. To make it yours: rename it, bind only the slots that differ, and emit their tensors. */

#include <memest/plugin.h>

static memest_status customize(memest_call* call, void* data) {
  /* To change a field: host->set(call, id, value), with an id from host->field_id in `create`. */
  (void)call;
  (void)data;
  return MEMEST_OK;
}

static memest_status formula(memest_call* call, void* data) {
  /* To price a slot: host->emit(call, "a name", MEMEST_SAVED, bytes), then return MEMEST_OK. */
  (void)call;
  (void)data;
  return MEMEST_PASS;
}

static memest_status create(const memest_host* host, memest_registry* registry, void** state) {
  (void)state;
  for (int32_t slot = 0; host->slot_name(registry, slot) != NULL; ++slot) {
    host->bind(registry, host->slot_name(registry, slot), formula, NULL);
  }
  return host->add_customizer(registry, customize, NULL);
}

const memest_plugin* memest_plugin_v1(void) {
  static const char* const models[] = {"template", NULL};
  static const memest_plugin plugin = {
      .size = MEMEST_PLUGIN_SIZE,
      .minor = MEMEST_ABI_MINOR,
      .id = "template",
      .version = "1.0",
      .models = models,
      .create = create,
  };
  return &plugin;
}
