#pragma once

#include <string>

namespace memest {

/// An accelerator: its memory, and what its libraries take of it. Sizes are bytes.
struct Device {
  std::string name;
  double capacity = 0;
  double blas_workspace = 0;  ///< Each thread that multiplies matrices has one.
  double gemm_workspace = 0;  ///< Transformer Engine's.
};

}  // namespace memest
