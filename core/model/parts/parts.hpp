#pragma once

#include "model/part.hpp"

namespace memest {

/// Adds the parts below under their names.
void add_builtin_parts(Registry& registry);

Part attention_part();
Part latent_attention_part();
Part mlp_part();
Part experts_part();

/// A norm of the model's own type, over the whole of a tensor.
Operation norm_over(FieldReader& job, const char* name, double width);

}  // namespace memest
