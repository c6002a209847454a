#include "model/parts/parts.hpp"

namespace memest {
namespace {

void describe_norm(Description& d) { d.add(norm_over(d, "norm", d.hidden())); }

/// What an MTP layer has before a decoder layer's parts.
void describe_mtp(Description& d) {
  d.add(norm_over(d, "MTP embedding norm", d.hidden()));
  d.add(norm_over(d, "MTP hidden norm", d.hidden()));
  d.add({.type = Operation::Type::linear,
         .name = "MTP projection",
         .inputs = 2 * d.hidden(),
         .outputs = d.hidden(),
         .cut = Cut::outputs});
  d.add(norm_over(d, "MTP final norm", d.hidden()));
}

}  // namespace

Operation norm_over(FieldReader& job, const char* name, double width) {
  return {.type = Operation::Type::norm,
          .name = name,
          .input_name = "norm input",
          .inputs = width,
          .outputs = width,
          .bias = job.norm() == Norm::layer};
}

void add_builtin_parts(Registry& registry) {
  const auto add = [&](const char* name, Part (*make)()) {
    registry.parts.add(name, "", [make] { return std::make_shared<Part>(make()); });
  };
  add("norm", [] { return Part{Part::Slots::norm, describe_norm}; });
  add("attention", attention_part);
  add("latent_attention", latent_attention_part);
  add("mlp", mlp_part);
  add("experts", experts_part);
  add("mtp", [] { return Part{Part::Slots::mtp, describe_mtp}; });
}

}  // namespace memest
