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
  void adapt(const Job& base, const Strategy& next, FieldChanges& changes) const override;

 private:
  std::optional<Paste> own_paste(const PasteInput& plan) const override;
};

std::span<const Builtin> megatron_layer_builtins();
std::span<const Builtin> megatron_stage_builtins();

}  // namespace memest
