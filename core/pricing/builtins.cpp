#include "pricing/builtins.hpp"

namespace memest {

const std::vector<Builtin>& all_builtins() {
  static const std::vector<Builtin> all = [] {
    std::vector<Builtin> builtins;
    for (const std::span<const Builtin> part :
         {parameter_builtins(), state_builtins(), layer_builtins(), communication_builtins(),
          flop_builtins(), megatron_layer_builtins(), megatron_stage_builtins(),
          mindspore_builtins(), vision_builtins(), torch_layer_builtins(), torch_stage_builtins(),
          torch_data_parallel_builtins()}) {
      builtins.insert(builtins.end(), part.begin(), part.end());
    }
    return builtins;
  }();
  return all;
}

const Builtin* find_builtin(std::string_view name) {
  for (const Builtin& builtin : all_builtins()) {
    if (builtin.name == name) return &builtin;
  }
  return nullptr;
}

}  // namespace memest
