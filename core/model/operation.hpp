#pragma once

#include <span>

#include "job/choices.hpp"
#include "model/lifetime.hpp"

namespace memest {

/// Which ranks share out a weight.
enum class Split : std::uint8_t {
  dense,       ///< tp
  replicated,  ///< none
  routed,      ///< ep x etp
  shared,      ///< tp; a shared expert
};

/// Which side of an operation those ranks cut.
enum class Cut : std::uint8_t { none, outputs, inputs };

/// Where a built-in part has several slots, the one that an operation belongs to.
enum class Stretch : std::uint8_t { whole, qkv, core, projection, router, routed, shared };

/// The heads of attention, or of a kernel that tp must divide in the same way.
struct Heads {
  double count = 0;
  double key_value_count = 0;
  double key_size = 0;  ///< Of a query too.
  double value_size = 0;
  double window = 0;  ///< Tokens that a query sees; 0 for all.
  // Latent attention only.
  double latents = 0;     ///< The widths of the query's and the key-value latent, added.
  double plain_size = 0;  ///< The part of a key that is not rotated.

  bool is_latent() const { return latents > 0; }
};

/// A tensor that an operation states itself, since no runtime could know it. Bytes on one device.
struct OwnTensor {
  const char* name;
  Life life;
  double bytes;
  bool joins = false;  ///< A temporary that is alive together with the one before it.
};

/// One step of a layer. Widths are per token and of the whole model, before any split.
struct Operation {
  enum class Type : std::uint8_t {
    weights,     ///< `outputs` parameters that are no matrix.
    linear,      ///< A matrix of `inputs` x `outputs`.
    norm,        ///< Over each `inputs` of a tensor of `outputs`.
    activation,  ///< With a gate, `inputs` is twice `outputs`.
    attention,   ///< Over `heads`.
    route,       ///< A matrix of `inputs` x `outputs` experts, and the choice among those.
    kernel,      ///< Anything else, such as a scan. It states its own tensors and FLOPs.
  };
  /// What made its input.
  enum class Source : std::uint8_t { previous, part_input, norm, attention };

  Type type;
  const char* name;
  const char* input_name = "input";
  Source source = Source::previous;
  double inputs = 0;
  double outputs = 0;
  Cut cut = Cut::none;
  Split split = Split::dense;
  bool bias = false;
  Bits targets = 0;  ///< The LoRA targets that name it.

  /// Under these `recompute_ops` it runs again in backward, and keeps nothing.
  Bits rerun_by = 0;
  /// These rebuild only its cheap tensors: a matrix's or attention's input, an activation's steps.
  Bits rebuilt_by = 0;
  /// Under these `offload_ops` what it keeps waits on the host.
  Bits offloaded_by = 0;

  Heads heads = {};
  double flops = 0;  ///< A kernel's, in forward and per token.
  Stretch stretch = Stretch::whole;
  std::span<const OwnTensor> tensors = {};

  bool is_routed() const { return split == Split::routed; }
  bool is_gated() const { return inputs > outputs; }
  bool reads_part_input() const { return source == Source::part_input; }
};
using Operations = std::span<const Operation>;

}  // namespace memest
