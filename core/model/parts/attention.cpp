// Attention over grouped heads, and latent attention (MLA).

#include "model/parts/parts.hpp"

namespace memest {
namespace {

enum class Gate : std::uint8_t { none, fused, separate, per_head };

Property gate_property() {
  return {.name = "output_gate",
          .help =
              "A sigmoid gate on the heads' output: from the query's matrix, from a matrix of its "
              "own, or one value for each head",
          .choices = "none fused separate per_head"};
}
Property chosen_property() {
  return {"chosen_keys", "Keys that an indexer picks for each query; 0 for all"};
}
Gate gate_of(Description& d) { return static_cast<Gate>(d.property("output_gate")); }
double gate_width(Description& d, const Heads& heads) {
  return heads.count * (gate_of(d) == Gate::per_head ? 1 : heads.value_size);
}

/// A projection of attention's input.
Operation projection(Description& d, const char* name, double outputs, Bits targets) {
  return {.type = Operation::Type::linear,
          .name = name,
          .input_name = "attention input",
          .source = Operation::Source::part_input,
          .inputs = d.hidden(),
          .outputs = outputs,
          .cut = Cut::outputs,
          .bias = d.qkv_bias(),
          .targets = targets,
          .offloaded_by = offload::qkv_linear};
}

void own_gate_projection(Description& d, const Heads& heads) {
  Operation gate = projection(d, "gate projection", gate_width(d, heads), target::gate_proj);
  gate.bias = false;
  d.add(gate);
}

void core_and_output(Description& d, const Heads& heads, Bits rebuilt_by) {
  d.begin(Stretch::core);
  if (d.attention_sinks())
    d.add({.type = Operation::Type::weights, .name = "attention sinks", .outputs = heads.count});
  d.add({.type = Operation::Type::attention,
         .name = "attention",
         .rebuilt_by = rebuilt_by,
         .offloaded_by = offload::core_attn,
         .heads = heads});
  d.begin(Stretch::projection);
  if (gate_of(d) != Gate::none) {
    d.add({.type = Operation::Type::gate,
           .name = "output gate",
           .inputs = gate_width(d, heads),
           .outputs = heads.count * heads.value_size,
           .cut = Cut::outputs,
           .offloaded_by = offload::attn_proj});
  }
  d.add({.type = Operation::Type::linear,
         .name = "attention output projection",
         .input_name = "attention output",
         .inputs = heads.count * heads.value_size,
         .outputs = d.hidden(),
         .cut = Cut::inputs,
         .bias = d.proj_bias(),
         .targets = target::o_proj,
         .offloaded_by = offload::attn_proj});
}

void head_norm(Description& d, const char* name, double count, double size, double type) {
  Operation norm = norm_over(d, name, count * size);
  if (d.qk_norm() != QkNorm::full) norm.inputs = size;
  norm.cut = Cut::outputs;
  retype(norm, type);
  d.add(norm);
}

void projections(Description& d, const Heads& heads) {
  const bool gates = gate_of(d) == Gate::fused;
  const double queries = heads.count * heads.key_size + (gates ? gate_width(d, heads) : 0);
  const double keys = heads.borrows_keys ? 0 : heads.key_value_count * heads.key_size;
  const bool has_values = !heads.borrows_keys && d.property("values_are_keys") == 0;
  const double values = has_values ? heads.key_value_count * heads.value_size : 0;
  if (d.fused_qkv()) {
    d.add(projection(d, "query, key and value projection", queries + keys + values,
                     target::q_proj | target::k_proj | target::v_proj));
  } else {
    d.add(projection(d, "query projection", queries, target::q_proj));
    if (keys > 0) d.add(projection(d, "key projection", keys, target::k_proj));
    if (values > 0) d.add(projection(d, "value projection", values, target::v_proj));
  }
  if (gate_of(d) != Gate::none && !gates) own_gate_projection(d, heads);
}

void describe_attention(Description& d) {
  const double value_size = d.property("value_size");
  const Heads heads{.count = d.heads(),
                    .key_value_count = d.kv_heads(),
                    .key_size = d.head_dim(),
                    .value_size = value_size > 0 ? value_size : d.head_dim(),
                    .window = d.window(),
                    .chosen = d.property("chosen_keys"),
                    .borrows_keys = d.property("borrows_keys") != 0,
                    .lends_keys = d.property("lends_keys") != 0,
                    .rotary = static_cast<Rotary>(d.property("rotary"))};
  d.begin(Stretch::qkv);
  projections(d, heads);
  const bool norms = d.qk_norm() != QkNorm::none;
  if (norms) head_norm(d, "query norm", heads.count, heads.key_size, d.property("qk_norm_type"));
  if (norms && !heads.borrows_keys)
    head_norm(d, "key norm", heads.key_value_count, heads.key_size, d.property("qk_norm_type"));
  if (d.property("value_norm") > 0 && !heads.borrows_keys)
    head_norm(d, "value norm", heads.key_value_count, heads.value_size, d.property("value_norm"));
  core_and_output(d, heads, op::attn_inputs);
}

/// Down to a latent, through its norm, and up to the heads.
struct LatentPath {
  const char* down;
  const char* norm;
  const char* up;
  double latent;
  double bypass = 0;  ///< Further outputs of the first matrix, which skip the rest.
  double outputs;
  Bits down_targets;
  Bits up_targets;
};

void latent_path(Description& d, const LatentPath& path) {
  Operation down = projection(d, path.down, path.latent + path.bypass, path.down_targets);
  if (d.transformer_engine()) down.cut = Cut::none;
  d.add(down);
  if (d.latent_norm()) d.add(norm_over(d, path.norm, path.latent));
  d.add({.type = Operation::Type::linear,
         .name = path.up,
         .input_name = "normed latent",
         .source = Operation::Source::norm,
         .inputs = path.latent,
         .outputs = path.outputs,
         .cut = Cut::outputs,
         .targets = path.up_targets,
         .rebuilt_by = op::mla_up_proj,
         .offloaded_by = offload::qkv_linear});
}

/// Only part of each head is rotated, so queries and keys are put together from pieces.
void join_rotated_parts(Description& d, const Heads& heads) {
  const double per_width = d.tokens() * heads.count / d.tp() * d.compute_bytes();
  d.add({.type = Operation::Type::kernel, .name = "rotation"});
  d.add(OwnTensor{"queries before rotation", Life::forward_temp, per_width * heads.key_size});
  d.add(OwnTensor{"keys and values before the split", Life::forward_temp,
                  per_width * (heads.plain_size + heads.value_size), true});
  d.add(OwnTensor{"rotated key, repeated for each head", Life::forward_temp,
                  per_width * (heads.key_size - heads.plain_size), true});
}

void describe_latent_attention(Description& d) {
  const Heads heads{.count = d.heads(),
                    .key_value_count = d.heads(),
                    .key_size = d.qk_nope_head_dim() + d.qk_rope_head_dim(),
                    .value_size = d.v_head_dim(),
                    .window = d.window(),
                    .chosen = d.property("chosen_keys"),
                    .key_latent = d.kv_lora_rank(),
                    .latents = d.q_lora_rank() + d.kv_lora_rank(),
                    .plain_size = d.qk_nope_head_dim()};
  d.begin(Stretch::qkv);
  if (d.q_lora_rank() > 0) {
    latent_path(d, {.down = "query down projection",
                    .norm = "query latent norm",
                    .up = "query projection",
                    .latent = d.q_lora_rank(),
                    .outputs = heads.count * heads.key_size,
                    .down_targets = target::q_proj,
                    .up_targets = target::q_proj});
  } else {
    Operation queries =
        projection(d, "query projection", heads.count * heads.key_size, target::q_proj);
    queries.bias = false;
    d.add(queries);
  }
  latent_path(d, {.down = "key-value down projection",
                  .norm = "key-value latent norm",
                  .up = "key-value up projection",
                  .latent = d.kv_lora_rank(),
                  .bypass = d.qk_rope_head_dim(),
                  .outputs = heads.count * (heads.plain_size + heads.value_size),
                  .down_targets = target::k_proj,
                  .up_targets = target::v_proj});
  if (gate_of(d) != Gate::none) own_gate_projection(d, heads);
  join_rotated_parts(d, heads);
  core_and_output(d, heads, op::attn_inputs | op::mla_up_proj);
}

Check check_head_size(const Job& job) {
  if (job.is_stated(Field::head_dim) || job.hidden() % job.heads() == 0) return {};
  return Problem{
      latest(job, {Field::heads, Field::hidden}), "the heads do not divide hidden",
      fmt::format("heads ({}) does not divide hidden ({}); correct one, or state head_dim",
                  job.heads(), job.hidden())};
}

Check check_latent(const Job& job) {
  if (job.is_latent()) return {};
  return Problem{Field::layer_pattern, "latent attention has no latent",
                 "a layer has the part latent_attention, but kv_lora_rank is 0; state it"};
}

}  // namespace

Part attention_part() {
  return {.slots = Part::Slots::attention,
          .describe = describe_attention,
          .needs = {Field::heads},
          .check = check_head_size,
          .properties = {{"value_size", "Size of a value head; 0 for head_dim"},
                         gate_property(),
                         chosen_property(),
                         norm_type("qk_norm_type", "Where qk_norm is not the model's norm"),
                         {.name = "value_norm",
                          .help = "A norm on each value head",
                          .choices = fmt::format("none {}", kNorms)},
                         {.name = "rotary",
                          .help = "In PyTorch, whether the layers share the rotary tables or each "
                                  "interleaves a copy, and in which type",
                          .choices = "shared shared_fp32 interleaved interleaved_fp32"},
                         {"values_are_keys", "The keys' matrix gives the values too", false},
                         {"borrows_keys", "It takes an earlier layer's keys and values", false},
                         {"lends_keys", "Later layers take its keys and values", false}},
          .description =
              "Attention over grouped heads; latent attention where kv_lora_rank is above 0"};
}

Part latent_attention_part() {
  return {.slots = Part::Slots::attention,
          .describe = describe_latent_attention,
          .needs = {Field::heads},
          .check = check_latent,
          .has_several_readers = true,
          .properties = {gate_property(), chosen_property()},
          .description = "Attention whose keys and values come from a latent (MLA)"};
}

}  // namespace memest
