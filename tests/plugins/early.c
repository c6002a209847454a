/* A plugin of ABI 1.0 whose names memest has since taken. With a MODEL it gives every other layer a
 * kind that has no MLP; without one it is a chip's, and prices all MLPs. */

#include <memest/plugin.h>
#include <stdlib.h>

struct state {
  const memest_host* host;
  int32_t layers, pattern, kind_field, kind;
};

static const char* const models[] = {MODEL, NULL};

static memest_status customize(memest_call* call, void* data) {
  const struct state* state = data;
  const char* every = state->host->config_text(call, "early.every");
  const int32_t step = every != NULL ? (int32_t)strtol(every, NULL, 10) : 2;
  for (int32_t layer = 0; layer < state->host->get(call, state->layers); layer += step)
    state->host->assign_kind(call, layer, state->kind);
  return MEMEST_OK;
}

static memest_status own_mlp(memest_call* call, void* data) {
  const struct state* state = data;
  const double bytes =
      state->host->get(call, state->pattern) + state->host->get(call, state->kind_field);
  return state->host->emit(call, "early tensor", MEMEST_SAVED, bytes);
}

static memest_status chips_mlp(memest_call* call, void* data) {
  const struct state* state = data;
  return state->host->emit(call, "chip's tensor", MEMEST_SAVED, 7);
}

static memest_status create(const memest_host* host, memest_registry* registry, void** out) {
  struct state* state = malloc(sizeof *state);
  if (state == NULL) return MEMEST_ERROR;
  *out = state;
  state->host = host;
  host->declare_field(registry, "chunk_len", CHUNK, "");
  if (models[0] == NULL) return host->bind(registry, "ffn.activations", chips_mlp, state);
  state->layers = host->field_id(registry, "layers");
  state->pattern = host->declare_field(registry, "layer_pattern", 100, "");
  host->declare_field(registry, "kind", 1, "");
  state->kind_field = host->field_id(registry, "kind");
  state->kind = host->declare_kind(registry, "mlp");
  host->bind(registry, "ffn.activations@mlp", own_mlp, state);
  return host->add_customizer(registry, customize, state);
}

const memest_plugin* memest_plugin_v1(void) {
  static const memest_plugin plugin = {.size = MEMEST_PLUGIN_SIZE,
                                       .minor = MEMEST_ABI_MINOR,
                                       .id = ID,
                                       .models = models,
                                       .create = create,
                                       .destroy = free};
  return &plugin;
}
