#pragma once

#include "job/device.hpp"
#include "job/job.hpp"
#include "pricing/block.hpp"

// A coarse model of time. It exists to rank plans; docs/planning.md has its rules and its error.

namespace memest {

/// What one block takes on one device.
struct BlockTime {
  double flops = 0;     ///< Forward, per micro-batch.
  double forward = 0;   ///< Seconds per micro-batch.
  double backward = 0;  ///< The same, with what is recomputed.
  double once = 0;      ///< Seconds per step: reducing the gradients, and the update.
};

/// What a device's time goes to. Communication counts as far as it is not hidden.
enum class Cause : std::uint8_t {
  matmuls,
  attention,
  kernels,
  launch,
  recompute,
  tp,
  cp,
  ep,
  dp,
  pipeline,
  offload,
  update,
  other_models,
  bubble
};
struct CauseInfo {
  const char* name;
  const char* meaning;
};
inline constexpr std::array kCauses = {
    CauseInfo{"matmuls", "multiplying by the weights"},
    CauseInfo{"attention", "attention and other sequence kernels"},
    CauseInfo{"other_kernels", "norms, activations and other passes over memory"},
    CauseInfo{"launch", "waiting for the host to launch kernels"},
    CauseInfo{"recompute", "running forward again"},
    CauseInfo{"tp", "tensor-parallel collectives"},
    CauseInfo{"cp", "context-parallel exchanges"},
    CauseInfo{"ep", "sending tokens to experts and back"},
    CauseInfo{"dp", "gathering weights and reducing gradients"},
    CauseInfo{"pipeline", "sending between stages"},
    CauseInfo{"offload", "copying to and from the host"},
    CauseInfo{"update", "the optimizer's update"},
    CauseInfo{"other_models", "the models beside the one that is trained"},
    CauseInfo{"bubble", "waiting for other stages"}};
using TimeParts = std::array<double, kCauses.size()>;

struct BlockTimeParts {
  TimeParts pass{};  ///< Forward and backward together.
  TimeParts once{};
};

/// With `doubts` it leaves those things out, and so gives a lower bound. It adds to `parts`.
BlockTime time_of(const Block& block, const Job& job, const Speeds& speeds, Bits doubts = 0,
                  BlockTimeParts* parts = nullptr);

}  // namespace memest
