// The indexer of DeepSeek Sparse Attention (DeepSeek-V3.2, 2025): a few small heads score every
// earlier key, and attention then reads only the best ones. Its weights are whole on every rank.

#include "indexer.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <utility>

namespace deepseek3 {
namespace {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kFloat = 4;
constexpr double kInt = 4;
constexpr double kLong = 8;

constexpr const char* kDeclaration = R"(
description: DeepSeek's indexer, which picks the keys that the attention after it reads
properties:
  heads: {default: 64, help: Heads that score each key}
  head_size: {default: 128, help: Size of such a head}
  chosen_keys: {default: 2048, help: Keys that it picks for each query}
  trained: {default: false, help: A loss of its own trains it; transformers has none}
  keys:
    one_of: tokens pooled compressed
    help: What it scores. A pool stands for its tokens, and a compressed key for itself
  tokens_per_key: {default: 1, help: Tokens in a pool or in a compressed key}
)";

enum class Keys : std::uint8_t { tokens, pooled, compressed };

/// The job's fields that the indexer reads.
struct Fields {
  Registry& registry;
  FieldId hidden = registry.field("hidden");
  FieldId heads = registry.field("heads");
  FieldId head_dim = registry.field("head_dim");
  FieldId query_latent = registry.field("q_lora_rank");
  FieldId key_latent = registry.field("kv_lora_rank");
  FieldId plain_size = registry.field("qk_nope_head_dim");
  FieldId rotated_size = registry.field("qk_rope_head_dim");
  FieldId value_size = registry.field("v_head_dim");
  FieldId tokens = registry.field("tokens");
  FieldId seq = registry.field("seq");
  FieldId micro_batch = registry.field("micro_batch");
  FieldId tp = registry.field("tp");
  FieldId is_fused = registry.field("has_fa");
  FieldId has_autograd = registry.field("has_autograd");
  FieldId trains_weights = registry.field("trains_weights");
  FieldId autocast = registry.field("autocast");
  FieldId stream_bytes = registry.field("stream_bytes");
  FieldId compute_bytes = registry.field("compute_bytes");
};

/// One layer's indexer.
class Indexer {
 public:
  Indexer(Call& call, const Fields& fields) : call_(call), fields_(fields) {}

  memest_status describe() {
    if (heads_ < 1 || size_ < 1 || pool_ < 1 || call_.property("chosen_keys") < 1)
      return call_.reject("the sizes of the part indexer must be at least 1");
    matrix("indexer's query projection", query_inputs(), heads_ * size_);
    keys_ == Keys::compressed ? compressed_key_weights() : key_weights();
    matrix("indexer's projection to the heads' weights", hidden_, heads_);
    const bool in_torch = call_[fields_.has_autograd] != 0;
    const bool is_dense = in_torch || call_[fields_.is_fused] == 0;
    // A fused kernel skips the keys that lie ahead.
    call_.add({.type = MEMEST_KERNEL,
               .name = "index scores",
               .flags = MEMEST_DETACHED,
               .flops = 2 * heads_ * (size_ + 1) * scored_ / (is_dense ? 1 : 2),
               .recompute = "core_attn"});
    in_torch ? torch_steps() : megatron_steps(is_dense);
    return MEMEST_OK;
  }

 private:
  using Tensor = std::pair<const char*, double>;
  using Tensors = std::initializer_list<Tensor>;

  double query_inputs() const {
    return call_[fields_.query_latent] > 0 ? call_[fields_.query_latent] : hidden_;
  }
  double queries() const { return tokens_ * heads_ * size_; }
  double pairs() const { return tokens_ * call_[fields_.seq]; }
  double head_scores() const { return tokens_ * heads_ * scored_; }
  double summed_scores() const { return tokens_ * scored_; }
  /// Indices of all queries. Those of pools are spelled out as their tokens'.
  double chosen() const {
    const double keys = keys_ == Keys::compressed ? scored_ : call_[fields_.seq];
    return tokens_ * std::min(call_.property("chosen_keys"), keys);
  }

  /// What the matrices keep depends on the indexer's loss, so the kernel after them lists it.
  void matrix(const char* name, double inputs, double outputs) {
    call_.add({.type = MEMEST_LINEAR,
               .name = name,
               .inputs = inputs,
               .outputs = outputs,
               .flags = MEMEST_DETACHED | MEMEST_INPUT_IS_KEPT});
  }
  void weights(const char* name, double count) {
    call_.add({.type = MEMEST_WEIGHTS, .name = name, .outputs = count, .flags = MEMEST_DETACHED});
  }

  void key_weights() {
    matrix("indexer's key projection", hidden_, size_);
    weights("indexer's key norm", size_);
    weights("bias of the indexer's key norm", size_);
    if (keys_ != Keys::pooled) return;
    weights("gate of the indexer's pools", hidden_ * size_);
    weights("bias of each place in a pool", pool_ * size_);
  }

  /// Neighbouring keys overlap, so each token gives its share of two.
  void compressed_key_weights() {
    matrix("indexer's key projection", hidden_, 2 * size_);
    matrix("indexer's gate projection", hidden_, 2 * size_);
    weights("bias of each place in a compressed key", pool_ * 2 * size_);
    weights("indexer's key norm", size_);
  }

  void emit(int32_t term_class, Tensors tensors) {
    for (const auto& [name, bytes] : tensors) call_.emit(name, term_class, bytes);
  }

