// PyTorch's DistributedDataParallel, which shares nothing out.

#include "pricing/call.hpp"
#include "pricing/state.hpp"
#include "runtimes/sharding/schemes.hpp"

namespace memest {
namespace {

class Ddp : public Scheme {
 public:
  Ddp() : Scheme({.counts_steps = true}) {}

  void block_buffers(Call& /*c*/) const override {}

  void stage_buffers(Call& c) const override {
    if (c.dp() * c.cp() == 1) return;
    const auto [dense, experts] = updated_on_stage(c);
    c.held("DDP's buckets, a second copy of the gradients", (dense + experts) * c.gradient_bytes());
  }
};

}  // namespace

const Scheme& ddp_scheme() {
  static const Ddp scheme;
  return scheme;
}

}  // namespace memest
