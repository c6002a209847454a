#pragma once

#include "pricing/optimizer.hpp"
#include "pricing/shapes.hpp"

// What the stages of DeepSpeed's ZeRO share.

namespace memest::zero {

constexpr double kFp64 = 8;

/// Elements of each tensor that a parameter stands for. A layer's experts are stacked in one.
inline double tensor_size(const Parameter& parameter) {
  const double matrix = parameter.inputs * parameter.outputs;
  return parameter.is_routed() || matrix == 0 ? parameter.local : std::min(matrix, parameter.local);
}

/// Elements on one device, before ZeRO shares them out.
struct Tally {
  double trained = 0;
  double partition = 0;  ///< This rank's share of `trained`.
  double largest_trained = 0;
  double first_trained = 0;  ///< In the tensor whose gradient comes last.

  void add(Call& c, const std::vector<Parameter>& parameters, double copies = 1) {
    for (const Parameter& parameter : parameters) {
      if (!parameter.trainable) continue;
      if (trained == 0) first_trained = tensor_size(parameter);
      trained += copies * parameter.local;
      partition +=
          copies * parameter.local / (parameter.is_routed() ? c.expert_shard() : c.dense_shard());
      largest_trained = std::max(largest_trained, tensor_size(parameter));
    }
  }
};

inline Tally tally_of_block(Call& c) {
  Tally tally;
  tally.add(c, c.parameters());
  return tally;
}

inline Tally tally_of_stage(Call& c) {
  Tally tally;
  for (const auto& [block, count] : c.stage()) tally.add(c, block->parameters, count);
  return tally;
}

/// Of this many elements, in the weights' type.
inline void buffer(Call& c, const char* name, Life life, double elements) {
  c.emit(name, life, elements * c.weight_bytes(), Category::all_gather);
}

/// The gradients of the master weights that an offloaded optimizer updates.
inline void host_gradients(Call& c, double partition) {
  c.emit("the master weights' gradients", Life::on_host,
         partition * c.offload_fraction() * std::max(c.master_bytes(), c.gradient_bytes()));
}

/// A gradient that overfills the bucket starts its reduction, which works on a copy.
inline void bucket_reduction(Call& c) {
  const Tally block = tally_of_block(c);
  const double bucket = c.zero_reduce_bucket();
  if (c.key().role != Role::layer || block.trained * c.layers() <= bucket) return;
  double bucketed = 0;
  for (const Parameter& parameter : c.parameters()) {
    if (parameter.trainable && tensor_size(parameter) <= bucket) bucketed += parameter.local;
  }
  // A tensor that is larger than the bucket empties it, so it then holds one layer's at most.
  const double copied = block.largest_trained > bucket ? std::min(bucket, bucketed) : bucket;
  c.backward({{"one weight's whole gradient", block.largest_trained * c.weight_bytes()},
              {"the bucket's copy, for its reduction", copied * c.weight_bytes()}});
}

/// A gradient that is larger than the bucket is reduced only when the next one has been made.
inline void waiting_gradient(Call& c, double weights) {
  if (c.key().role == Role::layer && weights > c.zero_reduce_bucket())
    buffer(c, "a gradient larger than the bucket, waiting", Life::backward_temp, weights);
}

/// Tensors that are alive together between the end of backward and the end of the update.
struct Phase {
  std::vector<Temp> temps;
  double freed = 0;  ///< Bytes that count as gradients throughout, but are gone by then.

  double bytes() const {
    double total = -freed;
    for (const Temp& temp : temps) total += temp.bytes;
    return total;
  }
};

/// Each phase frees its temporaries before the next, so only the largest counts.
inline void largest_phase(Call& c, std::initializer_list<Phase> phases) {
  optimizer_step_bytes_per_element(c) > 0 ? optimizer_stage_state(c) : optimizer_temporaries(c);
  const Phase& largest = *std::ranges::max_element(phases, {}, &Phase::bytes);
  double freed = largest.freed;
  for (const Temp& temp : largest.temps) {
    if (temp.bytes > freed)
      c.emit(temp.name, Life::update_temp, temp.bytes - freed, Category::gradients);
    freed = std::max(0.0, freed - temp.bytes);
  }
}

}  // namespace memest::zero
