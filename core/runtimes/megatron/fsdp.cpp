// Megatron-FSDP's buffers. A unit is one layer; the embedding and the output belong to none.

#include "runtimes/megatron/operations.hpp"

namespace memest::megatron {
namespace {

/// One block's parameters when they are whole. The bytes are of those that are kept sharded.
struct FsdpUnit {
  double elements = 0;
  double weights = 0;
  double quantized = 0;  ///< The part of `weights` that is gathered in FP8.
  double gradients = 0;
};

FsdpUnit fsdp_unit(Call& c, const std::vector<Parameter>& parameters, Fp8 recipe) {
  FsdpUnit unit;
  for (const Parameter& parameter : parameters) {
    unit.elements += parameter.local;
    if ((parameter.is_routed() ? c.expert_shard() : c.dense_shard()) == 1) continue;
    if (parameter.trainable && c.shard_gradients())
      unit.gradients += parameter.local * c.reduce_bytes();
    if (!shards_weights(c.sharding())) continue;
    const bool is_quantized =
        recipe != Fp8::none && c.fp8_weights() && parameter.kind == Parameter::Kind::matrix;
    const double bytes = parameter.local * (is_quantized ? fp8_bytes(c) : c.weight_bytes());
    unit.weights += bytes;
    unit.quantized += is_quantized ? bytes : 0;
  }
  return unit;
}

/// Whole gradients wait for their reduction until they pass this many elements, and gathering runs
/// half as far ahead.
double fsdp_window(Call& c, const FsdpUnit& unit) {
  constexpr double kLeast = 1e9;
  if (c.job().is_stated(Field::zero_reduce_bucket)) return c.zero_reduce_bucket();
  return shards_weights(c.sharding()) ? std::max(kLeast, 2 * unit.elements) : kLeast;
}

/// The layers that a pass finds before and after this one. A chunk's own are not known here, so in
/// a pipeline each count is the most that it can be.
std::pair<double, double> fsdp_neighbours(Call& c) {
  const double layers = c.layers() + c.mtp_layers();
  const double most = std::ceil(layers / (c.pp() * c.vpp())) - 1;
  const double before = c.at(Where::layer);
  return {std::min(before, most), std::clamp(layers - 1 - before, 0.0, most)};
}

/// The output's gradient is the first in the queue. A tied one waits for the embedding's instead.
void fsdp_output_gradient(Call& c, double later_layers, bool is_queued) {
  const bool is_tied = c.tie_embeddings() && c.pp() == 1;
  if (c.is(Where::is_last_chunk) && (is_tied || is_queued || later_layers == 0))
    c.emit("whole gradient of the output matrix", Life::backward_buffer, fsdp_table_gradient(c));
}

void fsdp_layer(Call& c, const FsdpUnit& unit) {
  const auto [earlier, later] = fsdp_neighbours(c);
  const bool makes_transposes =
      c.fp8() == Fp8::blockwise || (c.fp8() != Fp8::mxfp8 && c.device().fp8_needs_transpose);
  c.emit("FP8 transposes of the gathered weights", Life::backward_buffer,
         makes_transposes ? unit.quantized : 0);
  if (c.megatron_fsdp() == MegatronFsdp::double_buffered)
    return fsdp_output_gradient(c, later, false);

  const double window = fsdp_window(c, unit);
  const double ahead = std::ceil(window / 2 / unit.elements);
  const double queued = std::floor(window / unit.elements) + 1;
  c.emit("gathered weights", Life::buffer, unit.weights);
  c.emit("weights gathered ahead", Life::forward_buffer, std::min(ahead, later) * unit.weights);
  c.emit("weights gathered ahead", Life::backward_buffer, std::min(ahead, earlier) * unit.weights);
  c.emit("whole gradient, before its reduction", Life::backward_buffer, unit.gradients);
  c.emit("whole gradients, queued for their reduction", Life::backward_buffer,
         std::min(queued, later) * unit.gradients);
  fsdp_output_gradient(c, later, table_size(c) + (later - 1) * unit.elements <= window);
}

}  // namespace

double fsdp_table_gradient(Call& c) {
  const bool has_bucket = c.megatron_fsdp() != MegatronFsdp::none && c.shard_gradients() &&
                          c.dense_shard() > 1 && trains_all_weights(c);
  return has_bucket ? table_size(c) * c.reduce_bytes() : 0;
}

void fsdp_block_buffers(Call& c) {
  const FsdpUnit unit = fsdp_unit(c, c.parameters(), fp8_of_block(c));
  if (unit.weights + unit.gradients == 0) return;
  if (c.key().role == Role::layer) return fsdp_layer(c, unit);
  // Before June 2026, Megatron freed these between steps.
  c.held("gathered weights of the embedding and the output", unit.weights);
  if (c.key().role == Role::embedding)
    c.emit("whole gradient, before its reduction", Life::backward_buffer, unit.gradients);
}

void fsdp_double_buffers(Call& c) {
  if (c.megatron_fsdp() != MegatronFsdp::double_buffered) return;
  FsdpUnit largest;
  for (const BlockRun& run : c.stage()) {
    if (run.block->key.role != Role::layer) continue;
    const FsdpUnit unit = fsdp_unit(c, run.block->parameters, c.fp8());
    if (unit.elements > largest.elements) largest = unit;
  }
  c.held("two lasting buffers of gathered weights", 2 * largest.weights);
  c.held("two lasting buffers of their FP8 transposes",
         c.fp8() == Fp8::mxfp8 ? 2 * largest.quantized : 0);
  c.held("two lasting buffers of whole gradients", 2 * largest.gradients);
}

}  // namespace memest::megatron
