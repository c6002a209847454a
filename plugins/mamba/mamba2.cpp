// The Mamba-2 mixer: a projection, a short convolution, a scan in chunks, a gated norm, and a
// projection back. B writes to each head's state, and C reads from it.

#include <cmath>

#include "mixer.hpp"

namespace mamba {
namespace {

constexpr const char* kMamba2Yaml = R"(
description: The Mamba-2 mixer
properties:
  head_size: {default: 64, help: Channels of a head}
  heads: {default: 2 * hidden / head_size, help: Heads of the scan}
  state: {default: 128, help: Values in each channel's state}
  groups: {default: 8, help: Groups of heads that share B and C}
  conv: {default: 4, help: Tokens that the convolution spans}
  chunk: {default: 128, help: Tokens that the scan takes at once}
  inner_norm: {default: true, help: The gated output has a norm}
  conv_bias: {default: true, help: The convolution has a bias}
  bias: {default: false, help: The input projection has a bias}
  out_bias: {default: bias, help: The output projection has one}
)";

struct Widths {
  double head_size;
  double heads;
  double state;
  double groups;

  double inner() const { return heads * head_size; }
  double convolved() const { return inner() + 2 * groups * state; }
  double projected() const { return inner() + convolved() + heads; }
  /// Ranks that outnumber the groups repeat B and C.
  Widths on_one_of(double ranks) const {
    return {head_size, heads / ranks, state, std::ceil(groups / ranks)};
  }
};

class Mamba2 {
 public:
  Mamba2(Call& call, const Batch& batch, Steps& steps)
      : call_(call),
        batch_(batch),
        steps_(steps),
        whole_{count_of(call, "head_size"), count_of(call, "heads"), count_of(call, "state"),
               count_of(call, "groups")},
        own_(whole_.on_one_of(batch.ranks)),
        conv_(count_of(call, "conv")),
        chunk_(count_of(call, "chunk")),
        chunks_(std::ceil(batch.length / chunk_)),
        has_norm_(call.property("inner_norm") != 0) {}

  void describe() {
    steps_.add({.type = MEMEST_LINEAR,
                .name = "Mamba input projection",
                .inputs = batch_.hidden,
                .outputs = whole_.projected(),
                .flags = MEMEST_CUT_OUTPUTS | flag_if(call_.property("bias") != 0, MEMEST_HAS_BIAS),
                .lora_target = "in_proj"});
    add_scan();
    if (batch_.is_plain()) {
      plain_inputs();
      plain_scan();
      plain_gate();
    } else if (batch_.wants_reference) {
      matmul_scan();
      matmul_scan_gate();
    } else {
      batch_.has_autograd ? one_kernel() : kernel_and_norm();
    }
    // The one kernel takes this matrix in, and rebuilds its input.
    const bool is_rebuilt = batch_.has_autograd && !batch_.is_plain();
    steps_.add({.type = MEMEST_LINEAR,
                .name = "Mamba output projection",
                .inputs = whole_.inner(),
                .outputs = batch_.hidden,
                .flags = MEMEST_CUT_INPUTS | flag_if(is_rebuilt, MEMEST_INPUT_IS_KEPT) |
                         flag_if(call_.property("out_bias") != 0, MEMEST_HAS_BIAS),
                .lora_target = "out_proj"});
  }

 private:
  double narrow(double width) const { return batch_.tokens() * width * batch_.bytes; }
  double wide(double width) const { return batch_.tokens() * width * kFp32; }
  /// In fp32, of sequences that are padded to whole chunks.
  double padded(double width) const { return batch_.sequences * chunks_ * chunk_ * width * kFp32; }
  /// Elements of one state for each sequence.
  double state() const { return batch_.sequences * own_.inner() * own_.state; }

  void add_scan() {
    steps_.weights("convolution weights", conv_ * whole_.convolved());
    steps_.weights("convolution bias",
                   only_if(call_.property("conv_bias") != 0, whole_.convolved()));
    for (const char* name : {"step size bias", "decay rates", "skip weights"})
      steps_.weights(name, whole_.heads);
    steps_.weights("inner norm weight", only_if(has_norm_, whole_.inner()));
    const double in_chunk = chunk_ * (whole_.groups * whole_.state + whole_.inner());
    const double through_state = 2 * whole_.inner() * whole_.state;
    steps_.add({.type = MEMEST_KERNEL,
                .name = "Mamba scan",
                .flags = MEMEST_CUT_OUTPUTS,
                .heads = whole_.heads,
                .kv_heads = whole_.groups,
                .flops = 2 * (conv_ * whole_.convolved() + in_chunk + through_state)});
  }

