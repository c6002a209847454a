// Kimi delta attention (Kimi Team, 2025): a delta rule with one decay for each channel of a key.

#include "mixer.hpp"

namespace delta_net {
namespace {

constexpr const char* kKda = R"(
description: Kimi delta attention, a gated delta-net with a decay for each channel
properties:
  heads: {default: 32, help: "Heads of queries, keys and values"}
  head_size: {default: 128, help: "Size of a head, and the rank of the decay's and the gate's matrices"}
  conv: {default: 4, help: Tokens that the convolution spans}
  bounded_decay: {default: false, help: "The decay is a scaled sigmoid, not a softplus"}
)";

struct KdaSizes {
  double heads;
  double size;

  double width() const { return heads * size; }
};

void low_rank_pair(Call& call, const Job& job, const KdaSizes& kda, const char* down,
                   const char* up) {
  call.add({.type = MEMEST_LINEAR,
            .name = down,
            .inputs = job.hidden,
            .outputs = kda.size,
            .flags = MEMEST_READS_INPUT});
  call.add({.type = MEMEST_LINEAR,
            .name = up,
            .inputs = kda.size,
            .outputs = kda.width(),
            .flags = MEMEST_CUT_OUTPUTS});
}

Tensors decay_steps(const Job& job, const KdaSizes& kda, bool is_bounded) {
  const double elements = job.elements(kda.width());
  const double wide = elements * kFp32;
  Tensors steps;
  if (!job.has_autograd) {
    steps.saved({{"decay projection's output", elements * job.bytes}});
  } else if (is_bounded) {
    steps.saved({{"decays before their rate", job.if_trained(wide)}, {"their sigmoid", wide}});
  } else {
    steps.saved({{"where the softplus is linear", elements},
                 {"steps of the softplus, fp32", 2 * wide},
                 {"decays before their rate", job.if_trained(wide)}});
  }
  return steps;
}

void kda_gates(Call& call, const Job& job, const KdaSizes& kda) {
  low_rank_pair(call, job, kda, "decay down projection", "decay up projection");
  call.add({.type = MEMEST_WEIGHTS,
            .name = "decay rates",
            .outputs = kda.heads,
            .flags = MEMEST_CUT_OUTPUTS});
  call.add({.type = MEMEST_WEIGHTS,
            .name = "decay biases",
            .outputs = kda.width(),
            .flags = MEMEST_CUT_OUTPUTS});
  call.add({.type = MEMEST_KERNEL, .name = "decays"});
  decay_steps(job, kda, call.property("bounded_decay") != 0).emit(call);
  input_matrix(call, job, "beta projection", kda.heads, nullptr);
  call.emit("betas", MEMEST_SAVED, job.elements(kda.heads) * job.bytes);
}

/// The chunked rule in single operations, in fp32. Every pair of a chunk's tokens has a decay for
/// each channel, and those tensors dwarf the rest.
Tensors plain_kda(const Job& job, const KdaSizes& kda) {
  const Scan scan(job, kda.heads, kda.size, kda.size);
  const double keys = scan.padded * kda.size;
  const double carried = scan.all_but_one_chunk() * kda.size;
  const double pairs = scan.padded * kChunk;
  const double by_channel = pairs * kda.size * kFp32;
  Tensors steps;
  steps.saved({{"queries and keys, fp32", 2 * scan.rows * kda.size * kFp32},
               {"their lengths", 2 * scan.rows * kFp32},
               {"unit queries and keys, values and betas", (3 * keys + scan.padded) * kFp32},
               {"keys and values times beta", keys * (kFp32 + scan.operand_bytes)},
               {"masks of a chunk", 3 * kChunk * kChunk},
               {"decays between a chunk's tokens, for each channel", by_channel},
               {"keys by keys, for each channel", by_channel}});
  steps.forward({{"decayed keys by keys, for each channel", by_channel}});
  steps.saved({{"rows and corners of each chunk's inverse", scan.row_by_row_inverse()},
               {"that inverse", pairs * kFp32},
               {"decays from a chunk's start, twice", 2 * keys * kFp32},
               {"decayed and solved keys", 2 * keys * scan.operand_bytes},
               {"state before each chunk", scan.states * (kFp32 + 2 * scan.cast_bytes)},
               {"queries by keys, for each channel", by_channel},
               {"scores within a chunk", pairs * scan.operand_bytes},
               {"corrected values", keys * scan.operand_bytes},
               {"decays to a chunk's end", carried * kFp32},
               {"queries and keys that meet a state", 2 * carried * scan.operand_bytes}});
  // Each chunk's slice gives a gradient as large as the whole tensor, which is added to a sum.
  steps.backward({{"gradient of the decays for each channel, and one chunk's", 2 * by_channel},
                  {"sums of the chunks' other gradients", 6 * keys * kFp32}});
  return steps;
}

/// flash-linear-attention keeps no state, and runs the scan again in backward.
Tensors fused_kda(const Job& job, const KdaSizes& kda) {
  const Scan scan(job, kda.heads, kda.size, kda.size);
  const double narrow = scan.rows * kda.size * job.bytes;
  const double wide = scan.rows * kda.size * kFp32;
  const double pairs = scan.rows * kChunk;
  Tensors kernel;
  kernel.saved({{"unit queries and keys, and values", 3 * narrow},
                {"lengths of queries and keys", 2 * scan.rows * kFp32},
                // The kernel can work these out itself, but transformers hands them to it.
                {"decays and their sums, fp32", job.has_autograd ? 2 * wide : 0},
                {"scores, and the inverse of each chunk's system", 2 * pairs * job.bytes}});
  kernel.forward({{"state before each chunk", scan.states * job.bytes},
                  {"solutions, decayed keys, corrected values and output", 5 * narrow}});
  kernel.backward(
      {{"rebuilt states and their gradients", 2 * scan.states * job.bytes},
       {"rebuilt solutions, decayed queries and keys, and corrected values", 5 * narrow},
       {"rebuilt sums of the decays", job.has_autograd ? 0 : wide},
       {"gradients of the output and the values", 2 * narrow},
       {"gradients of queries, keys and decays, twice, fp32", 6 * wide},
       {"gradients of the scores and the system, fp32", 2 * pairs * kFp32}});
  return kernel;
}

memest_status describe_kda(Call& call, const Job& job) {
  if (!are_positive(call, "kda", {"heads", "head_size", "conv"})) return MEMEST_REJECT;
  const KdaSizes kda{call.property("heads"), call.property("head_size")};
  input_matrix(call, job, "query projection", kda.width(), "q_proj");
  input_matrix(call, job, "key projection", kda.width(), "k_proj");
  input_matrix(call, job, "value projection", kda.width(), "v_proj");
  short_convolution(call, job, 3 * kda.width(), kda.heads);
  kda_gates(call, job, kda);
  call.add({.type = MEMEST_KERNEL,
            .name = "delta rule",
            .flags = MEMEST_CUT_OUTPUTS,
            .heads = kda.heads,
            .flops = delta_rule_flops(kda.heads, kda.size, kda.size)});
  either_scan(call, job, "kda", plain_kda(job, kda), fused_kda(job, kda));
  low_rank_pair(call, job, kda, "gate down projection", "gate up projection");
  gated_norm_and_output(call, job,
                        {.heads = kda.heads,
                         .size = kda.size,
                         .gate = Gate::sigmoid,
                         .scales_in_fp32 = true,
                         .output_target = "o_proj"});
  return MEMEST_OK;
}

}  // namespace

void add_kda(Registry& registry, const Fields& fields) {
  registry.add(MEMEST_PART, "kda", kKda,
               [fields](Call& call) { return describe_kda(call, fields.read(call)); });
}

}  // namespace delta_net