  /// Elements for each token. Rotation leaves the pieces of a query alive beside the whole.
  double attention_inputs() const {
    const double plain = call_[fields_.plain_size];
    const double rotated = call_[fields_.rotated_size];
    const double query = rotated > 0 ? 2 * plain + 3 * rotated : plain;
    const double key_and_value = 2 * plain + rotated + call_[fields_.value_size];
    return call_[fields_.heads] / call_[fields_.tp] * (query + key_and_value) +
           call_[fields_.key_latent] + rotated;
  }

  /// transformers calls the indexer from within attention, which has made its inputs by then.
  void waiting_attention() {
    const double latents = call_[fields_.query_latent] + call_[fields_.key_latent];
    call_.emit("attention's latents, and what their norms keep", MEMEST_FWD_TEMP,
               tokens_ * latents * (kFloat + 2 * narrow_));
    if (keys_ != Keys::compressed) {
      return call_.emit("attention's queries, keys and values", MEMEST_FWD_TEMP,
                        tokens_ * attention_inputs() * narrow_);
    }
    const double head = tokens_ * call_[fields_.head_dim];
    const double queries = head * call_[fields_.heads] / call_[fields_.tp];
    emit(MEMEST_FWD_TEMP,
         {{"attention's queries: projected, in fp32 and rotated", queries * (2 * narrow_ + kFloat)},
          {"the compressor's keys and gates, plain and overlapped", 2 * head * 5 * narrow_},
          {"the compressor's weights, in fp32 and cast", 2 * head * (kFloat + narrow_)}});
  }

  /// One moment of transformers' indexer.
  void torch_moment(Tensors tensors) {
    waiting_attention();
    const double rotated = keys_ == Keys::tokens ? call_[fields_.rotated_size] : 0;
    const double rejoined = rotated > 0 ? tokens_ * heads_ * (rotated + size_) : 0;
    emit(MEMEST_FWD_TEMP,
         {{"indexer's queries", queries() * narrow_},
          {"their rotated part, and both joined", rejoined * call_[fields_.stream_bytes]},
          {"keys that each query may see", keys_ == Keys::pooled ? pairs() : 0}});
    emit(MEMEST_FWD_TEMP, tensors);
    call_.end_operation();
  }

  void torch_steps() {
    // Autocast narrows the product's fp32 operands again.
    const double bytes = call_[fields_.autocast] != 0 ? narrow_ : kFloat;
    const Tensor operand{"indexer's queries, cast", queries() * bytes};
    // Folding sequences and queries into one dimension copies, but for a single sequence.
    const Tensor repeated{"indexer's keys, repeated for each query",
                          call_[fields_.micro_batch] > 1 ? summed_scores() * size_ * bytes : 0};
    const double scores = head_scores() * bytes;
    if (keys_ == Keys::compressed) {
      // This one runs with autograd, whose graph holds the operands until it returns.
      return torch_moment({operand,
                           repeated,
                           {"index scores: rectified, scaled and weighted", 3 * scores},
                           {"summed index scores", summed_scores() * kFloat}});
    }
    torch_moment({operand, repeated, {"index scores of each head", scores}});
    torch_moment({{"index scores of each head, before and after a step", 2 * scores}});
    const Tensor kept{"index scores of each head", scores};
    torch_moment(
        {kept,
         {"summed index scores, their mask, and both joined", summed_scores() * (2 * bytes + 1)}});
    torch_moment({kept,
                  {"summed index scores", summed_scores() * bytes},
                  {"best scores and their keys", chosen() * (bytes + kLong)}});
    if (keys_ == Keys::pooled) torch_moment({kept, {"visible keys, as integers", pairs() * kLong}});
  }

  /// The inputs are gathered over tp, and the keys over cp too.
  void megatron_steps(bool is_dense) {
    const bool is_trained = call_.property("trained") != 0 && call_[fields_.trains_weights] != 0;
    const Tensors operands = {
        {"indexer's inputs", tokens_ * (hidden_ + call_[fields_.query_latent]) * narrow_},
        {"indexer's queries", queries() * narrow_},
        {"indexer's keys", call_[fields_.micro_batch] * scored_ * size_ * narrow_},
        {"weights of the indexer's heads", tokens_ * heads_ * narrow_}};
    emit(is_trained ? MEMEST_SAVED : MEMEST_FWD_TEMP, operands);
    const double scores = is_dense ? head_scores() * kFloat : 0;
    emit(MEMEST_FWD_TEMP, {{"index scores of each head, before and after a step", 2 * scores},
                           {"summed index scores", summed_scores() * kFloat}});
    call_.emit("chosen keys", MEMEST_SAVED, chosen() * (is_dense ? kLong : kInt));
    if (!is_trained) return;
    emit(MEMEST_BWD_TEMP, {{"index scores, rebuilt, and their gradients", 3 * scores},
                           {"gradient of the indexer's queries", queries() * kFloat}});
  }

  Call& call_;
  const Fields& fields_;
  double heads_ = call_.property("heads");
  double size_ = call_.property("head_size");
  Keys keys_ = static_cast<Keys>(call_.property("keys"));
  double pool_ = keys_ == Keys::tokens ? 1 : call_.property("tokens_per_key");
  double hidden_ = call_[fields_.hidden];
  double tokens_ = call_[fields_.tokens];
  double narrow_ = call_[fields_.compute_bytes];
  double scored_ = std::floor(call_[fields_.seq] / std::max(pool_, 1.0));  ///< Keys of a sequence.
};

}  // namespace

void add_indexer(Registry& registry) {
  registry.add(MEMEST_PART, "indexer", kDeclaration, [fields = Fields{registry}](Call& call) {
    return Indexer(call, fields).describe();
  });
}

}  // namespace deepseek3