  /// The kernel rebuilds the convolution's output and the states in backward. `also_forward` and
  /// `also_backward` are alive meanwhile.
  void fused_scan(Tensor also_forward, Tensor also_backward) {
    const double states = chunks_ * state();
    const double products = padded(chunk_ * own_.groups);
    steps_.saved("Mamba projection's output", narrow(own_.projected()));
    steps_.saved("scan output, before its gate", narrow(own_.inner()));
    steps_.forward({also_forward,
                    {"convolution output", narrow(own_.convolved())},
                    {"states of the chunks, fp32 and cast", states * (kFp32 + batch_.bytes)},
                    {"products of B and C in each chunk", products}});
    steps_.backward({also_backward,
                     {"gradient of the Mamba projection's output", narrow(own_.projected())},
                     {"convolution output and its gradient", 2 * narrow(own_.convolved())},
                     {"states of the chunks and their gradients", 3 * states * kFp32},
                     {"products of B and C, and their gradient", 2 * products}});
  }

  /// transformers runs everything after the input projection as one step of autograd.
  void one_kernel() {
    steps_.saved("inner norm statistics", only_if(has_norm_, wide(own_.groups)));
    fused_scan(
        {"gated output", narrow(own_.inner())},
        {"gated output, and the gradients after and before the gate", 3 * narrow(own_.inner())});
  }

  /// Megatron puts the sequence first, and runs the norm and the output projection apart.
  void kernel_and_norm() {
    fused_scan({"Mamba projection's output, transposed",
                only_if(batch_.sequences > 1, narrow(own_.projected()))},
               {"", 0});
    if (!has_norm_) return;
    steps_.saved("inner norm input", narrow(own_.inner()));
    steps_.backward({{"gradients of the inner norm's output and input", 2 * narrow(own_.inner())}});
  }

  /// MindSpeed has no kernel for the scan, and writes each contraction as a batched matmul.
  void matmul_scan() {
    const double to_narrow = batch_.bytes / kFp32;
    const double values = padded(own_.inner()) * to_narrow;
    const double keys = padded(own_.heads * own_.state) * to_narrow;
    const double pairs = padded(own_.heads * chunk_);
    steps_.saved("convolution input and output", 2 * narrow(own_.convolved()));
    steps_.saved("steps of the step sizes", 3 * narrow(own_.heads));
    steps_.saved("scan input, before and after its step sizes", narrow(own_.inner()) + values);
    // With one group, the repeated B is a view.
    steps_.saved("B, repeated for each head", own_.groups > 1 ? keys : narrow(own_.state));
    steps_.saved("B and C of each head, by chunk", 2 * keys);
    steps_.saved("decays between a chunk's tokens, fp32 and cast", pairs * (1 + to_narrow));
    steps_.saved("scores of a chunk's pairs, plain and decayed", 2 * pairs * to_narrow);
    steps_.saved("B, decayed to its chunk's end", keys);
    steps_.saved("decays from and to a chunk's ends", 2 * padded(own_.heads) * (1 + to_narrow));
    steps_.saved("states of the chunks, own and carried",
                 (2 * chunks_ + 1) * state() * batch_.bytes);
    steps_.saved("decays between chunks", (chunks_ + 1) * (chunks_ + 1) * batch_.sequences *
                                              own_.heads * (kFp32 + batch_.bytes));
    steps_.saved("the states' output", values);
    steps_.backward({{"gradients of the pairs' scores and decays", 2 * pairs * to_narrow},
                     {"gradients of the scan's output, its input, B and C", 2 * (values + keys)}});
  }

  void matmul_scan_gate() {
    const double inner = wide(own_.inner());
    steps_.saved("scan output, gate and activated gate, fp32", 3 * inner);
    steps_.saved("inner norm input", only_if(has_norm_, inner));
    steps_.backward({{"gradients of the gated output and its factors, fp32", 3 * inner}});
  }

