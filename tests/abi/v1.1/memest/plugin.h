/* The contract between memest and its plugins: C99, version 1.
 *
 * A plugin is a shared library with one export, memest_plugin_v1. It links nothing of memest's;
 * all that it needs comes in the memest_host table.
 *
 * Ownership. Handles and strings that the host passes or returns are valid until the callback
 * returns. The host copies every string that it is given. Nothing is freed across the boundary,
 * and no exception may cross it.
 *
 * Loading. From minor version 1 on, `create` runs before any input is read, and what it adds with
 * `add_entry` is available to every job. Its customizers and formulas count only where it applies.
 *
 * Threads. `create` and `destroy` run alone. Callbacks must be pure, and may run concurrently
 * unless the descriptor says MEMEST_SERIAL.
 *
 * Errors. A host function that fails records why, and the callback then counts as failed whatever
 * it returns. So a plugin need not check each call.
 *
 * Growth. The major version is in the symbol's name. A minor version may add constants, slots and
 * fields, and members at the end of a struct. Anything else needs a new major version. A name that
 * a plugin declares hides any name that memest added after the plugin's minor version.
 */
#ifndef MEMEST_PLUGIN_H
#define MEMEST_PLUGIN_H

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MEMEST_ABI_MINOR 1

/* What a callback returns. */
typedef int32_t memest_status;
#define MEMEST_OK 0
#define MEMEST_PASS 1   /* No answer: use the formula below. What was emitted is discarded. */
#define MEMEST_REJECT 2 /* This strategy is not supported. A search goes on to the next. */
#define MEMEST_ERROR 3  /* The plugin cannot go on. memest stops; it never falls back. */

/* The class of a term. Sizes are bytes on one device. */
#define MEMEST_RESULT 0    /* What a plain number means in this slot. */
#define MEMEST_SAVED 1     /* Per micro-batch, from forward until backward passes this point. */
#define MEMEST_HELD 2      /* Once, throughout. */
#define MEMEST_GRAD 3      /* From the start or from its first backward, as the runtime says. */
#define MEMEST_FWD_TEMP 4  /* During one operation of forward. */
#define MEMEST_BWD_TEMP 5  /* During one operation of backward. */
#define MEMEST_STEP_TEMP 6 /* During the optimizer step. */
/* Counts of one layer's parameters before any sharding, by what splits them. */
#define MEMEST_PARAM_DENSE 7      /* tp */
#define MEMEST_PARAM_REPLICATED 8 /* nothing */
#define MEMEST_PARAM_ROUTED 9     /* ep x etp */
#define MEMEST_PARAM_SHARED 10    /* tp; a shared expert */
#define MEMEST_FLOPS 11           /* Forward, per micro-batch and device. */
#define MEMEST_HOST 12            /* Since 1.1. Once, in the host's memory. */
#define MEMEST_BWD_KEPT 13        /* Since 1.1. From this point of backward to the chunk's end. */
#define MEMEST_OUTSIDE_POOL 14    /* Since 1.1. Once; a library's own, outside the allocator. */

/* The actions of a schedule. Each chunk takes its micro-batches in order. */
#define MEMEST_FORWARD 0
#define MEMEST_BACKWARD 1
#define MEMEST_BACKWARD_INPUT 2
#define MEMEST_BACKWARD_WEIGHT 3 /* Follows an input pass, and releases its micro-batch. */

/* Flags of a descriptor. */
#define MEMEST_SERIAL 1U /* The host runs one of this plugin's callbacks at a time. */
#define MEMEST_EVERY_MODEL \
  2U /* Since 1.1. It applies to every module of every job, below the models' plugins. */

/* Since 1.1: what `add_entry` adds. docs/data-files.md has the keys of each kind's YAML. */
#define MEMEST_PART 0      /* YAML, a callback that lists the operations, or both. */
#define MEMEST_FAMILY 1    /* YAML. The name is the model type. */
#define MEMEST_RUNTIME 2   /* YAML. */
#define MEMEST_FORMAT 3    /* YAML, and perhaps a callback that reads on after its rules. */
#define MEMEST_DEVICE 4    /* YAML. */
#define MEMEST_OPTIMIZER 5 /* YAML. */
#define MEMEST_SCHEDULE 6  /* A callback as for `add_schedule`, and perhaps YAML. */

