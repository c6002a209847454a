// What both Mamba mixers need: the job's sizes, and a way to list operations and tensors.
#pragma once

#include <initializer_list>

#include "memest/plugin.hpp"

namespace mamba {

using memest::plugin::Call;

constexpr double kFp32 = 4;

/// One micro-batch. Under cp, ranks trade their piece of the sequence for a share of the channels.
struct Batch {
  double layers;
  double sequences;
  double length;
  double ranks;  ///< Those that share out the channels: tp x cp.
  double hidden;
  double bytes;  ///< Of an activation.
  bool has_autograd;
  bool trains;
  bool autocasts;
  bool is_checkpointed;
  bool wants_reference;

  double tokens() const { return sequences * length; }
  bool is_plain() const { return has_autograd && wants_reference; }
  /// Whether a cast to fp32 makes a new tensor.
  bool upcasts() const { return bytes < kFp32; }
};

struct Tensor {
  const char* name;
  double bytes;
};
using Tensors = std::initializer_list<Tensor>;

/// Takes a mixer's steps in forward order. Without a call it only finds their highest sum.
class Steps {
 public:
  explicit Steps(Call* call = nullptr) : call_(call) {}

  void add(const memest_operation& operation);
  /// `count` parameters that tp shares out.
  void weights(const char* name, double count);
  void saved(const char* name, double bytes);
  void forward(Tensors together) { temporaries(MEMEST_FWD_TEMP, together); }
  void backward(Tensors together) { temporaries(MEMEST_BWD_TEMP, together); }
  double peak() const { return peak_; }
  double kept() const { return saved_; }

 private:
  void temporaries(int32_t term_class, Tensors together);

  Call* call_;
  double saved_ = 0;
  double peak_ = 0;
};

inline double only_if(bool exists, double size) { return exists ? size : 0; }
inline uint32_t flag_if(bool holds, uint32_t flag) { return holds ? flag : 0; }

/// A property that counts something. Throws unless it is a whole number above 0.
double count_of(Call& call, const char* name);

struct Part {
  const char* name;
  const char* yaml;
  void (*describe)(Call&, const Batch&, Steps&);
  bool is_in_mindspeed;  ///< Whose plain scan is the reference one outside transformers.
};
extern const Part kMamba1;
extern const Part kMamba2;

}  // namespace mamba
