// The first Mamba mixer. Each channel has its own step size and decay rates, which a small
// projection of the convolved input gives, with B and C.

#include <cmath>

#include "mixer.hpp"

namespace mamba {
namespace {

constexpr const char* kMamba1Yaml = R"(
description: The first Mamba mixer, a selective scan
properties:
  width: {default: 2 * hidden, help: Channels of the scan}
  state: {default: 16, help: Values in each channel's state}
  conv: {default: 4, help: Tokens that the convolution spans}
  rank: {default: (hidden + 15) // 16, help: Values that the step sizes are projected from}
  inner_norm: {one_of: none rms rms_plain, help: "The norm on those values, on B and on C"}
  conv_bias: {default: true, help: The convolution has a bias}
  bias: {default: false, help: The input and output projections have biases}
)";

enum class InnerNorm { none, rms, rms_plain };

/// Tokens between the states that the fused scan keeps.
constexpr double kKernelChunk = 2048;

class Mamba1 {
 public:
  Mamba1(Call& call, const Batch& batch, Steps& steps)
      : call_(call),
        batch_(batch),
        steps_(steps),
        width_(count_of(call, "width")),
        state_(count_of(call, "state")),
        conv_(count_of(call, "conv")),
        rank_(count_of(call, "rank")),
        norm_(static_cast<InnerNorm>(call.property("inner_norm"))),
        channels_(width_ / batch.ranks),
        narrow_(batch.tokens() * channels_ * batch.bytes),
        // The kernel that spans the mixer cannot train a norm's weight.
        is_one_kernel_(!batch.is_plain() && norm_ != InnerNorm::rms) {}

  void describe() {
    const uint32_t bias = flag_if(call_.property("bias") != 0, MEMEST_HAS_BIAS);
    steps_.add({.type = MEMEST_LINEAR,
                .name = "Mamba input projection",
                .inputs = batch_.hidden,
                .outputs = 2 * width_,
                .flags = MEMEST_CUT_OUTPUTS | bias,
                .lora_target = "in_proj"});
    convolution();
    selection();
    scan();
    steps_.add({.type = MEMEST_LINEAR,
                .name = "Mamba output projection",
                .inputs = width_,
                .outputs = batch_.hidden,
                .flags = MEMEST_CUT_INPUTS | bias | flag_if(is_one_kernel_, MEMEST_INPUT_IS_KEPT),
                .lora_target = "out_proj"});
  }

 private:
  /// B or C, which every rank needs for the whole sequence.
  double selector(double bytes) const { return batch_.tokens() * state_ * bytes; }

  void convolution() {
    steps_.weights("convolution weights", conv_ * width_);
    steps_.weights("convolution bias", only_if(call_.property("conv_bias") != 0, width_));
    steps_.add({.type = MEMEST_KERNEL,
                .name = "Mamba convolution",
                .flags = MEMEST_CUT_OUTPUTS,
                .flops = 2 * conv_ * width_});
    steps_.saved("Mamba projection's output", 2 * narrow_);
    if (!batch_.is_plain()) return;
    steps_.saved("convolution input, cast", only_if(batch_.autocasts, narrow_));
    steps_.saved("convolution output",
                 batch_.sequences * (batch_.length + conv_ - 1) * channels_ * batch_.bytes);
    // Of a single sequence, the next matrix keeps this very tensor and no transposed copy.
    steps_.saved("scan input",
                 only_if(batch_.trains ? batch_.sequences > 1 : !batch_.upcasts(), narrow_));
  }

  void selection() {
    steps_.add({.type = MEMEST_LINEAR,
                .name = "projection to step sizes, B and C",
                .inputs = width_,
                .outputs = rank_ + 2 * state_,
                .flags = MEMEST_CUT_INPUTS | flag_if(is_one_kernel_, MEMEST_INPUT_IS_KEPT)});
    if (norm_ != InnerNorm::none && !is_one_kernel_) {
      add_norm("norm of B", state_);
      add_norm("norm of C", state_);
      add_norm("norm of the step sizes", rank_);
    }
    steps_.add({.type = MEMEST_LINEAR,
                .name = "step size projection",
                .inputs = rank_,
                .outputs = width_,
                .flags = MEMEST_CUT_OUTPUTS | MEMEST_HAS_BIAS});
  }

  void add_norm(const char* name, double width) {
    steps_.add({.type = MEMEST_NORM,
                .name = name,
                .inputs = width,
                .outputs = width,
                .norm = norm_ == InnerNorm::rms ? "rms" : "rms_plain"});
  }

  void scan() {
    steps_.weights("decay rates", width_ * state_);
    steps_.weights("skip weights", width_);
    // Each value of the state is decayed, written and read.
    steps_.add({.type = MEMEST_KERNEL,
                .name = "Mamba scan",
                .flags = MEMEST_CUT_OUTPUTS,
                .heads = width_,
                .flops = 3 * 2 * width_ * state_});
    steps_.saved("decay rates, fp32", (batch_.trains ? 2 : 1) * channels_ * state_ * kFp32);
    if (batch_.is_plain()) return plain_scan();
    steps_.saved("B and C, transposed", 2 * selector(batch_.bytes));
    const double chunks = batch_.sequences * std::ceil(batch_.length / kKernelChunk);
    steps_.saved("state and decay after each chunk", 2 * chunks * channels_ * state_ * kFp32);
    steps_.saved("scan output, before its gate", narrow_);
    is_one_kernel_ ? one_kernel() : scan_kernel();
  }

  void one_kernel() {
    steps_.saved("B and C", 2 * selector(batch_.bytes));
    const Tensor rebuilt{"convolution output, step sizes and gated output", 3 * narrow_};
    steps_.forward({rebuilt, {"Mamba projection's output, before it is transposed", 2 * narrow_}});
    steps_.backward({rebuilt,
                     {"gradients of those three", 3 * narrow_},
                     {"gradient of the Mamba projection's output", 2 * narrow_},
                     {"gradients of B and C, fp32", 2 * selector(kFp32)}});
  }

  void scan_kernel() {
    steps_.saved("scan input and gate, transposed", 2 * narrow_);
    steps_.saved("step sizes", narrow_);
    steps_.backward({{"gradient of the gated output, in both layouts", 2 * narrow_},
                     {"gradients of the scan's input, step sizes and gate", 3 * narrow_},
                     {"gradients of B and C, fp32", 2 * selector(kFp32)}});
  }

  /// A loop over the tokens, which keeps every state.
  void plain_scan() {
    const double wide = batch_.tokens() * channels_ * kFp32;
    const double states = wide * state_;
    const double first_state = batch_.sequences * channels_ * state_;  // zeros, which are not fp32
    const Tensor waiting{"gradients of the gate and of the skipped input", 2 * narrow_};
    steps_.saved("step sizes, before and after softplus", 2 * narrow_);
    steps_.saved("B, fp32, and C", selector(kFp32) + selector(batch_.bytes));
    steps_.saved("decay of each token's state", states);
    steps_.saved("B times the step sizes", states);
    steps_.saved("scan input, fp32", only_if(batch_.upcasts(), wide));
    steps_.backward({{"gradients of the decays and of the states' inputs", 2 * states},
                     {"gradients of those inputs' two factors", 2 * states},
                     waiting});
    steps_.saved("state before each token", states - first_state * (kFp32 - batch_.bytes));
    steps_.saved("each token's state, cast", only_if(batch_.upcasts(), narrow_ * state_));
    // Each token's slice gives a gradient of the whole tensor, which is added to the sum so far.
    steps_.backward({{"gradients of the decays and of the states' inputs", 2 * states},
                     {"one token's gradient, of the whole tensor", states},
                     {"gradient of the scan's output", narrow_},
                     waiting});
    steps_.saved("scan output, before its gate", wide);
    steps_.saved("activated gate", narrow_);
  }

  Call& call_;
  const Batch& batch_;
  Steps& steps_;
  double width_;
  double state_;
  double conv_;
  double rank_;
  InnerNorm norm_;
  double channels_;  // on one device
  double narrow_;    // bytes of those channels for every token
  bool is_one_kernel_;
};

void describe_mamba1(Call& call, const Batch& batch, Steps& steps) {
  Mamba1(call, batch, steps).describe();
}

}  // namespace

const Part kMamba1{"mamba1", kMamba1Yaml, describe_mamba1, false};

}  // namespace mamba
