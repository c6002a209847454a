#pragma once

#include "runtimes/runtime.hpp"

namespace memest {

/// Megatron-Core on Transformer Engine.
class Megatron : public Runtime {
 public:
  using Runtime::Runtime;

  void keep(Call& c, Operations operations) const override;
  bool offloads_operations() const override { return true; }
  const char* refusal(const Job& job) const override;
  const char* refusal_at(Field axis, const Job& job) const override;
  const char* caveat(const Job& before, const Job& after) const override;
  void adapt(const Job& base, const Strategy& next, FieldChanges& changes) const override;

 private:
  bool shares_kv_heads() const override { return true; }
  std::optional<Paste> own_paste(const PasteInput& plan) const override;
};

/// Whether any layer is recomputed in this mode, by `recompute` or by a count.
bool recomputes_any(const Job& job, Recompute mode);
/// Whether Megatron's interleaved schedule can group this many micro-batches.
bool can_interleave(const Job& job, Count micro_batches);

constexpr const char* kFusedLossCaveat =
    "the in-place loss is --cross-entropy-fusion-impl te, which Megatron-LM has refused since June "
    "2026";

std::span<const Builtin> megatron_layer_builtins();
std::span<const Builtin> megatron_stage_builtins();

/// Whether an indexer picks the keys of the job's latent attention.
inline bool is_sparse(const Job& job) {
  return to_number(job.properties()["latent_attention"]["chosen_keys"]).value_or(0) > 0;
}

}  // namespace memest
