// What the parts of this plugin share: the job's sizes, and the steps around a linear scan.
#pragma once

#include <initializer_list>
#include <memest/plugin.hpp>
#include <vector>

namespace delta_net {

using memest::plugin::Call;
using memest::plugin::FieldId;
using memest::plugin::Registry;

constexpr double kFp32 = 4;
/// Tokens in a chunk of the delta rule, in transformers and in flash-linear-attention.
constexpr double kChunk = 64;

/// The job as one device sees it. Under cp an all-to-all trades sequence for heads.
struct Job {
  double layers;
  double hidden;
  double tokens;
  double sequences;
  double length;  ///< Tokens that one scan runs over.
  double tp;
  double cp;
  double bytes;  ///< Of an activation.
  double weight_bytes;
  double stream_bytes;
  bool has_autograd;
  bool trains;
  bool autocasts;
  bool is_checkpointed;
  bool has_plain_scan;
  bool has_plain_convolution;
  bool has_fused_norm;

  /// Elements of a tensor of this width that tp shares out.
  double elements(double width) const { return tokens * width / tp; }
  /// Pairs of a sequence and a head.
  double scans(double heads) const { return sequences * heads / (tp * cp); }
  /// For a tensor that only a weight's gradient needs.
  double if_trained(double size) const { return trains ? size : 0; }
};

class Fields {
 public:
  explicit Fields(Registry& registry);
  Job read(const Call& call) const;

 private:
  FieldId layers_, hidden_, tokens_, micro_batch_, tp_, cp_, compute_bytes_, weight_bytes_,
      stream_bytes_, has_autograd_, trains_weights_, autocast_, recompute_, scan_kernel_,
      deterministic_, fused_norm_;
};

struct Tensor {
  const char* name;
  double bytes;
};

/// An operation's tensors in forward order. It can be added up without being emitted.
class Tensors {
 public:
  using List = std::initializer_list<Tensor>;

  void saved(List tensors) { add(MEMEST_SAVED, tensors); }
  /// The temporaries of one call are alive together.
  void forward(List tensors) { add(MEMEST_FWD_TEMP, tensors); }
  void backward(List tensors) { add(MEMEST_BWD_TEMP, tensors); }

  /// The most that is alive at once.
  double peak() const;
  double kept() const;
  void emit(Call& call) const;

 private:
  struct Group {
    int32_t life;
    std::vector<Tensor> tensors;
  };
  void add(int32_t life, List tensors) { groups_.push_back({life, tensors}); }

  std::vector<Group> groups_;
};

/// The sizes of a delta rule on one device.
struct Scan {
  Scan(const Job& job, double heads, double key_size, double value_size);

  double chunks;
  double rows;           ///< Pairs of a token and a head.
  double padded;         ///< The same, with the last chunk filled up.
  double states;         ///< Elements of the states, one for each chunk.
  double operand_bytes;  ///< Of what a plain matmul reads and gives.
  double cast_bytes;     ///< The same where that is a copy, else 0.

  /// Nothing reads the state after the last chunk, and the one before the first is constant.
  double all_but_one_chunk() const { return padded * (chunks - 1) / chunks; }
  /// What inverting each chunk's triangular matrix row by row keeps, in bytes.
  double row_by_row_inverse() const;
};

enum class Gate : uint8_t { silu, sigmoid };

struct GatedNorm {
  double heads;
  double size;
  Gate gate;
  bool scales_in_fp32;
  const char* output_target;  ///< The word of lora_targets for the matrix after it.
};

/// False, with the call rejected, unless each of these properties is at least 1.
bool are_positive(Call& call, const char* part, std::initializer_list<const char*> names);

void input_matrix(Call& call, const Job& job, const char* name, double outputs, const char* target);
void short_convolution(Call& call, const Job& job, double channels, double heads);
/// Emits the path that the job takes, and tells of the plain one if that is not it.
void either_scan(Call& call, const Job& job, const char* part, const Tensors& plain,
                 const Tensors& fused);
double delta_rule_flops(double heads, double key_size, double value_size);
void gated_norm_and_output(Call& call, const Job& job, const GatedNorm& norm);

void add_delta_net(Registry& registry, const Fields& fields);
void add_kda(Registry& registry, const Fields& fields);
void add_lightning_attention(Registry& registry, const Fields& fields);
void add_ngram_embedding(Registry& registry, const Fields& fields);

}  // namespace delta_net
