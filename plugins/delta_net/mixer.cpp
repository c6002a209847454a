#include "mixer.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace delta_net {
namespace {

constexpr double kMiB = 1024.0 * 1024;
constexpr double kGiB = 1024 * kMiB;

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

/// transformers writes the norm and its gate out in single operations, in fp32.
Tensors norm_steps(const Job& job, const GatedNorm& norm) {
  const double elements = job.elements(norm.heads * norm.size);
  const double wide = elements * kFp32;
  const double normed_bytes = norm.scales_in_fp32 ? kFp32 : job.bytes;
  const double gate_steps = norm.gate == Gate::silu ? 2 : 1;
  Tensors steps;
  steps.saved({{"scan output, fp32", wide}});
  steps.backward(
      {{"steps of the norm's gradient", 5 * wide}, {"gradient of the gate", elements * job.bytes}});
  steps.saved({{"norm statistics", job.elements(norm.heads) * kFp32},
               {"normalised scan output", job.if_trained(elements * normed_bytes)},
               {"scan output before its gate", elements * std::max(normed_bytes, job.weight_bytes)},
               {"steps of the output gate, fp32", gate_steps * wide}});
  steps.backward({{"gradients of the gated output and its factors, fp32", 3 * wide}});
  return steps;
}

Tensors norm_kernel(const Job& job, const GatedNorm& norm) {
  const double size = job.elements(norm.heads * norm.size) * job.bytes;
  Tensors kernel;
  kernel.saved({{"scan output", size}, {"output gate", size}});
  kernel.backward({{"gradients of the gated output, the scan output and the gate", 3 * size}});
  return kernel;
}

}  // namespace

Fields::Fields(Registry& registry)
    : layers_(registry.field("layers")),
      hidden_(registry.field("hidden")),
      tokens_(registry.field("tokens")),
      micro_batch_(registry.field("micro_batch")),
      tp_(registry.field("tp")),
      cp_(registry.field("cp")),
      compute_bytes_(registry.field("compute_bytes")),
      weight_bytes_(registry.field("weight_bytes")),
      stream_bytes_(registry.field("stream_bytes")),
      has_autograd_(registry.field("has_autograd")),
      trains_weights_(registry.field("trains_weights")),
      autocast_(registry.field("autocast")),
      recompute_(registry.field("recompute")),
      scan_kernel_(registry.field("scan_kernel")),
      deterministic_(registry.field("deterministic")),
      fused_norm_(registry.field("fused_norm")) {}

Job Fields::read(const Call& call) const {
  const bool has_autograd = call[has_autograd_] != 0;
  // Megatron's deterministic mode cannot use the fused scan.
  const bool is_deterministic = !has_autograd && call[deterministic_] != 0;
  const bool is_plain = is_deterministic || call.text(scan_kernel_) == "reference";
  return {.layers = call[layers_],
          .hidden = call[hidden_],
          .tokens = call[tokens_],
          .sequences = call[micro_batch_],
          .length = call[tokens_] * call[cp_] / call[micro_batch_],
          .tp = call[tp_],
          .cp = call[cp_],
          .bytes = call[compute_bytes_],
          .weight_bytes = call[weight_bytes_],
          .stream_bytes = call[stream_bytes_],
          .has_autograd = has_autograd,
          .trains = call[trains_weights_] != 0,
          .autocasts = has_autograd && call[autocast_] != 0 && call[compute_bytes_] < kFp32,
          .is_checkpointed = call.text(recompute_) == "full",
          .has_plain_scan = is_plain,
          .has_plain_convolution = is_plain,
          .has_fused_norm = !has_autograd || call[fused_norm_] != 0};
}

double Tensors::peak() const {
  double kept = 0;
  double most = 0;
  for (const Group& group : groups_) {
    double alive = kept;
    for (const Tensor& tensor : group.tensors) alive += tensor.bytes;
    most = std::max(most, alive);
    if (group.life == MEMEST_SAVED) kept = alive;
  }
  return most;
}

double Tensors::kept() const {
  double bytes = 0;
  for (const Group& group : groups_) {
    if (group.life != MEMEST_SAVED) continue;
    for (const Tensor& tensor : group.tensors) bytes += tensor.bytes;
  }
  return bytes;
}

void Tensors::emit(Call& call) const {
  for (const Group& group : groups_) {
    for (const Tensor& tensor : group.tensors) call.emit(tensor.name, group.life, tensor.bytes);
    call.end_operation();
  }
}

