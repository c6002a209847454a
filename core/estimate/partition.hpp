#pragma once

#include "estimate/hook.hpp"

namespace memest {

/// The hook that places one module's blocks as a hand-made partition lists them. Of the job's
/// `modules` that have layers, this is the one at `index`; the language model is the last.
Hook partition_hook(Partition stages, std::size_t index, std::size_t modules);

}  // namespace memest
