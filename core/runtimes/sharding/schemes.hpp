#pragma once

#include "pricing/rules.hpp"

// The ways in which a PyTorch job can be data-parallel.

namespace memest {

const Scheme& ddp_scheme();
const Scheme& fsdp2_scheme();
const Scheme& zero_scheme();

/// The one that shares out what the job's `sharding` says.
inline const Scheme& torch_scheme(const Job& job) {
  if (job.sharding() == Sharding::none) return ddp_scheme();
  return job.sharding() == Sharding::fsdp ? fsdp2_scheme() : zero_scheme();
}

}  // namespace memest