/* Since 1.1: what a note says. */
#define MEMEST_WARNING 0
#define MEMEST_ASSUMPTION 1
#define MEMEST_LEFT_OUT 2   /* A setting that changes memory and is not priced. */
#define MEMEST_CANNOT_RUN 3 /* In a customizer: `run` warns of this, and no plan has it. */

/* Since 1.1: the types of operation. The runtime knows what the first five keep. */
#define MEMEST_WEIGHTS 0    /* `outputs` parameters that are no matrix. */
#define MEMEST_LINEAR 1     /* A matrix of `inputs` x `outputs`. */
#define MEMEST_NORM 2       /* Over each `inputs` values of a tensor of `outputs`. */
#define MEMEST_ACTIVATION 3 /* With a gate, `inputs` is twice `outputs`. */
#define MEMEST_ATTENTION 4  /* `inputs` is the size of a query head, `outputs` of a value head. */
#define MEMEST_KERNEL 5     /* Anything else, such as a scan. Emit its tensors after it. */
#define MEMEST_TABLE 6      /* An embedding of `inputs` rows, each of `outputs`. */

/* Since 1.1: flags of an operation. */
#define MEMEST_CUT_OUTPUTS 1U /* tp shares out its outputs; of what is no matrix, both sides. */
#define MEMEST_CUT_INPUTS 2U  /* tp shares out a matrix's inputs. */
#define MEMEST_READS_INPUT \
  4U /* It reads the part's input, as the first does, not the last output. */
#define MEMEST_HAS_BIAS 8U
#define MEMEST_PER_EXPERT 16U /* Each routed expert has one, and etp stands for tp. */
#define MEMEST_DETACHED 32U   /* In eager PyTorch no gradient reaches it, and it keeps nothing. */
#define MEMEST_INPUT_IS_KEPT 64U /* Another operation keeps the tensor that this matrix reads. */

/* Since 1.1. One step of a layer. Widths are per token, before any split. Leave the rest zero. */
typedef struct memest_operation {
  uint32_t size; /* MEMEST_OPERATION_SIZE */
  int32_t type;
  const char* name;
  double inputs;
  double outputs;
  uint32_t flags;
  double heads;            /* tp must divide them, and a kernel's tp x cp. */
  double kv_heads;         /* Groups of those heads; 0 for one each. */
  double flops;            /* A kernel's, in forward and per token. */
  const char* lora_target; /* One of lora_targets. Every matrix answers to all_linear. */
  const char* recompute; /* Those of recompute_ops under which it runs again, and keeps nothing. */
  const char* offload;   /* Those of offload_ops under which what it keeps waits on the host. */
  const char* norm;      /* A norm's type, as the field `norm` has them; NULL for the model's. */
} memest_operation;

#define MEMEST_OPERATION_SIZE ((uint32_t)(offsetof(memest_operation, norm) + sizeof(const char*)))

typedef struct memest_registry memest_registry; /* Valid during `create`. */
typedef struct memest_call memest_call;         /* Valid during one callback. */

/* A customizer, a formula, a schedule, a part or a reader. `data` is the pointer given when it was
 * registered. */
typedef memest_status (*memest_callback)(memest_call* call, void* data);

