// Weights, gradients and optimizer state, from what a block's params slot gave.

#include "pricing/state.hpp"

#include "pricing/builtins.hpp"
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
  return c.fp8() == Fp8::mxfp8 ? 2 * fp8_bytes(c) : 2;
}

/// Elements on one device of the parameters that `chosen` picks, sharded or not.
template <class Chosen>
double elements_if(Call& c, bool sharded, Chosen chosen) {
  double count = 0;
  for (const Parameter& parameter : c.parameters()) {
    const double shard = parameter.split == Life::routed ? c.expert_shard() : c.dense_shard();
    if (chosen(parameter)) count += parameter.local / (sharded ? shard : 1);
  }
  return count;
}

bool is_matrix(const Parameter& parameter) { return parameter.kind == Parameter::Kind::matrix; }

/// Muon takes every trained matrix but the two of the vocabulary.
bool is_muon_matrix(const Parameter& parameter) {
  return parameter.trainable && parameter.kind != Parameter::Kind::table &&
         parameter.kind != Parameter::Kind::vector;
}

bool is_adapter(const Parameter& parameter) { return parameter.kind == Parameter::Kind::adapter; }

/// bitsandbytes: NF4 has a scale for each 64 weights, itself quantised in blocks of 256; int8 has
/// one for each row, which is too little to count.
double quantized_bytes(Call& c) {
  return c.quantize() == Quantization::nf4 ? 0.5 + (1 + kFp32 / 256) / 64 : 1;
}

void weights(Call& c) {
  const bool sharded = c.sharding() >= Sharding::zero3;
  auto [dense, experts] = elements(c, &ParameterGroup::local, sharded);
  const Life life = c.offload_params() ? Life::on_host : Life::held;
  if (c.lora_rank() > 0) {
    const double adapters = elements_if(c, sharded, is_adapter);
    c.emit("LoRA adapters", life, adapters * c.adapter_bytes());
    dense = std::max(0.0, dense - adapters);
  }
  if (c.quantize() != Quantization::none) {
    // Stacked experts are no linear layers, so they stay as they are.
    const double matrices = elements_if(c, sharded, [](const Parameter& parameter) {
      return is_matrix(parameter) && parameter.split != Life::routed;
    });
    c.emit("quantised weights", life, matrices * quantized_bytes(c));
    dense = std::max(0.0, dense - matrices);
  } else if (c.fp8() != Fp8::none) {
    const double matrices = elements_if(c, sharded, is_matrix);
    c.emit("weights in FP8", life, matrices * fp8_weight_bytes(c));
    if (c.fp8_weights())
      return c.emit("weights", life, std::max(0.0, dense + experts - matrices) * c.weight_bytes());
  }
  c.emit("weights", life, dense * c.weight_bytes());
  c.emit("expert weights", life, experts * c.weight_bytes());
}

/// Adafactor keeps a row and a column of second moments for a matrix, and all of them for a vector.
double factored_moments(Call& c) {
  double count = 0;
  for (const Parameter& parameter : c.parameters()) {
    if (!parameter.trainable) continue;
    const double matrix = parameter.inputs * parameter.outputs;
    count += matrix > 0 ? parameter.local / matrix * (parameter.inputs + parameter.outputs)
                        : parameter.local;
  }
  return count;
}

void optimizer_state(Call& c) {
  const auto [dense, experts] = elements(c, &ParameterGroup::trainable, true);
  const double updated = dense + experts;
  double one_moment = c.optimizer() == Optimizer::sgd ? updated : 0;
  if (c.optimizer() == Optimizer::muon)
    one_moment = std::min(updated, elements_if(c, true, is_muon_matrix));
  const double moved = c.offload_optimizer() ? c.offload_fraction() : 0;
  const auto state = [&](const char* name, double bytes) {
    c.emit(name, Life::held, bytes * (1 - moved));
    c.emit(name, Life::on_host, bytes * moved);
  };
  state("master weights", updated * c.master_bytes());
  state("momentum", one_moment * c.moment_bytes());
  if (c.optimizer() == Optimizer::adafactor) {
    state("Adafactor's factored moments", factored_moments(c) * kFp32);
  } else {
    // bitsandbytes has a scale for each 256 of its 8-bit moments.
    const double bytes =
        c.optimizer() == Optimizer::adamw_8bit ? 1 + kFp32 / 256 : c.moment_bytes();
    state("Adam moments", 2 * (updated - one_moment) * bytes);
  }
  if (is_eager_pytorch(c.job()) && c.optimizer() <= Optimizer::adamw_foreach &&
      !uses_deepspeed(c.job())) {
    state("Adam's step counters", kFp32 * static_cast<double>(std::ranges::count(
                                              c.parameters(), true, &Parameter::trainable)));
  }
  if (uses_deepspeed(c.job())) return;  // its step makes that copy piece by piece
  c.emit("gradients in fp32, for the update", Life::between_steps,
         updated * (1 - moved) * c.gradient_copy_bytes(), Category::gradients);
}

template <class Size>
double largest_on_stage(Call& c, Size size) {
  double largest = 0;
  for (const BlockRun& run : c.stage()) {
    for (const Parameter& parameter : run.block->parameters)
      largest = std::max(largest, size(parameter));
  }
  return largest;
}

/// Muon works on one whole matrix at a time, and deals whole matrices to the ranks.
void muon_buffers(Call& c) {
  const double largest = largest_on_stage(c, [](const Parameter& parameter) {
    return is_muon_matrix(parameter) ? parameter.inputs * parameter.outputs : 0;
  });
  c.emit("Newton-Schulz: the normalised matrix, the result and two scaled copies",
         Life::update_temp, 4 * largest * c.tp() * kFp32);
  if (c.dense_shard() == 1) return;
  c.emit("Muon: the busiest rank's extra matrix", Life::held,
         largest * (c.master_bytes() + c.moment_bytes()), Category::optimizer);
}

}  // namespace

void gradients(Call& c) {
  const auto [dense, experts] = elements(c, &ParameterGroup::trainable, c.shard_gradients());
  const Life life = c.offload_params() ? Life::on_host : Life::gradient;
  c.emit("gradients", life, dense * c.gradient_bytes());
  c.emit("expert gradients", life, experts * c.gradient_bytes());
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

void optimizer_temporaries(Call& c) {
  if (c.optimizer() == Optimizer::muon) return muon_buffers(c);
  if (c.optimizer() == Optimizer::adafactor && !c.offload_optimizer()) {
    const double largest = largest_on_stage(
        c, [](const Parameter& parameter) { return parameter.trainable ? parameter.local : 0; });
    // transformers' Adafactor also widens a 16-bit weight and its gradient.
    const double copies = c.gradient_bytes() < kFp32 ? 4 : 2;
    c.emit("Adafactor's update of the largest tensor", Life::update_temp,
           copies * largest / c.dense_shard() * kFp32);
  }
  if (c.optimizer() != Optimizer::adamw_foreach || c.offload_optimizer()) return;
  const auto [dense, experts] = updated_on_stage(c);
  c.emit("square roots of the second moments", Life::update_temp,
         (dense + experts) * c.moment_bytes());
}

std::span<const Builtin> state_builtins() {
  static constexpr std::array builtins = {
      MEMEST_BUILTIN(weights, held), MEMEST_BUILTIN(gradients, gradient),
      MEMEST_BUILTIN(optimizer_state, held), MEMEST_BUILTIN(optimizer_temporaries, update_temp)};
  return builtins;
}

}  // namespace memest
