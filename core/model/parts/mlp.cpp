// The dense MLP, and the experts, which are MLPs behind a router.

#include "model/parts/parts.hpp"

namespace memest {
namespace {

struct Mlp {
  const char* input;
  const char* first_output;
  const char* activation_output;
  double outer;  ///< The width of its input and its output.
  double width;
  Split split;
  bool fused_gate;
  Bits rerun_by;
  bool takes_all_rows = false;
};

void add_mlp(Description& d, const Mlp& mlp) {
  const bool is_routed = mlp.split == Split::routed;
  const Bits activation_ops = op::ffn_act | (is_routed ? Bits{op::moe_act} : 0);
  const double first_outputs = (d.gated_mlp() ? 2 : 1) * mlp.width;
  const auto add = [&](Operation operation) {
    operation.takes_all_rows = mlp.takes_all_rows;
    d.add(operation);
  };
  const auto first_matrix = [&](const char* name, double outputs, Bits targets) {
    add({.type = Operation::Type::linear,
         .name = name,
         .input_name = mlp.input,
         .source = Operation::Source::part_input,
         .inputs = mlp.outer,
         .outputs = outputs,
         .cut = Cut::outputs,
         .split = mlp.split,
         .bias = d.mlp_bias(),
         .targets = targets,
         .rerun_by = mlp.rerun_by,
         .offloaded_by = is_routed ? Bits{offload::expert_fc1} : 0});
  };
  if (d.gated_mlp() && mlp.fused_gate) {
    first_matrix("gate and up projection", first_outputs, target::gate_proj | target::up_proj);
  } else {
    if (d.gated_mlp()) first_matrix("gate projection", mlp.width, target::gate_proj);
    first_matrix("up projection", mlp.width, target::up_proj);
  }
  add({.type = Operation::Type::activation,
       .name = "activation",
       .input_name = mlp.first_output,
       .inputs = first_outputs,
       .outputs = mlp.width,
       .cut = Cut::outputs,
       .split = mlp.split,
       .rerun_by = mlp.rerun_by,
       .rebuilt_by = activation_ops,
       .offloaded_by = is_routed ? Bits{offload::moe_act} : 0});
  if (d.activation() == Activation::xielu) {
    for (const char* name : {"activation's positive slope", "activation's negative slope"})
      add({.type = Operation::Type::weights, .name = name, .outputs = 1});
  }
  add({.type = Operation::Type::linear,
       .name = "down projection",
       .input_name = mlp.activation_output,
       .inputs = mlp.width,
       .outputs = mlp.outer,
       .cut = Cut::inputs,
       .split = mlp.split,
       .bias = d.mlp_bias(),
       .targets = target::down_proj,
       .rerun_by = mlp.rerun_by,
       .rebuilt_by = activation_ops});
}

void describe_mlp(Description& d) {
  add_mlp(d, {.input = "MLP input",
              .first_output = "MLP first output",
              .activation_output = "MLP activation output",
              .outer = d.hidden(),
              .width = d.ffn(),
              .split = Split::dense,
              .fused_gate = d.fused_gate(),
              .rerun_by = op::mlp});
}

void latent_matrix(Description& d, Stretch stretch, const char* name, double inputs,
                   double outputs) {
  if (inputs * outputs == 0) return;
  d.begin(stretch);
  d.add({.type = Operation::Type::linear,
         .name = name,
         .input_name = "input of the latent's projection",
         .inputs = inputs,
         .outputs = outputs,
         .bias = d.mlp_bias(),
         .targets = target::all_linear,
         .rerun_by = op::moe});
}

void describe_experts(Description& d) {
  d.begin(Stretch::router);
  d.add({.type = Operation::Type::route,
         .name = "router",
         .input_name = "router input",
         .inputs = d.hidden(),
         .outputs = d.experts(),
         .bias = d.router_bias(),
         .rerun_by = op::moe,
         .scores = static_cast<Scores>(d.property("scores")),
         .follows_shared = d.property("shared_first") != 0});
  if (d.property("balancing_weights") != 0) {
    d.add({.type = Operation::Type::weights,
           .name = "router's balancing bias",
           .outputs = d.experts(),
           .is_frozen = true});
  }
  const double latent = d.property("latent");
  latent_matrix(d, Stretch::into_latent, "projection to the experts' latent", d.hidden(), latent);
  d.begin(Stretch::routed);
  add_mlp(d, {.input = "expert input",
              .first_output = "expert first output",
              .activation_output = "expert activation output",
              .outer = latent > 0 ? latent : d.hidden(),
              .width = d.moe_ffn(),
              .split = Split::routed,
              .fused_gate = d.fused_expert_gate(),
              .rerun_by = op::moe,
              .takes_all_rows = d.property("takes_all_rows") != 0 && d.has_autograd() != 0});
  latent_matrix(d, Stretch::from_latent, "projection from the experts' latent", latent, d.hidden());
  const double shared_width = std::round(d.shared_experts() * d.moe_ffn());
  if (shared_width == 0) return;
  d.begin(Stretch::shared);
  add_mlp(d, {.input = "shared expert input",
              .first_output = "shared expert first output",
              .activation_output = "shared expert activation output",
              .outer = d.hidden(),
              .width = shared_width,
              .split = Split::shared,
              .fused_gate = d.fused_gate(),
              .rerun_by = op::moe | op::shared_experts});
  if (d.shared_expert_gate())
    d.add({.type = Operation::Type::weights, .name = "shared expert gate", .outputs = d.hidden()});
}

Check check_experts(const Job& job) {
  if (job.has_experts()) return {};
  return Problem{Field::layer_pattern, "a layer of experts has none",
                 "a layer has the part experts, but the job has none; state experts"};
}

}  // namespace

Part mlp_part() {
  return {.slots = Part::Slots::mlp,
          .describe = describe_mlp,
          .needs = {Field::ffn},
          .description = "A dense MLP"};
}

Part experts_part() {
  return {
      .slots = Part::Slots::experts,
      .describe = describe_experts,
      .needs = {Field::moe_ffn},
      .check = check_experts,
      .has_several_readers = true,
      .properties =
          {{"latent", "Width that tokens are projected to for the routed experts; 0 for hidden"},
           {.name = "scores",
            .help = "What PyTorch's router keeps: each expert's score in fp32 or in the compute "
                    "type, or only the chosen ones",
            .choices = "fp32 narrow chosen"},
           {"balancing_weights",
            "The router's balancing bias counts among the parameters, but is not trained", false},
           {"shared_first", "In PyTorch the shared experts run before the router", false},
           {"takes_all_rows", "In PyTorch each expert works on every token, chosen or not", false}},
      .description = "A router, the routed experts and the shared ones"};
}

}  // namespace memest
