#pragma once

#include "runtimes/runtime.hpp"

namespace memest {

/// MindFormers and HyperParallel.
class MindSpore : public Runtime {
 public:
  using Runtime::Runtime;

  void keep(Call& c, Operations operations) const override;
  const char* refusal_at(Field axis, const Job& job) const override;
  void adapt(const Job& base, const Strategy& next, FieldChanges& changes) const override;

 private:
  std::optional<Paste> own_paste(const PasteInput& plan) const override;
};

std::span<const Builtin> mindspore_layer_builtins();
std::span<const Builtin> mindspore_stage_builtins();

}  // namespace memest
