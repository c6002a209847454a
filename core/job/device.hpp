#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace memest {

/// A low, a likely and a high figure.
using Spread = std::array<double, 3>;

enum class CudnnAttention : std::uint8_t { always, unless_deterministic, never };
constexpr std::string_view kCudnnAttentions = "always unless_deterministic never";

/// An accelerator: its memory, and what its libraries take of it. Sizes are bytes.
/// What `step_seconds` rests on. Bandwidths are bytes per second and device, in one direction.
struct Speeds {
  double flops = 0;  ///< Dense, in bf16.
  double fp8_speedup = 1;
  double matmul_efficiency = 1;
  double attention_efficiency = 1;
  double memory_bandwidth = 0;
  double node_bandwidth = 0;
  double network_bandwidth = 0;
  double link_efficiency = 1;
  double node_devices = 1;
  double layer_launch = 0;  ///< Seconds that the host takes to issue a layer's three passes.
};

struct Device {
  double capacity = 0;
  double blas_workspace = 0;  ///< Each thread that multiplies matrices has one.
  double gemm_workspace = 0;  ///< Transformer Engine's.
  Spread context{};
  Spread communicator{};
  bool is_accelerator = true;       ///< Else only tensors count: no pool, no context.
  bool fp8_needs_transpose = true;  ///< Its FP8 matmul takes one layout only.
  CudnnAttention cudnn_attention = CudnnAttention::always;
  Speeds speeds;
};

}  // namespace memest
