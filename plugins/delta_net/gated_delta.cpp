// Gated delta-net (Yang, Kautz and Hatamizadeh, 2024): a delta rule with one decay for each head.

#include <algorithm>
#include <cmath>

#include "mixer.hpp"

namespace delta_net {
namespace {

constexpr const char* kDeltaNet = R"(
description: Gated delta-net, a linear attention with a short convolution and a gated norm
properties:
  key_heads: {default: 16, help: Heads of queries and keys}
  value_heads: {default: 32, help: "Heads of values, a multiple of key_heads"}
  key_size: {default: 128, help: Size of a query or key head}
  value_size: {default: 128, help: Size of a value head}
  conv: {default: 4, help: Tokens that the convolution spans}
  input_matrices: {one_of: one two four six, help: "Matrices that give the queries, keys, values, gate, betas and decays"}
  gate: {one_of: silu sigmoid, help: The output gate's function}
  plain_steps: {default: false, help: "The convolution and the gated norm are plain PyTorch whatever the scan is, as in MindSpeed"}
)";

enum class Matrices : uint8_t { one, two, four, six };

struct DeltaSizes {
  double key_heads;
  double heads;
  double key_size;
  double value_size;

  double keys() const { return key_heads * key_size; }
  double values() const { return heads * value_size; }
  double channels() const { return 2 * keys() + values(); }
};

void delta_projections(Call& call, const Job& job, const DeltaSizes& size, Matrices matrices) {
  const auto add = [&](const char* name, double outputs, const char* target = "in_proj") {
    input_matrix(call, job, name, outputs, target);
  };
  if (matrices == Matrices::one)
    return add("input projection", size.channels() + size.values() + 2 * size.heads);
  if (matrices == Matrices::two) {
    add("query, key, value and gate projection", size.channels() + size.values());
    return add("beta and decay projection", 2 * size.heads);
  }
  const bool is_joined = matrices == Matrices::four;
  if (is_joined) {
    add("query, key and value projection", size.channels());
  } else {
    add("query projection", size.keys(), "q_proj");
    add("key projection", size.keys(), "k_proj");
    add("value projection", size.values(), "v_proj");
  }
  const char* const target = is_joined ? "in_proj" : nullptr;
  add("gate projection", size.values(), target);
  add("beta projection", size.heads, target);
  add("decay projection", size.heads, target);
}

/// The chunked rule in single operations, in fp32.
Tensors plain_delta_rule(const Job& job, const DeltaSizes& size) {
  const Scan scan(job, size.heads, size.key_size, size.value_size);
  const double keys = scan.padded * size.key_size;
  const double values = scan.padded * size.value_size;
  const double pairs = scan.padded * kChunk;
  const Tensor waiting{"gradient of the gate", job.elements(size.values()) * job.bytes};
  Tensors steps;
  steps.saved(
      {{"queries and keys, fp32", 2 * scan.rows * size.key_size * kFp32},
       {"their lengths", 2 * scan.rows * kFp32},
       {"unit queries and keys, and the keys times beta", 3 * keys * kFp32},
       {"values and betas, fp32", (values + scan.padded) * kFp32},
       {"mask of a chunk", kChunk * kChunk},
       {"decays between a chunk's tokens", pairs * kFp32},
       {"queries and keys, cast for their products", 4 * keys * scan.cast_bytes},
       {"keys by keys and queries by keys", 2 * pairs * scan.operand_bytes},
       {"each chunk's triangular system", pairs * kFp32},
       // Megatron's copy of this code inverts the system, where transformers solves it.
       {"rows and corners of its inverse", job.has_autograd ? 0 : scan.row_by_row_inverse()},
       {"its solutions for keys and values", (keys + values) * kFp32},
       {"decays from and to a chunk's ends", 3 * scan.padded * kFp32}});
  steps.backward(
      {{"gradients of the scores, and of the system before and after its mask", 3 * pairs * kFp32},
       {"gradients of queries, keys and both solutions", (4 * keys + values) * kFp32},
       waiting});
  steps.saved({{"scores within a chunk", pairs * scan.operand_bytes},
               {"decayed queries and keys", (scan.chunks > 1 ? 2 : 1) * keys * scan.operand_bytes},
               {"state before each chunk", scan.states * (kFp32 + 2 * scan.cast_bytes)},
               {"solved keys, cast", keys * scan.cast_bytes},
               {"corrected values", values * kFp32}});
  // Each chunk's slice gives a gradient as large as the whole tensor, which is added to a sum.
  steps.backward(
      {{"sums of the chunks' gradients", (pairs + 3 * keys + 2 * values) * kFp32},
       {"one chunk's gradient, of the whole tensor", std::max({pairs, keys, values}) * kFp32},
       waiting});
  return steps;
}

/// flash-linear-attention keeps no state, and runs the scan again in backward.
Tensors fused_delta_rule(const Job& job, const DeltaSizes& size) {
  const Scan scan(job, size.heads, size.key_size, size.value_size);
  const double keys = scan.rows * size.key_size * job.bytes;
  const double values = scan.rows * size.value_size * job.bytes;
  // Megatron norms queries and keys before it repeats them; transformers leaves that to the kernel.
  const bool norms_first = !job.has_autograd && size.heads > size.key_heads;
  Tensors kernel;
  kernel.saved({{"unit queries and keys, before they are repeated",
                 norms_first ? 2 * job.elements(size.keys()) * job.bytes : 0},
                {"unit queries and keys of each value head", 2 * keys},
                {"their lengths", job.has_autograd ? 2 * scan.rows * kFp32 : 0},
                {"values", values},
                {"summed decays", scan.rows * kFp32},
                {"inverse of each chunk's system", scan.rows * kChunk * job.bytes}});
  kernel.forward({{"state before each chunk", scan.states * job.bytes},
                  {"solved keys and values, corrected values and output", keys + 3 * values}});
  kernel.backward({{"rebuilt states and their gradients", 2 * scan.states * job.bytes},
                   {"rebuilt solutions and corrected values", keys + 2 * values},
                   {"gradients of queries, of keys twice and of solved keys", 4 * keys},
                   {"gradients of the output, the gate and the values twice", 4 * values}});
  return kernel;
}

void delta_gates(Call& call, const Job& job, const DeltaSizes& size) {
  for (const char* name : {"decay rates", "decay biases"}) {
    call.add(
        {.type = MEMEST_WEIGHTS, .name = name, .outputs = size.heads, .flags = MEMEST_CUT_OUTPUTS});
  }
  call.add({.type = MEMEST_KERNEL, .name = "betas and decays"});
  const double rows = job.elements(size.heads);
  call.emit("betas", MEMEST_SAVED, rows * job.bytes);
  if (job.has_autograd || !job.has_fused_norm) {
    call.emit("steps of the decays, fp32", MEMEST_SAVED, (job.trains ? 2 : 1) * rows * kFp32);
  } else {
    // The convolution's input is a view of the projection's output, and so keeps all of it.
    call.emit("the rest of the input projection's output", MEMEST_SAVED,
              job.elements(size.values() + 2 * size.heads) * job.bytes);
  }
}

memest_status describe_delta_net(Call& call, Job job) {
  if (call.property("plain_steps") != 0) {
    job.has_plain_convolution = true;
    job.has_fused_norm = false;
  }
  if (!are_positive(call, "delta_net",
                    {"key_heads", "value_heads", "key_size", "value_size", "conv"}))
    return MEMEST_REJECT;
  const DeltaSizes size{call.property("key_heads"), call.property("value_heads"),
                        call.property("key_size"), call.property("value_size")};
  if (std::fmod(size.heads, size.key_heads) != 0)
    return call.reject("delta_net.key_heads must divide delta_net.value_heads");
  const auto matrices = static_cast<Matrices>(call.property("input_matrices"));
  delta_projections(call, job, size, matrices);
  short_convolution(call, job, size.channels(), size.key_heads);
  delta_gates(call, job, size);
  call.add({.type = MEMEST_KERNEL,
            .name = "delta rule",
            .flags = MEMEST_CUT_OUTPUTS,
            .heads = size.heads,
            .flops = delta_rule_flops(size.heads, size.key_size, size.value_size)});
  either_scan(call, job, "delta_net", plain_delta_rule(job, size), fused_delta_rule(job, size));
  gated_norm_and_output(call, job,
                        {.heads = size.heads,
                         .size = size.value_size,
                         .gate = static_cast<Gate>(call.property("gate")),
                         .scales_in_fp32 = false,
                         .output_target = matrices == Matrices::six ? "o_proj" : nullptr});
  return MEMEST_OK;
}

}  // namespace

void add_delta_net(Registry& registry, const Fields& fields) {
  registry.add(MEMEST_PART, "delta_net", kDeltaNet,
               [fields](Call& call) { return describe_delta_net(call, fields.read(call)); });
}

}  // namespace delta_net
