#include "model/parts/parts.hpp"

namespace memest {
namespace {

void describe_norm(Description& d) {
  Operation norm = norm_over(d, "norm", d.property("width") > 0 ? d.property("width") : d.hidden());
  retype(norm, d.property("type"));
  d.add(norm);
}

Part norm_part() {
  return {.slots = Part::Slots::norm,
          .describe = describe_norm,
          .properties = {{"width", "Values in each row; 0 for hidden"},
                         norm_type("type", "Where it is not the model's norm")},
          .description = "A norm"};
}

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
          .norm = job.norm()};
}

Property norm_type(const char* name, const char* help) {
  return {.name = name, .help = help, .choices = fmt::format("usual {}", kNorms)};
}

void retype(Operation& norm, double type) {
  if (type > 0) norm.norm = static_cast<Norm>(type - 1);
}

void add_builtin_parts(Registry& registry) {
  const auto add = [&](const char* name, Part (*make)()) {
    registry.parts.add(name, "", [make] { return std::make_shared<Part>(make()); });
  };
  add("norm", norm_part);
  add("attention", attention_part);
  add("latent_attention", latent_attention_part);
  add("mlp", mlp_part);
  add("experts", experts_part);
  add("mtp", [] { return Part{Part::Slots::mtp, describe_mtp}; });
}

}  // namespace memest
