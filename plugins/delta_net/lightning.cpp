// Lightning attention (Qin et al., 2024): linear attention in blocks, with a fixed decay for each
// head.

#include <algorithm>
#include <cmath>

#include "mixer.hpp"

namespace delta_net {
namespace {

constexpr const char* kLightning = R"(
description: Lightning attention, a linear attention over the model's heads with fixed decays
properties:
  block: {default: 256, help: Tokens that attend to each other directly}
)";

struct Blocks {
  double heads;
  double size;
  double block;
};

/// transformers has no kernel for this, so it loops over the blocks whatever scan_kernel says.
Tensors plain_blocks(const Job& job, const Blocks& shape) {
  const double count = std::ceil(job.length / shape.block);
  const double last = job.length - (count - 1) * shape.block;
  const double first = std::min(shape.block, job.length);
  const double scans = job.scans(shape.heads) * job.bytes;
  const double token = scans * shape.size;
  const double whole = token * job.length;
  const double before_last = token * (job.length - last);
  const double scores = scans * ((count - 1) * shape.block * shape.block + last * last);
  // Folding batch and heads into one dimension copies, but for a single sequence.
  const bool copies = job.sequences > 1 && shape.heads > 1;
  Tensors steps;
  steps.saved({{"queries, keys and values", 3 * whole},
               {"values, copied again for the state", copies ? before_last : 0},
               {"decayed scores within each block", scores},
               {"decayed queries and keys", token * (job.length - first) + before_last},
               {"state before each block", count * token * shape.size}});
  // Each block's slice gives a gradient as large as the whole tensor, which is added to a sum.
  steps.backward({{"gradients of the output, queries, keys and values", 4 * whole},
                  {"one block's gradient, of the whole tensor", whole}});
  return steps;
}

/// A fused kernel keeps only its inputs, and runs the scan again in backward.
Tensors fused_blocks(const Job& job, const Blocks& shape) {
  const double whole = job.elements(shape.heads * shape.size) * job.bytes;
  const double states = std::ceil(job.length / shape.block) * job.scans(shape.heads) * shape.size *
                        shape.size * kFp32;
  Tensors kernel;
  kernel.saved({{"queries, keys and values", 3 * whole}});
  kernel.forward({{"state before each block", states}});
  kernel.backward({{"rebuilt states and their gradients", 2 * states},
                   {"gradients of the output, queries, keys and values", 4 * whole}});
  return kernel;
}

void block_scan(Call& call, const Job& job, const Blocks& shape) {
  // Scores and their values within a block, and two products with the state.
  const double span = std::min(shape.block, job.length);
  call.add({.type = MEMEST_KERNEL,
            .name = "lightning attention",
            .flags = MEMEST_CUT_OUTPUTS,
            .heads = shape.heads,
            .flops = 4 * shape.heads * shape.size * (span + shape.size)});
  if (job.has_autograd) {
    // For each head: its slope, a decay for each query and key, and one for each pair.
    const double decays = 1 + 2 * shape.block + shape.block * shape.block;
    call.emit("tables of decays", MEMEST_HELD, shape.heads / job.tp * decays * job.weight_bytes);
  }
  (job.has_autograd || job.has_plain_scan ? plain_blocks : fused_blocks)(job, shape).emit(call);
}

void norm_gate_and_output(Call& call, const Job& job, double width) {
  call.add({.type = MEMEST_NORM,
            .name = "output norm",
            .inputs = width,
            .outputs = width,
            .flags = MEMEST_CUT_OUTPUTS});
  input_matrix(call, job, "gate projection", width, nullptr);
  call.add({.type = MEMEST_KERNEL, .name = "output gate"});
  const double gate = job.elements(width) * job.bytes;
  const double normed = job.autocasts ? job.elements(width) * job.stream_bytes : gate;
  Tensors steps;
  steps.saved({{"output before its gate", normed}, {"output gate", gate}});
  steps.backward({{"gradients of the gated output and its factors", 2 * normed + gate}});
  steps.emit(call);
  call.add({.type = MEMEST_LINEAR,
            .name = "output projection",
            .inputs = width,
            .outputs = job.hidden,
            .flags = MEMEST_CUT_INPUTS});
}

memest_status describe_lightning(Call& call, const Job& job, const Blocks& shape) {
  if (!are_positive(call, "lightning_attention", {"block"})) return MEMEST_REJECT;
  const double width = shape.heads * shape.size;
  if (!(width > 0)) return call.reject("lightning_attention needs heads");
  input_matrix(call, job, "query, key and value projection", 3 * width, "in_proj");
  call.add({.type = MEMEST_ACTIVATION,
            .name = "activation",
            .inputs = 3 * width,
            .outputs = 3 * width,
            .flags = MEMEST_CUT_OUTPUTS});
  block_scan(call, job, shape);
  norm_gate_and_output(call, job, width);
  return MEMEST_OK;
}

}  // namespace

void add_lightning_attention(Registry& registry, const Fields& fields) {
  const FieldId heads = registry.field("heads");
  const FieldId size = registry.field("head_dim");
  registry.add(MEMEST_PART, "lightning_attention", kLightning, [=](Call& call) {
    return describe_lightning(call, fields.read(call),
                              {call[heads], call[size], call.property("block")});
  });
}

}  // namespace delta_net
