// The buffers that communication libraries allocate outside PyTorch's pool.

#include "runtimes/megatron/operations.hpp"

namespace memest::megatron {
namespace {

/// All these libraries size their buffers for 16-bit rows.
constexpr double kRowElement = 2;

/// Queues of a fixed depth, whatever the tokens: DeepEP 1.2's size hints, at its default of 20 SMs.
void deep_ep_queues(Call& c, double width, double ranks) {
  constexpr double kChannels = 10;
  constexpr double kNode = 8;
  constexpr double kBesideRow = 2056;  // the most scales, indices and weights that a row can have
  constexpr double kRdmaDepth = 256;
  const double slot = width * kRowElement + kBesideRow;
  double depth = ranks > kNode ? 288 : 256;
  if (ranks > 64) depth = 560;
  c.emit("DeepEP's NVLink queues", Life::outside_pool,
         kChannels * std::min(ranks, kNode) * depth * slot, Category::all_to_all);
  if (ranks <= kNode) return;
  c.emit("DeepEP's RDMA queues", Life::outside_pool,
         kChannels * std::ceil(ranks / kNode) * kRdmaDepth * slot, Category::all_to_all);
}

/// HybridEP has room for the tokens of all ranks, should they all come to one.
void hybrid_ep_buffers(Call& c, double width, double ranks) {
  const double rows = c.stream_tokens() * width * kRowElement;
  const double domains = std::ceil(ranks / c.device().speeds.rack.devices);
  const double experts_in_domain = c.experts() * c.etp() / domains;
  c.emit("HybridEP's rows of all ranks", Life::outside_pool, ranks * rows, Category::all_to_all);
  c.emit("HybridEP's routing weights", Life::outside_pool,
         ranks * c.stream_tokens() * experts_in_domain * kFp32, Category::all_to_all);
  if (domains == 1) return;
  // Its own rows; and for each other NVLink domain, rows that arrive, leave and come back.
  c.emit("HybridEP's RDMA buffers", Life::outside_pool, (1 + 3 * (domains - 1)) * rows,
         Category::all_to_all);
}

void exchange_buffers(Call& c) {
  const auto run = std::ranges::find_if(
      c.stage(), [](const BlockRun& each) { return each.block->key.has_experts(); });
  if (run == c.stage().end() || c.ep() * c.etp() == 1) return;
  const double latent = run->block->key.kind->routed_width;
  const double width = latent > 0 ? latent : c.hidden();
  if (c.moe_dispatcher() == Dispatcher::fused) deep_ep_queues(c, width, c.ep() * c.etp());
  if (c.moe_dispatcher() == Dispatcher::hybrid_ep) hybrid_ep_buffers(c, width, c.ep() * c.etp());
}

/// Transformer Engine's `initialize_ub` registers a whole sequence for each collective that it
/// overlaps. FP8 narrows the gathers, and layers that stay in 16 bits then need a set of their own.
void user_buffers(Call& c) {
  constexpr double kGathers = 8;
  constexpr double kScatters = 4;
  if (!c.transformer_engine() || !c.overlap_tp() || c.sp() == 1) return;
  const bool has_fp8 = c.fp8() != Fp8::none && c.fp8() != Fp8::nvfp4;
  double per_element = has_fp8 ? kGathers + kScatters * kRowElement : 0;
  if (!has_fp8 || c.job().is_set(Field::fp8_layers))
    per_element += (kGathers + kScatters) * kRowElement;
  c.emit("user buffers of the tensor-parallel overlap", Life::outside_pool,
         per_element * c.tokens() * c.hidden(), Category::all_gather);
}

}  // namespace

void outside_buffers(Call& c) {
  exchange_buffers(c);
  user_buffers(c);
}

}  // namespace memest::megatron