Scan::Scan(const Job& job, double heads, double key_size, double value_size)
    : chunks(std::ceil(job.length / kChunk)),
      rows(job.elements(heads)),
      padded(job.scans(heads) * chunks * kChunk),
      states(job.scans(heads) * chunks * key_size * value_size),
      operand_bytes(job.autocasts ? job.bytes : kFp32),
      cast_bytes(job.autocasts ? job.bytes : 0) {}

double Scan::row_by_row_inverse() const {
  // Step i copies a row of i elements and a corner of i x i.
  constexpr double kCopied = (kChunk - 1) * kChunk * (kChunk + 1) / 3;
  return padded / kChunk * kCopied * kFp32;
}

bool are_positive(Call& call, const char* part, std::initializer_list<const char*> names) {
  const auto* const wrong = std::find_if(names.begin(), names.end(),
                                         [&](const char* name) { return call.property(name) < 1; });
  if (wrong == names.end()) return true;
  call.reject((std::string(part) + "." + *wrong + " must be at least 1").c_str());
  return false;
}

void input_matrix(Call& call, const Job& job, const char* name, double outputs,
                  const char* target) {
  call.add({.type = MEMEST_LINEAR,
            .name = name,
            .inputs = job.hidden,
            .outputs = outputs,
            .flags = MEMEST_CUT_OUTPUTS | MEMEST_READS_INPUT,
            .lora_target = target});
}

void short_convolution(Call& call, const Job& job, double channels, double heads) {
  const double taps = call.property("conv");
  call.add({.type = MEMEST_WEIGHTS,
            .name = "convolution weights",
            .outputs = taps * channels,
            .flags = MEMEST_CUT_OUTPUTS});
  call.add({.type = MEMEST_KERNEL,
            .name = "short convolution",
            .flags = MEMEST_CUT_OUTPUTS,
            .heads = heads,
            .flops = 2 * taps * channels});
  const double size = job.elements(channels) * job.bytes;
  const double padding = job.scans(channels) * (taps - 1) * job.bytes;
  // causal_conv1d works its output out again in backward.
  Tensors tensors;
  tensors.saved({{"convolution input", size},
                 {"convolution output, before its activation",
                  job.has_plain_convolution ? size + padding : 0}});
  tensors.backward({{"gradients of the convolution's output and input", 2 * size}});
  tensors.emit(call);
}

void either_scan(Call& call, const Job& job, const char* part, const Tensors& plain,
                 const Tensors& fused) {
  (job.has_plain_scan ? plain : fused).emit(call);
  if (job.has_plain_scan || !job.has_autograd) return;
  const double in_pass = plain.peak() - fused.peak();
  const double kept = job.is_checkpointed ? 0 : std::max(plain.kept() - fused.kept(), 0.0);
  if (in_pass < kMiB) return;
  const std::string text =
      std::string(part) + " is priced with the kernels of flash-linear-attention. Without them " +
      costs_in_words(kept, in_pass) + "; --set scan_kernel=reference prices that";
  const double at_most = in_pass + (job.layers - 1) * kept;
  call.note(at_most > kGiB ? MEMEST_WARNING : MEMEST_ASSUMPTION, text.c_str());
}

double delta_rule_flops(double heads, double key_size, double value_size) {
  // In a chunk: keys by keys, queries by keys, two solves and the output. Then three state
  // products.
  return 2 * heads * (kChunk * (3 * key_size + 2 * value_size) + 3 * key_size * value_size);
}

void gated_norm_and_output(Call& call, const Job& job, const GatedNorm& norm) {
  const double width = norm.heads * norm.size;
  const bool is_compiled = !job.has_autograd && job.has_fused_norm;
  const char* const recompute = is_compiled ? "gdn_norm_out" : nullptr;
  call.add({.type = MEMEST_WEIGHTS, .name = "gated norm's weight", .outputs = norm.size});
  call.add({.type = MEMEST_KERNEL, .name = "gated norm"});
  (job.has_fused_norm ? norm_kernel(job, norm) : norm_steps(job, norm)).emit(call);
  if (is_compiled) {
    call.add({.type = MEMEST_KERNEL, .name = "output gate", .recompute = recompute});
    call.emit("normalised scan output", MEMEST_SAVED, job.elements(width) * job.bytes);
  }
  call.add({.type = MEMEST_LINEAR,
            .name = "output projection",
            .inputs = width,
            .outputs = job.hidden,
            .flags = MEMEST_CUT_INPUTS,
            .lora_target = norm.output_target,
            .recompute = recompute});
}

}  // namespace delta_net
