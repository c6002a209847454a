#pragma once

#include "job/device.hpp"
#include "support/shelf.hpp"

namespace memest {

/// The devices that a name may mean, as monitoring tools and people write it. Every word of the
/// name must be accounted for, since `RTX 4090 Laptop` is not an RTX 4090.
std::vector<const Device*> devices_called(const Shelf<Device>& devices, std::string_view name);

}  // namespace memest
