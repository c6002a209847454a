// Adds the parts mamba1 and mamba2, for any model that lists them.

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "mixer.hpp"

namespace mamba {
namespace {

using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kMiB = 1024.0 * 1024;
constexpr double kGiB = 1024 * kMiB;

struct BadProperty : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Fields {
  explicit Fields(Registry& registry)
      : layers(registry.field("layers")),
        tokens(registry.field("tokens")),
        micro_batch(registry.field("micro_batch")),
        tp(registry.field("tp")),
        cp(registry.field("cp")),
        hidden(registry.field("hidden")),
        compute_bytes(registry.field("compute_bytes")),
        weight_bytes(registry.field("weight_bytes")),
        has_autograd(registry.field("has_autograd")),
        trains_weights(registry.field("trains_weights")),
        recompute(registry.field("recompute")),
        scan_kernel(registry.field("scan_kernel")) {}

  Batch read(Call& call) const {
    const bool is_eager = call[has_autograd] != 0;
    return {.layers = call[layers],
            .sequences = call[micro_batch],
            .length = call[tokens] * call[cp] / call[micro_batch],
            .ranks = call[tp] * call[cp],
            .hidden = call[hidden],
            .bytes = call[compute_bytes],
            .has_autograd = is_eager,
            .trains = call[trains_weights] != 0,
            .autocasts = call[weight_bytes] > call[compute_bytes],
            .is_checkpointed = is_eager && call.text(recompute) == "full",
            .wants_reference = call.text(scan_kernel) == "reference"};
  }

  FieldId layers, tokens, micro_batch, tp, cp, hidden, compute_bytes, weight_bytes, has_autograd,
      trains_weights, recompute, scan_kernel;
};

std::string size_in_words(double bytes) {
  if (bytes < kGiB) return std::to_string(std::llround(bytes / kMiB)) + " MiB";
  const long long tenths = std::llround(10 * bytes / kGiB);
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " GiB";
}

std::string costs_in_words(double kept, double in_pass) {
  std::string pass = "one layer's pass needs " + size_in_words(in_pass) + " more";
  if (kept < kMiB) return pass;
  return "each such layer keeps " + size_in_words(kept) + " more" +
         (in_pass > kept ? ", and " + pass : "");
}

/// transformers takes the plain path by itself where the kernels are not installed.
void tell_of_plain_path(Call& call, const Part& part, Batch batch, const Steps& fused) {
  batch.wants_reference = true;
  Steps plain;
  part.describe(call, batch, plain);
  const double in_pass = plain.peak() - fused.peak();
  const double kept = batch.is_checkpointed ? 0 : std::max(plain.kept() - fused.kept(), 0.0);
  if (in_pass < kMiB) return;
  const std::string text =
      std::string(part.name) +
      " is priced with the kernels of mamba_ssm and causal_conv1d. Without them " +
      costs_in_words(kept, in_pass) + "; --set scan_kernel=reference prices that";
  const double at_most = in_pass + (batch.layers - 1) * kept;
  call.note(at_most > kGiB ? MEMEST_WARNING : MEMEST_ASSUMPTION, text.c_str());
}

memest_status describe(Call& call, const Part& part, const Batch& batch) {
  try {
    Steps steps(&call);
    part.describe(call, batch, steps);
    if (batch.has_autograd && !batch.wants_reference) tell_of_plain_path(call, part, batch, steps);
  } catch (const BadProperty& error) {
    return call.reject((std::string(part.name) + "." + error.what()).c_str());
  }
  if (batch.wants_reference && !batch.has_autograd && !part.is_in_mindspeed) {
    call.note(MEMEST_LEFT_OUT,
              "scan_kernel: under this runtime Mamba is priced with fused kernels (adds memory)");
  }
  return MEMEST_OK;
}

void setup(Registry& registry) {
  const Fields fields(registry);
  for (const Part* part : {&kMamba1, &kMamba2}) {
    registry.add(MEMEST_PART, part->name, part->yaml,
                 [=](Call& call) { return describe(call, *part, fields.read(call)); });
  }
}

}  // namespace

void Steps::add(const memest_operation& operation) {
  if (call_ != nullptr) call_->add(operation);
}

void Steps::weights(const char* name, double count) {
  if (count > 0)
    add({.type = MEMEST_WEIGHTS, .name = name, .outputs = count, .flags = MEMEST_CUT_OUTPUTS});
}

void Steps::saved(const char* name, double bytes) {
  saved_ += bytes;
  peak_ = std::max(peak_, saved_);
  if (call_ != nullptr && bytes > 0) call_->emit(name, MEMEST_SAVED, bytes);
}

void Steps::temporaries(int32_t term_class, Tensors together) {
  double alive = saved_;
  for (const Tensor& tensor : together) {
    alive += tensor.bytes;
    if (call_ != nullptr && tensor.bytes > 0) call_->emit(tensor.name, term_class, tensor.bytes);
  }
  peak_ = std::max(peak_, alive);
  if (call_ != nullptr) call_->end_operation();
}

double count_of(Call& call, const char* name) {
  const double count = call.property(name);
  if (count < 1 || count != std::floor(count))
    throw BadProperty(std::string(name) + " must be a whole number above 0");
  return count;
}

}  // namespace mamba

MEMEST_PLUGIN("mamba", "1.0", mamba::setup, nullptr)
