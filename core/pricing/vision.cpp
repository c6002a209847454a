// The two ends of a vision encoder, and the projector that feeds the language model.

#include "pricing/builtins.hpp"
#include "pricing/shapes.hpp"

namespace memest {
namespace {

/// The projector's input: neighbouring patches, side by side.
double joined_width(Call& c) { return c.hidden() * c.merged_patches(); }

void encoder_embedding(Call& c) {
  const double pixels = c.tokens() * c.patch_inputs() * c.compute_bytes();
  trains_all_weights(c) ? c.saved("image patches", pixels) : c.forward({{"image patches", pixels}});
  if (c.class_token()) c.saved("input of the norm before the layers", stream(c));
}

void encoder_output(Call& c) {
  if (!c.final_norm() || (c.job().has_autograd && c.unread_layers() > 0)) return;
  if (!c.job().has_autograd || subtracts_mean(c.norm()))
    return c.saved("final norm input", stream(c));
  const Operation norm{.type = Operation::Type::norm,
                       .name = "final norm",
                       .inputs = c.hidden(),
                       .outputs = c.hidden(),
                       .norm = c.norm()};
  c.rules().keep(c, {&norm, 1});
}

void projector_activations(Call& c) {
  if (!c.end_parts().empty()) return;
  const double input = c.tokens() * joined_width(c);
  if (c.norms_per_layer() > 0) c.saved("projector norm input", input * kFp32);
  if (trains_all_weights(c)) c.saved("projector input", input * c.compute_bytes());
  c.saved("projector's inner activations", 2 * c.tokens() * c.ffn() * c.compute_bytes());
  c.backward({{"gradients in the projector",
               c.tokens() * (c.projected_width() + 2 * c.ffn()) * c.compute_bytes()}});
}

}  // namespace

std::span<const Builtin> vision_builtins() {
  static constexpr std::array builtins = {MEMEST_BUILTIN(encoder_embedding, saved),
                                          MEMEST_BUILTIN(encoder_output, saved),
                                          MEMEST_BUILTIN(projector_activations, saved)};
  return builtins;
}

}  // namespace memest
