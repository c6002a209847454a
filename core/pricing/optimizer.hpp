#pragma once

#include "pricing/call.hpp"
#include "support/expression.hpp"

namespace memest {

/// One tensor of an optimizer's state or of its step, for some of the trained weights.
struct OptimizerTensor {
  /// `matrices` are the layers', so not the vocabulary's two. The last two are one for each stage.
  enum class Of : std::uint8_t { all, matrices, others, largest, largest_matrix };
  static constexpr std::string_view kOf = "all matrices others largest largest_matrix";

  std::string name;
  Of of = Of::all;
  Expression bytes;  ///< Per element, over the job's variables.
  /// Elements for a weight of `rows` x `columns`, which no rank shares out. Without it, and for a
  /// weight that has no shape, there is one for each of the weight's own.
  std::optional<Expression> elements;
  bool is_paged = true;  ///< Under `paged_optimizer`.

  bool is_per_stage() const { return of == Of::largest || of == Of::largest_matrix; }
};

/// What an optimizer's file says; docs/data-files.md has its keys.
struct Optimizer {
  Value file;  ///< Merged over its base's.
  std::vector<OptimizerTensor> state;
  std::vector<OptimizerTensor> step;  ///< Alive together, during the update.
  bool counts_steps = false;          ///< In PyTorch it keeps a counter for each tensor.

  bool depends_on_shapes() const {
    return std::ranges::any_of(
        state, [](const OptimizerTensor& tensor) { return tensor.elements.has_value(); });
  }
};

/// A block's master weights and optimizer state.
void optimizer_state(Call& c);

// In a `rank` slot.

/// The state that a stage holds once, and the temporaries of the step.
void optimizer_temporaries(Call& c);
/// The two halves of that, and the bytes of the second.
void optimizer_stage_state(Call& c);
void optimizer_step_tensors(Call& c);
double optimizer_step_bytes(Call& c);
/// The bytes that the step takes for each element that it updates; 0 if it depends on more.
double optimizer_step_bytes_per_element(Call& c);

}  // namespace memest
