#pragma once

#include "pricing/rules.hpp"

// The ways in which a PyTorch job can be data-parallel.

namespace memest {

const Scheme& ddp_scheme();
const Scheme& fsdp1_scheme();
const Scheme& fsdp2_scheme();
const Scheme& zero0_scheme();
const Scheme& zero_scheme();  ///< Stages 1 and 2.
const Scheme& zero3_scheme();

/// The one that shares out what the job's `sharding` says.
inline const Scheme& torch_scheme(const Job& job) {
  switch (job.sharding()) {
    case Sharding::none: return job.zero_contiguous() ? ddp_scheme() : zero0_scheme();
    case Sharding::fsdp: return job.fsdp_version() == 1 ? fsdp1_scheme() : fsdp2_scheme();
    case Sharding::zero3: return zero3_scheme();
    default: return zero_scheme();
  }
}

/// Adjusts the derived fields that DeepSpeed's stages decide. Call it once the widths are known.
void derive_for_zero(Job& job);

}  // namespace memest
