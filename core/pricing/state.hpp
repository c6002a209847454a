#pragma once

#include "pricing/call.hpp"

namespace memest {

/// Elements on one device, of the dense weights and of the routed experts.
struct Elements {
  double dense;
  double experts;
};

/// In a `rank` slot: the elements that this device's optimizer updates.
Elements updated_on_stage(Call& c);

/// A block's gradients, sharded as the job says.
void gradients(Call& c);

/// What the optimizer itself takes during its step, under any runtime.
void optimizer_temporaries(Call& c);

}  // namespace memest
