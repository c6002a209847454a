#pragma once

#include "pricing/call.hpp"

// The formulas that every runtime shares.

namespace memest {

std::span<const Builtin> parameter_builtins();
std::span<const Builtin> state_builtins();
std::span<const Builtin> layer_builtins();
std::span<const Builtin> communication_builtins();
std::span<const Builtin> flop_builtins();
std::span<const Builtin> vision_builtins();

// Those that others build on.

void layer_activations(Call& c);
/// Prices `parts` as all that a layer keeps, with recompute and offload applied.
void as_whole_layer(Call& c, const std::function<void()>& parts);

/// Emits an operation's weights, with their adapters.
void count_parameters(Call& c, const Operation& operation);

/// Gathered or cast weights of this width, and gradients on their way to their shards.
void weight_buffers(Call& c, double element_bytes);

}  // namespace memest