  void plain_inputs() {
    // Under autocast the convolution reads a copy, so only a gate that is not cast keeps the rest.
    steps_.saved("Mamba projection's output",
                 only_if(!batch_.autocasts || !has_norm_, narrow(own_.projected())));
    steps_.saved("convolution input, cast", only_if(batch_.autocasts, narrow(own_.convolved())));
    steps_.saved("convolution output",
                 batch_.sequences * (batch_.length + conv_ - 1) * own_.convolved() * batch_.bytes);
    steps_.saved("step sizes, before and after softplus", 2 * narrow(own_.heads));
    steps_.saved("step sizes, fp32",
                 (batch_.upcasts() && batch_.trains ? 2 : 1) * wide(own_.heads));
    steps_.saved("scan input, fp32", wide(batch_.upcasts() ? own_.inner() : own_.convolved()));
    steps_.saved("scan input, padded", only_if(batch_.trains, padded(own_.inner())));
  }

  /// Each contraction is a broadcast product and then a sum, so its backward makes two tensors of
  /// the product's size. Those set the peak.
  void plain_scan() {
    const double values = padded(own_.inner());
    const double keys = padded(own_.heads * own_.state);
    const double pairs = padded(own_.heads * chunk_);
    const double decays = padded(own_.heads);
    const double states = (chunks_ + 1) * state() * kFp32;
    const Tensor waiting{"gradients of the scan's output and of the gate",
                         values + narrow(own_.inner())};
    const Tensor so_far{"gradients of the scan's input, B, C and decays",
                        values + 2 * keys + decays};
    // A checkpoint frees a product's factors before their gradients are summed.
    const auto summed = [&](double bytes) {
      return Tensor{"a factor's gradient, summed", only_if(!batch_.is_checkpointed, bytes)};
    };

    steps_.saved("scan input times its step sizes", values);
    steps_.saved("B and C, repeated for each head", 2 * keys);
    steps_.saved("masks of a chunk", 2 * chunk_ * chunk_);
    steps_.saved("decays between a chunk's tokens", pairs);
    steps_.backward({{"gradients of B times C, for each pair of tokens", 2 * pairs * own_.state},
                     {"gradients of the pairs' scores and decays", 2 * pairs},
                     summed(keys),
                     so_far,
                     waiting});
    steps_.saved("scores of a chunk's pairs, plain and decayed", 2 * pairs);
    steps_.backward({{"gradients of the scores times the input", 2 * pairs * own_.head_size},
                     summed(pairs),
                     so_far,
                     waiting});

    steps_.saved("B, decayed to its chunk's end, and those decays", keys + decays);
    steps_.saved("each chunk's own state", states);
    steps_.saved("decays between chunks, and their masks",
                 (chunks_ + 1) * (chunks_ + 1) * (batch_.sequences * own_.heads * kFp32 + 2));
    steps_.backward(
        {{"gradients of the states, for each pair of chunks", 2 * (chunks_ + 1) * states},
         {"gradients of the carried states and of C", states + keys},
         waiting});
    steps_.saved("carried states", states);
    steps_.saved("decays from a chunk's start", decays);
    steps_.backward({{"gradients of C times the states, for each token", 2 * values * own_.state},
                     {"gradient of the states' output", values},
                     summed(keys),
                     waiting});
    steps_.saved("the states' output", values);
    steps_.saved("scan output, before its gate", values);
  }

  void plain_gate() {
    if (!has_norm_) return steps_.saved("activated gate", narrow(own_.inner()));
    const double inner = wide(own_.inner());
    steps_.saved("gate, fp32", only_if(batch_.upcasts(), inner));
    steps_.saved("activated gate", inner);
    steps_.saved("inner norm input", inner);
    steps_.backward({{"steps of the inner norm's gradient", 4 * inner}});
    steps_.saved("inner norm statistics", wide(own_.groups));
    steps_.saved("inner norm's normalised input", only_if(batch_.trains, inner));
  }

  Call& call_;
  const Batch& batch_;
  Steps& steps_;
  Widths whole_;
  Widths own_;  // on one device
  double conv_;
  double chunk_;
  double chunks_;
  bool has_norm_;
};

void describe_mamba2(Call& call, const Batch& batch, Steps& steps) {
  Mamba2(call, batch, steps).describe();
}

}  // namespace

const Part kMamba2{"mamba2", kMamba2Yaml, describe_mamba2, true};

}  // namespace mamba
