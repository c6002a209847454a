// What CUDA graphs capture, and the static tensors that they read.

#include "runtimes/megatron/operations.hpp"

namespace memest::megatron {
namespace {

/// Each layer pass in flight has its own inputs. During the passes they are the layers' kept
/// inputs, but the masks are there only for the graphs.
void inputs_of_layer_graphs(Call& c) {
  double layers = 0;
  double masked = 0;
  const bool graphs_attention = (c.cuda_graphs() & (graph::attn | graph::layer)) != 0;
  for (const auto& [block, count] : c.stage()) {
    if (std::ranges::none_of(block->terms, &Term::graphed)) continue;
    layers += count;
    if (graphs_attention && block->key.kind->find(Part::Slots::attention) != nullptr)
      masked += count;
  }
  const double passes = c.at(Where::micro_factor) / c.vpp();
  c.emit("static inputs of the layers' graphs", Life::between_steps,
         std::ceil(passes * layers) * between_layers(c), Category::pipeline);
  c.held("static attention masks of the layers' graphs",
         std::ceil(passes * masked) * c.tokens() * c.seq());
}

/// The chunks that read data hold all the micro-batches of a step, before cp cuts them.
void inputs_of_step_graph(Call& c) {
  double readers = 0;
  for (const BlockRun& run : c.stage()) {
    const BlockKey& key = run.block->key;
    if (key.in_decoder && !key.mtp && (key.role == Role::embedding || key.role == Role::output))
      ++readers;
  }
  if (c.pp() == 1) readers = 1;
  const double per_token = 3 * kInt64 + kFp32 + (c.dense_mask() ? c.seq() : 0);
  c.emit("every micro-batch's ids, labels and masks, for the graph", Life::held,
         readers * c.micro_batches() * c.micro_batch() * c.seq() * per_token, Category::pipeline);
}

}  // namespace

bool is_graphed(Call& c, Bits parts) {
  return (c.cuda_graphs() & (parts | graph::layer)) != 0 && c.key().role == Role::layer &&
         c.key().in_decoder;
}

Bits graph_of(Call& c, const Part* part) {
  if (part == nullptr || c.cuda_graphs() == 0) return 0;
  switch (part->slots) {
    case Part::Slots::attention: return graph::attn;
    case Part::Slots::mlp: return graph::mlp;
    case Part::Slots::experts: return graph::moe;
    default: break;
  }
  // A mixer before an MLP stands in attention's place, and one without is a layer of its own.
  const bool has_mlp = c.kind().find(Part::Slots::mlp) != nullptr || c.key().has_experts();
  return has_mlp ? graph::attn : graph::mamba;
}

void static_inputs(Call& c) {
  if (c.cuda_graphs() == 0) return;
  (c.cuda_graphs() & graph::full_iteration) != 0 ? inputs_of_step_graph(c)
                                                 : inputs_of_layer_graphs(c);
}

}  // namespace memest::megatron
