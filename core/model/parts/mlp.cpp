// The dense MLP, and the experts, which are MLPs behind a router.

#include "model/parts/parts.hpp"

namespace memest {
namespace {

struct Mlp {
  const char* input;
  const char* first_output;
  const char* activation_output;
  double width;
  Split split;
  bool fused_gate;
  Bits rerun_by;
};

void add_mlp(Description& d, const Mlp& mlp) {
  const bool is_routed = mlp.split == Split::routed;
  const Bits activation_ops = op::ffn_act | (is_routed ? Bits{op::moe_act} : 0);
  const double first_outputs = (d.gated_mlp() ? 2 : 1) * mlp.width;
  const auto first_matrix = [&](const char* name, double outputs, Bits targets) {
    d.add({.type = Operation::Type::linear,
           .name = name,
           .input_name = mlp.input,
           .source = Operation::Source::part_input,
           .inputs = d.hidden(),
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
  d.add({.type = Operation::Type::activation,
         .name = "activation",
         .input_name = mlp.first_output,
         .inputs = first_outputs,
         .outputs = mlp.width,
         .cut = Cut::outputs,
         .split = mlp.split,
         .rerun_by = mlp.rerun_by,
         .rebuilt_by = activation_ops,
         .offloaded_by = is_routed ? Bits{offload::moe_act} : 0});
  d.add({.type = Operation::Type::linear,
         .name = "down projection",
         .input_name = mlp.activation_output,
         .inputs = mlp.width,
         .outputs = d.hidden(),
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
              .width = d.ffn(),
              .split = Split::dense,
              .fused_gate = d.fused_gate(),
              .rerun_by = op::mlp});
}

void describe_experts(Description& d) {
  d.begin(Stretch::router);
  d.add({.type = Operation::Type::route,
         .name = "router",
         .input_name = "router input",
         .inputs = d.hidden(),
         .outputs = d.experts(),
         .bias = d.router_bias(),
         .rerun_by = op::moe});
  d.begin(Stretch::routed);
  add_mlp(d, {.input = "expert input",
              .first_output = "expert first output",
              .activation_output = "expert activation output",
              .width = d.moe_ffn(),
              .split = Split::routed,
              .fused_gate = d.fused_expert_gate(),
              .rerun_by = op::moe});
  const double shared_width = std::round(d.shared_experts() * d.moe_ffn());
  if (shared_width == 0) return;
  d.begin(Stretch::shared);
  add_mlp(d, {.input = "shared expert input",
              .first_output = "shared expert first output",
              .activation_output = "shared expert activation output",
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
  return {.slots = Part::Slots::mlp, .describe = describe_mlp, .needs = {Field::ffn}};
}

Part experts_part() {
  return {.slots = Part::Slots::experts,
          .describe = describe_experts,
          .needs = {Field::moe_ffn},
          .check = check_experts,
          .has_several_readers = true};
}

}  // namespace memest
