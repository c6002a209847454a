// The kernels that Megatron's flags choose for attention and the loss.

#include "readers/catalog.hpp"
#include "readers/megatron/megatron.hpp"
#include "runtimes/megatron/megatron.hpp"

namespace memest {
namespace {

bool is_mindspeed_launch(const Value& given, const Launch& launch) {
  const Value marks = load_config("megatron_flags.yaml")["mindspeed"];
  return has_any_flag(given, marks["flags"].text()) ||
         std::ranges::any_of(launch.environment, [&](const auto& variable) {
           return matches_any(marks["variables"].text(), variable.first);
         });
}

bool is_ascend(const Job& job) {
  return fold_name(job.text(Field::device)).find("ascend") != std::string::npos;
}

/// Without a kernel of its own, sparse attention builds every score and masks most.
bool has_dense_sparse_attention(const Section& flags, const Job& job) {
  return is_sparse(job) && flags["dsa-kernel-backend"].one_of("none tilelang cudnn") == "none" &&
         !flags["use-sparse-flash-attn"];
}

void read_attention(const Section& flags, const Value& given, const Launch& launch, Spec& spec) {
  const auto is_off = [&](const char* name) {
    const auto found = launch.environment.find(name);
    return found != launch.environment.end() && found->second == "0";
  };
  const Entry backend = flags["attention-backend"];
  bool is_unfused = matches_any("unfused local", backend.one_of("auto flash fused unfused local"));
  is_unfused = is_unfused || has_dense_sparse_attention(flags, spec.job());
  // Megatron-Core parses --use-flash-attn and never reads it.
  const bool asks_for_flash = static_cast<bool>(flags["use-flash-attn"]);
  const bool is_heard = is_mindspeed_launch(given, launch) || given["use-legacy-models"].is_list();
  if (asks_for_flash && !is_heard && !spec.job().transformer_engine()) {
    spec.notes.assumptions.emplace_back(
        "--use-flash-attn counts only on an Ascend device, since MindSpeed's local layers heed it "
        "and Megatron-LM's do not; --set attention=flash overrides that");
  }
  flags.set(Field::flash_attn_library, backend.text() == "flash", backend);
  flags.set(Field::attention, "flash", backend);
  if (is_off("NVTE_FUSED_ATTN") && spec.job().transformer_engine() && !backend) {
    spec.set(Field::flash_attn_library, true, "NVTE_FUSED_ATTN=0");
    is_unfused = is_unfused || is_off("NVTE_FLASH_ATTN");
    if (is_unfused) spec.set(Field::attention, "eager", "NVTE_FLASH_ATTN=0");
  }
  follow_in_flags(spec, Field::attention, [=](const Job& job) {
    // Neither of Transformer Engine's fused kernels takes fp32.
    const bool is_fused = job.transformer_engine() ? job.precision() != Precision::fp32
                                                   : asks_for_flash && (is_heard || is_ascend(job));
    return index_of(is_fused && !is_unfused ? Attention::flash : Attention::eager);
  });
}

void read_loss(const Section& flags, Spec& spec) {
  const Entry is_fused = flags["cross-entropy-loss-fusion"];
  const bool is_in_place = flags["cross-entropy-fusion-impl"].one_of("native te") == "te";
  const char* fused_kind = is_in_place ? "in_place" : "compiled";
  flags.set(Field::loss, is_fused ? fused_kind : "unfused", is_fused);
  if (is_fused && is_in_place)
    add_once(spec.notes.assumptions, fmt::format("an older Megatron, since {}", kFusedLossCaveat));
}

}  // namespace

void read_megatron_kernels(const Section& flags, const Value& given, const Launch& launch,
                           Spec& spec) {
  const Entry library = flags["transformer-impl"];
  flags.set(Field::transformer_engine, library.one_of("transformer_engine local") != "local",
            library);
  if (!flags["no-masked-softmax-fusion"]) {
    const auto longest = [](const Job& job) { return job.transformer_engine() ? 16384 : 4096; };
    flags.set(Field::fused_softmax_seq, longest(spec.job()), library);
    follow_in_flags(spec, Field::fused_softmax_seq, longest);
  }
  if (const Entry by_document = flags["dataloader-inter-document-masking"])
    flags.set(Field::dense_mask, false, by_document);
  read_attention(flags, given, launch, spec);
  read_loss(flags, spec);
}

}  // namespace memest
