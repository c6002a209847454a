#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "pricing/call.hpp"

namespace memest {

/// A formula of the core. The runtimes in configs/ bind these to slots by name.
struct Builtin {
  const char* name;
  Life natural;  ///< It fits the slots whose plain number means this.
  void (*price)(Call&);
};

#define MEMEST_BUILTIN(name, natural) \
  Builtin { #name, Life::natural, name }

std::span<const Builtin> parameter_builtins();
std::span<const Builtin> state_builtins();
std::span<const Builtin> layer_builtins();
std::span<const Builtin> communication_builtins();
std::span<const Builtin> flop_builtins();
std::span<const Builtin> megatron_layer_builtins();
std::span<const Builtin> megatron_stage_builtins();
std::span<const Builtin> mindspore_builtins();
std::span<const Builtin> vision_builtins();
std::span<const Builtin> torch_layer_builtins();
std::span<const Builtin> torch_stage_builtins();
std::span<const Builtin> torch_data_parallel_builtins();

const std::vector<Builtin>& all_builtins();
const Builtin* find_builtin(std::string_view name);

// Built-ins that others build on.
void layer_activations(Call& c);
void sharded_state_buffers(Call& c);

/// Prices `parts` as all that a layer keeps, with recompute and offload applied.
void as_whole_layer(Call& c, const std::function<void()>& parts);

}  // namespace memest
