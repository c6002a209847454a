#pragma once

#include <cstdint>

namespace memest {

/// How long a tensor lives.
enum class Life : std::uint8_t {
  saved,           ///< Per micro-batch, from forward until backward passes this point.
  held,            ///< Throughout, between steps too.
  gradient,        ///< From the start or from the first backward, as the runtime says.
  during_passes,   ///< Once, through all forward and backward passes of a step.
  between_steps,   ///< From the optimizer step until the next step starts.
  forward_temp,    ///< During one operation.
  backward_temp,   ///< During one operation.
  update_temp,     ///< During the optimizer step.
  buffer,          ///< Through this layer's forward, and through its backward.
  forward_buffer,  ///< Through this layer's forward.
  backward_buffer,
  new_gradient,       ///< Made by one operation. A first backward keeps it; a later one adds it up.
  until_block_end,    ///< From this point of backward to the end of this layer's.
  until_chunk_end,    ///< From this point of backward to the end of the chunk's.
  until_forward_end,  ///< From this point of forward to the end of the chunk's.
  on_host,
  outside_pool,  ///< Throughout, in a library's own allocation, which PyTorch's figures omit.
};

constexpr bool is_made_in_backward(Life life) {
  return life == Life::backward_temp || life == Life::new_gradient ||
         life == Life::until_block_end || life == Life::until_chunk_end;
}

}  // namespace memest
