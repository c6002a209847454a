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
struct Device {
  double capacity = 0;
  double blas_workspace = 0;  ///< Each thread that multiplies matrices has one.
  double gemm_workspace = 0;  ///< Transformer Engine's.
  Spread context{};
  Spread communicator{};
  bool is_accelerator = true;       ///< Else only tensors count: no pool, no context.
  bool fp8_needs_transpose = true;  ///< Its FP8 matmul takes one layout only.
  CudnnAttention cudnn_attention = CudnnAttention::always;
};

}  // namespace memest
