// Attention over grouped heads, and latent attention (MLA).

#include "model/parts/parts.hpp"

namespace memest {
namespace {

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

void head_norm(Description& d, const char* name, double width) {
  if (d.qk_norm() == QkNorm::none) return;
  Operation norm = norm_over(d, name, width);
  if (d.qk_norm() == QkNorm::head) norm.inputs = d.head_dim();
  norm.cut = Cut::outputs;
  d.add(norm);
}

void describe_attention(Description& d) {
  const double queries = d.heads() * d.head_dim();
  const double keys = d.kv_heads() * d.head_dim();
  d.begin(Stretch::qkv);
  if (d.fused_qkv()) {
    d.add(projection(d, "query, key and value projection", queries + 2 * keys,
                     target::q_proj | target::k_proj | target::v_proj));
  } else {
    d.add(projection(d, "query projection", queries, target::q_proj));
    d.add(projection(d, "key projection", keys, target::k_proj));
    d.add(projection(d, "value projection", keys, target::v_proj));
  }
  head_norm(d, "query norm", queries);
  head_norm(d, "key norm", keys);
  core_and_output(d,
                  {.count = d.heads(),
                   .key_value_count = d.kv_heads(),
                   .key_size = d.head_dim(),
                   .value_size = d.head_dim(),
                   .window = d.window()},
                  op::attn_inputs);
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
          .check = check_head_size};
}

Part latent_attention_part() {
  return {.slots = Part::Slots::attention,
          .describe = describe_latent_attention,
          .needs = {Field::heads},
          .check = check_latent,
          .has_several_readers = true};
}

}  // namespace memest
