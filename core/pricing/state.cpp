// Weights and gradients, from what a block's params slot gave.

#include "pricing/state.hpp"

#include "pricing/builtins.hpp"
#include "pricing/optimizer.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

Elements elements(Call& c, double ParameterGroup::*which, bool sharded) {
  const auto [dense, experts] = parameter_groups(c, c.parameters());
  return {std::ceil(dense.*which / (sharded ? dense.shard : 1)),
          std::ceil(experts.*which / (sharded ? experts.shard : 1))};
}

/// Bytes per element of a weight in FP8: one copy for forward, one transposed for backward where
/// the device or the recipe needs it, and their scales.
double fp8_weight_bytes(Call& c) {
  const bool per_tensor = c.fp8() == Fp8::delayed || c.fp8() == Fp8::tensorwise;
  if (per_tensor) return c.device().fp8_needs_transpose ? 2 : 1;
  return c.fp8() == Fp8::blockwise ? 2 : 2 * fp8_bytes(c);
}

/// Elements on one device of the parameters that `chosen` picks, sharded or not.
template <class Chosen>
double elements_if(Call& c, bool sharded, Chosen chosen) {
  double count = 0;
  for (const Parameter& parameter : c.parameters()) {
    const double shard = parameter.is_routed() ? c.expert_shard() : c.dense_shard();
    if (chosen(parameter)) count += parameter.local / (sharded ? shard : 1);
  }
  return count;
}

bool is_matrix(const Parameter& parameter) { return parameter.kind == Parameter::Kind::matrix; }

bool is_adapter(const Parameter& parameter) { return parameter.kind == Parameter::Kind::adapter; }

/// Returns the elements that are quantised.
Elements quantized_weights(Call& c, bool sharded, Life life) {
  // bitsandbytes keeps with each matrix the values of NF4, those of its scales, and an offset.
  constexpr double kCodeBooks = (16 + 256 + 1) * kFp32;
  const auto is_chosen = [&](const Parameter& parameter) {
    return is_matrix(parameter) && is_quantized(c, parameter.is_routed());
  };
  const double all = elements_if(c, sharded, is_chosen);
  const double routed = elements_if(c, sharded, [&](const Parameter& parameter) {
    return is_chosen(parameter) && parameter.is_routed();
  });
  c.read(Field::quantized_bytes);
  c.emit("quantised weights", life, all * bytes_per_quantized(c.job()));
  if (c.quantize() == Quantization::nf4 && !c.job().is_set(Field::quantized_bytes)) {
    c.emit("code books of the quantised weights", life,
           kCodeBooks * static_cast<double>(std::ranges::count_if(c.parameters(), is_chosen)));
  }
  return {all - routed, routed};
}

void weights(Call& c) {
  const bool sharded = shards_weights(c.sharding());
  auto [dense, experts] = elements(c, &ParameterGroup::local, sharded);
  const Life life = c.offload_params() ? Life::on_host : Life::held;
  if (c.lora_rank() > 0) {
    const double adapters = elements_if(c, sharded, is_adapter);
    c.emit("LoRA adapters", life, adapters * c.adapter_bytes());
    const double routed = elements_if(c, sharded, [](const Parameter& parameter) {
      return is_adapter(parameter) && parameter.is_routed();
    });
    dense = std::max(0.0, dense - adapters + routed);
    experts = std::max(0.0, experts - routed);
  }
  if (const std::optional<double> bytes = c.job().original_bytes) {
    const double original = elements_if(c, sharded, [](const Parameter& parameter) {
      return parameter.kind == Parameter::Kind::original;
    });
    c.emit("frozen original of a trained copy", life, original * *bytes);
    dense = std::max(0.0, dense - original);
  }
  if (c.quantize() != Quantization::none) {
    const Elements quantized = quantized_weights(c, sharded, life);
    dense = std::max(0.0, dense - quantized.dense);
    experts = std::max(0.0, experts - quantized.experts);
  } else if (fp8_of_block(c) != Fp8::none) {
    // Under Megatron-FSDP, each layer caches the copy that it makes of its gathered weights.
    const bool is_whole = !c.fp8_weights() && c.megatron_fsdp() != MegatronFsdp::none;
    const double matrices = elements_if(c, sharded && !is_whole, is_matrix);
    c.emit(c.fp8() == Fp8::nvfp4 ? "weights in FP4" : "weights in FP8", life,
           matrices * fp8_weight_bytes(c));
    if (c.fp8_weights())
      return c.emit("weights", life, std::max(0.0, dense + experts - matrices) * c.weight_bytes());
  }
  c.emit("weights", life, dense * c.weight_bytes());
  c.emit("expert weights", life, experts * c.weight_bytes());
}

void gradients(Call& c) {
  if (c.rules().is_eager() && c.optimizer_in_backward()) return;
  const auto [dense, experts] = trained_elements(c, c.shard_gradients());
  const Life life = c.offload_params() ? Life::on_host : Life::gradient;
  c.emit("gradients", life, dense * c.gradient_bytes());
  c.emit("expert gradients", life, experts * c.gradient_bytes());
}

}  // namespace

Elements trained_elements(Call& c, bool sharded) {
  return elements(c, &ParameterGroup::trainable, sharded);
}

Elements updated_on_stage(Call& c) {
  Elements updated{};
  for (const auto& [block, count] : c.stage()) {
    const auto [dense, experts] = parameter_groups(c, block->parameters);
    updated.dense += count * dense.trainable / dense.shard;
    updated.experts += count * experts.trainable / experts.shard;
  }
  return updated;
}

void Scheme::gradients(Call& c) const { memest::gradients(c); }
void Scheme::block_buffers(Call& c) const { weight_buffers(c, c.compute_bytes()); }
void Scheme::optimizer_step(Call& c) const { optimizer_temporaries(c); }
double Scheme::new_gradient_bytes(Call& c) const { return c.gradient_bytes(); }

void Scheme::new_gradient(Call& c, double weights) const {
  const double bytes = weights * c.gradient_bytes();
  if (c.optimizer_in_backward()) {
    c.emit("one weight's update", Life::backward_temp,
           weights * optimizer_step_bytes_per_element(c), Category::workspace);
    return c.emit("one weight's gradient", Life::backward_temp, bytes, Category::gradients);
  }
  if (c.shard_gradients() || c.offload_params())
    return c.emit("one weight's whole gradient", Life::backward_temp, bytes, Category::all_gather);
  c.emit("gradients", Life::new_gradient, bytes, Category::gradients);
}

const Scheme& PricingRules::scheme(const Job& /*job*/) const {
  static const Scheme in_place({});
  return in_place;
}

std::span<const Builtin> state_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(weights, held), MEMEST_BUILTIN(gradients, gradient),
      MEMEST_BUILTIN(optimizer_state, held), MEMEST_BUILTIN(optimizer_temporaries, update_temp)};
  return builtins;
}

}  // namespace memest
