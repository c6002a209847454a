#pragma once

#include <span>
#include <vector>

#include "memest/estimate.hpp"
#include "model/layer_kind.hpp"
#include "pricing/term.hpp"

namespace memest {

/// What is being priced. `inputs` is the entry to a chunk, and `rank` a whole stage.
enum class Role : std::uint8_t { embedding, layer, output, inputs, rank };

/// Blocks with equal keys cost the same, unless a formula asks where they stand.
struct BlockKey {
  const LayerKind* kind = nullptr;  ///< Of a layer.
  const Job* trained = nullptr;     ///< Its own job, where it is trained and the rest is not.
  Role role = Role::layer;
  bool is_unread = false;  ///< It runs, but nothing uses its output.
  Recompute recompute = Recompute::none;
  std::uint8_t measured = 0;         ///< The census entry that lists it: its index plus one, or 0.
  bool in_decoder = true;            ///< Else it belongs to a module before the language model.
  bool mtp = false;                  ///< An MTP layer, or the embedding that feeds one.
  bool shares_embedding = false;     ///< The stage already holds the embedding's matrix.
  std::uint16_t rebuilt_before = 0;  ///< Earlier layers of its recompute group.
  Bits ops = 0;                      ///< What a selective layer recomputes.

  bool has_experts() const { return kind != nullptr && kind->has_experts; }
  bool operator==(const BlockKey&) const = default;
};

/// The job whose fields a block has.
inline const Job& job_of(const BlockKey& key, const Job& module) {
  if (key.trained != nullptr) return *key.trained;
  return key.kind != nullptr ? *key.kind->job : module;
}

constexpr bool is_body(LayerType type) {
  return type != LayerType::embedding && type != LayerType::output;
}

inline std::optional<LayerType> layer_type_of(const BlockKey& key) {
  if (key.role == Role::embedding) return LayerType::embedding;
  if (key.role == Role::output) return LayerType::output;
  if (key.role != Role::layer) return std::nullopt;
  if (key.recompute == Recompute::full) return LayerType::full_recompute;
  return key.recompute == Recompute::none ? LayerType::no_recompute
                                          : LayerType::selective_recompute;
}

inline std::string_view kind_name(const BlockKey& key) {
  if (key.role != Role::layer) return key.role == Role::embedding ? "embedding" : "output";
  if (!key.kind->name.empty()) return key.kind->name;
  return key.has_experts() ? "moe" : "dense";
}

constexpr Recompute recompute_of(LayerType type) {
  if (type == LayerType::full_recompute) return Recompute::full;
  return type == LayerType::selective_recompute ? Recompute::selective : Recompute::none;
}

/// Where a block stands. A formula that reads one of these is evaluated for each value of it.
enum class Where : std::uint8_t {
  stage,
  chunk,
  layer,
  micro_factor,
  is_first_layer,
  is_last_layer,
  is_first_chunk,
  is_last_chunk,
};
using Position = std::array<int, 8>;

constexpr Bits bit(Where where) { return 1U << static_cast<Bits>(where); }

/// What of a block may change in any way with the micro-batch, the chunks or recompute, since a
/// formula from outside memest read one of those. A search's bounds leave it out.
namespace doubt {
enum : Bits {
  parameters = 1U << 0U,
  state = 1U << 1U,
  activations = 1U << 2U,
  attention = 1U << 3U,
  expert_flops = 1U << 4U,
};
}  // namespace doubt

/// One priced layer, embedding or output: its terms in forward order.
struct Block {
  BlockKey key;
  Position position{};
  Bits depends_on = 0;  ///< The parts of its position that a formula read.
  std::vector<Term> terms;
  std::vector<Parameter> parameters;
  std::vector<Work> work;
  bool read_carried_field = false;  ///< Else it holds for any values of `kCarriedFields`.
  Bits doubts = 0;
};

/// `count` equal blocks in a row.
struct BlockRun {
  const Block* block;
  int count;

  bool operator==(const BlockRun&) const = default;
};

}  // namespace memest
