#pragma once

#include <memest/plugin.hpp>

namespace deepseek3 {

/// Adds the part `indexer`, which any model may use.
void add_indexer(memest::plugin::Registry& registry);

}  // namespace deepseek3
