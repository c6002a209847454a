#pragma once

#include "runtimes/runtime.hpp"

namespace memest {

/// Eager PyTorch, as transformers runs it.
class Torch : public Runtime {
 public:
  using Runtime::Runtime;

  const Scheme& scheme(const Job& job) const override;
  void keep(Call& c, Operations operations) const override;
  bool is_eager() const override { return true; }
  void make_gradients(Call& c, double share, Temp beside) const override;
  bool experts_escape_autocast() const override { return true; }
  const char* refusal(const Job& job) const override;
  const char* refusal_at(Field axis, const Job& job) const override;
  const char* caveat(const Job& before, const Job& after) const override;

 private:
  /// Whether the job has a tp or cp that the framework leaves to another library.
  bool borrows_degrees(const Job& job) const;
  void derive_types(Job& job) const override;
};

class Torchtitan : public Torch {
 public:
  using Torch::Torch;

  bool experts_escape_autocast() const override { return false; }
  const char* refusal(const Job& job) const override;
  const char* refusal_at(Field axis, const Job& job) const override;
};

class Automodel : public Torch {
 public:
  using Torch::Torch;

  const char* refusal(const Job& job) const override;
};

std::span<const Builtin> torch_layer_builtins();
std::span<const Builtin> torch_stage_builtins();

}  // namespace memest
