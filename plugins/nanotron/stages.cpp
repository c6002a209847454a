// nanotron deals its blocks to the stages by their cost, and a config cannot say otherwise.

#include <algorithm>
#include <string>
#include <vector>

#include "nanotron.hpp"

namespace nanotron {
namespace {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

struct Split {
  std::vector<int> layers;  ///< On each stage.
  std::size_t output_stage = 0;
  std::size_t loss_stage = 0;
};

/// A stage ends after the block that takes the running cost above its share of the total.
Split split_by_cost(int layers, std::size_t stages, double layer_cost, double output_cost) {
  Split split{std::vector<int>(stages)};
  const double total = layers * layer_cost + output_cost;
  double running = 0;
  std::size_t stage = 0;
  const auto place = [&](double cost) {
    running += cost;
    const double share = static_cast<double>(stage + 1) / static_cast<double>(stages);
    return running > total * share && stage + 1 < stages ? stage++ : stage;
  };
  for (int layer = 0; layer < layers; ++layer) ++split.layers[place(layer_cost)];
  place(0);  // the final norm
  split.output_stage = place(output_cost);
  place(0);  // the cast of the logits to fp32
  split.loss_stage = stage;
  return split;
}

std::string as_grid(const std::vector<int>& layers) {
  std::string text;
  for (const int count : layers) text += (text.empty() ? "" : ", ") + std::to_string(count);
  return "[[" + text + "]]";
}

class Stages {
 public:
  explicit Stages(Registry& registry)
      : model_type_(registry.field("model_type")),
        layers_(registry.field("layers")),
        hidden_(registry.field("hidden")),
        ffn_(registry.field("ffn")),
        vocab_(registry.field("vocab")),
        kv_heads_(registry.field("kv_heads")),
        dp_(registry.field("dp")),
        tp_(registry.field("tp")),
        pp_(registry.field("pp")),
        cp_(registry.field("cp")),
        vpp_(registry.field("vpp")),
        micro_batches_(registry.field("micro_batches")),
        schedule_(registry.field("schedule")),
        sharding_(registry.field("sharding")),
        offset_(registry.field("offset")),
        layers_per_chunk_(registry.field("layers_per_chunk")) {}

  void place(Call& call) const {
    if (call[pp_] == 1 || call[vpp_] > 1 || call[hidden_] == 0) return;
    const double hidden = call[hidden_];
    const auto stages = static_cast<std::size_t>(call[pp_]);
    // Attention counts as four square matrices, however few key-value heads it has.
    const Split split =
        split_by_cost(static_cast<int>(call[layers_]), stages,
                      (4 * hidden + 3 * call[ffn_]) * hidden, call[vocab_] * hidden);
    const std::string grid = as_grid(split.layers);
    if (call.text(offset_) == "null") call.set_default_text(layers_per_chunk_, grid.c_str());
    if (digits_of(call.text(layers_per_chunk_)) != digits_of(grid))
      return call.note(MEMEST_CANNOT_RUN, "nanotron spreads the layers over the stages by itself");
    if (split.loss_stage + 1 < stages)
      return call.note(MEMEST_CANNOT_RUN, "nanotron would leave the last stage without a block");
    if (split.output_stage + 1 == stages) return;
    if (call[dp_] > 1 && call.text(sharding_) == "none")
      call.note(MEMEST_CANNOT_RUN, "nanotron's DDP fails on a last stage that has only the loss");
    const std::string note =
        "the output layer is on stage " + std::to_string(split.output_stage) +
        ", and sends its logits on to the loss; it is priced on the last stage";
    call.note(MEMEST_LEFT_OUT, note.c_str());
  }

  const char* refusal(Call& call) const {
    const std::string_view schedule = call.text(schedule_);
    if (call[vpp_] > 1) return "nanotron has no interleaving";
    if (call[cp_] > 1 && call.text(model_type_) == "llama")
      return "nanotron has context parallelism only for its Qwen2 model";
    if (call[pp_] > 1 && schedule != "1f1b" && schedule != "gpipe")
      return "nanotron has only the schedules 1f1b and gpipe";
    if (schedule == "1f1b" && call[micro_batches_] < call[pp_] - 1)
      return "nanotron's 1f1b needs at least pp - 1 micro-batches";
    if (static_cast<long long>(call[kv_heads_]) % static_cast<long long>(call[tp_]) != 0)
      return "tp does not divide kv_heads";
    const std::string_view sharding = call.text(sharding_);
    return sharding == "none" || sharding == "zero1" ? nullptr : "nanotron has only ZeRO stage 1";
  }

 private:
  /// [[2, 1]] and [2, 1] are the same placement.
  static std::string digits_of(std::string_view grid) {
    std::string digits(grid);
    std::erase_if(digits, [](char each) { return each == '[' || each == ']' || each == ' '; });
    return digits;
  }

  FieldId model_type_, layers_, hidden_, ffn_, vocab_, kv_heads_, dp_, tp_, pp_, cp_, vpp_;
  FieldId micro_batches_, schedule_, sharding_, offset_, layers_per_chunk_;
};

}  // namespace

void add_stages(Registry& registry) {
  registry.customize([stages = Stages(registry)](Call& call) {
    if (const char* refusal = stages.refusal(call)) call.note(MEMEST_CANNOT_RUN, refusal);
    stages.place(call);
    return MEMEST_OK;
  });
}

}  // namespace nanotron
