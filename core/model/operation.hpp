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
enum class Stretch : std::uint8_t {
  whole,
  qkv,
  core,
  projection,
  router,
  into_latent,
  routed,
  from_latent,
  shared
};

/// What a router's softmax or sigmoid gives: a score for each expert, in fp32 or in the compute
/// type, or one for each chosen expert.
enum class Scores : std::uint8_t { fp32, narrow, chosen };

/// How PyTorch's attention gets its rotary cosines and sines. To interleave them, each layer makes
/// a copy.
enum class Rotary : std::uint8_t { shared, shared_fp32, interleaved, interleaved_fp32 };
constexpr bool is_copied_by_layers(Rotary rotary) {
  return rotary == Rotary::interleaved || rotary == Rotary::interleaved_fp32;
}

/// The heads of attention, or of a kernel that tp must divide in the same way.
struct Heads {
  double count = 0;
  double key_value_count = 0;
  double key_size = 0;  ///< Of a query too.
  double value_size = 0;
  double window = 0;          ///< Tokens that a query sees; 0 for all.
  double chosen = 0;          ///< Keys that an indexer picks for each query; 0 for all.
  bool borrows_keys = false;  ///< Its keys and values are an earlier layer's.
  bool lends_keys = false;    ///< Later layers borrow its own.
  Rotary rotary = Rotary::shared;
  // Latent attention only.
  double key_latent = 0;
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
    table,       ///< An embedding of `inputs` rows, each of `outputs`.
    linear,      ///< A matrix of `inputs` x `outputs`.
    norm,        ///< Over each `inputs` of a tensor of `outputs`.
    activation,  ///< With a gate, `inputs` is twice `outputs`.
    attention,   ///< Over `heads`.
    gate,        ///< Multiplies `outputs` values by the sigmoids of `inputs` others.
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
  Norm norm = Norm::rms;
  /// The loss does not reach it in eager PyTorch, so it keeps nothing and gets no gradient.
  bool is_detached = false;
  bool is_frozen = false;      ///< Something other than the optimizer sets its weights.
  bool input_is_kept = false;  ///< Another operation keeps the tensor that it reads.
  Bits targets = 0;            ///< The LoRA targets that name it.

  /// Under these `recompute_ops` it runs again in backward, and keeps nothing.
  Bits rerun_by = 0;
  /// These rebuild only its cheap tensors: a matrix's or attention's input, an activation's steps.
  Bits rebuilt_by = 0;
  /// Under these `offload_ops` what it keeps waits on the host.
  Bits offloaded_by = 0;

  Heads heads = {};
  Scores scores = Scores::fp32;  ///< A router's.
  bool follows_shared = false;   ///< A router that runs after the shared experts.
  bool takes_all_rows = false;   ///< Each expert works on every token, chosen or not.
  double flops = 0;              ///< A kernel's, in forward and per token.
  Stretch stretch = Stretch::whole;
  std::span<const OwnTensor> tensors = {};

  bool is_routed() const { return split == Split::routed; }
  bool is_gated() const { return inputs > outputs; }
  bool reads_part_input() const { return source == Source::part_input; }
};
using Operations = std::span<const Operation>;

/// What an operation from outside the core lacks for its type; null if nothing.
inline const char* lack_of(const Operation& operation) {
  using Type = Operation::Type;
  const bool needs_both = operation.type != Type::weights && operation.type != Type::kernel;
  if (needs_both && (operation.inputs == 0 || operation.outputs == 0))
    return "needs inputs and outputs";
  return operation.type == Type::attention && operation.heads.count < 1 ? "needs heads" : nullptr;
}

}  // namespace memest
