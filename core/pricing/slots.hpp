#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pricing/term.hpp"

// Every place where a formula can be bound. Names are public: add, never remove.
//
//   X(id, name, what a plain number means there, category, help)

// clang-format off
#define MEMEST_BLOCK_SLOTS(X, block, noun)                                                         \
  X(block##_params, #block ".params", dense, weights, "Parameters of " noun ", before sharding")   \
  X(block##_weights, #block ".weights", held, weights, "Its weights and buffers on one device")    \
  X(block##_optimizer, #block ".optimizer", held, optimizer, "Its optimizer state")                \
  X(block##_grads, #block ".grads", gradient, gradients, "Its gradients")                          \
  X(block##_activations, #block ".activations", saved, block, "What it keeps for backward")        \
  X(block##_comm_dp, #block ".comm.dp", buffer, all_gather, "Its data-parallel buffers")           \
  X(block##_comm_tp, #block ".comm.tp", buffer, all_gather, "Its tensor-parallel buffers")         \
  X(block##_comm_cp, #block ".comm.cp", buffer, all_gather, "Its context-parallel buffers")        \
  X(block##_comm_ep, #block ".comm.ep", buffer, all_to_all, "Its expert-parallel buffers")

#define MEMEST_SLOTS(X)                                                                            \
  MEMEST_BLOCK_SLOTS(X, embedding, "the embedding")                                                \
  MEMEST_BLOCK_SLOTS(X, layer, "one layer")                                                        \
  MEMEST_BLOCK_SLOTS(X, output, "the final norm and output layer")                                 \
  X(ep_balanced, "layer.comm.ep_balanced", buffer, all_to_all, "The ep buffers with even routing") \
  X(ep_imbalanced, "layer.comm.ep_imbalanced", buffer, all_to_all,                                 \
    "The same when tokens_per_expert is given")                                                    \
  X(attn_params, "attn.params", dense, weights, "Attention's parameters")                          \
  X(attn_qkv, "attn.qkv", saved, attention, "The query, key and value projections")                \
  X(attn_score, "attn.score", saved, attention, "The attention kernel")                            \
  X(attn_proj, "attn.proj", saved, attention, "The output projection")                             \
  X(norm_params, "norm.params", replicated, weights, "Parameters of all of a layer's norms")       \
  X(norm_activations, "norm.activations", saved, norm, "What all of a layer's norms keep")         \
  X(ffn_params, "ffn.params", dense, weights, "A dense MLP's parameters")                          \
  X(ffn_routed_params, "ffn.routed_params", routed, weights, "The routed experts and the router")  \
  X(ffn_shared_params, "ffn.shared_params", shared, weights, "The shared experts")                 \
  X(ffn_activations, "ffn.activations", saved, ffn, "What a dense MLP keeps")                      \
  X(ffn_moe_activations, "ffn.moe_activations", saved, ffn, "What the router and experts keep")    \
  X(part_params, "part.params", dense, weights, "The parameters of a plugin's part")               \
  X(part_activations, "part.activations", saved, layer, "What such a part keeps")                  \
  X(mtp_params, "mtp.params", dense, weights, "What an MTP layer has beyond a decoder layer")      \
  X(mtp_activations, "mtp.activations", saved, embedding, "What that part keeps")                  \
  X(flops_router, "flops.router", flops, ffn, "Forward FLOPs of the router, per device")           \
  X(flops_expert_balanced, "flops.expert_balanced", flops, ffn, "Of the routed experts")           \
  X(flops_expert_imbalanced, "flops.expert_imbalanced", flops, ffn,                                \
    "The same when tokens_per_expert is given")                                                    \
  X(flops_shared_expert, "flops.shared_expert", flops, ffn, "Of the shared experts")               \
  X(pipeline_inputs, "pipeline.inputs", saved, pipeline,                                           \
    "What travels with a micro-batch into a chunk: ids, targets, positions, activations")          \
  X(rank_workspace, "rank.workspace", held, workspace, "Library workspaces and scratch buffers")   \
  X(rank_placeholder_grads, "rank.placeholder_grads", held, workspace,                             \
    "Stand-in gradients that autograd never reads")                                                \
  X(rank_buckets, "rank.buckets", held, all_gather, "Data-parallel buckets")                       \
  X(rank_optimizer_step, "rank.optimizer_step", update_temp, workspace,                            \
    "Temporaries of the optimizer step")                                                           \
  X(micro_factor, "schedule.micro_factor", flops, pipeline, "Micro-batches that a chunk holds")
// clang-format on

namespace memest {

enum class Slot : std::uint8_t {
#define MEMEST_ENUMERATE(id, ...) id,
  MEMEST_SLOTS(MEMEST_ENUMERATE)
#undef MEMEST_ENUMERATE
};

struct SlotInfo {
  const char* name;
  Meaning natural;
  Category category;
  const char* help;
};

inline constexpr std::array kSlots = {
#define MEMEST_DESCRIBE(id, name, natural, category, help) \
  SlotInfo{name, meaning::natural, Category::category, help},
    MEMEST_SLOTS(MEMEST_DESCRIBE)
#undef MEMEST_DESCRIBE
};
constexpr std::size_t kSlotCount = kSlots.size();

/// The slots that the embedding, a layer and the output each have.
struct BlockSlots {
  Slot params, weights, grads, optimizer, activations;
  std::array<Slot, 4> buffers;  ///< Of dp, tp, cp and ep.
};
#define MEMEST_SLOTS_OF(block)                                                                   \
  BlockSlots {                                                                                   \
    Slot::block##_params, Slot::block##_weights, Slot::block##_grads, Slot::block##_optimizer,   \
        Slot::block##_activations, {                                                             \
      Slot::block##_comm_dp, Slot::block##_comm_tp, Slot::block##_comm_cp, Slot::block##_comm_ep \
    }                                                                                            \
  }
constexpr BlockSlots kEmbeddingSlots = MEMEST_SLOTS_OF(embedding);
constexpr BlockSlots kLayerSlots = MEMEST_SLOTS_OF(layer);
constexpr BlockSlots kOutputSlots = MEMEST_SLOTS_OF(output);
#undef MEMEST_SLOTS_OF

constexpr const SlotInfo& info(Slot slot) { return kSlots[static_cast<std::size_t>(slot)]; }

/// Throws with a suggestion for an unknown name.
Slot slot_named(std::string_view name);

}  // namespace memest
