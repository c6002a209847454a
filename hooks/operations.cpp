#include "hooks/operations.hpp"

#include "job/fields.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

Operation::Type type_of(int32_t type) {
  switch (type) {
    case MEMEST_WEIGHTS: return Operation::Type::weights;
    case MEMEST_LINEAR: return Operation::Type::linear;
    case MEMEST_NORM: return Operation::Type::norm;
    case MEMEST_ACTIVATION: return Operation::Type::activation;
    case MEMEST_ATTENTION: return Operation::Type::attention;
    case MEMEST_KERNEL: return Operation::Type::kernel;
    case MEMEST_TABLE: return Operation::Type::table;
    default: refuse("{} is not a type of operation", type);
  }
}

Bits bits_of(Field field, const char* names) {
  if (names == nullptr) return 0;
  try {
    return static_cast<Bits>(check_value(field, names).number());
  } catch (const InputError& error) {
    refuse("{} {}", info(field).name, error.what());
  }
}

void check_sizes(const memest_operation& stated) {
  for (const double size :
       {stated.inputs, stated.outputs, stated.heads, stated.kv_heads, stated.flops}) {
    if (!is_size(size))
      refuse("it has a size of {}, but each must be finite and not negative", size);
  }
}

}  // namespace

Operation operation_of(const memest_operation* stated, double window, Norm usual_norm,
                       const std::function<const char*(std::string_view)>& keep) {
  if (stated == nullptr || stated->size < MEMEST_OPERATION_SIZE || stated->name == nullptr)
    refuse("an operation needs a name, and a size of MEMEST_OPERATION_SIZE");
  const auto has = [&](uint32_t flag) { return (stated->flags & flag) != 0; };
  try {
    check_sizes(*stated);
    if (has(MEMEST_CUT_INPUTS) && has(MEMEST_CUT_OUTPUTS))
      refuse("tp can cut only one of its sides");
    Operation operation{
        .type = type_of(stated->type),
        .name = keep(stated->name),
        .input_name = keep(fmt::format("input of {}", stated->name)),
        .source =
            has(MEMEST_READS_INPUT) ? Operation::Source::part_input : Operation::Source::previous,
        .inputs = stated->inputs,
        .outputs = stated->outputs,
        .split = has(MEMEST_PER_EXPERT) ? Split::routed : Split::dense,
        .bias = has(MEMEST_HAS_BIAS),
        .norm = stated->norm != nullptr ? static_cast<Norm>(bits_of(Field::norm, stated->norm))
                                        : usual_norm,
        .is_detached = has(MEMEST_DETACHED),
        .input_is_kept = has(MEMEST_INPUT_IS_KEPT),
        .targets = bits_of(Field::lora_targets, stated->lora_target) | target::all_linear,
        .rerun_by = bits_of(Field::recompute_ops, stated->recompute),
        .offloaded_by = bits_of(Field::offload_ops, stated->offload),
        .heads = {.count = stated->heads,
                  .key_value_count = stated->kv_heads > 0 ? stated->kv_heads : stated->heads,
                  .key_size = stated->inputs,
                  .value_size = stated->outputs,
                  .window = window},
        .flops = stated->flops};
    if (has(MEMEST_CUT_OUTPUTS)) operation.cut = Cut::outputs;
    if (has(MEMEST_CUT_INPUTS)) operation.cut = Cut::inputs;
    if (const char* lack = lack_of(operation)) refuse("it {}", lack);
    return operation;
  } catch (const InputError& error) {
    refuse("the operation {}: {}", in_quotes(stated->name), error.what());
  }
}

}  // namespace memest
