#include "formulas/deepspeed.hpp"

#include "formulas/builtins.hpp"
#include "formulas/state.hpp"

namespace memest {

void zero_gradients(Call& c) { gradients(c); }
void zero_block_buffers(Call& c) { sharded_state_buffers(c); }
void zero_stage_buffers(Call& /*c*/) {}
void zero_optimizer_step(Call& c) { optimizer_temporaries(c); }

}  // namespace memest
