#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "job/choices.hpp"

namespace memest {

/// How long a term's bytes live, or what it counts.
enum class Life : std::uint8_t {
  saved,           ///< Per micro-batch, from forward until backward passes this point.
  held,            ///< Throughout, between steps too.
  gradient,        ///< From the start or from the first backward, as the runtime says.
  during_passes,   ///< Once, through all forward and backward passes of a step.
  between_steps,   ///< From the optimizer step until the next step starts.
  forward_temp,    ///< During one operation.
  backward_temp,   ///< During one operation.
  update_temp,     ///< During the optimizer step.
  buffer,          ///< Through this layer's forward, and through its backward.
  forward_buffer,  ///< Through this layer's forward.
  backward_buffer,
  new_gradient,       ///< Made by one operation. A first backward keeps it; a later one adds it up.
  until_block_end,    ///< From this point of backward to the end of this layer's.
  until_chunk_end,    ///< From this point of backward to the end of the chunk's.
  until_forward_end,  ///< From this point of forward to the end of the chunk's.
  on_host,
  flops,
  // Counts of parameters, by what splits them.
  dense,       ///< tp
  replicated,  ///< nothing
  routed,      ///< ep x etp
  shared,      ///< tp
};

constexpr bool counts_parameters(Life life) { return life >= Life::dense; }
constexpr bool is_made_in_backward(Life life) {
  return life == Life::backward_temp ||
         (life >= Life::new_gradient && life <= Life::until_chunk_end);
}

/// The lifetimes that plugins and the API can name, in the order of their constants. The first
/// stands for the slot's own.
constexpr std::array<std::optional<Life>, 12> kPublicLives = {
    std::nullopt,       Life::saved,         Life::held,        Life::gradient,
    Life::forward_temp, Life::backward_temp, Life::update_temp, Life::dense,
    Life::replicated,   Life::routed,        Life::shared,      Life::flops};

enum class Category : std::uint8_t {
  weights,
  gradients,
  optimizer,
  attention,
  ffn,
  norm,
  layer,
  embedding,
  output,
  checkpoints,
  all_gather,
  all_to_all,
  pipeline,
  workspace,
};
inline constexpr std::array kCategoryNames = {
    "weights",   "gradients", "optimizer",   "attention",  "ffn",        "norm",     "layer",
    "embedding", "output",    "checkpoints", "all_gather", "all_to_all", "pipeline", "workspace"};

constexpr bool is_static(Category category) { return category <= Category::optimizer; }

struct Binding;

/// One named tensor, buffer or count.
struct Term {
  const char* name;
  double size;
  const Binding* source;
  Life life;
  Category category;
  bool joins = false;       ///< A temporary of the same operation as the term before it.
  bool dropped = false;     ///< Not kept on the device: it is rebuilt or fetched for backward.
  bool offloaded = false;   ///< It waits on the host.
  bool comes_last = false;  ///< Appears after the layer's backward; a gradient, after all of it.
};

/// One parameter tensor, or a plain count from a formula that gives no shape.
struct Parameter {
  enum class Kind : std::uint8_t { count, matrix, table, vector, router, adapter };

  const char* name;
  double count;  ///< Of the whole model: unsplit and unpadded.
  double local;  ///< On one device before data-parallel sharding, padding included.
  Life split;
  Kind kind = Kind::count;
  bool trainable = true;
  Bits targets = 0;   ///< The LoRA targets that name it.
  double inputs = 0;  ///< A matrix's shape on one device; one expert's, for the experts.
  double outputs = 0;
};

}  // namespace memest
