#pragma once

#include <memest/plugin.hpp>

namespace nanotron {

/// How layers are spread over the stages, and which strategies nanotron refuses.
void add_stages(memest::plugin::Registry& registry);
/// The tensors in which nanotron differs from Megatron.
void add_tensors(memest::plugin::Registry& registry);

}  // namespace nanotron