/* The host's functions. The table lives as long as the plugin is loaded. */
typedef struct memest_host {
  uint32_t size; /* Of this struct, to the end of its last member. */
  uint32_t minor;

  /* ---- During `create`. Names are stable; ids hold only until `destroy`. ---- */

  /* The id of a field, an alias, a derived quantity or a property of the layer being priced. */
  int32_t (*field_id)(memest_registry* registry, const char* name);
  int32_t (*slot_id)(memest_registry* registry, const char* name);
  /* The name of the slot with this id, counting from 0, or NULL past the last. */
  const char* (*slot_name)(memest_registry* registry, int32_t slot);
  /* Adds a numeric field that users can set like any other, and returns its id. */
  int32_t (*declare_field)(memest_registry* registry, const char* name, double fallback,
                           const char* help);
  /* Adds a kind of layer, and returns its id. Bind its formulas as "slot@name". */
  int32_t (*declare_kind)(memest_registry* registry, const char* name);
  /* A customizer runs on a fresh copy of the job for each strategy. */
  memest_status (*add_customizer)(memest_registry* registry, memest_callback callback, void* data);
  /* `slot` may end in scopes: @none, @selective or @full; @dense or @moe; @KIND; @PART; @SCHEDULE.
   */
  memest_status (*bind)(memest_registry* registry, const char* slot, memest_callback callback,
                        void* data);
  /* The callback lists one stage's actions with `add_action`; it reads which from "stage". */
  memest_status (*add_schedule)(memest_registry* registry, const char* name,
                                memest_callback callback, void* data);

  /* ---- In any callback. ---- */

  /* A number, or 0 or 1 for a flag. A field that is unset reads as 0. */
  double (*get)(memest_call* call, int32_t field);
  /* Any field as users write it: a choice's name, a list as YAML, "null" when unset. */
  const char* (*get_text)(memest_call* call, int32_t field);
  /* The value at a dotted path of the input files, as `get_text` writes it, or NULL. */
  const char* (*config_text)(memest_call* call, const char* path);
  /* Gives the reason for MEMEST_REJECT or MEMEST_ERROR, and returns that status. */
  memest_status (*fail)(memest_call* call, memest_status status, const char* reason);

  /* ---- In a customizer. It may not write the strategy, and --set beats it.
   * In a reader, which may, `set` states what the file does and `set_default` what its framework
   * takes otherwise; `config_text` reads that file alone. ---- */

  memest_status (*set)(memest_call* call, int32_t field, double value);
  memest_status (*set_text)(memest_call* call, int32_t field, const char* yaml);
  /* The same, but only for a field that the input leaves out. */
  memest_status (*set_default)(memest_call* call, int32_t field, double value);
  memest_status (*set_default_text)(memest_call* call, int32_t field, const char* yaml);
  /* Layers count from 0, MTP layers last. */
  memest_status (*assign_kind)(memest_call* call, int32_t layer, int32_t kind);

  /* ---- In a formula; the first two in a part too. Emit in forward order. ---- */

  /* Temporaries of one class in a row are alive together, until `end_operation`. */
  memest_status (*emit)(memest_call* call, const char* name, int32_t term_class, double value);
  memest_status (*end_operation)(memest_call* call);
  /* Each runs a formula, emits its terms times `scale`, and returns their total before scaling.
   * A scale of 0 only measures. */
  double (*call_overridden)(memest_call* call, double scale);
  double (*call_slot)(memest_call* call, int32_t slot, double scale);

  /* ---- In a schedule. ---- */

  memest_status (*add_action)(memest_call* call, int32_t action, int32_t chunk);

  /* ---- Since 1.1, during `create`. ---- */

  /* As `field_id`, but an unknown name gives -1 and is no error. */
  int32_t (*find_field)(memest_registry* registry, const char* name);
  /* As `declare_field`, for text. Read it with `get_text`, and write it with `set_text`. */
  int32_t (*declare_text_field)(memest_registry* registry, const char* name, const char* fallback,
                                const char* help);
  /* Adds to the registry, whatever the model. `yaml` is parsed when the entry is first used. Pass
   * NULL for what its kind does not take. */
  memest_status (*add_entry)(memest_registry* registry, int32_t kind, const char* name,
                             const char* yaml, memest_callback callback, void* data);

  /* ---- Since 1.1, in any callback but a schedule. ---- */

  memest_status (*note)(memest_call* call, int32_t kind, const char* text);

  /* ---- Since 1.1, in a part or a formula. ---- */

  /* From a part's operations follow its parameters, adapters, activations and time. In a formula
   * it adds only what that slot holds. Tensors emitted after it belong to it. */
  memest_status (*add_operation)(memest_call* call, const memest_operation* operation);

  /* ---- Since 1.1, in a part. ---- */

  /* A property that the part's YAML declares: a number, or the index of its word. */
  double (*get_property)(memest_call* call, const char* name);
} memest_host;

/* What a plugin says of itself. It must outlive the plugin's loading, so make it static. */
typedef struct memest_plugin {
  uint32_t size;  /* MEMEST_PLUGIN_SIZE */
  uint32_t minor; /* The oldest minor version that it runs on. */
  const char* id;
  const char* version;
  /* The models that it applies to, ending with NULL. A job's name, else its model_type, must
   * equal one of them but for case and punctuation. */
  const char* const* models;
  uint32_t flags;
  /* Registers the callbacks. It may run several times, and each may leave its own `state`. */
  memest_status (*create)(const memest_host* host, memest_registry* registry, void** state);
  /* Frees one `state`. May be NULL. */
  void (*destroy)(void* state);
} memest_plugin;

#define MEMEST_PLUGIN_SIZE ((uint32_t)(offsetof(memest_plugin, destroy) + sizeof(void (*)(void*))))

/* The plugin defines this. */
__attribute__((visibility("default"))) const memest_plugin* memest_plugin_v1(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
