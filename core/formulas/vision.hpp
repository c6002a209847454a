#pragma once

#include "formulas/call.hpp"

// What takes the place of the embedding's and the output's activations in a module that is no
// language model. Every runtime shares these.

namespace memest {

void encoder_embedding(Call& c);
void encoder_output(Call& c);
void projector_activations(Call& c);

}  // namespace memest
