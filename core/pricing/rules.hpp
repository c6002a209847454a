#pragma once

#include "job/job.hpp"
#include "pricing/term.hpp"

// What the formulas that all runtimes share ask of the job's own.

namespace memest {

class Call;

/// A tensor that lives for one operation.
struct Temp {
  const char* name;
  double bytes;
};

/// Who shares state out over the data-parallel ranks, and how. `sharding` says only what is shared
/// out. This one works in place, as Megatron's distributed optimizer and MindSpore's do.
class Scheme {
 public:
  struct Traits {
    bool casts_whole_model =
        false;                  ///< It gathers weights in the compute type, so nothing autocasts.
    bool counts_steps = false;  ///< PyTorch's optimizers keep a counter for each tensor.
    bool copies_gradients_in_pieces = false;  ///< Else their fp32 copy is made whole, and lasts.
    bool keeps_one_type = false;              ///< Gradients and adapters are in the weights' type.
  };

  constexpr explicit Scheme(Traits own) : traits(own) {}
  virtual ~Scheme() = default;

  /// A block's `grads` and `comm.dp` slots.
  virtual void gradients(Call& c) const;
  virtual void block_buffers(Call& c) const;
  /// `rank.buckets` and `rank.optimizer_step`.
  virtual void stage_buffers(Call& /*c*/) const {}
  virtual void optimizer_step(Call& c) const;
  /// The gradient of this many weights, at the operation of an eager backward that makes it.
  virtual void new_gradient(Call& c, double weights) const;
  /// Bytes per element of that gradient.
  virtual double new_gradient_bytes(Call& c) const;

  const Traits traits;
};

class PricingRules {
 public:
  virtual ~PricingRules() = default;

  virtual const Scheme& scheme(const Job& job) const;
  /// Else a gradient appears in its first backward.
  virtual bool preallocates_gradients(const Job& job) const = 0;
  /// Emits what these operations of one part keep for backward, and their temporaries.
  virtual void keep(Call& c, Operations operations) const = 0;

  /// Whether it heeds `offload_ops`.
  virtual bool offloads_operations() const { return false; }
  /// Whether backward makes each gradient as it passes the weight, as eager PyTorch does.
  virtual bool is_eager() const { return false; }
  /// Where it does: marks that it makes this share of the block's gradients, beside a temporary.
  virtual void make_gradients(Call& /*c*/, double /*share*/, Temp /*beside*/) const {}
  /// Whether grouped experts run in their weights' type under autocast.
  virtual bool experts_escape_autocast() const { return false; }
};

/// A formula of the core. The runtimes' files bind these to slots by name.
struct Builtin {
  const char* name;
  Meaning natural;  ///< It fits the slots whose plain number means this.
  void (*price)(Call&);
};

#define MEMEST_BUILTIN(name, natural) \
  Builtin { #name, meaning::natural, name }

}  // namespace memest
