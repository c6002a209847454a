// An embedding of hashed n-grams that is gated into each residual stream, as in Qwen4-Exp.

#include <cmath>
#include <cstdlib>
#include <set>

#include "mixer.hpp"

namespace delta_net {
namespace {

constexpr const char* kNgrams = R"(
description: Looks up each token's last n-grams in hashed tables, and gates them into the residual streams
properties:
  width: {default: hidden, help: The tables' outputs side by side}
  longest: {default: 3, help: Tokens in the longest n-gram; the shortest has two}
  heads: {default: 8, help: Tables for each length}
  rows: {default: 20000000, help: "The tables' sizes are the primes from here on"}
  rows_multiple: {default: 128, help: All their rows together are padded to a multiple of this}
  conv: {default: 4, help: Tokens that the convolution reads}
  listed_as: {default: 0, help: "This layer's number in the config's ple_layer_ids, whose earlier layers take the smaller primes"}
)";

constexpr double kInt64 = 8;
// These bound the search for primes.
constexpr double kMostRows = 4e9;
constexpr double kMostTables = 4096;

bool is_prime(int64_t number) {
  if (number < 4) return number > 1;
  if (number % 2 == 0) return false;
  for (int64_t factor = 3; factor * factor <= number; factor += 2) {
    if (number % factor == 0) return false;
  }
  return true;
}

double sum_of_primes(double from, double skipped, double count) {
  double sum = 0;
  double found = 0;
  for (auto number = static_cast<int64_t>(from); found < skipped + count; ++number) {
    if (is_prime(number) && ++found > skipped) sum += static_cast<double>(number);
  }
  return sum;
}

/// A family's rules cannot count a list's smaller items, so this reads the list itself.
double earlier_layers(const Call& call) {
  const double own = call.property("listed_as");
  if (own == 0) return 0;
  const char* text = call.config_text("text_config.ple_layer_ids");
  if (text == nullptr) text = call.config_text("ple_layer_ids");
  std::set<double> earlier;
  while (text != nullptr && *text != '\0') {
    char* end = nullptr;
    const double layer = std::strtod(text, &end);
    if (end != text && layer < own) earlier.insert(layer);
    text = end != text ? end : text + 1;
  }
  return static_cast<double>(earlier.size());
}

/// A norm over each stream, with weights for all of them.
void norm_of_streams(Call& call, const Job& job, const char* name, double streams) {
  call.add(
      {.type = MEMEST_NORM, .name = name, .inputs = job.hidden, .outputs = streams * job.hidden});
  if (streams == 1) return;
  call.add({.type = MEMEST_WEIGHTS,
            .name = "a norm's weights for the further streams",
            .outputs = (streams - 1) * job.hidden});
}

void gate_into_streams(Call& call, const Job& job, double streams) {
  const double width = call.property("width");
  const double one = job.tokens * job.hidden;
  call.add({.type = MEMEST_LINEAR,
            .name = "key projection",
            .inputs = width,
            .outputs = streams * job.hidden});
  norm_of_streams(call, job, "key norm", streams);
  call.add({.type = MEMEST_LINEAR,
            .name = "value projection",
            .inputs = width,
            .outputs = job.hidden,
            .flags = job.autocasts ? 0 : MEMEST_INPUT_IS_KEPT});
  norm_of_streams(call, job, "query norm", streams);
  call.add({.type = MEMEST_KERNEL, .name = "n-gram gate"});
  call.emit("normed keys and streams", MEMEST_SAVED,
            streams * one * (job.bytes + job.stream_bytes));
  call.emit("steps of each stream's gate", MEMEST_SAVED,
            5 * job.tokens * streams * job.stream_bytes);
  call.emit("n-gram values", MEMEST_SAVED, one * job.bytes);
}

void dilated_convolution(Call& call, const Job& job, double streams) {
  const double taps = call.property("conv");
  const double channels = streams * job.hidden;
  const double padding = job.sequences * (taps - 1) * call.property("longest");
  const double size = job.tokens * channels * job.bytes;
  norm_of_streams(call, job, "convolution's norm", streams);
  call.add({.type = MEMEST_WEIGHTS, .name = "convolution weights", .outputs = taps * channels});
  call.add({.type = MEMEST_KERNEL, .name = "dilated convolution", .flops = 2 * taps * channels});
  Tensors steps;
  steps.saved({{"convolution input, padded", size + padding * channels * job.bytes},
               {"convolution output, before its activation", size}});
  steps.backward({{"gradients of the convolution's output and input", 2 * size}});
  steps.emit(call);
}

memest_status describe_ngrams(Call& call, const Job& job, double streams) {
  if (!are_positive(call, "ngram_embedding", {"width", "heads", "rows", "rows_multiple", "conv"}))
    return MEMEST_REJECT;
  const double tables = (call.property("longest") - 1) * call.property("heads");
  if (tables < 1 || std::fmod(call.property("width"), tables) != 0)
    return call.reject("(longest - 1) x heads must divide the width of ngram_embedding");
  const double skipped = earlier_layers(call) * tables;
  if (call.property("rows") > kMostRows || skipped + tables > kMostTables)
    return call.reject("ngram_embedding has a limit of 4096 tables, each of 4e9 rows");
  const double multiple = call.property("rows_multiple");
  const double rows = sum_of_primes(call.property("rows"), skipped, tables);
  call.add({.type = MEMEST_TABLE,
            .name = "n-gram tables",
            .inputs = std::ceil(rows / multiple) * multiple,
            .outputs = call.property("width") / tables,
            .flags = MEMEST_CUT_INPUTS});
  call.emit("hashes of the n-grams", MEMEST_SAVED, job.if_trained(job.tokens * tables * kInt64));
  gate_into_streams(call, job, streams);
  dilated_convolution(call, job, streams);
  return MEMEST_OK;
}

}  // namespace

void add_ngram_embedding(Registry& registry, const Fields& fields) {
  const FieldId streams = registry.field("residual_streams");
  registry.add(MEMEST_PART, "ngram_embedding", kNgrams,
               [=](Call& call) { return describe_ngrams(call, fields.read(call), call[streams]); });
}

}  // namespace delta_net
