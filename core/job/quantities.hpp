#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "job/job.hpp"

// Sizes that follow from the fields. Formulas, expressions and plugins read them by name.

namespace memest {

/// 1 where the runtime is eager PyTorch.
inline double has_autograd(const Job& job) { return job.has_autograd ? 1 : 0; }

/// Pieces per sequence.
inline double seq_chunks(const Job& job) {
  return job.schedule().splits_sequence ? job.number(Field::seq_split) : 1;
}

/// Tokens that one device works on in one pass.
inline double tokens(const Job& job) {
  return job.sequences() *
         std::ceil(job.number(Field::seq) / (job.number(Field::cp) * seq_chunks(job)));
}

/// The ranks that the residual stream is split over.
inline double sp(const Job& job) { return job.sequence_parallel() ? job.number(Field::tp) : 1; }

/// Rows of the residual stream on one device.
inline double stream_tokens(const Job& job) { return std::ceil(tokens(job) / sp(job)); }

/// The ranks that the embedding and output matrices are split over.
inline double vocab_ranks(const Job& job) {
  return job.replicate_vocab() ? 1 : job.number(Field::tp);
}

/// Rows of the embedding matrix, with padding.
inline double vocab_rows(const Job& job) {
  if (job.is_set(Field::padded_vocab)) return job.number(Field::padded_vocab);
  const double multiple = job.number(Field::vocab_multiple) * vocab_ranks(job);
  return std::ceil(job.number(Field::vocab) / multiple) * multiple;
}

/// The ranks that hold the same routed expert.
inline double expert_dp(const Job& job) {
  return std::max(1.0, job.number(Field::devices) / (job.number(Field::pp) * job.number(Field::ep) *
                                                     job.number(Field::etp)));
}

/// The ranks that share out the state of a weight, given how many hold that weight.
inline double shard_ranks(const Job& job, double replicas) {
  if (job.sharding() == Sharding::none) return 1;
  const double ranks =
      std::max(1.0, replicas * job.number(Field::dp_shard) /
                        (job.number(Field::dp) * job.number(Field::shard_replicas)));
  return job.is_set(Field::shard_size) ? std::min(ranks, job.number(Field::shard_size)) : ranks;
}
inline double dense_shard(const Job& job) {
  return shard_ranks(job, job.number(Field::dp) * job.number(Field::cp));
}
inline double expert_shard(const Job& job) { return shard_ranks(job, expert_dp(job)); }

/// Bytes per quantised weight. In bitsandbytes, NF4 has a scale for each 64 weights, itself
/// quantised in blocks of 256, and int8 has one for each row, which is too little to count. GPTQ
/// and AWQ have a 16-bit scale and a 4-bit zero for each 128.
inline double bytes_per_quantized(const Job& job) {
  if (job.is_set(Field::quantized_bytes)) return job.quantized_bytes();
  if (job.quantize() == Quantization::int4) return 0.5 + 2.5 / 128;
  return job.quantize() == Quantization::nf4 ? 0.5 + (1 + 4.0 / 256) / 64 : 1;
}

/// Rows that one device's experts work on when routing is even: padded to capacity, or scaled by
/// `dropless_tok_factor`. Tensor-parallel experts each see the rows of their whole group.
double balanced_expert_rows(const Job& job);
/// The same on the busiest device, by `tokens_per_expert` where that is given.
double expert_rows(const Job& job);

struct Quantity {
  const char* name;
  double (*read)(const Job&);
  const char* help;
  /// For the names of MemEst that restate a field: that field, and its value for a number.
  Field field = Field::name;
  Value (*write)(double) = nullptr;
  int first_minor = 0;  ///< The minor version of the plugin ABI that first had it.
};
std::span<const Quantity> all_quantities();
const Quantity* find_quantity(std::string_view name);

/// What setting `name` to `value` means, where the name is a field, an alias or a quantity.
/// Gives nothing for an unknown name, and throws for a quantity that cannot be set.
std::optional<std::pair<Field, Value>> resolve_setting(std::string_view name, const Value& value);

}  // namespace memest
