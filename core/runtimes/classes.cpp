// Where each runtime that is written in C++ is named.

#include "pricing/builtins.hpp"
#include "runtimes/megatron/megatron.hpp"
#include "runtimes/mindspore/mindspore.hpp"
#include "runtimes/torch/torch.hpp"

namespace memest {

std::span<const RuntimeClass> runtime_classes() {
  static constexpr std::array classes = {RuntimeClass{"automodel", make_runtime<Automodel>},
                                         RuntimeClass{"megatron", make_runtime<Megatron>},
                                         RuntimeClass{"mindspore", make_runtime<MindSpore>},
                                         RuntimeClass{"torch", make_runtime<Torch>},
                                         RuntimeClass{"torchtitan", make_runtime<Torchtitan>}};
  return classes;
}

const std::vector<Builtin>& all_builtins() {
  static const std::vector<Builtin> all = [] {
    std::vector<Builtin> builtins;
    for (const std::span<const Builtin> file :
         {parameter_builtins(), state_builtins(), layer_builtins(), communication_builtins(),
          flop_builtins(), vision_builtins(), megatron_layer_builtins(), megatron_stage_builtins(),
          mindspore_layer_builtins(), mindspore_stage_builtins(), torch_layer_builtins(),
          torch_stage_builtins()}) {
      builtins.insert(builtins.end(), file.begin(), file.end());
    }
    return builtins;
  }();
  return all;
}

}  // namespace memest
