#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "model/operation.hpp"

namespace memest {

/// What a number in a slot stands for.
struct Meaning {
  enum class Unit : std::uint8_t { bytes, parameters, count };

  Unit unit;
  Life life = Life::held;      ///< Of bytes.
  Split split = Split::dense;  ///< Of parameters.

  constexpr bool is(Life other) const { return unit == Unit::bytes && life == other; }
  constexpr bool counts_parameters() const { return unit == Unit::parameters; }
  /// Whether a formula for the one can be bound to a slot of the other.
  constexpr bool suits(const Meaning& other) const {
    return unit == other.unit && life == other.life;
  }
};

namespace meaning {
constexpr Meaning bytes(Life life) { return {Meaning::Unit::bytes, life}; }
constexpr Meaning parameters(Split split) {
  return {.unit = Meaning::Unit::parameters, .split = split};
}
constexpr Meaning saved = bytes(Life::saved);
constexpr Meaning held = bytes(Life::held);
constexpr Meaning gradient = bytes(Life::gradient);
constexpr Meaning buffer = bytes(Life::buffer);
constexpr Meaning update_temp = bytes(Life::update_temp);
constexpr Meaning dense = parameters(Split::dense);
constexpr Meaning replicated = parameters(Split::replicated);
constexpr Meaning routed = parameters(Split::routed);
constexpr Meaning shared = parameters(Split::shared);
constexpr Meaning flops{Meaning::Unit::count};
}  // namespace meaning

/// What the classes of plugin.h and of the API mean, by their numbers. The first stands for the
/// slot's own.
constexpr std::array<std::optional<Meaning>, 15> kPublicClasses = {
    std::nullopt,
    meaning::saved,
    meaning::held,
    meaning::gradient,
    meaning::bytes(Life::forward_temp),
    meaning::bytes(Life::backward_temp),
    meaning::update_temp,
    meaning::dense,
    meaning::replicated,
    meaning::routed,
    meaning::shared,
    meaning::flops,
    meaning::bytes(Life::on_host),
    meaning::bytes(Life::until_chunk_end),
    meaning::bytes(Life::outside_pool)};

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

constexpr bool is_static(Category category) {
  return category == Category::weights || category == Category::gradients ||
         category == Category::optimizer;
}

struct Binding;

/// One named tensor or buffer.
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
  bool graphed = false;     ///< It lies in the private pool of CUDA graphs.
};

/// Forward FLOPs; in `schedule.micro_factor`, micro-batches.
struct Work {
  const char* name;
  double size;
  const Binding* source;
};

/// One parameter tensor, or a plain count from a formula that gives no shape.
struct Parameter {
  /// An `original` is the frozen matrix beside its trained copy.
  enum class Kind : std::uint8_t { count, matrix, table, vector, router, adapter, original };

  const char* name;
  double count;  ///< Of the whole model: unsplit and unpadded.
  double local;  ///< On one device before data-parallel sharding, padding included.
  Split split;
  Kind kind = Kind::count;
  bool trainable = true;
  double inputs = 0;  ///< A matrix's shape on one device; one expert's, for the experts.
  double outputs = 0;
  /// It asks for a gradient and never gets one, so the optimizer keeps nothing for it.
  bool lacks_gradient = false;

  bool is_routed() const { return split == Split::routed; }
};

}  // namespace memest
