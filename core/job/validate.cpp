#include "job/job.hpp"
#include "support/text.hpp"

namespace memest {
namespace {

Check validate_experts(const Job& job) {
  if (!job.has_experts()) return {};
  if (job.top_k() > job.experts()) {
    return Problem{latest(job, {Field::top_k, Field::experts}), "top_k exceeds the experts",
                   fmt::format("top_k ({}) is more than experts ({}); lower top_k", job.top_k(),
                               job.experts())};
  }
  if (Check problem = divides(job, Field::ep, Field::experts, "ep does not divide the experts")) {
    return problem;
  }
  const Count stage_ranks = job.devices() / job.pp();
  if (stage_ranks % job.ep() != 0 || stage_ranks / job.ep() % job.etp() != 0) {
    return Problem{latest(job, {Field::ep, Field::etp, Field::devices, Field::dp, Field::tp}),
                   "ep x etp does not divide a stage's devices",
                   fmt::format("ep x etp ({} x {}) does not divide the {} devices of a stage (dp x "
                               "tp x cp); lower ep or etp, or add devices",
                               job.ep(), job.etp(), stage_ranks)};
  }
  const auto listed = static_cast<Count>(job.tokens_per_expert().list().size());
  if (listed != 0 && listed != job.experts()) {
    return Problem{Field::tokens_per_expert, "tokens_per_expert has the wrong length",
                   fmt::format("tokens_per_expert has {} entries for {} experts; give one for each",
                               listed, job.experts())};
  }
  return {};
}

Check validate_pipeline(const Job& job) {
  const std::string& schedule = job.text(Field::schedule);
  if (job.is_v_shaped() && job.vpp() != 2) {
    return Problem{latest(job, {Field::vpp, Field::schedule}), "a V schedule needs vpp 2",
                   fmt::format("schedule {} runs two chunks on each stage, but vpp is {}; set vpp "
                               "to 2",
                               schedule, job.vpp())};
  }
  const int per_stage = job.schedule().least_batches_per_stage;
  if (job.in_flight_rule() == InFlightRule::simulated &&
      job.micro_batches() < per_stage * job.pp()) {
    return Problem{
        latest(job, {Field::micro_batches, Field::schedule}), "too few micro-batches",
        fmt::format("{} needs micro_batches of at least {} x pp ({}), not {}; raise the batch",
                    schedule, per_stage, per_stage * job.pp(), job.micro_batches())};
  }
  if (job.seq_split() > 1 && !job.schedule().splits_sequence &&
      job.level_of(Field::seq_split) >= job.level_of(Field::schedule)) {
    return Problem{Field::seq_split, "seq_split needs a seq schedule",
                   fmt::format("seq_split is {}, but schedule {} does not split sequences; use "
                               "seqpipe, seqvpp or seqsmartvpp",
                               job.seq_split(), in_quotes(schedule))};
  }
  return {};
}

}  // namespace

Check divides(const Job& job, Field part, Field whole, const char* reason) {
  if (job.get<Count>(whole) % job.get<Count>(part) == 0) return {};
  return Problem{
      latest(job, {part, whole}), reason,
      fmt::format("{0} ({1}) does not divide {2} ({3}); choose a {0} that does", info(part).name,
                  job.number(part), info(whole).name, job.number(whole))};
}

Check validate(const Job& job) {
  if (job.role() == ModuleRole::projector) {
    if (job.layers() == 0) return {};
    return Problem{Field::layers, "a projector has layers",
                   "a projector has no layers; leave them out"};
  }
  if (Check problem = divides(job, Field::cp, Field::seq, "cp does not divide the sequence"))
    return problem;
  if (Check problem = validate_experts(job)) return problem;
  if (Check problem = validate_pipeline(job)) return problem;
  if (job.quantize() != Quantization::none && job.trains_all_weights()) {
    return Problem{Field::quantize, "quantised weights cannot be trained",
                   "quantised weights cannot be trained; set lora_rank, or leave out quantize"};
  }
  if (job.offload_params() && !shards_weights(job.sharding())) {
    return Problem{latest(job, {Field::offload_params, Field::sharding}),
                   "offload_params needs sharded weights",
                   "only FSDP and ZeRO 3 can offload weights; set sharding to fsdp or zero3, or "
                   "offload_params to false"};
  }
  if (job.role() == ModuleRole::decoder && job.is_stated(Field::images) && job.images() > 1 &&
      job.number(Field::images) * job.number(Field::image_tokens) > job.number(Field::seq)) {
    return Problem{
        latest(job, {Field::images, Field::seq}), "the images exceed the sequence",
        fmt::format(
            "images x image_tokens ({} x {}) is above seq ({}), which counts them too; raise seq",
            job.images(), job.image_tokens(), job.seq())};
  }
  if (job.is_set(Field::padded_vocab) && job.padded_vocab() < job.vocab()) {
    return Problem{Field::padded_vocab, "padded_vocab is below vocab",
                   fmt::format("padded_vocab ({}) is less than vocab ({}); raise it",
                               job.padded_vocab(), job.vocab())};
  }
  if (job.dp() * job.cp() % job.shard_replicas() != 0) {
    return Problem{
        Field::shard_replicas, "shard_replicas does not divide dp x cp",
        fmt::format(
            "shard_replicas ({}) does not divide dp x cp ({} x {}); change it or the devices",
            job.shard_replicas(), job.dp(), job.cp())};
  }
  return divides(job, Field::dp_shard, Field::dp, "dp_shard does not divide dp");
}

}  // namespace memest
