#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/choices.hpp"
#include "memest/value.hpp"

namespace memest {

/// A figure that is known only roughly.
struct Spread {
  double low = 0;
  double likely = 0;
  double high = 0;

  /// Applies `combine` to the low figures of `spreads`, then to their likely and their high ones.
  template <class Combine, class... Spreads>
  static Spread of(Combine combine, const Spreads&... spreads) {
    return {combine(spreads.low...), combine(spreads.likely...), combine(spreads.high...)};
  }
};

enum class CudnnAttention : std::uint8_t { always, unless_deterministic, never };
constexpr std::string_view kCudnnAttentions = "always unless_deterministic never";

/// What a device may be unable to run.
namespace feature {
enum : Bits { bf16 = 1U << 0U, flash_attention = 1U << 1U, fp8 = 1U << 2U };
}  // namespace feature
constexpr std::string_view kFeatures = "bf16 flash_attention fp8";

/// What `step_seconds` rests on. Bandwidths are bytes per second and device, in one direction.
struct Speeds {
  /// One level of the network.
  struct Level {
    double devices = 1;
    double bandwidth = 0;  ///< What collectives reach.
    double latency = 0;    ///< Seconds for one hop of a collective.
  };

  double flops = 0;  ///< Dense, in bf16.
  double fp8_speedup = 1;
  double fp4_speedup = 1;
  double matmul_efficiency = 1;
  double attention_efficiency = 1;
  double overlap_efficiency =
      1;  ///< The share of the shorter of two overlapped things that is saved.
  double memory_bandwidth = 0;
  double host_bandwidth = 0;
  double layer_launch = 0;  ///< Seconds that the host takes to issue a layer's three passes.
  Level node;
  Level rack;  ///< The node again, where no fast link joins several.
  Level fabric;
};

/// An accelerator: its memory, and what its libraries take of it. Sizes are bytes.
struct Device {
  std::string name;                ///< Empty for a file that is given by its path.
  std::vector<std::string> names;  ///< Each has the words of one way to write its name.
  Value file;                      ///< Merged over its base's.
  double capacity = 0;
  double blas_workspace = 0;  ///< Each thread that multiplies matrices has one.
  double gemm_workspace = 0;  ///< Transformer Engine's.
  Spread context{};
  Spread communicator{};
  bool is_accelerator = true;       ///< Else only tensors count: no pool, no context.
  bool fp8_needs_transpose = true;  ///< Its FP8 matmul takes one layout only.
  CudnnAttention cudnn_attention = CudnnAttention::always;
  std::optional<Spread> pool_slack;  ///< Its own allocator's, in place of the runtime's.
  std::vector<std::string> hooks;    ///< Ids of the plugins that apply to every job on it.
  Bits lacks = 0;
  Speeds speeds;
};

}  // namespace memest
