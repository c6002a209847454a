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

/// A block's trained elements, sharded or whole.
Elements trained_elements(Call& c, bool sharded);

}  // namespace memest
