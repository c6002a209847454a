// What tuned recipes add: Megatron-FSDP, CUDA graphs, the experts' exchange, and layers in 16 bits.

#include "readers/megatron/megatron.hpp"
#include "runtimes/megatron/megatron.hpp"

namespace memest {
namespace {

/// Megatron-FSDP keeps the master weights itself, even of an fp32 model, and has flags of its own
/// for the types.
void read_fsdp_widths(const Section& flags, const Entry& fsdp, Spec& spec) {
  if (const Entry type = flags["megatron-fsdp-main-grads-dtype"]; type.text("auto") != "auto")
    flags.set(Field::gradient_bytes, type.dtype_bytes(4), type);
  if (const Entry type = flags["megatron-fsdp-grad-comm-dtype"]; type.text("auto") != "auto")
    flags.set(Field::reduce_bytes, type.dtype_bytes(4), type);
  const Entry type = flags["megatron-fsdp-main-params-dtype"];
  const double master = type.text() == "auto" ? 0 : type.dtype_bytes(4);
  spec.follow(
      Field::master_bytes, [=](const Job& /*job*/) { return master; },
      (type ? type : fsdp).place());
  if (const Entry aware = flags["use-precision-aware-optimizer"]) {
    spec.follow(
        Field::gradient_copy_bytes, [](const Job& /*job*/) { return 0; }, aware.place());
  }
}

void read_megatron_fsdp(const Section& flags, Spec& spec) {
  const Entry fsdp = flags.find({"use-megatron-fsdp", "use-custom-fsdp"});
  if (!fsdp) return;
  const Entry lasting =
      flags.find({"fsdp-double-buffer", "megatron-fsdp-max-pool-double-buffer", "use-nccl-ub"});
  flags.set(Field::megatron_fsdp, lasting ? "double_buffered" : "queued", lasting ? lasting : fsdp);
  flags.read(Field::zero_reduce_bucket, {"suggested-communication-unit-size"});
  const Entry outer = flags["outer-dp-sharding-strategy"];
  if (outer.one_of("no_shard optim") == "optim")
    flags.set(Field::optimizer_spans_replicas, true, outer);
  flags.read(Field::optimizer_spans_replicas, {"enable-full-sharding-in-hsdp"});
  read_fsdp_widths(flags, fsdp, spec);
}

bool keeps_router_graph_apart(const Job& job) {
  return (job.cuda_graphs() & graph::moe_router) == 0 || (job.recompute_ops() & op::moe) == 0 ||
         !recomputes_any(job, Recompute::selective);
}

void read_cuda_graphs(const Section& flags, Spec& spec) {
  const Entry stated = flags["cuda-graph-impl"];
  const Entry older = flags.find({"external-cuda-graph", "enable-cuda-graph"});
  std::string kind = fold_key(stated.text("none")) == "none"
                         ? "none"
                         : stated.one_of("transformer_engine local full_iteration");
  const Entry from = kind != "none" ? stated : older;
  if (!from) return;
  if (kind == "none") kind = flags["external-cuda-graph"] ? "transformer_engine" : "local";

  const Entry modules = flags.find({"cuda-graph-modules", "cuda-graph-scope"});
  Value::List parts = modules.value.list();
  // This scope is for inference, and leaves training to whole layers.
  std::erase(parts, Value("full_iteration_inference"));
  if (kind == "full_iteration") parts = {Value("full_iteration")};
  if (parts.empty()) parts = {Value("layer")};
  const auto has = [&](const char* part) { return std::ranges::count(parts, Value(part)) > 0; };
  if (kind == "local" && (has("moe_router") || has("moe_preprocess")))
    parts.insert(parts.end(), {Value("moe_router"), Value("moe_preprocess")});
  flags.set(Field::cuda_graphs, parts, modules ? modules : from);

  if (kind == "transformer_engine") {
    spec.demands.push_back(
        {keeps_router_graph_apart, "recomputing moe takes no CUDA graph of its router"});
  } else if (!has("full_iteration")) {
    flags.unmodelled(from, "the buffers of Megatron's own graphs; Transformer Engine's are priced");
  }
}

/// DeepEP has a channel, with queues of its own, for every two SMs.
void read_deep_ep_channels(const Section& flags) {
  constexpr double kPricedSms = 20;
  const Entry sms = flags.find({"moe-flex-dispatcher-num-sms", "moe-deepep-num-sms"});
  const double ratio = sms.number(kPricedSms) / kPricedSms;
  if (ratio == 1) return;
  flags.unmodelled(
      sms,
      fmt::format("DeepEP's queues are {:.3g} times those of {} SMs, which are priced ({} memory)",
                  ratio, kPricedSms, ratio > 1 ? "adds" : "saves"));
}

void read_exchange(const Section& flags, const Job& job) {
  const Entry backend = flags["moe-flex-dispatcher-backend"];
  if (job.moe_dispatcher() != Dispatcher::fused) return;
  if (backend.text("deepep") == "deepep") return read_deep_ep_channels(flags);
  if (backend.text() == "hybridep") return flags.set(Field::moe_dispatcher, "hybrid_ep", backend);
  flags.unmodelled(backend, "this library's buffers; DeepEP's are priced");
}

void read_unquantized_ends(const Section& flags, Spec& spec) {
  const Entry ends = flags["first-last-layers-bf16"];
  const double first = flags["num-layers-at-start-in-bf16"].number(1);
  const double last = flags["num-layers-at-end-in-bf16"].number(1);
  if (!ends || first + last <= 0) return;
  const auto marks = [=](const Job& job) -> Value {
    if (job.fp8() == Fp8::none || job.layers() == 0) return {};
    Value::List quantized;
    const double layers = job.number(Field::layers);
    for (int layer = 0; layer < layers; ++layer)
      quantized.emplace_back(layer >= first && layer < layers - last ? 1 : 0);
    return quantized;
  };
  spec.follow(Field::fp8_layers, marks, ends.place());
}

/// MXFP8 weights are gathered in 16 bits, and memest prices that in the gradients' buffer.
void read_mxfp8_gather(const Section& flags, const Job& job) {
  const Entry gather = flags["fp8-param-gather"];
  if (!gather || job.fp8() != Fp8::mxfp8 ||
      flags.find({"reuse-grad-buf-for-mxfp8-param-ag", "use-megatron-fsdp", "use-custom-fsdp"}))
    return;
  flags.unmodelled(gather,
                   "the buffer that gathers MXFP8 weights without "
                   "--reuse-grad-buf-for-mxfp8-param-ag (adds memory)");
}

}  // namespace

void read_megatron_tuning(const Section& flags, Spec& spec) {
  read_megatron_fsdp(flags, spec);
  read_cuda_graphs(flags, spec);
  read_exchange(flags, spec.job());
  read_unquantized_ends(flags, spec);
  read_mxfp8_gather(flags, spec.job());
}

}  // namespace memest
